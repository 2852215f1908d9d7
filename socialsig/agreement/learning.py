"""What `socialsig learn` derives from people's judgments: thresholds, and pairs for preference training."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import tomli_w
from numpy.typing import NDArray

from socialsig.agreement.figures import kappa
from socialsig.agreement.samples import has_cue
from socialsig.agreement.weighing import Judged, stratified
from socialsig.errors import UsageError
from socialsig.results.drafts import Draft, Feedback, read_drafts, read_feedback
from socialsig.settings import Settings

log = logging.getLogger(__name__)

_SETTINGS = {
    "smile": "faces.smile",
    "nod": "faces.nod_degrees",
    "head_beat": "faces.nod_degrees",
    "head_shake": "faces.shake_degrees",
    **dict.fromkeys(("brow_raise", "brow_furrow", "lip_press", "lip_corner_drop"), "faces.action"),
    **dict.fromkeys(("blink", "eyes_closed"), "faces.longest_blink"),
    "expression": "faces.expression",
    "gaze_away": "faces.away_degrees",
    **dict.fromkeys(("gaze_toward", "mutual_gaze"), "faces.toward_degrees"),
    "hand_gesture": "bodies.gesture",
    "self_touch": "bodies.touch",
    "lean": "bodies.lean",
    "posture_shift": "bodies.posture_shift",
    **dict.fromkeys(("pause", "gap"), "turns.shortest_silence"),
    "turn": "turns.turn_pause",
    "lapse": "turns.lapse",
    "backchannel": "turns.backchannel_words",
    "interruption": "turns.interruption_overlap",
    "delayed_answer": "turns.marked_delay",
    "unanswered_question": "absences.answer_window",
    "unreturned_greeting": "absences.greeting_window",
    "unreturned_smile": "absences.smile_window",
    "unjoined_laugh": "absences.laugh_window",
    "withheld_gaze": "absences.addressed_turn",
    "missing_backchannel": "absences.long_telling",
    "trailing_off": "absences.resumption_window",
    "prolonged_silence": "absences.prolonged_silence",
}
# The nearest come first, and so win a tie.
_FACTORS = (0.85, 1.2, 0.7, 1.4, 0.55, 1.6, 0.4, 1.8, 2.5)
_FEWEST_MOMENTS = 20
_FOLDS = 5
_REPEATS = 20
_MIN_KAPPA_GAIN = 0.02


@dataclass(frozen=True, kw_only=True)
class Suggestion:
    """What the judgments of some kinds say of the threshold that they share."""

    kinds: tuple[str, ...]
    n: int
    setting: str = ""
    """Such as "faces.smile". Empty where the kind has no threshold."""
    current: float | None = None
    suggested: float | None = None
    """None where the current value should stay."""
    kappa: float | None = None
    """With the current value."""
    gain: float | None = None
    """The gain in kappa, on judgments that had no part in choosing the value. None where too few were judged."""

    def __str__(self) -> str:
        about = f"{', '.join(self.kinds)} ({self.n} moments)"
        if not self.setting:
            return f"{about}: no threshold decides this kind."
        if self.gain is None:
            return f"{about}: too little to go by. Judge at least {_FEWEST_MOMENTS}, with both yes and no among them."
        verdict = f"keep {self.setting} at {self.current:g}"
        if self.suggested is not None:
            verdict = f"set {self.setting} to {self.suggested:g}, from {self.current:g}"
        return f"{about}: {verdict}. Kappa is {self.kappa:.2f}, and the cross-validated gain {self.gain:+.2f}."


def suggestions(by_kind: Mapping[str, Sequence[Judged]]) -> list[Suggestion]:
    grouped: dict[str, list[Judged]] = defaultdict(list)
    for kind, judged in by_kind.items():
        grouped[_SETTINGS.get(kind, kind)] += judged
    return [_suggestion(setting, judged) for setting, judged in grouped.items()]


def settings_text(settings: Settings, suggested: Sequence[Suggestion]) -> str:
    """A settings file with what differs from the defaults in `settings`, and the suggested values."""
    # A pace that was taken from the corpus is found again by each run.
    turns = replace(settings.turns, usual_gap=None) if settings.turns.corpus_pace else settings.turns
    settings, told = replace(settings, turns=turns), []
    for each in suggested:
        try:
            settings = settings if each.suggested is None else _with_setting(settings, each.setting, each.suggested)
            told.append(str(each))
        except UsageError as error:
            told.append(f"{each} It is left out, as it does not go with the others: {error}")
    comments = "".join(f"# {' '.join(line.split())}\n" for line in told)
    return f"{comments}\n{tomli_w.dumps(_changed(*map(msgspec.to_builtins, (settings, Settings()))))}"


def pairs_in(folders: Iterable[Path]) -> list[dict[str, Any]]:
    """For one prompt, each rewrite and each draft rated good is chosen over each that was rewritten or rated bad."""
    by_prompt: dict[bytes, list[tuple[Draft, Feedback]]] = defaultdict(list)
    for folder in folders:
        drafts = read_drafts(folder)
        for key, feedback in read_feedback(folder).items():
            if key in drafts and (feedback.rating or feedback.rewrite):
                by_prompt[msgspec.json.encode(drafts[key].prompt)].append((drafts[key], feedback))
    pairs, unpaired = [], 0
    for rated in by_prompt.values():
        made = [*_pairs(rated)] if rated[0][0].prompt else []
        pairs += made
        if not made:
            unpaired += len(rated)
    if unpaired:
        log.warning(
            "%d ratings are in no pair. A pair needs a text that the model worded, and a rewrite of it or a better or "
            "worse text for the same prompt.",
            unpaired,
        )
    return pairs


def _suggestion(setting: str, judged: Sequence[Judged]) -> Suggestion:
    strata = [
        stratum for stratum in stratified([each for each in judged if each.truth is not None]) if stratum.has_other_half
    ]
    used = [each for stratum in strata for each in stratum.judged]
    found = Suggestion(kinds=tuple(dict.fromkeys(each.moment.kind for each in judged)), n=len(used))
    if setting not in _SETTINGS.values():
        return found
    section, name = setting.split(".")
    settings = judged[0].analysis.record.settings
    found = replace(found, setting=setting, current=getattr(getattr(settings, section), name))
    truth = np.array([each.truth for each in used])
    if len(used) < _FEWEST_MOMENTS or truth.all() or not truth.any():
        return found
    values = [*dict.fromkeys(_candidates(settings, setting, found.current or 0))]
    said = np.array([[has_cue(each.analysis.timeline, each.moment) for each in used]])
    said = np.vstack([said, *(_verdicts(used, setting, value) for value in values)])
    weights = np.array([stratum.size / len(stratum.judged) for stratum in strata for _ in stratum.judged])
    scores = _kappas(said, truth, weights)
    gain, best = _held_out(said, truth, weights) - scores[0], int(scores.argmax())
    suggested = values[best - 1] if best and gain >= _MIN_KAPPA_GAIN else None
    return replace(found, suggested=suggested, kappa=float(scores[0]), gain=float(gain))


def _candidates(settings: Settings, setting: str, current: float) -> Iterator[float]:
    for factor in _FACTORS:
        value = round(current * factor) if setting == "turns.backchannel_words" else float(f"{current * factor:.2g}")
        try:
            _with_setting(settings, setting, value)
        except UsageError:  # Past the setting's range.
            continue
        if value != current:
            yield value


def _verdicts(judged: Sequence[Judged], setting: str, value: float) -> list[bool]:
    said: dict[Judged, bool] = {}
    for analysis in dict.fromkeys(each.analysis for each in judged):
        timeline = analysis.derived(_with_setting(analysis.record.settings, setting, value))
        said |= {each: has_cue(timeline, each.moment) for each in judged if each.analysis is analysis}
    return [said[each] for each in judged]


def _kappas(said: NDArray[np.bool_], truth: NDArray[np.bool_], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    cells = [(ours & theirs) @ weights for ours in (said, ~said) for theirs in (truth, ~truth)]
    return np.nan_to_num(kappa(np.stack(cells, axis=-1)))


def _held_out(said: NDArray[np.bool_], truth: NDArray[np.bool_], weights: NDArray[np.float64]) -> float:
    """Kappa where each fold gets the value that is best for the others, averaged over seeded repeats."""
    chance, scores = np.random.default_rng(0), []
    for _ in range(_REPEATS):
        folds = chance.permutation(len(truth)) % _FOLDS
        of_other_folds = [np.where(folds == fold, 0.0, weights) for fold in range(_FOLDS)]
        best = np.array([_kappas(said, truth, each).argmax() for each in of_other_folds])
        scores.append(_kappas(said[best[folds], np.arange(len(truth))], truth, weights))
    return float(np.mean(scores))


def _with_setting(settings: Settings, setting: str, value: float) -> Settings:
    section, name = setting.split(".")
    return replace(settings, **{section: replace(getattr(settings, section), **{name: value})})


def _changed(values: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    different = {key: value for key, value in values.items() if value != defaults[key]}
    return {
        key: _changed(value, defaults[key]) if isinstance(value, dict) else value for key, value in different.items()
    }


def _pairs(rated: list[tuple[Draft, Feedback]]) -> Iterator[dict[str, Any]]:
    better, worse = [], []
    for draft, feedback in rated:
        rewritten = feedback.rewrite not in ("", draft.written)
        if rewritten:
            better.append(feedback.rewrite)
        elif feedback.rating == "good":
            better.append(draft.written)
        if rewritten or feedback.rating == "bad":
            worse.append(draft.written)
    for chosen, rejected in product(dict.fromkeys(better), dict.fromkeys(worse)):
        if chosen != rejected:
            yield {
                "prompt": [*rated[0][0].prompt],
                "chosen": [{"role": "assistant", "content": chosen}],
                "rejected": [{"role": "assistant", "content": rejected}],
            }
