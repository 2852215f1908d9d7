"""Words from NVIDIA's Parakeet, a token-and-duration transducer, on ONNX Runtime."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from tokenizers import Tokenizer

from socialsig import models
from socialsig.errors import UsageError
from socialsig.extractors.words import convert, windows
from socialsig.extractors.words.transcriber import Transcribed, Transcriber, observed_word
from socialsig.extractors.words.whisper import Piece, likeliest
from socialsig.extractors.words.windows import Window
from socialsig.extractors.words.writing import widened, written_words
from socialsig.media.chunks import Samples
from socialsig.models.downloads import described
from socialsig.models.hardware import onnx_session
from socialsig.settings import Extraction

LANGUAGES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split()  # noqa: SIM905

# The spectrogram on which the model was trained.
_PREEMPHASIS = 0.97
_WINDOW_SAMPLES = 400
_HOP_SAMPLES = 160
_FFT_SAMPLES = 512
_LEAST_POWER = 2**-24
_LEAST_DEVIATION = 1e-5

_FRAME_SECONDS = 0.08
_CONTROL_TOKEN = re.compile("<.+>")

# A few words say little, so English stands unless another language is this many times likelier.
_ODDS_AGAINST_ENGLISH = 20
_FEWEST_TELLING_WORDS = 6
_SURE_PROBABILITY = 0.9

_DOUBTED_PROBABILITY = 0.65
"""Of a window's words, on average. It is about 0.9 in a language that the model knows, and 0.55 in others."""
_SHORTEST_DOUBTED_SECONDS = 3.0


class Parakeet:
    """The model. Its encoder is a chain of parts, each of which takes the frames of the one before."""

    def __init__(self) -> None:
        folder, source = convert.parakeet_int8(), described("parakeet")
        self._config = json.loads((source / "config.json").read_bytes())
        vocabulary = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
        self._texts = {token: text.replace("▁", " ") for text, token in vocabulary.items()}
        self._mel_filters = np.load(folder / "mel_filters.npy")
        self._encoder = [onnx_session(part, models.threads()) for part in sorted(folder.glob("encoder*.onnx"))]
        self._step = onnx_session(folder / "step.onnx", 1)

    def pieces(self, samples: Samples) -> list[Piece]:
        """The timed tokens in sound at 16 kHz."""
        frames = self._spectrogram(samples)[None]
        for part in self._encoder:
            (frames,) = part.run(None, {"frames": frames})
        return [piece for piece in self._decode(frames[0]) if not _CONTROL_TOKEN.fullmatch(piece.text)]

    def _spectrogram(self, samples: Samples) -> NDArray[np.float32]:
        """Log-mel powers of shape (time, bands), with each band standardised."""
        emphasised = np.append(samples[0], samples[1:] - _PREEMPHASIS * samples[:-1])
        padded = np.pad(emphasised, _WINDOW_SAMPLES // 2)
        slices = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW_SAMPLES)[::_HOP_SAMPLES][:-1]
        power = np.abs(np.fft.rfft(slices * np.hanning(_WINDOW_SAMPLES), _FFT_SAMPLES)) ** 2
        bands = np.log(power @ self._mel_filters.T + _LEAST_POWER)
        return np.asarray((bands - bands.mean(axis=0)) / (bands.std(axis=0, ddof=1) + _LEAST_DEVIATION), np.float32)

    def _decode(self, frames: NDArray[np.float32]) -> Iterator[Piece]:
        """Greedy decoding. Each step gives a token or a blank, and the number of frames that it lasts."""
        config = self._config
        blank, tokens = config["blank_token_id"], config["vocab_size"]
        state = np.zeros((2, config["num_decoder_layers"], 1, config["decoder_hidden_size"]), np.float32)
        position, previous, steps_here = 0, blank, 0
        while position < len(frames):
            inputs = {"frame": frames[position], "token": np.array([[previous]], np.int64), "state": state}
            scores, next_state = self._step.run(None, inputs)
            token, duration = int(scores[:tokens].argmax()), config["durations"][scores[tokens:].argmax()]
            end = position + max(duration, 1)
            if token != blank:
                probability = float(softmax(scores[:tokens])[token])
                yield Piece(self._texts[token], position * _FRAME_SECONDS, end * _FRAME_SECONDS, probability)
                previous, state = token, next_state
            steps_here += 1
            if duration or token == blank or steps_here == config["max_symbols_per_step"]:
                position, steps_here = end, 0


load_model = cache(Parakeet)


class ParakeetTranscriber(Transcriber):
    """Transcribes with Parakeet, which finds no sounds other than words.

    The model neither takes a language nor reports one, so the language is detected in the text. Words keep the
    model's own times, since forced alignment would take longer than the transcription.
    """

    def __init__(self, extraction: Extraction) -> None:
        super().__init__(extraction)
        if self._language and self._language not in LANGUAGES:
            raise UsageError(
                f"Parakeet does not know the language {self._language}. Use --engine ctranslate2, which runs Whisper. "
                f"Parakeet's languages: {', '.join(LANGUAGES)}."
            )
        self._doubted_seconds = 0.0

    @property
    def notes(self) -> tuple[str, ...]:
        doubt = (
            f"Parakeet could not make out {self._doubted_seconds:.0f} s of speech. In a language that is not among "
            f"its {len(LANGUAGES)} European ones, it writes nonsense or nothing: use --engine ctranslate2 for that."
        )
        return (*self._vote.notes, doubt) if self._doubted_seconds else self._vote.notes

    def prepare(self) -> None:
        convert.parakeet_int8()

    def load(self) -> None:
        load_model()

    def transcribe(self, windows: Sequence[Window], *, retry: bool = False) -> list[Transcribed]:
        return [self._transcribed(window, retry) for window in windows]

    def _transcribed(self, window: Window, retry: bool) -> Transcribed:
        self._record("words", "parakeet")
        # All of its languages are written with spaces, as English is.
        pieces = written_words(load_model().pieces(window.samples), "en")
        probability = fmean(piece.probability for piece in pieces) if pieces else 0.0
        if probability < _DOUBTED_PROBABILITY and window.spoken >= _SHORTEST_DOUBTED_SECONDS and not retry:
            self._doubted_seconds += window.spoken
        rough = [piece.span for piece in pieces]
        spans = widened(window, pieces, rough, windows.fitted(rough, window.speech))
        placed = [
            replace(piece, start=span.start, end=span.end) for piece, span in zip(pieces, spans, strict=True) if span
        ]
        gaps = windows.missed([piece.span for piece in placed], window.speech)
        in_window, result = _language_probabilities(placed), Transcribed([], [], [])
        usual = self._language or self._vote.choose(in_window, window.spoken)
        for part in window.parts:
            if said := [piece for piece in placed if piece.span.middle in part]:
                language = self._language or self._language_of_utterance(said, usual, in_window)
                result.words.extend(observed_word(window, each, each.span, language, estimated=True) for each in said)
        result.missed.extend((window.cut(gap), usual) for gap in gaps)
        return result

    def _language_of_utterance(self, said: list[Piece], usual: str, in_window: dict[str, float]) -> str:
        """Its own language where it is long enough to show that clearly, and otherwise its window's. It then votes."""
        probabilities = _language_probabilities(said)
        language = likeliest(probabilities)
        if len(said) < _FEWEST_TELLING_WORDS or probabilities[language] < _SURE_PROBABILITY:
            language, probabilities = usual, in_window
        self._vote.count(language, probabilities, sum(piece.span.duration for piece in said))
        return language


def _language_probabilities(words: list[Piece]) -> dict[str, float]:
    odds = dict(_language_identifier().rank(" ".join(word.text for word in words).lower()))
    odds["en"] *= _ODDS_AGAINST_ENGLISH
    total = sum(odds.values())
    return {code: float(value / total) for code, value in odds.items()}


@cache
def _language_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(LANGUAGES)
    return identifier
