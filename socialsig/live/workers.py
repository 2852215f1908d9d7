"""The threads of a live run: stream processors against the clock, and answers to typed questions.

Frames may be skipped, but sound never is.
"""

import math
import os
import sys
import threading
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from queue import Full, Queue

import numpy as np

from socialsig.errors import SocialsigError
from socialsig.extractors import StreamProcessor, Utterance, speakers, words
from socialsig.extractors.face import Face, reidentification
from socialsig.extractors.processor import Graph, combine
from socialsig.extractors.speech import SpeechProcessor
from socialsig.live.captions import Captioner, OnWords
from socialsig.live.shedding import watched
from socialsig.llm import LanguageModel, open_model
from socialsig.media import AudioBlock, Frame
from socialsig.pipeline.assembly import Assembly
from socialsig.reasoning import ask
from socialsig.settings import Extraction
from socialsig.timeline import Event, Findings, Spans, Timeline

_MOST_WAITING_QUESTIONS = 5


def yield_priority(amount: int) -> None:
    """Let other threads go first. Only Linux has a priority for each thread; the threads it starts inherit it."""
    if sys.platform == "linux":
        thread = threading.get_native_id()
        os.setpriority(os.PRIO_PROCESS, thread, min(19, os.getpriority(os.PRIO_PROCESS, thread) + amount))


def warm_up(extraction: Extraction) -> None:
    """Load the models that would otherwise make the first caption late, or stall the faces."""
    if "faces" in extraction.streams:
        reidentification.prepare()
    if "speech" in extraction.streams and extraction.speakers != 1:
        speakers.warm_up(wait=True)
    if "words" in extraction.streams:
        words.prepare(extraction)
        words.transcriber_for(extraction).load()


@dataclass(frozen=True)
class Sighting:
    """A frame, and what was measured in it by face track."""

    frame: Frame
    faces: dict[str, Face]


class VideoWorker:
    """`offer` takes every frame; `watch` measures the newest whenever it is free, unless it is `paused`."""

    def __init__(self, assembly: Assembly | None) -> None:
        self._processors = assembly.seeing() if assembly else []
        self.graph = Graph(self._processors)
        self.latest: Sighting | None = None
        self.paused = False
        self._offered: Frame | None = None
        self._ended = False
        self._news, self._busy = threading.Condition(), threading.Lock()
        self._times = array("d")

    @property
    def measured(self) -> int:
        return len(self._times)

    def offer(self, frames: Iterable[Frame]) -> None:
        try:
            for frame in frames:
                with self._news:
                    self._offered = frame
                    self._news.notify()
        finally:
            with self._news:
                self._ended = True
                self._news.notify()

    def watch(self) -> None:
        while frame := self._newest():
            self.latest = Sighting(frame, {} if self.paused else self._measure(frame))

    def seen(self, offered: Sequence[float]) -> Spans:
        """Where enough of the frames at the times `offered` were measured."""
        return watched(np.array(offered[:]), np.array(self._times[:]))

    def findings(self, offered: Sequence[float], *, final: bool) -> tuple[Findings, Spans]:
        """What was found, and where it was `seen`."""
        with self._busy:
            return self.graph.finish() if final else self.graph.snapshot(), self.seen(offered)

    def _measure(self, frame: Frame) -> dict[str, Face]:
        with self._busy:
            self.graph.process(frame)
            self._times.append(frame.time)
        return {track: face for each in self._processors for track, face in getattr(each, "latest", {}).items()}

    def _newest(self) -> Frame | None:
        with self._news:
            self._news.wait_for(lambda: self._offered or self._ended)
            frame, self._offered = self._offered, None
            return frame


class _Backlog(StreamProcessor):
    """Keeps the chunks for processors that no caption should wait for, until their findings are wanted."""

    needs = (AudioBlock, Utterance)

    def __init__(self, processors: list[StreamProcessor]) -> None:
        self._graph = Graph(processors)
        self._chunks: deque[object] = deque()
        self._busy = threading.Lock()

    def process(self, chunk: object) -> None:
        self._chunks.append(chunk)

    def findings(self, *, final: bool) -> Findings:
        with self._busy:
            for _ in range(len(self._chunks)):
                self._graph.process(self._chunks.popleft())
            return self._graph.finish() if final else self._graph.snapshot()

    def snapshot(self) -> Findings:
        return Findings()

    def close(self) -> None:
        self._graph.__exit__()


class AudioWorker:
    """`listen` finds the speech in every block of sound, and passes it on."""

    def __init__(self, assembly: Assembly | None, on_words: OnWords) -> None:
        processors = assembly.hearing(live=True) if assembly else []
        self._speech = next((each for each in processors if isinstance(each, SpeechProcessor)), None)
        writer = next((each for each in processors if isinstance(each, words.WordProcessor)), None)
        self.captioner = Captioner(writer, on_words, self._quiet_until) if writer else None
        # What follows Whisper in a file, the unsure laughs, is left out.
        before_words = takewhile(lambda each: each is not writer, processors)
        self._backlog = _Backlog([each for each in before_words if each is not self._speech])
        self.graph = Graph([each for each in (self._speech, self._backlog, self.captioner) if each])
        self.heard_until = 0.0
        self.speaking_since: float | None = None
        """When the utterance in progress began. It is not among the findings until it ends."""
        self._listening = self._speech is not None
        self._busy = threading.Lock()

    def lag(self, now: float) -> float:
        """How many seconds the oldest sound has waited to be heard or transcribed."""
        unheard = self.heard_until if self._listening else now
        return now - min(unheard, self.captioner.waiting_since if self.captioner else math.inf)

    def listen(self, blocks: Iterable[AudioBlock]) -> None:
        try:
            for block in blocks:
                with self._busy:
                    self.graph.process(block)
                    self.heard_until = block.end
                    self.speaking_since = self._speech.speaking_since if self._speech else None
            with self._busy:
                self.graph.flush()
                self.speaking_since = None
        finally:
            self._listening = False
            if self.captioner:
                self.captioner.close()

    def _quiet_until(self) -> float:
        since = self.speaking_since
        return self.heard_until if since is None else since

    def watch(self, lips: speakers.Lips) -> None:
        self._backlog.process(lips)

    def findings(self, *, final: bool) -> tuple[Findings, float]:
        """What was found, and until when there was sound."""
        with self._busy:
            quick = self.graph.finish() if final else self.graph.snapshot()
            since, until = self.speaking_since, self.heard_until
        # Nobody's yet, but it must not be taken for silence.
        ongoing = (Event(kind="speech", start=since, end=until),) if since is not None and since < until else ()
        found = combine([self._backlog.findings(final=final), replace(quick, events=(*quick.events, *ongoing))])
        return found, until if self._speech else 0.0


class Questions:
    """Answers typed questions in the background, while the run goes on."""

    def __init__(self, report: Callable[[str], object], llm: str | None, llm_url: str | None) -> None:
        self._report, self._llm, self._llm_url = report, llm, llm_url
        self._model: LanguageModel | None = None
        self._waiting: Queue[str | None] = Queue(_MOST_WAITING_QUESTIONS)
        self._thread: threading.Thread | None = None
        self.status = ""
        """The question in hand, or the last answer."""

    def put(self, question: str) -> None:
        try:
            self._waiting.put_nowait(question)
        except Full:
            self._report(
                f"{_MOST_WAITING_QUESTIONS} questions are waiting already. Ask this one again later: {question}"
            )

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
