"""What was recorded, and how much of it could be observed."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from socialsig.results.gathered import runs_in
from socialsig.study.describing.prose import Prose, counted, listed, percent, ranged
from socialsig.study.reading import Study


def recordings(study: Study, prose: Prose) -> Iterator[str]:
    outlines = [result.outline for result in study.results]
    total, sizes = sum(each.media.duration for each in outlines), [len(each.people) for each in outlines]
    length = f"{total:.0f} s" if total < 120 else f"{total / 60:.1f} min" if total < 7200 else f"{total / 3600:.1f} h"
    people = f"{ranged(sizes)} {'person' if {*sizes} == {1} else 'people'}"
    saved_by = {each.socialsig_version for each in outlines}
    extracted_by = {version for each in outlines for version in each.extracted_by or [each.socialsig_version]}
    software = listed(map(prose.cite_software, sorted(extracted_by)))
    if len(outlines) == 1:
        yield f"One recording ({length}, {people}) was analyzed with {software}."
    else:
        yield f"{len(outlines)} recordings ({length} in all, {people} each) were analyzed with {software}."
    if saved_by != extracted_by:
        deriving = listed(map(prose.cite_software, sorted(saved_by)))
        yield f"Turns, cues and absences were derived from those measurements with {deriving}."
    failed = {*study.unreadable, *(each.name for each in runs_in(study.folder).failed)}
    if lost := failed - {result.name for result in study.results}:
        yield f"Left out because they could not be analyzed or read: {counted(len(lost), 'further recording')}."
    if study.copies:
        yield f"Left out as copies of other recordings: {counted(len(study.copies), 'further recording')}."
    if partial := [each for each in outlines if not each.media.complete]:
        yield f"Part of the media could not be read{prose.share(partial)}."


def coverage(study: Study, prose: Prose) -> Iterator[str]:
    for column, stream, what in (("heard_s", "speech", "A person's sound"), ("seen_s", "faces", "A person's face")):
        shares = [
            fmean(float(row[column]) for row in result.summary) / result.outline.media.duration
            for result in study.results
            if result.summary and result.outline.media.duration and stream in result.streams
        ]
        if shares:
            spread = f" (least {percent(min(shares), 1)})" * (len(shares) > 1 and min(shares) < 1)
            average = percent(fmean(shares), 1)
            yield f"{what} was observed for {average} of the time on average{spread}{prose.share(shares)}."
    yield "What was not observed was treated as missing, and never as the absence of a behaviour."

    words: Counter[str] = Counter()
    for word in (word for result in study.results for word in result.overview().words):
        words.update(all=1, estimated=word.estimated, unsure=word.speaker_unsure)
    if words:
        estimated, unsure = (percent(words[key], words["all"]) for key in ("estimated", "unsure"))
        yield f"Of {counted(words['all'], 'word')}, {estimated} had estimated times and {unsure} an unsure speaker."
    if questions := [row for result in study.results for row in result.rows("responses")]:
        known = sum(row["outcome"] != "unobserved" for row in questions)
        timed = sum(bool(row["latency_ms"]) and row["estimated"] != "True" for row in questions)
        asked = counted(len(questions), "question")
        yield f"Of {asked}, the outcome was observed for {known} and the latency measured for {timed}."
