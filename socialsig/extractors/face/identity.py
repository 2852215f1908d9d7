"""Joins the tracker's runs into one track for each person, across cuts, occlusion and absence."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from socialsig.extractors.face import reidentification
from socialsig.extractors.face.crops import Region
from socialsig.extractors.face.reidentification import Figure, Likeness, Look, Portrait, least_change
from socialsig.extractors.face.tracking import Sighting
from socialsig.media.chunks import Frame

_MOST_KNOWN = 48
_MOST_LOOKS = 6
_FIRST_LOOK_SECONDS = 0.15
"""The first frames of a run are often blurred, or part of a transition."""
_SETTLED_SECONDS = 0.9
_MAX_LOOK_INTERVAL_SECONDS = 30.0
# Likenesses from which two faces are one person.
_SAME = 0.53
_SAME_IF_JUST_THERE = 0.38
_STRICTEST = 0.82
_SAME_IF_SEEN_TOGETHER = 0.7
_SAME_IF_COVERED = 0.45
"""A cover changes a face's look, so in the same place and company a covered face may match less well than usual."""
_JUST_NOW_SECONDS = 4.0
_CONSISTENCY_LEEWAY = 0.15
_TRANSITION_FRAMES = 10
"""A wipe or a dissolve shows one person twice. Faces that share more frames are surely different people."""
_SURELY_SAME = 0.7
"""The likeness from which a face needs no support from its colours or its figure."""
_SAME_IF_RELIT = 0.62
"""For balanced portraits, where nothing but the light has changed in the scene."""
_MOST_BALANCED_CHANGE = 0.4
"""Balanced thumbnails that differ more are not worth the model's time."""
_SAME_CAMERA_CHANGE = 0.35
_OTHER_CAMERA_CHANGE = 0.55
"""Before one camera, the backdrop and the framing make everyone's figure alike."""
_SAME_FIGURE = 0.845
_OTHER_FIGURE = 0.83
"""The similarity of figures from which two faces are joined, and under which a doubtful likeness is refused."""
_FIGURE_LEAD = 0.03


@dataclass(eq=False)
class _Known:
    """A person, as far as is known. `number` is their first run."""

    number: int
    last: Region
    seen: float
    shot: int
    frames: int = 0
    looks: list[Look] = field(default_factory=list)
    beside: Counter["_Known"] = field(default_factory=Counter)
    """Frames shared with each other face."""
    just_left: set["_Known"] = field(default_factory=set)
    """The faces lost a moment before, near where this face appeared."""
    covered: bool = False

    @property
    def portraits(self) -> list[Portrait]:
        return [look.portrait for look in self.looks]

    @property
    def balanced(self) -> list[Portrait]:
        return [look.balanced for look in self.looks]

    @property
    def figures(self) -> list[Figure]:
        return [look.figure for look in self.looks]

    def just_there(self, other: "_Known") -> bool:
        return self in other.just_left or other in self.just_left

    def same_scene(self, other: "_Known") -> bool:
        return any(one.same_scene(look) for one in self.looks for look in other.looks)

    def scene_change(self, other: "_Known") -> float:
        return min(one.scene_change(look) for one in self.looks for look in other.looks)


@dataclass
class _Watch:
    known: _Known
    start: float
    next_look: float
    settled: bool = False


class Identities:
    """Remembers a few looks of a bounded number of faces. In doubt a face is a new person, never another's."""

    def __init__(self) -> None:
        self.likeness = Likeness()
        self._known: list[_Known] = []
        self._watches: dict[int, _Watch] = {}
        self._joined: dict[int, int] = {}

    def owner(self, run: int) -> int:
        """The first run of the person whom `run` shows."""
        first = run
        while first in self._joined:
            first = self._joined[first]
        if first != run:
            self._joined[run] = first
        return first

    def note_covered(self, runs: Iterable[int]) -> None:
        for run in runs:
            self._watches[run].known.covered = True

    def update(self, frame: Frame, shot: int, sightings: Sequence[Sighting], open_runs: set[int]) -> None:
        for run in sorted(self._watches.keys() - open_runs):
            self._settle(self._watches[run])
            del self._watches[run]
        for sighting in sightings:
            self._note(frame, shot, sighting)
        present = [self._watches[sighting.run] for sighting in sightings]
        for one, other in itertools.permutations(present, 2):
            one.known.beside[other.known] += 1
        for watch in present:
            if frame.time - watch.start >= _SETTLED_SECONDS:
                self._settle(watch)
        if len(self._known) > _MOST_KNOWN:
            watched = {watch.known for watch in self._watches.values()}
            idle = sorted((known for known in self._known if known not in watched), key=lambda known: known.frames)
            for known in idle[: len(self._known) - _MOST_KNOWN]:
                self._forget(known)

    def same_person(self, run: int, other: int) -> None:
        """Join two runs between which the head was followed."""
        owners = {self.owner(run), self.owner(other)}
        both = [known for known in self._known if known.number in owners]
        if len(both) == 2 and not both[0].beside[both[1]]:
            self._join(*both)

    def finish(self) -> None:
        """Compare everyone again, now that there are more looks of each."""
        self._watches.clear()
        before = math.inf
        # Each join gives its person more looks, which may match someone who was passed over.
        while len(self._known) < before:
            before = len(self._known)
            for known in sorted(self._known, key=lambda known: known.frames):
                if known in self._known:
                    self._join_best(known)
            self._join_across_cameras()

    def _note(self, frame: Frame, shot: int, sighting: Sighting) -> None:
        if sighting.run not in self._watches:
            new = _Known(sighting.run, sighting.region, frame.time, shot)
            new.just_left = {
                known
                for known in self._known
                if known.shot == shot
                and frame.time - known.seen < _JUST_NOW_SECONDS
                and known.last.distance(new.last) < 1
            }
            self._known.append(new)
            self._watches[sighting.run] = _Watch(new, frame.time, frame.time + _FIRST_LOOK_SECONDS)
        watch = self._watches[sighting.run]
        known = watch.known
        known.last, known.seen, known.shot, known.frames = sighting.region, frame.time, shot, known.frames + 1
        if frame.time >= watch.next_look:
            watch.next_look = frame.time + min(frame.time - watch.start, _MAX_LOOK_INTERVAL_SECONDS)
            known.looks = _thinned([*known.looks, Look(frame.time, frame.image, sighting.region)])

    def _settle(self, watch: _Watch) -> None:
        if not watch.settled:
            watch.settled = True
            self._join_best(watch.known)

    def _join_best(self, known: _Known) -> None:
        others = self._could_be(known)
        if match := self._match(known, others) or self._match_in_other_light(known, others):
            self._join(known, match)

    def _could_be(self, known: _Known) -> list[_Known]:
        # A run that is lost but may still go on could turn up beside this one.
        taken = {known, *(watch.known for watch in self._watches.values())}
        taken |= {other for other, frames in known.beside.items() if frames > _TRANSITION_FRAMES}
        return [other for other in self._known if other not in taken and other.looks and known.looks]

    def _match(self, known: _Known, others: Sequence[_Known]) -> _Known | None:
        scores = {other: self.likeness(known.portraits, other.portraits) for other in others}
        for best in sorted(scores, key=scores.__getitem__, reverse=True):
            if scores[best] < _SAME_IF_JUST_THERE or scores[best] < self._needed(known, best):
                return None
            # Two people with a like cast of face pass for each other from another camera, unless their hair differs.
            sure = scores[best] >= _SURELY_SAME or known.just_there(best) or known.same_scene(best)
            if sure or reidentification.similarity(known.figures, best.figures) >= _OTHER_FIGURE:
                return best
        return None

    def _match_in_other_light(self, known: _Known, others: Sequence[_Known]) -> _Known | None:
        """Without colour people are more alike, so a face must match nearly as well as it matches itself."""
        scores = {
            other: self.likeness(known.balanced, other.balanced)
            for other in others
            if not known.beside[other]
            and not known.same_scene(other)
            and least_change(known.balanced, other.balanced) <= _MOST_BALANCED_CHANGE
        }
        best = max(scores, key=scores.__getitem__, default=None)
        if not best:
            return None
        if scores[best] < (_SAME_IF_RELIT if known.scene_change(best) <= _SAME_CAMERA_CHANGE else _SURELY_SAME):
            return None
        consistency = min(self.likeness.consistency(each.balanced) for each in (known, best))
        return best if scores[best] >= min(consistency - _CONSISTENCY_LEEWAY, _STRICTEST) else None

    def _join_across_cameras(self) -> None:
        """Join the two whose figures are most alike, unless a person seen beside one of them fits nearly as well."""
        scores = {
            (one, other): reidentification.similarity(one.figures, other.figures)
            for one, other in itertools.permutations(self._known, 2)
            if one.looks and other.looks and not one.beside[other] and one.scene_change(other) >= _OTHER_CAMERA_CHANGE
        }
        for (one, other), score in sorted(scores.items(), key=lambda item: -item[1]):
            if score < _SAME_FIGURE:
                return
            rivals = [scores.get((a, rival), 0.0) for a, b in ((one, other), (other, one)) for rival in +b.beside]
            if score - max(rivals, default=0.0) >= _FIGURE_LEAD:
                self._join(one, other)
                return

    def _needed(self, one: _Known, other: _Known) -> float:
        just_there = one.just_there(other)
        least = _SAME_IF_JUST_THERE if just_there else _SAME
        least = _SAME_IF_SEEN_TOGETHER if one.beside[other] else least
        sizes = [abs(math.log(a.region.side / b.region.side)) for a in one.looks for b in other.looks]
        if min(sizes) > 0.3:
            return least
        if just_there and (one.covered or other.covered) and one.beside & other.beside:
            return max(least, _SAME_IF_COVERED)
        # One camera makes everyone look alike, so there a face must match about as well as it matches itself.
        consistency = min(self.likeness.consistency(known.portraits) for known in (one, other))
        return min(max(least, consistency - _CONSISTENCY_LEEWAY), _STRICTEST)

    def _join(self, one: _Known, other: _Known) -> None:
        kept, gone = sorted((one, other), key=lambda known: known.number)
        self._joined[gone.number] = kept.number
        if gone.seen > kept.seen:
            kept.last, kept.seen, kept.shot = gone.last, gone.seen, gone.shot
        kept.frames += gone.frames
        kept.covered |= gone.covered
        kept.looks = _thinned(sorted(kept.looks + gone.looks, key=lambda look: look.time))
        kept.beside += gone.beside
        del kept.beside[kept]
        kept.just_left |= gone.just_left - {kept}
        for known in self._known:
            if known is not kept:
                known.beside[kept] += known.beside[gone]
                if gone in known.just_left:
                    known.just_left.add(kept)
        for watch in self._watches.values():
            watch.known = kept if watch.known is gone else watch.known
        self._forget(gone)

    def _forget(self, gone: _Known) -> None:
        self._known.remove(gone)
        for known in self._known:
            del known.beside[gone]
            known.just_left.discard(gone)


def _thinned(looks: list[Look]) -> list[Look]:
    """At most `_MOST_LOOKS`, dropping those that repeat the one before in place and time."""
    while len(looks) > _MOST_LOOKS:
        news = [a.region.mismatch(b.region) + 0.02 * math.log1p(b.time - a.time) for a, b in itertools.pairwise(looks)]
        del looks[news.index(min(news))]
    return looks
