"""One language model for all of a server's tabs, and the latest question about each result."""

import logging
import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from socialsig.errors import SocialsigError
from socialsig.llm import LanguageModel
from socialsig.llm.remote import RemoteModel
from socialsig.reasoning import Inquiry
from socialsig.reasoning.asking.questionnaire import keep
from socialsig.timeline import Timeline

log = logging.getLogger(__name__)


class _Stopped(Exception):
    """Ends the work on a question that the user has stopped."""


class Asking:
    """A question about `timeline`, with the events of its answer so far, which any tab can read from the start.

    `earlier` holds the questions and answers that it follows, oldest first.
    """

    def __init__(self, folder: Path, timeline: Timeline, question: str, earlier: Sequence[tuple[str, str]]) -> None:
        self.folder, self.timeline, self.question, self.earlier = folder, timeline, question, earlier
        self.id = secrets.token_hex(8)
        self.events: list[dict[str, Any]] = [{"id": self.id, "question": question, "progress": ["Thinking", 0, 0]}]
        self._telling = threading.Lock()

    @property
    def ended(self) -> bool:
        return is_last(self.events[-1])

    def tell(self, **event: Any) -> None:
        with self._telling:
            if not self.ended:
                self.events.append(event)

    def go_on(self, **event: Any) -> None:
        """Tell an event, or end the work if the question has been stopped."""
        if self.ended:
            raise _Stopped
        self.tell(**event)


def is_last(event: dict[str, Any]) -> bool:
    return "answer" in event or "error" in event


class Answerer:
    """Answers in the background, so that an answer is saved even if its tab is closed."""

    def __init__(self, model: LanguageModel | None) -> None:
        self._model = model
        self._starting, self._turn = threading.Lock(), threading.Lock()
        self._latest: dict[Path, Asking] = {}
        self._inquiry: tuple[Timeline, Inquiry] | None = None
        self._at_turn: Asking | None = None

    def start(self, asking: Asking) -> bool:
        """False if another question about the same result is still being answered."""
        with self._starting:
            running = self._latest.get(asking.folder)
            if running and not running.ended:
                return False
            self._latest[asking.folder] = asking
        threading.Thread(target=self._work, args=[asking], daemon=True).start()
        return True

    def latest(self, folder: Path) -> Asking | None:
        return self._latest.get(folder)

    def _work(self, asking: Asking) -> None:
        try:
            self._answer(asking)
        except _Stopped:
            pass
        except SocialsigError as error:
            asking.tell(error=str(error))
        except Exception as error:  # The page would otherwise wait for ever.
            log.exception("The question could not be answered.")
            asking.tell(error=f"socialsig failed ({type(error).__name__}). The terminal that runs it has the details.")

    def _answer(self, asking: Asking) -> None:
        with self._inquiry_for(asking) as inquiry:
            inquiry.earlier = [*asking.earlier]
            answer = inquiry.ask(
                asking.question,
                follow_up=True,
                on_text=lambda text: asking.go_on(text=text, progress=None),
                on_draft=lambda text: asking.go_on(draft=text, progress=None),
            )
        asking.go_on(progress=["Saving", 0, 0])
        entry = {"question": asking.question, "follow_up": bool(asking.earlier)} | answer.to_dict()
        keep(asking.folder, entry, since=asking.timeline, answer=answer)
        asking.tell(answer=entry | {"notes": answer.notes})

    @contextmanager
    def _inquiry_for(self, asking: Asking) -> Iterator[Inquiry]:
        """Questions to a local model take turns, and share an inquiry until the timeline changes.

        Questions to a server do not, so a request that hangs there holds up no later question.
        """
        timeline = asking.timeline
        if isinstance(self._model, RemoteModel):
            yield Inquiry(timeline, llm=self._model)
            return
        if self._turn.locked():
            asking.tell(progress=["Waiting for another question", 0, 0])
        with self._turn:
            self._at_turn = asking
            asking.go_on(progress=["Thinking", 0, 0])
            if not self._inquiry or self._inquiry[0] is not timeline:
                if not self._inquiry:
                    asking.tell(progress=["Loading the model. A first download shows in the terminal", 0, 0])
                inquiry = Inquiry(timeline, llm=self._model, result=asking.folder, progress=self._progress)
                self._inquiry = timeline, inquiry
            yield self._inquiry[1]

    def _progress(self, stage: str, done: float, total: float) -> None:
        if self._at_turn:
            self._at_turn.tell(progress=[stage, done, total])
