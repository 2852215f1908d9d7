"""Answers typed questions in the background, while the run goes on."""

import threading
from collections.abc import Callable
from queue import Full, Queue

from socialsig.errors import SocialsigError
from socialsig.live.senses import yield_priority
from socialsig.llm import LanguageModel, open_model
from socialsig.reasoning import ask
from socialsig.timeline import Timeline

_MOST_WAITING = 5


class Questions:
    def __init__(self, report: Callable[[str], object], llm: str | None, llm_url: str | None) -> None:
        self._report, self._llm, self._llm_url = report, llm, llm_url
        self._model: LanguageModel | None = None
        self._waiting: Queue[str | None] = Queue(_MOST_WAITING)
        self._thread: threading.Thread | None = None
        self.status = ""
        """The question in hand, or the last answer."""

    def put(self, question: str) -> None:
        try:
            self._waiting.put_nowait(question)
        except Full:
            self._report(f"{_MOST_WAITING} questions are waiting already. Ask this one again later: {question}")

    def start(self, timeline: Callable[[], Timeline]) -> None:
        self._thread = threading.Thread(target=self._answer_all, args=(timeline,), daemon=True)
        self._thread.start()

    def finish(self) -> None:
        """Wait for the answers that are still due."""
        if self._thread and self._thread.is_alive():
            self._waiting.put(None)
            self._thread.join()

    def _answer_all(self, timeline: Callable[[], Timeline]) -> None:
        yield_priority(10)
        while (question := self._waiting.get()) is not None:
            self.status = f"{question}  Thinking…"
            try:
                if self._model is None and (self._llm or self._llm_url):
                    self._model = open_model(self._llm, url=self._llm_url)
                answer = ask(timeline(), question, llm=self._model)
                self.status = f"{question}  {answer.answer}"
            except SocialsigError as error:
                self.status = f"{question}  No answer: {error}"
            self._report(f"> {self.status}")
