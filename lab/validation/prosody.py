"""Pitch against a laryngograph, harmonicity against Praat, and syllable counts against phone labels."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import parselmouth
import soundfile
from praatio import textgrid

from lab.validation import Row
from socialsig.extractors import prosody
from socialsig.interaction.delivery import Values, contour, ending, final_movement, syllables

_REFERENCE_STEP = 0.015
_GROSS = 0.2

Track = tuple[Values, Values]
"""Times, and hertz with NaN where unvoiced."""


def rows(data: Path) -> Iterable[Row]:
    clips = sorted((data / "pitch").glob("*.flac"))
    truth = [_laryngograph(clip) for clip in clips]
    ours, praat = ([tracker(*soundfile.read(clip)) for clip in clips] for tracker in (_ours, _praat))
    scores: tuple[tuple[str, Callable[[list[Track], list[Track]], str]], ...] = (
        ("Pitch frame error (voicing, or off by 20 %)", frame_error),
        ("Final rise, fall or level as on the laryngograph", same_ending),
    )
    for measure, score in scores:
        yield Row(measure, "pitch", f"Praat {score(truth, praat)}", score(truth, ours))
    yield Row("Harmonicity against Praat, by clip", "pitch, speech", "none", _harmonicity_agreement(data))
    yield Row("English words with the right syllable count", "speech TextGrids", *_syllable_scores(data))


def frame_error(truth: list[Track], found: list[Track]) -> str:
    """Each reference frame is compared with the nearest frame found."""
    wrong = []
    for (times, hertz), (own_times, own) in zip(truth, found, strict=True):
        own = own[np.abs(own_times - times[:, None]).argmin(axis=1)]
        wrong.append((np.isnan(own) != np.isnan(hertz)) | (np.abs(own / hertz - 1) > _GROSS))
    return f"{100 * np.concatenate(wrong).mean():.1f} %"


def same_ending(truth: list[Track], found: list[Track]) -> str:
    """One rule reads both tracks, so this tests the tracker and not what a listener would hear."""
    ends = [float(times[np.isfinite(hertz)][-1]) for times, hertz in truth]
    pairs = [(_ending(true, end), _ending(own, end)) for true, own, end in zip(truth, found, ends, strict=True)]
    pairs = [(true, own) for true, own in pairs if true]
    opposite = sum({true, own} == {"rising", "falling"} for true, own in pairs)
    return f"{sum(true == own for true, own in pairs)} of {len(pairs)}, {opposite} opposite"


def _ending(track: Track, end: float) -> str | None:
    times, hertz = track
    return ending(final_movement(contour(times, 12 * np.log2(hertz / np.nanmedian(hertz))), end))


def _laryngograph(clip: Path) -> Track:
    hertz = np.loadtxt(clip.with_suffix(".f0ref"))
    return np.arange(len(hertz), dtype=np.float64) * _REFERENCE_STEP, np.where(hertz > 0, hertz, np.nan)


def _ours(samples: Values, rate: int) -> Track:
    track = prosody.pitch(samples, rate)
    return track.times, track.f0_hz


def _praat(samples: Values, rate: int) -> Track:
    track = parselmouth.Sound(samples, rate).to_pitch(time_step=_REFERENCE_STEP, pitch_floor=60, pitch_ceiling=500)
    hertz = track.selected_array["frequency"]
    return track.xs(), np.where(hertz > 0, hertz, np.nan)


def _harmonicity_agreement(data: Path) -> str:
    """Medians over the frames that both call voiced."""
    medians = []
    for clip in sorted([*data.glob("pitch/*.flac"), *data.glob("speech/mfa_*.flac")]):
        samples, rate = soundfile.read(clip)
        ours, praat = prosody.harmonicity(samples, rate), parselmouth.Sound(samples, rate).to_harmonicity_cc()
        theirs = praat.values[0][np.abs(praat.xs() - ours.times[:, None]).argmin(axis=1)]
        both = np.isfinite(ours.hnr_db) & (theirs > -200)
        if both.sum() >= 10:
            medians.append((np.median(ours.hnr_db[both]), np.median(theirs[both])))
    own, other = np.transpose(medians)
    return f"r = {np.corrcoef(own, other)[0, 1]:.2f}, {np.mean(own - other):+.1f} dB, {len(own)} clips"


def _syllable_scores(data: Path) -> tuple[str, str]:
    counts = []
    for path in sorted(data.glob("speech/*.TextGrid")):
        words, phones = textgrid.openTextgrid(str(path), includeEmptyIntervals=False).tiers
        vowels = np.array([(phone.start + phone.end) / 2 for phone in phones.entries if phone.label[0] in "aeiouAEIOU"])
        for word in words.entries:
            if true := int(((vowels >= word.start) & (vowels < word.end)).sum()):
                counts.append((true, syllables(word.label, "en") or 0))
    true_counts, own = np.transpose(counts)
    baseline = f"always one {100 * np.mean(true_counts == 1):.0f} %"
    return baseline, f"{100 * np.mean(true_counts == own):.0f} % of {len(own)}"
