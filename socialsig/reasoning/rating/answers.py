"""Judges whether each response answers its question. A reply is not always an answer."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from socialsig.errors import UsageError
from socialsig.interaction.responses import Response, responses
from socialsig.llm import LanguageModel, open_model
from socialsig.reasoning.choices import about, weigh
from socialsig.reasoning.rating.passages import Rating, rated_person
from socialsig.timeline import Cue, Span, Timeline

CLOSED = {
    "yes": "Yes",
    "no": "No",
    "conditional": "Yes, subject to some conditions",
    "neither": "In the middle, neither yes nor no",
}
OPEN = {
    "answered": "It answers the question, fully or in part",
    "not answered": "It avoids the question, or changes the subject",
}
_ASKS_OPENLY = re.compile(
    r"\b(?:what|which|who|whom|whose|where|when|why|how|(?:tell|give) (?:me|us)|or(?! not| no\b| \w+thing))\b",
    re.IGNORECASE,
)
_MOST_WORDS, _LEAD_IN_WORDS = 120, 40
_PLAIN, _EVADES = 0.5, 0.6


def rate_answers(
    timeline: Timeline,
    *,
    person: str | None = None,
    llm: str | LanguageModel | None = None,
    progress: Callable[[str, float, float], object] | None = None,
) -> list[Rating]:
    """A distribution for each spoken response to a question, or for those of one `person`. Nothing is stored.

    Its labels are yes, no, conditional and neither, or for an open question answered and not answered.

    >>> [timeline.cue(rating.question_id).text for rating in rate_answers(timeline)]
    ['How is the new job going?']
    """
    if not timeline.transcribed:
        raise UsageError(f"The answers in {timeline.media.path} cannot be judged: it has no transcript.")
    name = rated_person(timeline, person, llm)
    ratings = []
    for found in responses(timeline):
        if name in ("", found.responder) and (reply := _reply(timeline, found)):
            ratings.append(_judged(open_model(llm), timeline, found, reply))
            if progress:
                progress("rating", reply[-1].end, timeline.media.duration)
    return ratings


def judge(
    model: LanguageModel, asker: str, responder: str, question: str, reply: str
) -> tuple[dict[str, float], float]:
    """The distribution for one reply, and the probability that it dodges the question."""
    # A small model takes nearly every question for an open one, so the wording decides.
    closed = not _ASKS_OPENLY.search(re.split(r"(?<=[.!])\s", question)[-1])
    exchange = f"{asker}: {question}\n{responder}: {reply}"

    def weighed(asked: str, labels: dict[str, str]) -> dict[str, float]:
        return dict(zip(labels, weigh(model, about(exchange, asked), list(labels.values())), strict=True))

    shares = weighed(f"How will {asker} interpret {responder}'s answer?", CLOSED) if closed else {}
    if closed and max(shares["yes"], shares["no"], shares["conditional"]) >= _PLAIN:
        return shares, 0.0
    # "I don't know" is neither yes nor no, and dodges nothing.
    response = weighed(f"What does {responder}'s reply do?", OPEN)
    return shares or response, response["not answered"]


def evasions(timeline: Timeline, ratings: Sequence[Rating]) -> list[Cue]:
    """An `evaded_question` for each reply that dodges, with people's ids as edits hold them."""
    return [
        Cue(
            kind="evaded_question",
            start=rating.start,
            end=rating.end,
            person=timeline.person(rating.person).id,
            target=timeline.person(question.person).id if question.person else "",
            confidence=rating.evasion,
            source="interpreted",
            trigger=question.id,
            text="The reply seems to dodge the question.",
        )
        for rating in ratings
        if rating.evasion >= _EVADES and (question := timeline.cue(rating.question_id))
    ]


def _reply(timeline: Timeline, found: Response) -> list[Cue]:
    """The sentences of the turn that responds, since an answer can follow a preface."""
    if not (found.response and found.response.kind == "sentence"):
        return []
    turns = timeline.cues("turn", found.responder, found.response.span)
    span = Span(found.response.start, max([found.response.end, *(turn.end for turn in turns)]))
    said, words = [], 0
    for cue in timeline.cues("sentence", found.responder, span):
        if words < _MOST_WORDS:
            said.append(cue)
        words += len(cue.text.split())
    return said


def _judged(model: LanguageModel, timeline: Timeline, found: Response, reply: Sequence[Cue]) -> Rating:
    question, asker = found.question, found.question.person or "Someone"
    turn = next(iter(timeline.cues("turn", question.person, question.span)), question)
    lead_in = timeline.words_in(Span(min(turn.start, question.start), question.start), question.person)
    asked = " ".join([*(word.text for word in lead_in[-_LEAD_IN_WORDS:]), question.text])
    said = " ".join(cue.text for cue in reply)
    shares, evasion = judge(model, asker, found.responder, asked, said)
    text = f"{asker}: {question.text} {found.responder}: {said}"
    rating = Rating(start=reply[0].start, end=reply[-1].end, person=found.responder, text=text, probabilities=shares)
    return replace(rating, question_id=question.id, evasion=evasion)
