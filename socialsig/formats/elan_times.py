"""The times of ELAN annotations, many of which have none of their own."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pympi import Eaf


class Placed(NamedTuple):
    start_ms: int
    end_ms: int
    text: str
    aligned: bool
    """False where the times are an even share of the annotation above, which is how ELAN draws it."""


def placed(document: Eaf) -> dict[str, list[Placed]]:
    """Each tier's annotations. One whose times cannot be worked out raises ValueError."""
    slots: dict[str, int | None] = dict(document.timeslots)
    by_id: dict[str, Placed] = {}
    for tier in sorted(document.tiers, key=lambda name: _depth(document, name)):
        timed, referring, *_ = document.tiers[tier]
        _interpolate(slots, {first: last for first, last, *_ in timed.values()})
        for identity, (first, last, text, _) in timed.items():
            start, end = slots[first], slots[last]
            if start is None or end is None or not 0 <= start <= end:
                raise ValueError(f"{text!r} on the tier {tier} has no valid times: align it")
            aligned = None not in (document.timeslots[first], document.timeslots[last])
            by_id[identity] = Placed(start, end, text or "", aligned)
        by_id.update(_shares(referring, by_id))
    return {tier: [by_id[each] for each in (*own[0], *own[1])] for tier, own in document.tiers.items()}


def _depth(document: Eaf, tier: str) -> int:
    above = [tier]
    while (parent := document.tiers[above[-1]][2].get("PARENT_REF")) in document.tiers and parent not in above:
        above.append(parent)
    return len(above)


def _interpolate(slots: dict[str, int | None], following: dict[str, str]) -> None:
    """Spaces the slots without a time evenly along each chain of annotations."""
    for first in following:
        if (start := slots[first]) is None:
            continue
        chain = [following[first]]
        while slots[chain[-1]] is None and chain[-1] in following and len(chain) <= len(following):
            chain.append(following[chain[-1]])
        if (end := slots[chain[-1]]) is not None:
            slots.update({slot: start + (end - start) * step // len(chain) for step, slot in enumerate(chain, 1)})


def _shares(
    referring: dict[str, tuple[str, str | None, str | None, object]], by_id: dict[str, Placed]
) -> Iterator[tuple[str, Placed]]:
    """Annotations that refer to the same one divide its time, in the order of their links."""
    siblings = defaultdict(list)
    for identity, (parent, *_) in referring.items():
        siblings[parent].append(identity)
    for parent, own in siblings.items():
        after = {referring[identity][2]: identity for identity in own}
        linked: list[str] = []
        while (previous := linked[-1] if linked else None) in after:
            linked.append(after.pop(previous))
        start, end, _, aligned = by_id[parent]
        edges = [start + (end - start) * step // len(own) for step in range(len(own) + 1)]
        for identity, first, last in zip(linked if len(linked) == len(own) else own, edges, edges[1:], strict=False):
            yield identity, Placed(first, last, referring[identity][1] or "", aligned and len(own) == 1)
