"""Reads a question: what it is about, whom and which time it names, and what sort of answer it wants."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from socialsig.reasoning.asking.english import content, spelled_out, words_of
from socialsig.reasoning.asking.grammar.claims import Claim, read_claim
from socialsig.reasoning.asking.grammar.times import named_span
from socialsig.reasoning.asking.grammar.topics import ASPECTS, CHANNELS, INTERPRETING, VOICE, WORDS, Nature, nearest
from socialsig.reasoning.asking.index import Index
from socialsig.timeline import Cue, Span, Spans

Form = Literal["whether", "who", "when", "count", "duration", "other"]

_INTERROGATIVES: dict[Form, str] = {
    "when": r"^\W*(?:\w+ )?when\b|\b(?:what|which) (?:time|point|moment|second)\b|\btime ?(?:stamp|code)|\bonset\b"
    r"|\bhow (?:\w+ ){1,2}(?:in|into)\b|\bwhere in\b|\b(?:start|the) time\b|^time\b"
    r"|\bthe (?:moment|point|start of)\b|\bwhere (?:should|can|do) (?:I|we)\b",
    "duration": r"\bhow (?:long|much time|many (?:seconds|minutes))\b|\b(?:duration|length)\b",
    "count": r"\bhow (?:many|often)\b|\bnumber of\b|\bcount\b",
    "who": r"\bwho(?:m|se)?\b|\bwhich (?:person|speaker|participant|one|of|party)\b|\b(?:name|identify) the\b",
    "whether": r"^\W*(?:did|do|does|is|are|was|were|has|have|had|can|could|would|will|any)\b|\bwhether\b",
}
_OPEN = re.compile(r"\b(?:what|which|how|why|where|describe|list|explain)", re.IGNORECASE)
_ONLOOKER = re.compile(r"\b(?:would|should) (?:I|we|you|one)\b|\b(?:I|we) want\b", re.IGNORECASE)
_FRAGMENT = re.compile(r"(?:and|(?:what|how) about)\b|\S+(?: \S+){0,3}$", re.IGNORECASE)
_COURTESY = re.compile(r"^\W*(?:(?:can|could) you |please )?(?:tell me|say|check|do you know),? (?:if (?=\w))?", re.I)
_SUBORDINATE = re.compile(r"\b(after|before|when(?:ever)?|^once|while|during|following)\b ([^,?]+)", re.IGNORECASE)
_AUXILIARY = re.compile(r"(?:exactly |\w+ly )?(?:did|do|does|is|are|was|were|has|have|in)\b", re.IGNORECASE)
# How far "after" and "before" reach from the moment that they name.
_REACH, _REACTION = 6.0, 2.0
_REPORTING = ("talk", "question")
_NEAR_INTERPRETATION, _FAINT = 0.4, 0.27
_OBJECT = re.compile(r"\b(?:about|regarding|concerning|at|on|with|ask\w* \w* ?(?:for|to|if|whether))\b([^,?]+)", re.I)


@dataclass(frozen=True, kw_only=True)
class Query:
    text: str
    nature: Nature
    form: Form
    claim: Claim | None
    people: list[str]
    aspects: set[str]
    scope: Spans | None
    """The time that the question is about, if not all of it."""
    anchors: list[Cue]
    """The cues by which it names that time."""
    subject: list[str]
    """Content words that were not understood as a topic, a person or a time."""
    literal: bool
    """Whether every word was understood, so that a computed yes or no is an answer to it."""


def read_query(question: str, index: Index, previous: Query | None = None) -> Query:
    """`question` has everyone under their name on the timeline. A follow-up takes what it omits from `previous`."""
    plain = spelled_out(question)
    span, main = named_span(_COURTESY.sub(lambda m: "whether " * m[0].endswith("if "), plain), index.timeline.span.end)
    main, anchors, scope = _anchored(main, index)
    if span is not None:
        scope = Spans([span]) if span.duration else Spans([span.padded(0.05)])
    people, form = index.names.found(main), _form(main, index)
    claim = read_claim(main, index.names, index.topics)
    aspects = {name for name, words in ASPECTS.items() if words.search(main)}
    if "ever" in aspects:
        aspects -= {"every", "least"}
    if form == "duration" and not re.search(r"(?:the|'s) (?:last|final)", main):
        aspects -= {"last"}
    subject = _subject(claim.rest if claim else index.names.pattern.sub(" ", main))
    if claim and (claim.topic.name != "talk" or form == "duration" or aspects - {"ever", "every"}):
        subject = _qualifiers(subject, main)
    literal = claim is not None and not subject and not re.match(r"\W*\w+ not\b", main)
    elliptical = not claim and not subject and {word.lower() for word in INTERPRETING.findall(main)} <= {"why"}
    if previous and elliptical and _FRAGMENT.match(plain):
        claim, literal = _continued(previous, people), previous.literal
        aspects, subject = aspects or previous.aspects, previous.subject
        scope, anchors = (scope, anchors) if scope else (previous.scope, previous.anchors)
        form = previous.form if form == "other" else form
    elif previous and claim and not people and re.search(r"\b(?:he|she|his|her)\b", main, re.IGNORECASE):
        claim = replace(claim, actor=previous.claim.actor if previous.claim else "".join(previous.people[:1]))
    if claim and subject and not scope and (claim.responding or claim.topic.name not in _REPORTING):
        # "The question about coming along" names a moment by what was said in it.
        anchors = index.said(
            " ".join(subject), claim.topic.cues(index.timeline) if claim.topic.needs == "words" else None
        )
        if anchors:
            scope, literal = Spans(cue.span for cue in anchors), claim.responding
    nature, claim = _nature(main, form, claim, [] if literal else subject, index)
    return Query(
        text=question,
        nature=nature,
        form=form,
        claim=claim,
        people=people,
        aspects=aspects,
        scope=scope,
        anchors=anchors,
        subject=subject,
        literal=literal,
    )


def _subject(text: str) -> list[str]:
    for words in (*ASPECTS.values(), INTERPRETING):
        text = words.sub(" ", text)
    return content(text)


def _form(text: str, index: Index) -> Form:
    last_clause = text.rpartition(",")[2]
    found = [(m.start(), form) for form, words in _INTERROGATIVES.items() if (m := re.search(words, text, re.I))]
    if not found:
        # "Ben ever nod?" is a yes-or-no question without its first word.
        elliptical = "?" in text and not _OPEN.search(text) and read_claim(text, index.names, index.topics)
        return "whether" if elliptical else _form(last_clause, index) if "," in text else "other"
    form = min(found, key=lambda pair: pair[0])[1]
    if form == "whether" and re.search(r"\0 or \0", index.names.pattern.sub("\0", text)):
        return "who"
    return form


def _qualifiers(words: list[str], text: str) -> list[str]:
    """Of the words beside a topic, those that narrow it: in "crack a fake smile about it", all but "crack"."""
    words = [word for word in words if not any(channel.fullmatch(word) for channel in CHANNELS.values())]
    objects = set(words_of(" ".join(_OBJECT.findall(text))))
    objects |= set(words_of(" ".join(re.findall(r"(?<=\w )[A-Z][a-z]+", "" if text.istitle() else text))))
    objects |= set(words_of(text)[-1:] if re.match(r"(?:is|was) \w+'s ", text, re.IGNORECASE) else ())
    return [
        word
        for word in words
        if word in objects
        or word.isdigit()
        or word.endswith("ly")
        or WORDS["qualifying"].fullmatch(word)
        or _judges(word)
    ]


def _judges(word: str) -> bool:
    nature, _, nearness = nearest(word)
    return nature == "interpretation" and nearness >= _NEAR_INTERPRETATION


def _nature(
    main: str, form: Form, claim: Claim | None, subject: list[str], index: Index
) -> tuple[Nature, Claim | None]:
    # "Would I see her smile?" supposes nothing about the people in the recording.
    judging = INTERPRETING.findall(_ONLOOKER.sub("", main) if claim else main)
    if claim and (form != "other" or claim.topic.name == "absence"):
        judging = [word for word in judging if not word.lower().startswith(("happen", "react", "expect"))]
    on_voice = any(words.search(main) for words, _ in VOICE.values()) and (not claim or claim.topic.name == "talk")
    if form in ("count", "duration") and not claim and INTERPRETING.search(main):
        return "detail", None  # "How long have they known each other?" wants a fact.
    if judging or on_voice or not (claim or subject):
        return "interpretation", claim
    if claim and not subject:
        manner = form == "other" and (claim.topic.name == "talk" or main.lower().startswith("how"))
        return ("interpretation" if manner else "behaviour"), claim
    # "Says" and "asks" with a subject are about the words, and "an honest answer" is about honesty.
    if claim and (claim.responding or claim.topic.name not in _REPORTING):
        return ("interpretation" if any(map(_judges, subject)) else "behaviour"), claim
    masked = index.names.pattern.sub(lambda match: f"someone{match[2] or ''}", main)
    nature, topic, nearness = nearest(masked, " ".join(subject), topics=index.topics)
    if nature == "interpretation" and nearness < _FAINT:
        nature = "detail"
    if claim or not topic:
        return ("detail" if topic else nature), claim
    actor = "".join(index.names.found(main)[:1])
    return nature, Claim(topic=topic, actor=actor, negated=bool(WORDS["negation"].search(main)))


def _continued(previous: Query, people: list[str]) -> Claim | None:
    if previous.claim and people:
        return replace(previous.claim, actor=people[0], target="")
    return previous.claim


def _anchored(text: str, index: Index) -> tuple[str, list[Cue], Spans | None]:
    """The text without a clause such as "after Ana's question", the cues that it names, and the time that it means."""
    for match in _SUBORDINATE.finditer(text):
        relation, clause = match[1].lower(), match[2]
        main = text.replace(match[0], " ").strip(" ,")
        if (relation == "when" and _AUXILIARY.match(clause)) or len(main.split()) < 2:
            continue
        claim, own = (read_claim(part, index.names, index.topics) for part in (clause, main))
        if claim and _prompts(claim, own, main) and not _qualifiers(_subject(claim.rest), clause):
            # "When Ana smiled, did Ben smile?" asks about a response.
            return f"{main.rstrip('?')} in return to {_whose(claim)} {claim.topic.name.replace('_', ' ')}", [], None
        if claim and own and claim.topic.exchange and not own.topic.does:
            # To stay silent when asked is not to respond.
            whose = _whose(claim) if claim.actor != own.actor else "the"
            if own.actor or _form(main, index) == "who":
                return own.topic.words.sub(f"without responding to {whose} {claim.topic.name}", main), [], None
        about = " ".join(_subject(claim.rest if claim else index.names.pattern.sub(" ", clause)))
        cues = index.events(claim) if claim else None
        if about:
            spoken = claim is None or claim.topic.name == "talk"
            cues = index.said(about, None if spoken else cues) or (None if spoken else cues)
        elif claim and cues and claim.topic.needs == "words" and claim.rest:
            cues = index.said(claim.rest, cues) or cues
        if cues:
            return main, cues, Spans(_reach(relation, cue.span) for cue in cues)
    return text, [], None


def _prompts(first: Claim, second: Claim | None, main: str) -> bool:
    """Whether the main clause, whose claim is `second`, is about the response to `first`."""
    if not first.topic.exchange or first.responding or (second and first.actor and second.actor == first.actor):
        return False
    if second is None:
        return bool(WORDS["response"].search(main))
    return second.topic is first.topic or (second.responding and second.topic.name == "question")


def _whose(claim: Claim) -> str:
    return f"{claim.actor}'s" if claim.actor else "the"


def _reach(relation: str, span: Span) -> Span:
    if relation == "before":
        return Span(max(0.0, span.start - _REACH), max(span.start, 0.01))
    if relation.startswith("when"):
        # "Where does Ben look when Ana asks?" includes his reaction.
        return Span(span.start, span.end + _REACTION)
    return Span(span.start, span.end + _REACH) if relation in ("after", "following") else span
