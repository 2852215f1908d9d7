"""Windows in, their words out."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from statistics import fmean

from socialsig import models
from socialsig.extractors.processor import Utterance
from socialsig.extractors.words import (
    aligner,
    convert,
    ctc,
    drafting,
    engine,
    languages,
    numerals,
    repeats,
    speller,
    switching,
    tags,
    text,
    timing,
)
from socialsig.extractors.words.drafting import Draft
from socialsig.extractors.words.window import Window
from socialsig.settings import Extraction
from socialsig.timeline import ModelUsed, ObservedWord, Span, Spans

# Whisper copies the style of what came before, so a hesitant prompt keeps the fillers that it would tidy away.
_HESITANT = "Um, well, I, I was, uh, thinking. {}Mm-hmm. Yeah. Hmm, okay."
# In a short window the smallest sizes copy a stutter too, and go on with it in place of the speech.
_UNBROKEN, _EASILY_LED = "Mm-hmm. Um, so that's, uh, one way to do it. {}Hmm, okay.", ("tiny", "base")
# Speech that it skipped is often laughter, for which it invents words unless it has seen a tag.
# The first prompt has none, since a tag in every window costs words.
_RETRY_TAG = "(laughs) "
# The reference package's own rule for a window without speech.
_NO_SPEECH = 0.6
_UNLIKELY = -1.0
# Mean probabilities of an utterance's words.
_DOUBTED, _GUESSED = 0.5, 0.1
_FEWEST_CRAMMED, _MOST_WORDS_A_SECOND = 4, 10
_MOST_SECONDS_A_WORD = 1.5
_SHORTEST_HALVED = 2.0
_FILLERS = ("um", "uh")
_SHORTEST_FILLER_SECONDS = 0.15
_BACKCHANNEL_WORDS, _LONGEST_BACKCHANNEL = 2, 0.8


@dataclass(frozen=True)
class Transcribed:
    words: list[ObservedWord]
    sounds: list[tags.Sound]
    missed: list[tuple[Utterance, str]]
    """The speech that got no words, and the language of the talk around it."""


def prepare(extraction: Extraction) -> None:
    """Download and convert the models that `extraction` needs for words, so that later runs work offline."""
    engine.require(extraction.engine)
    name = engine.model_name(extraction.whisper)
    if extraction.engine == "ctranslate2":
        convert.whisper_int8(name)
    else:
        convert.whisper_folder(name)
    if extraction.align and name not in speller.FILES and languages.checked(extraction.language) in (None, "en"):
        convert.aligner_int8()


@cache
def load_engine(name: str, whisper: str) -> engine.Engine:
    if name == "openai-whisper":
        from socialsig.extractors.words.engine_reference import ReferenceEngine

        return ReferenceEngine(engine.model_name(whisper))
    from socialsig.extractors.words.engine_ctranslate2 import CTranslate2Engine

    return CTranslate2Engine(engine.model_name(whisper))


class Transcriber:
    def __init__(self, extraction: Extraction) -> None:
        self._extraction = extraction
        self._language = languages.checked(extraction.language)
        engine.require(extraction.engine)
        self._vote = languages.LanguageVote()
        self._unheeded: Counter[str] = Counter()
        self._models: dict[str, ModelUsed] = {}

    @property
    def language(self) -> str | None:
        return self._language or self._vote.main

    @property
    def models(self) -> tuple[ModelUsed, ...]:
        return tuple(self._models.values())

    @property
    def notes(self) -> tuple[str, ...]:
        if not self._unheeded:
            return self._vote.notes
        others = [f"{code} ({seconds} s)" for code, seconds in self._unheeded.items()]
        return (
            f"The language is set to {self._language}, but some speech sounds like {', '.join(others)}. Whisper may "
            "have translated or skipped it. Leave out --language to have each utterance written in its own.",
        )

    @property
    def batch(self) -> int:
        """How many windows `transcribe` is quickest with."""
        return self._whisper.batch

    @property
    def lanes(self) -> int:
        """How many threads may transcribe at once, each with a transcriber of its own."""
        return self._whisper.lanes

    def transcribe(self, windows: Sequence[Window], *, retry: bool = False) -> list[Transcribed]:
        """Each window's words, as if the windows had been transcribed one after another."""
        name, results = engine.model_name(self._extraction.whisper), []
        prompt = partial(self._prompt, retry=retry)
        while windows:
            self._record("words", name)
            drafts = drafting.encode(self._whisper, windows[: self.batch], detect=True, whole=not self._language)
            likely = {draft: self._language_of(draft) for draft in drafts}
            unmixed = {
                draft: code for draft, code in likely.items() if self._language or not switching.suspects(draft, code)
            }
            drafting.work_ahead(self._whisper, unmixed, prompt)
            results += [self._complete(draft, retry) for draft in drafts]
            windows = windows[self.batch :]
        return results

    @property
    def _whisper(self) -> engine.Engine:
        return load_engine(self._extraction.engine, self._extraction.whisper)

    def _prompt(self, window: Window, language: str, *, retry: bool) -> str:
        size = engine.model_name(self._extraction.whisper).removeprefix("openai/whisper-").removesuffix(".en")
        style = _UNBROKEN if size in _EASILY_LED and window.duration <= drafting.SHORT else _HESITANT
        return style.format(_RETRY_TAG * retry) if language == "en" else ""

    def _language_of(self, draft: Draft) -> str:
        return self._language or draft.window.language or self._vote.choose(draft.detected, draft.window.spoken)

    def _complete(self, draft: Draft, retry: bool) -> Transcribed:
        result = Transcribed([], [], [])
        # The windows before this one have voted since it was drafted.
        usual = self._language_of(draft)
        if self._language and not retry:
            self._unheeded += switching.clearly_other(draft, usual)
        parts = [(draft, usual)] if self._language else switching.by_language(draft, usual, self._vote.spoken)
        for part, language in parts:
            before, prompt = len(result.words), self._prompt(part.window, language, retry=retry)
            for whole in _within_the_limit(part, language, prompt):
                self._add(result, whole, language, prompt, retry)
            detected = draft.detected if (part, language) == (draft, usual) else {language: 1.0}
            if len(result.words) > before and detected:
                self._vote.count(language, detected, part.window.spoken)
        return result

    def _add(self, result: Transcribed, draft: Draft, language: str, prompt: str, retry: bool) -> None:
        window = draft.window
        pieces, tagged = _write(draft, language, prompt)
        aligned = self._align(draft, pieces) if pieces and language == "en" and self._extraction.align else None
        rough = aligned or [ctc.Aligned(piece.span, heard=False) for piece in pieces]
        spans = timing.fitted([item.span for item in rough], window.speech)
        for number in _made_up(window, pieces, rough, retry):
            spans[number] = None
        if pieces and spans[0] and _is_prompts_filler(pieces[0], spans[0], prompt):
            spans[0] = None
        spans = numerals.widened(window, pieces, [item.span for item in rough], spans)
        written = [span for span in spans if span]
        result.words.extend(
            _on_clock(window, piece, span, language, estimated=not item.heard)
            for piece, item, span in zip(pieces, rough, spans, strict=True)
            if span
        )
        result.sounds.extend(
            tags.Sound(*window.on_clock(span), tag.text, tag.probability)
            for tag in tagged
            for span in timing.of_sound(tag.span, written, window.speech)
        )
        result.missed.extend((window.cut(span), language) for span in timing.missed(written, window.speech))

    def _align(self, draft: Draft, pieces: list[engine.Piece]) -> list[ctc.Aligned] | None:
        name, window = engine.model_name(self._extraction.whisper), draft.window
        self._record("word times", "speller" if name in speller.FILES else "aligner")
        if name in speller.FILES:
            own = speller.load(name)
            read = own.log_probabilities(draft.whisper.states(draft.encoded))
            letters, scores = own.letters, read[: math.ceil(len(window.samples) / aligner.HOP)]
        else:
            letters, scores = aligner.load().letters, aligner.load().log_probabilities(window.samples)
        return ctc.align(pieces, scores, letters, Spans(window.speech))

    def _record(self, role: str, name: str) -> None:
        if role not in self._models:
            self._models[role] = models.used(role, name)


def _within_the_limit(draft: Draft, language: str, prompt: str) -> Iterator[Draft]:
    """The draft or, where Whisper runs out of tokens, ever smaller parts of it. Loops, too, end in smaller parts."""
    decoded, window = draft.decoded(language, prompt, True), draft.window
    if (
        not decoded.cut_short
        or window.spoken < _SHORTEST_HALVED
        or (len(window.speech) == 1 and repeats.loops(decoded))
    ):
        yield draft
        return
    for half in drafting.encode(draft.whisper, window.halves(language), detect=False):
        yield from _within_the_limit(half, language, prompt)


def _write(draft: Draft, language: str, prompt: str) -> tuple[list[engine.Piece], list[engine.Piece]]:
    """The words, and the tags for other sounds."""
    # On hard sound the prompt itself can derail Whisper, so each failure is tried again with less steering.
    for before, may_tag in dict.fromkeys([(prompt, True), ("", True), ("", False)]):
        decoded = draft.decoded(language, before, may_tag)
        tokens = repeats.before_loop(decoded)
        if before and repeats.mostly_repeats(decoded):
            continue
        if not tokens or (decoded.no_speech > _NO_SPEECH and decoded.log_probability < _UNLIKELY):
            return [], []
        pieces, tagged = tags.separate(draft.pieces(language, tokens))
        if not (text.echoes(pieces, before) or any(map(tags.hides_speech, tagged))):
            break
    return repeats.spoken(text.written_words(pieces, language), Spans(draft.window.speech)), tagged


def _made_up(window: Window, pieces: list[engine.Piece], rough: list[ctc.Aligned], retry: bool) -> Iterator[int]:
    """The numbers of the words in utterances where Whisper doubts itself and there is a second sign of invention."""
    speech = Spans(window.speech)
    for part in window.parts:
        own = [number for number, item in enumerate(rough) if item.span.middle in part]
        probability = fmean(pieces[number].probability for number in own) if own else 1.0
        if probability >= _DOUBTED:
            continue
        seconds, heard = speech.within(part).duration, any(rough[number].heard for number in own)
        crammed = len(own) >= max(_FEWEST_CRAMMED, _MOST_WORDS_A_SECOND * seconds)
        sparse = seconds / len(own) >= _MOST_SECONDS_A_WORD
        guessed = not heard and (sparse or (seconds >= _LONGEST_BACKCHANNEL and probability < _GUESSED))
        # A true "Mm-hmm." is improbable too, but it is short and complete. Scraps get bits of one invented sentence.
        backchannel = len(own) <= _BACKCHANNEL_WORDS and not pieces[own[-1]].text[-1].isalnum()
        if crammed or guessed or (retry and not backchannel):
            yield from own


def _is_prompts_filler(first: engine.Piece, span: Span, prompt: str) -> bool:
    """The prompt opens with "Um", and so Whisper may open with it too, where there is no time to say one."""
    is_filler = first.text.lower().strip(".,") in _FILLERS
    return bool(prompt) and is_filler and first.probability < _GUESSED and span.duration < _SHORTEST_FILLER_SECONDS


def _on_clock(window: Window, piece: engine.Piece, span: Span, language: str, *, estimated: bool) -> ObservedWord:
    channel, when = window.on_clock(span)
    return ObservedWord(
        start=round(when.start, 3),
        end=round(when.end, 3),
        text=piece.text,
        channel=channel,
        confidence=round(piece.probability, 3),
        estimated=estimated,
        language=language,
    )
