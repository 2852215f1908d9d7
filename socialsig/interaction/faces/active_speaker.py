"""Active speaker detection: whether lips are talking, and which face a voice belongs to."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from socialsig.interaction.faces.series import Mask, Values, by_track, changes, column, faces_of, rolling, step, where
from socialsig.interaction.faces.stills import living_faces
from socialsig.settings import FaceRules
from socialsig.timeline import Cue, Observations, Signal, Spans, Timeline
from socialsig.timeline.observations import COVERED

# Whether lips are talking, and talk that only the lips show.

_WINDOW_SECONDS = 1.0
"""Seconds over which movement is summed."""
_BRIEF_WINDOW_SECONDS = 0.55
_BRIEF_SHARE = 0.85  # How much of the same talk's movement the brief window measures.
_SHORTEST_OVERLAP_SECONDS = 1.0
_CLEAR_TALK_RATIO = 1.5  # Times the threshold of talking lips.
_MAX_IDLE_MOVING_SHARE = 0.2


def lip_movement(face: Signal, window: float = _WINDOW_SECONDS) -> Values:
    """How far the mouth opens and closes, in eye spans a second. NaN where it was not measured often enough.

    The brows, which hardly move to and fro, show how much of it is the mesh's own jitter.
    """
    mouth, jitter = (_to_and_fro(face, column(face, name), window) for name in ("mouth_opening", "brow_height"))
    return np.maximum(mouth - np.nan_to_num(jitter), 0)


def lips_talking(face: Signal, rules: FaceRules) -> Signal:
    """A signal `talking`, from -1 for lips at rest to 1 for talk, in a window short enough to show whose turn it is."""
    level = lip_movement(face, _BRIEF_WINDOW_SECONDS) / (_BRIEF_SHARE * rules.talking_lips)
    return Signal({"time": face.times, "talking": (level - 1).clip(-1, 1)})


def _to_and_fro(face: Signal, values: Values, window: float) -> Values:
    """The distance travelled less the range covered, so that one opening, as in a smile, counts for nothing."""
    steps = changes(face, values)
    path, travel = rolling(face, np.nancumsum(steps), window), rolling(face, np.abs(steps), window)
    before = rolling(face, np.nancumsum(steps) - np.nan_to_num(steps), window)
    covered = np.maximum(path.max(), before.max()) - np.minimum(path.min(), before.min())
    enough = (travel.count() >= 4) & np.isfinite(values)
    return np.where(enough, (travel.sum() - covered).clip(lower=0) / window, np.nan)


def moving_lips(timeline: Timeline, name: str) -> Spans:
    """Where a person's lips clearly move as in talk, and not for a smile."""
    face = timeline.face_signal(name)
    moving = where(face, column(face, "lip_movement") >= _CLEAR_TALK_RATIO * timeline.settings.faces.talking_lips)
    return moving.bridged(0.25) - timeline.spans("smile", name)


def speech_from_lips(timeline: Timeline) -> Iterator[Cue]:
    """Talk under someone else's voice, which mixed audio can hide, by people whose lips otherwise rest when silent."""
    rules, faces = timeline.settings.faces, dict(faces_of(timeline))
    movement = {name: column(face, "lip_movement") for name, face in faces.items()}
    resting = {name: where(face, movement[name] < rules.talking_lips) for name, face in faces.items()}
    silence = timeline.heard() - timeline.spans("speech").padded(_WINDOW_SECONDS / 2)
    for name, face in faces.items():
        idle = movement[name][silence.mask(face.times)] >= rules.talking_lips
        if not timeline.person(name).voices or (len(idle) and idle.mean() > _MAX_IDLE_MOVING_SHARE):
            continue
        others = Spans()
        for other in timeline.people:
            if other.name != name:
                # Where the heard speaker's own lips rest, the voice was mislabelled and nobody overlaps.
                others |= timeline.spans("speech", other.name) - resting.get(other.name, Spans())
        talking, explained = moving_lips(timeline, name), timeline.spans("speech", name).padded(_WINDOW_SECONDS / 2)
        hidden = (talking & others.bridged(0.3)) - explained - timeline.spans("laugh")
        for span in hidden.lasting(_SHORTEST_OVERLAP_SECONDS):
            yield Cue(kind="speech", start=span.start, end=span.end, person=name, confidence=0.6, label="lips")


# Which face a voice belongs to: the one whose lips move in step with it.

_LAG_SECONDS = (-0.08, 0.0, 0.08, 0.16)
"""Seconds by which the sound may follow the lips."""
_SYLLABLE_SECONDS = 0.1
_LEAST_SPOKEN_SECONDS = 0.5
# Until a voice has rested for a few seconds, a face is taken to move without it as much as a listener's does.
_USUAL_IDLING = 0.15
_USUAL_SECONDS = 2.0
_LEAST_CONTRAST = 0.15
_CHANCE_STANDARD_ERRORS = 2.5  # Lips and loudness can be this much in step by chance.
# The prior that a voice has a face in view, where there are as many faces as voices, or more.
_AS_MANY_FACES_LOG_ODDS = 2.3
_MORE_FACES_LOG_ODDS = 1.4


class Link(NamedTuple):
    """A voice and the face track that speaks it, with a confidence from 0 to 1."""

    voice: str
    track: str
    confidence: float


class _Sound(NamedTuple):
    times: Values
    total: Values
    """The running sum of loudness, from 0."""


def link(observations: Observations, tracks: Sequence[str], rules: FaceRules) -> list[Link]:
    """Links of voices to faces, one face at most: a voice that fits two may be two people who were heard as one.

    With as many faces as voices, the likeliest pairs are made even where they fall short of `least_link`.
    """
    voices = sorted({item.voice for item in observations.speech})
    table = living_faces(observations)
    faces = by_track(table[table["track"].isin(tracks)])
    if not voices or not faces:
        return []
    names = list(faces)
    evidence, ceiling = np.array(list(_evidence_rows(observations, voices, faces, rules))).transpose(2, 0, 1)
    together = _seen_together(observations.faces, names)
    clear = _probability(evidence.max()) >= rules.least_link
    # Once one of several voices is seen to be in the picture, the others probably are too, if there are faces for them.
    spare = len(names) - len(voices) if clear and len(voices) > 1 else -1
    prior = _AS_MANY_FACES_LOG_ODDS if spare == 0 else _MORE_FACES_LOG_ODDS if spare > 0 else 0.0
    scores = evidence + prior
    best, pairs = _matching(scores)
    links = []
    for voice, track in pairs:
        # A track that is never beside this one may be the same person, so it is no rival.
        without = scores.copy()
        without[voice, ~together[track]] = -np.inf
        confidence = _probability(min(best - _matching(without)[0], ceiling[voice, track]))
        if confidence >= rules.least_link or spare == 0:
            links.append(Link(voices[voice], names[track], confidence))
    return links


def _probability(log_odds: float) -> float:
    return float(1 - 1 / (1 + np.exp(log_odds)))


def _matching(scores: Values) -> tuple[float, list[tuple[int, int]]]:
    """The pairs of a voice and a face with the highest sum of log-odds, and that sum. Having no link scores 0."""
    pairs = [(row, int(by_face.argmax())) for row, by_face in enumerate(scores) if by_face.max() > 0]
    # Usually each voice likes another face best, and the solver takes half a second to import.
    if len({column for _, column in pairs}) < len(pairs):
        from scipy.optimize import linear_sum_assignment

        matched = np.transpose(linear_sum_assignment(scores.clip(0), maximize=True)).tolist()
        pairs = [(row, column) for row, column in matched if scores[row, column] > 0]
    return float(sum(scores[pair] for pair in pairs)), pairs


def _evidence_rows(
    observations: Observations, voices: list[str], faces: dict[str, Signal], rules: FaceRules
) -> Iterator[list[tuple[float, float]]]:
    """For each voice, the `_evidence` of each face."""
    movements = {track: lip_movement(face) / rules.talking_lips for track, face in faces.items()}
    for voice in voices:
        speech = Spans(item.span for item in observations.speech if item.voice == voice)
        talk, rest = speech.bridged(0.3), Spans(observations.audio) - speech.padded(_WINDOW_SECONDS / 2)
        sound = _loudness(observations.voice[observations.voice["voice"] == voice])
        yield [_evidence(face, movements[track], talk, rest, sound) for track, face in faces.items()]


def _evidence(face: Signal, movement: Values, talk: Spans, rest: Spans, sound: _Sound) -> tuple[float, float]:
    """Log-odds of a link, and the most that they could be. `movement` is 1 at the threshold of talking."""
    on, off = (spans.mask(face.times) & np.isfinite(movement) for spans in (talk, rest))
    spoken, rested = on.sum() * step(face), off.sum() * step(face)
    if spoken < _LEAST_SPOKEN_SECONDS:
        # Lips that are turned away, covered or frozen say nothing, so the voice may be theirs by elimination.
        hidden = np.isfinite(column(face, "turned_yaw")) | (column(face, "mouth_covered") >= COVERED)
        hidden |= column(face, "frozen") > 0
        unread = (talk.mask(face.times) & hidden).sum() * step(face)
        return (0.0, 0.0) if unread >= _LEAST_SPOKEN_SECONDS else (-np.inf, -np.inf)
    talking = np.clip(movement, 0.5, 1.5) - 0.5
    idling = (talking[off].sum() * step(face) + _USUAL_IDLING * _USUAL_SECONDS) / (rested + _USUAL_SECONDS)
    contrast = talking[on].mean() - idling - _LEAST_CONTRAST
    # Lips that are seen to rest rule a voice out more surely than moving lips rule it in.
    contrast = min(contrast, 2 * contrast)
    in_step = max(0, _in_step(face, sound, on) - _CHANCE_STANDARD_ERRORS)
    # Lips that move throughout, with no rest or rhythm to check, would fit a dubbed voice as well.
    ceiling = min(1.5 + rested / 2 + in_step, 4.6)
    return min(3 * contrast * min(spoken, 25) ** 0.5 + in_step - 0.5, 20), ceiling


def _loudness(rows: pd.DataFrame) -> _Sound:
    sound = Signal.from_table(rows)
    return _Sound(sound.times, np.append(0, np.nancumsum(10 ** (column(sound, "loudness_db") / 40))))


def _in_step(face: Signal, sound: _Sound, on: Mask) -> float:
    """Standard errors by which the lips part as the voice gets louder; 0 without a loudness track."""
    parting = _ripple(face, column(face, "mouth_opening") + column(face, "lip_thickness"))
    usable = on & np.isfinite(parting)
    if len(sound.times) < 2 or usable.sum() < 12 or parting[usable].std() < 1e-6:
        return 0.0
    best = 0.0
    for lag in _LAG_SECONDS:
        first, last = np.searchsorted(sound.times, face.times + lag + _SYLLABLE_SECONDS * np.array([[-0.5], [0.5]]))
        loudness = _ripple(face, sound.total[last] - sound.total[first])[usable]
        if loudness.std() > 0:
            best = max(best, np.corrcoef(loudness, parting[usable])[0, 1])
    return float(best * min(usable.sum(), 900) ** 0.5)


def _ripple(face: Signal, values: Values) -> Values:
    return np.asarray(values - rolling(face, values, _WINDOW_SECONDS).mean())


def _seen_together(table: pd.DataFrame, tracks: list[str]) -> Mask:
    rows = table[table["track"].isin(tracks)]
    times, frame = np.unique(rows["time"], return_inverse=True)
    present = np.zeros((len(times), len(tracks)), np.float32)
    present[frame, pd.Index(tracks).get_indexer(pd.Index(rows["track"]))] = 1
    return np.asarray((present.T @ present > 0) & ~np.eye(len(tracks), dtype=bool))
