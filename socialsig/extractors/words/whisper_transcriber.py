"""Words from Whisper: its prompts, its second tries, and the words that it makes up."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import cache
from statistics import fmean

from socialsig.extractors.words import convert, decoding, forced_alignment, whisper, windows
from socialsig.extractors.words.decoding import Draft
from socialsig.extractors.words.lookahead import Lookahead
from socialsig.extractors.words.transcriber import Transcribed, Transcriber, observed_word
from socialsig.extractors.words.whisper import Engine, Piece, model_name, require
from socialsig.extractors.words.windows import Window
from socialsig.extractors.words.writing import widened, written_words
from socialsig.settings import Extraction
from socialsig.timeline import Span, Spans

# Whisper copies the style of what came before, so a hesitant prompt keeps the fillers that it would tidy away.
_HESITANT_PROMPT = "Um, well, I, I was, uh, thinking. {}Mm-hmm. Yeah. Hmm, okay."
# In a short window the smallest sizes copy a stutter too, and go on with it in place of the speech.
_UNBROKEN_PROMPT = "Mm-hmm. Um, so that's, uh, one way to do it. {}Hmm, okay."
_EASILY_LED_SIZES = ("tiny", "base")
# Speech that it skipped is often laughter, for which it invents words unless it has seen a tag.
# The first prompt has none, since a tag in every window costs words.
_RETRY_TAG = "(laughs) "
# The reference package's own rule for a window without speech.
_NO_SPEECH_PROBABILITY = 0.6
_UNLIKELY_LOG_PROBABILITY = -1.0
# Mean probabilities of an utterance's words.
_DOUBTED = 0.5
_GUESSED = 0.1
_FEWEST_CRAMMED_WORDS = 4
_MOST_WORDS_A_SECOND = 10
_MOST_SECONDS_A_WORD = 1.5
_SHORTEST_HALVED_SECONDS = 2.0
_FILLERS = ("um", "uh")
_SHORTEST_FILLER_SECONDS = 0.15
_BACKCHANNEL_WORDS = 2
_LONGEST_BACKCHANNEL_SECONDS = 0.8
_ECHO_WORDS = 4


@cache
def load_engine(name: str, whisper: str) -> Engine:
    if name == "openai-whisper":
        from socialsig.extractors.words.whisper_reference import ReferenceEngine

        return ReferenceEngine(model_name(whisper))
    from socialsig.extractors.words.whisper_ctranslate2 import CTranslate2Engine

    return CTranslate2Engine(model_name(whisper))


class WhisperTranscriber(Transcriber):
    def __init__(self, extraction: Extraction) -> None:
        super().__init__(extraction)
        require(extraction.engine)
        self._extraction = extraction
        self._unheeded: Counter[str] = Counter()
        self._lookahead = Lookahead()

    def prepare(self) -> None:
        name = model_name(self._extraction.whisper)
        if self._extraction.engine == "ctranslate2":
            convert.whisper_int8(name)
        else:
            convert.whisper_folder(name)
        if self.aligns and name not in forced_alignment.FILES and self._language in (None, "en"):
            convert.aligner_int8()

    def load(self) -> None:
        load_engine(self._extraction.engine, self._extraction.whisper)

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
    def aligns(self) -> bool:
        return self._extraction.align

    @property
    def batch(self) -> int:
        return self._whisper.batch

    @property
    def lanes(self) -> int:
        return self._whisper.lanes

    def expect(self, window: Window) -> None:
        if self.lanes == 1:
            return
        self._lookahead.encode(window, self._encode)
        if len(self._lookahead.undecoded) >= self.batch:
            # The copy knows the language so far, and shares nothing that changes.
            self._lookahead.decode(deepcopy(self)._decode)

    def transcribe(self, windows: Sequence[Window], *, retry: bool = False) -> list[Transcribed]:
        results = []
        while windows:
            self._record("words", model_name(self._extraction.whisper))
            drafts = [self._lookahead.take(window) or self._encode(window) for window in windows[: self.batch]]
            self._decode(drafts, retry)
            results += [self._complete(draft, retry) for draft in drafts]
            windows = windows[self.batch :]
        return results

    def close(self) -> None:
        self._lookahead.close()

    def _encode(self, window: Window) -> Draft:
        return decoding.encode(self._whisper, window, detect=True, whole=not self._language)

    def _decode(self, drafts: list[Draft], retry: bool = False) -> None:
        """Decode together the drafts that seem to hold one language each."""
        attempts = {}
        for draft in drafts:
            language = self._language_of(draft)
            if self._language or not decoding.suspects(draft, language):
                attempts[draft] = draft.attempt(language, self._prompt(draft.window, language, retry=retry), True)
        decoding.decode_together(self._whisper, attempts)

    @property
    def _whisper(self) -> Engine:
        return load_engine(self._extraction.engine, self._extraction.whisper)

    def _prompt(self, window: Window, language: str, *, retry: bool) -> str:
        size = model_name(self._extraction.whisper).removeprefix("openai/whisper-").removesuffix(".en")
        easily_led = size in _EASILY_LED_SIZES and window.duration <= decoding.SHORT_WINDOW_SECONDS
        style = _UNBROKEN_PROMPT if easily_led else _HESITANT_PROMPT
        return style.format(_RETRY_TAG if retry else "") if language == "en" else ""

    def _language_of(self, draft: Draft) -> str:
        return self._language or draft.window.language or self._vote.choose(draft.detected, draft.window.spoken)

    def _complete(self, draft: Draft, retry: bool) -> Transcribed:
        result = Transcribed([], [], [])
        # The windows before this one have voted since it was drafted.
        usual = self._language_of(draft)
        if self._language and not retry:
            self._unheeded += decoding.clearly_other(draft, usual)
        parts = [(draft, usual)] if self._language else decoding.by_language(draft, usual, self._vote.spoken)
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
        pieces, tagged = _words_and_tags(draft, language, prompt)
        aligned = self._align(draft, pieces) if pieces and language == "en" and self.aligns else None
        rough = aligned or [forced_alignment.Aligned(piece.span, heard=False) for piece in pieces]
        spans = windows.fitted([item.span for item in rough], window.speech)
        for number in _made_up(window, pieces, rough, retry):
            spans[number] = None
        if pieces and spans[0] and _is_prompts_filler(pieces[0], spans[0], prompt):
            spans[0] = None
        spans = widened(window, pieces, [item.span for item in rough], spans)
        written = [span for span in spans if span]
        result.words.extend(
            observed_word(window, piece, span, language, estimated=not item.heard)
            for piece, item, span in zip(pieces, rough, spans, strict=True)
            if span
        )
        result.sounds.extend(
            whisper.Sound(*window.on_clock(span), tag.text, tag.probability)
            for tag in tagged
            for span in windows.of_sound(tag.span, written, window.speech)
        )
        result.missed.extend((window.cut(span), language) for span in windows.missed(written, window.speech))

    def _align(self, draft: Draft, pieces: list[Piece]) -> list[forced_alignment.Aligned] | None:
        name, window = model_name(self._extraction.whisper), draft.window
        self._record("word times", "speller" if name in forced_alignment.FILES else "aligner")
        if name in forced_alignment.FILES:
            ctc_head = forced_alignment.load_ctc_head(name)
            all_frames = ctc_head.log_probabilities(draft.whisper.states(draft.encoded))
            letters, scores = ctc_head.letters, all_frames[: math.ceil(len(window.samples) / forced_alignment.HOP)]
        else:
            aligner = forced_alignment.load_aligner()
            letters, scores = aligner.letters, aligner.log_probabilities(window.samples)
        return forced_alignment.align(pieces, scores, letters, Spans(window.speech))


def _within_the_limit(draft: Draft, language: str, prompt: str) -> Iterator[Draft]:
    """The draft or, where Whisper runs out of tokens, ever smaller parts of it. Loops, too, end in smaller parts."""
    decoded, window = draft.decoded(language, prompt, True), draft.window
    if (
        not decoded.cut_short
        or window.spoken < _SHORTEST_HALVED_SECONDS
        or (len(window.speech) == 1 and decoding.loops(decoded))
    ):
        yield draft
        return
    for half in window.halves(language):
        yield from _within_the_limit(decoding.encode(draft.whisper, half, detect=False), language, prompt)


def _words_and_tags(draft: Draft, language: str, prompt: str) -> tuple[list[Piece], list[Piece]]:
    """The words, and the tags for other sounds."""
    # On hard sound the prompt itself can derail Whisper, so each failure is tried again with less steering.
    for before, may_tag in dict.fromkeys([(prompt, True), ("", True), ("", False)]):
        decoded = draft.decoded(language, before, may_tag)
        tokens = decoding.before_loop(decoded)
        if before and decoding.mostly_repeats(decoded):
            continue
        silent = decoded.no_speech > _NO_SPEECH_PROBABILITY and decoded.log_probability < _UNLIKELY_LOG_PROBABILITY
        if not tokens or silent:
            return [], []
        pieces, tagged = whisper.separate(draft.pieces(language, tokens))
        if not (_echoes_prompt(pieces, before) or any(map(whisper.hides_speech, tagged))):
            break
    return decoding.spoken(written_words(pieces, language), Spans(draft.window.speech)), tagged


def _echoes_prompt(pieces: list[Piece], prompt: str) -> bool:
    """Whether the pieces repeat so much of the prompt that nobody is likely to have said them."""
    written = "".join(piece.text for piece in pieces).lower()
    said = prompt.lower().split()
    return any(" ".join(said[at : at + _ECHO_WORDS]) in written for at in range(len(said) - _ECHO_WORDS + 1))


def _made_up(window: Window, pieces: list[Piece], rough: list[forced_alignment.Aligned], retry: bool) -> Iterator[int]:
    """The numbers of the words in utterances where Whisper doubts itself and there is a second sign of invention."""
    speech = Spans(window.speech)
    for part in window.parts:
        numbers = [number for number, item in enumerate(rough) if item.span.middle in part]
        probability = fmean(pieces[number].probability for number in numbers) if numbers else 1.0
        if probability >= _DOUBTED:
            continue
        seconds, heard = speech.within(part).duration, any(rough[number].heard for number in numbers)
        crammed = len(numbers) >= max(_FEWEST_CRAMMED_WORDS, _MOST_WORDS_A_SECOND * seconds)
        sparse = seconds / len(numbers) >= _MOST_SECONDS_A_WORD
        guessed = not heard and (sparse or (seconds >= _LONGEST_BACKCHANNEL_SECONDS and probability < _GUESSED))
        # A true "Mm-hmm." is improbable too, but it is short and complete. Scraps get bits of one invented sentence.
        backchannel = len(numbers) <= _BACKCHANNEL_WORDS and not pieces[numbers[-1]].text[-1].isalnum()
        if crammed or guessed or (retry and not backchannel):
            yield from numbers


def _is_prompts_filler(first: Piece, span: Span, prompt: str) -> bool:
    """Whether Whisper copied the prompt's opening "Um", where there is no time to say one."""
    is_filler = first.text.lower().strip(".,") in _FILLERS
    return bool(prompt) and is_filler and first.probability < _GUESSED and span.duration < _SHORTEST_FILLER_SECONDS
