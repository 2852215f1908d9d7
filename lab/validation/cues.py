"""Whether face and body cues are true, judged from frames by someone who does not know the rules.

socialsig analyze $SOCIALSIG_DATA/video -o RESULTS --only faces,prosody --with body
python -m lab.validation.cues draw RESULTS FOLDER [--seed N] [--count N]   strips, and claims.tsv that lists them
python -m lab.validation.cues score FOLDER/claims.tsv VERDICTS.tsv         with `id` and `verdict`: true, false, unclear
"""

import argparse
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import socialsig
from lab.validation.cues_strips import moments, strip
from socialsig.media import Recording
from socialsig.timeline import Cue, Timeline

VERDICTS = ("true", "false", "unclear")
_CLAIMS = {
    "smile": "smiles",
    "nod": "moves the head down and up, and is not in the middle of talking",
    "head_beat": "moves the head down and up while talking",
    "head_shake": "shakes the head from side to side (more than one turn)",
    "brow_raise": "raises the brows",
    "brow_furrow": "lowers the brows or draws them together",
    "lip_press": "presses the lips together",
    "lip_corner_drop": "turns the lip corners down",
    "eyes_closed": "has the eyes closed, or lowered as in reading",
    "gaze_away": "looks away from the partner, or from where they usually look (direction in the picture: {label})",
    "gaze_toward": "looks toward the partner (blue circle, unless the partner is out of the picture)",
    "gaze_toward head": "has the head turned toward the partner (blue circle)",
    "mutual_gaze": "and the partner (blue circle) look toward each other",
    "mutual_gaze head": "and the partner (blue circle) have their heads turned toward each other",
    "hand_gesture": "gestures with a hand",
    "self_touch": "has a hand at their own face",
    "lean": "leans with the trunk: {label}, with respect to the partner (blue circle) or, without one, the camera",
    "posture_shift": "shifts their posture: the trunk or shoulders move to a new position",
}
"""Blinks are left out: they are many, and the script never tells them."""


def candidates(timeline: Timeline) -> list[Cue]:
    return [cue for cue in timeline.all_cues if cue.kind in _CLAIMS and cue.source == "measured"]


def draw(timelines: Sequence[Timeline], folder: Path, *, seed: int, count: int) -> None:
    pool = [(timeline, cue) for timeline in timelines for cue in candidates(timeline)]
    print(f"{len(pool)} cues:", dict(Counter(cue.kind for _, cue in pool).most_common()))
    chosen = dict(enumerate(random.Random(seed).sample(pool, min(count, len(pool))), 1))
    folder.mkdir(parents=True, exist_ok=True)
    for timeline in timelines:
        if own := {number: cue for number, (source, cue) in chosen.items() if source is timeline}:
            _render(timeline, own, folder)
    listed = [
        (number, f"{number:03}.png", claim(cue), cue.kind, Path(timeline.media.path).stem, cue.id, cue.confidence)
        for number, (timeline, cue) in chosen.items()
    ]
    table = pd.DataFrame(listed, columns=["id", "strip", "claim", "kind", "video", "cue", "confidence"])
    table.to_csv(folder / "claims.tsv", sep="\t", index=False)
    table[["id", "strip", "claim"]].to_csv(folder / "to_judge.tsv", sep="\t", index=False)


def claim(cue: Cue) -> str:
    does = _CLAIMS.get(f"{cue.kind} {cue.label}", _CLAIMS[cue.kind]).format(label=cue.label)
    return f"From {cue.start:.2f} to {cue.end:.2f} s the person in the green circle {does}."


def score(claims: pd.DataFrame, verdicts: pd.DataFrame) -> pd.DataFrame:
    """The count of each verdict by kind. An unclear cue does not count as true."""
    judged = claims.merge(verdicts[["id", "verdict"]], on="id", how="left", validate="one_to_one")
    judged["verdict"] = judged["verdict"].astype(str).str.strip().str.lower()
    if lacking := judged["id"][~judged["verdict"].isin(VERDICTS)].tolist():
        raise SystemExit(f"error: these ids have none of the verdicts {', '.join(VERDICTS)}: {lacking}")
    surer = judged["confidence"] > judged.groupby("kind")["confidence"].transform("median")
    groups = dict(iter(judged.groupby("kind")))
    groups |= {"all": judged, "confidence above the kind's median": judged[surer], "the rest": judged[~surer]}
    counts = {name: own["verdict"].value_counts().reindex(VERDICTS, fill_value=0) for name, own in groups.items()}
    return pd.DataFrame(counts).T


def _render(timeline: Timeline, cues: dict[int, Cue], folder: Path) -> None:
    times = np.unique(timeline.observations.faces["time"])
    shown = {number: moments(timeline, cue, times) for number, cue in cues.items()}
    wanted = {time for own in shown.values() for time in own}
    with Recording(timeline.media.path) as recording:
        decoded = recording.decode(timeline.settings.extraction.face_rate, wanted=lambda at: max(at, 0.0) in wanted)
        frames = {frame.time: frame.image for frame in decoded}
    for number, cue in cues.items():
        picture = strip(timeline, cue, shown[number], frames.__getitem__)
        Image.fromarray(picture).save(folder / f"{number:03}.png", compress_level=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=("draw", "score"))
    parser.add_argument("paths", nargs=2, type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=100)
    given = parser.parse_args()
    if given.action == "draw":
        results, folder = given.paths
        timelines = [socialsig.load(path.parent) for path in sorted(results.glob("*/timeline.json"))]
        draw(timelines, folder, seed=given.seed, count=given.count)
    else:
        print(score(*(pd.read_csv(path, sep="\t") for path in given.paths)).to_string())


if __name__ == "__main__":
    main()
