"""Notes on what looks wrong with the number of voices in this recording, each with the way out."""

from collections.abc import Iterator

import numpy as np

from socialsig.extractors.speakers.clustering import first_groups, mergers, same_voice
from socialsig.extractors.speakers.evidence import Evidence, Labels, members_of
from socialsig.timeline import clock

_MAY_BE_TWO, _MAY_BE_ONE = 1.5, -1.0
"""Log-odds of being one person under which one voice is doubted, and over which two are."""
_LEAST_TALK, _LEAST_SHARE = 1.5, 0.1
_AT_ONCE = 0.5


def doubts(evidence: Evidence, labels: Labels) -> Iterator[str]:
    count = int(labels.max()) + 1
    more = f"analyze again with --speakers {count + 1}"
    if count == 1 and evidence.at_once >= _AT_ONCE:
        yield f"Two voices are heard at once for {evidence.at_once:.1f} s, but one was found. If two talk, {more}."
    elif times := _close_call(evidence, count):
        yield f"The talk at {times} was given one voice, but sounds somewhat different. If two people say it, {more}."
    if count > 1 and (odds := same_voice(evidence, labels)).max() > _MAY_BE_ONE:
        times = _examples(evidence, labels, *np.unravel_index(odds.argmax(), odds.shape))
        yield f"The voices at {times} sound much alike. If they are one person, merge them with `socialsig people`."
    elif count > 1 and evidence.at_once < _AT_ONCE:
        for voice in np.flatnonzero(members_of(labels).sum(axis=1) == 1):
            time = _examples(evidence, labels, voice)
            yield f"The voice at {time} rests on one sound. If nobody new made it, merge it with `socialsig people`."


def _close_call(evidence: Evidence, count: int) -> str:
    """Where to hear the two groups that were joined last, if only just, and if each has a fair part of the talk."""
    for labels, too_many in mergers(evidence, first_groups(evidence)):
        if labels.max() == count and 0 <= too_many < _MAY_BE_TWO:
            odds = same_voice(evidence, labels)
            pair = np.unravel_index(odds.argmax(), odds.shape)
            talk = (members_of(labels) @ evidence.durations)[list(pair)]
            if talk.min() >= max(_LEAST_TALK, _LEAST_SHARE * talk.sum()):
                return _examples(evidence, labels, *pair)
    return ""


def _examples(evidence: Evidence, labels: Labels, *groups: np.intp) -> str:
    starts = sorted(evidence.starts[(evidence.durations * (labels == group)).argmax()] for group in groups)
    return " and ".join(map(clock, starts))
