"""Who does what, according to a clause. Questions and the model's answers are read by the same rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from socialsig.reasoning.asking.english import content
from socialsig.reasoning.asking.grammar.topics import TOPICS, WORDS, Topic, snubs
from socialsig.reasoning.asking.names import Names

_PASSIVE = re.compile(r"\b(?:was|were|is|are|been|being|gets?|got)\b", re.IGNORECASE)
_JOINT = re.compile(r"[,;]|\b(?:without|that|which|and|but|yet|where|only for|with no)\b", re.IGNORECASE)
_WHO = re.compile(r"\b(who|^which(?: of (?:the )?\w+| one| person| speaker| participant))(se)?\b", re.IGNORECASE)
_LONG = re.compile(r"(?<![Hh]ow )\b(?:long|extended|prolonged|lengthy)\b")
_OWNED = r"\b\w+'s\b"
_AUXILIARIES = {"does", "did", "do", "is", "was", "are", "were", "by", "from", "all", "the", "a"}
_BY = re.compile(r"\b(?:by|from) $", re.IGNORECASE)
# "A question" and "say" often only help to name something else: "the pause after the question", "say hello".
_WEAK = {"talk": 2, "question": 1, "absence": 1}


@dataclass(frozen=True, kw_only=True)
class Claim:
    topic: Topic
    responding: bool = False
    """Whether it is about the response to the topic, such as smiling back, and not about the topic itself."""
    negated: bool = False
    actor: str = ""
    target: str = ""
    seeks_target: bool = False
    """Whether its "who" is the one to whom it is done, as in "Who was interrupted?" and "Who got no answer?"."""
    rest: str = ""
    """The clause without the words that were understood."""


def read_claim(clause: str, names: Names, topics: Sequence[Topic]) -> Claim | None:
    masked = names.pattern.sub(lambda match: "_" * len(match[0]), clause)
    found = [(match, topic) for topic in topics for match in topic.words.finditer(masked)]
    found = [(match, topic) for match, topic in found if not any(_inside(match, other) for other, _ in found)]
    found.sort(key=lambda pair: (_WEAK.get(pair[1].name, 0), pair[0].start()))
    rest = masked
    for match, _ in found:
        rest = f"{rest[: match.start()]}{' ' * len(match[0])}{rest[match.end() :]}"
    responses, omissions, negations = (
        list(WORDS[kind].finditer(rest)) for kind in ("response", "omission", "negation")
    )
    prompts = [topic for _, topic in found if topic.exchange]
    # An answer is to a question unless something else is named.
    implied = omissions or any(match[0].lower().startswith(("answ", "repl", "respon")) for match in responses)
    weak = all(topic.name in _WEAK or not topic.does for _, topic in found)
    # "Asks for the money back" is about no response.
    beside = weak and len(content(WORDS["response"].sub("", rest.replace("_", " ")))) > 0
    responding = bool((prompts and (omissions or (responses and (negations or not beside)))) or (implied and weak))
    # Whatever Ben does with Ana's smile or question is a response to it, or the lack of one.
    handled = not responding and bool(prompts) and _is_two_sided(clause, names, prompts[0])
    responding = responding or handled
    other_verb = " ".join(word for word in rest.replace("_", " ").split() if word.lower() not in _AUXILIARIES)
    snubbed = handled and not negations and bool(content(other_verb)) and snubs(other_verb)
    if not found and not responding:
        return None
    topic = (prompts[0] if prompts else TOPICS["question"]) if responding else found[0][1]
    # In "What questions did Ana ask?" the verb is the last word for the topic.
    verb = (
        (omissions or responses)[0]
        if responding and not handled
        else [match for match, other in found if other is topic][-1]
    )
    # To meet a question with silence is not to answer it, and to keep a straight face is not to smile.
    silent = responding and not (omissions or negations) and any(not other.does for _, other in found)
    opposite = bool(topic.opposite and topic.opposite.search(masked))
    negated = (len(negations) + bool(omissions and responding) + silent + opposite + snubbed) % 2 == 1
    actor, target = _roles(clause, names, verb, responding)
    who = _WHO.search(clause)
    if topic.name == "talk" and negated and not actor and not who:
        topic, negated = TOPICS["silence"], False
    if topic.name == "silence" and (long := _LONG.search(rest)):
        topic, rest = TOPICS["long_silence"], rest.replace(long[0], "")
    unused = [match[0] for match, other in found if other is not topic and other.name not in _WEAK and not silent]
    for pattern in (WORDS[kind] for kind in ("response", "omission", "negation", "receiving")):
        rest = pattern.sub(" ", rest)
    return Claim(
        topic=topic,
        responding=responding,
        negated=negated,
        actor=actor,
        target=target,
        seeks_target=bool(who and (actor or not _acts(who, verb, responding))),
        rest=" ".join([*rest.replace("_", " ").split(), *unused]),
    )


def _is_passive(before: str, verb: str) -> bool:
    """Whether the subject of `verb` undergoes it, as in "was interrupted"."""
    return bool(re.match(r"\w+ed\b|cut\b", verb, re.IGNORECASE) and _PASSIVE.search(before))


def _is_two_sided(clause: str, names: Names, topic: Topic) -> bool:
    """Whether one named person makes the prompt and another is named as doing something too."""
    named = list(names.pattern.finditer(clause))
    if len({name[1] for name in named}) != 2:
        return False
    owned = any(name[2] and topic.words.search(" ".join(clause[name.end() :].split()[:2])) for name in named)
    between = clause[named[0].end() : named[-1].start()]
    return bool(
        (owned and not re.search(r"\b(?:at|to|than|and|or) $", between))
        or (_BY.search(between) and topic.words.search(between))
    )


def _roles(clause: str, names: Names, verb: re.Match[str], responding: bool) -> tuple[str, str]:
    actor = target = ""
    for match in names.pattern.finditer(clause):
        if not actor and _acts(match, verb, responding):
            actor = match[1]
        elif match[1] != actor:
            target = target or match[1]
    return actor, "" if target == actor else target


def _acts(name: re.Match[str], verb: re.Match[str], responding: bool) -> bool:
    before = name.string[: name.start()]
    if responding:
        return _responds(name, before, name.string[name.end() :])
    if name[2] or _BY.search(before):
        return True
    if name.start() < verb.start():
        return not _is_passive(name.string[: verb.start()], verb[0])
    return bool(re.search(r"\b(?:of|for|in|on) $", before))  # "A nod on the part of Ben."


def _responds(name: re.Match[str], before: str, after: str) -> bool:
    """Whether a named person is the one who should respond, and not the one who prompts."""
    own_before, own_after = _JOINT.split(before)[-1], _JOINT.split(after)[0]
    response = WORDS["response"].search(own_after) or WORDS["omission"].search(own_after)
    if name[2]:
        # "Ana's question" is her prompt, but "Ben's answer" is his response.
        return bool(WORDS["response"].match(after.strip()))
    if _BY.search(before):
        prompts = (topic.words for topic in TOPICS.values() if topic.exchange)
        prompted = any(words.search(" ".join(before.split()[-2:])) for words in prompts)
        return not prompted or "back" in own_before or bool(WORDS["receiving"].search(own_before))
    if name.re.search(re.sub(rf"{name.re.pattern}(?<='s)", "", own_before)) or WORDS["response"].search(own_before):
        return False  # An object.
    if re.match(r" (?:ever |is |was )?left (?:hanging|waiting|without|un)", after):
        return False
    if not response:
        own_after = re.sub(rf"{_OWNED}.*", "", own_after)
        prompt = next(
            (found for topic in TOPICS.values() if topic.exchange and (found := topic.words.search(own_after))), None
        )
        return not prompt or _is_passive(own_before[-5:] + own_after[: prompt.start()], prompt[0])
    lead = own_after[: response.start()]
    waiting = WORDS["receiving"].search(lead) or re.match(r" (?:ever )?(?:ask|put|pos)", own_after)
    return not (waiting or (_is_passive(own_before[-5:] + lead, response[0]) and not name.re.search(lead)))


def _inside(match: re.Match[str], other: re.Match[str]) -> bool:
    return other.start() <= match.start() and match.end() <= other.end() and len(other[0]) > len(match[0])
