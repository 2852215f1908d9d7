"""Roles in a conversation: the words for them, how a model guesses them, and how a result keeps the guess."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from string import ascii_uppercase

import msgspec

from socialsig.errors import ResultError
from socialsig.llm import LanguageModel, Message
from socialsig.llm.protocol import with_examples
from socialsig.reasoning.english import content, stems, words_of
from socialsig.results import changing
from socialsig.results.atomic import write_atomic
from socialsig.results.files import CAST, checksum
from socialsig.timeline import Timeline

log = logging.getLogger(__name__)

Progress = Callable[[str, float, float], object]

# The words for a role. The first of each row is the one that is shown.
_SYNONYMS = (
    "doctor, physician, doc, dr, gp, medic",
    "nurse",
    "patient",
    "therapist, counsellor, counselor, psychologist, psychotherapist",
    "client",
    "agent, rep, representative, operator, call handler, receptionist, clerk, teller",
    "caller",
    "salesperson, seller, salesman, saleswoman, sales rep, sales representative, vendor",
    "customer, buyer, prospect, shopper",
    "interviewer",
    "interviewee, respondent",
    "host, presenter, anchor, moderator",
    "guest, panellist, panelist",
    "teacher, tutor, instructor, lecturer, professor",
    "student, pupil, learner",
    "manager, boss, supervisor",
    "employee, worker",
    "lawyer, attorney, solicitor",
)
_USUAL_WORD = {word: row.split(", ")[0] for row in _SYNONYMS for word in row.split(", ")}
_CARERS = "clinician, provider, practitioner, professional, interviewer"
# Wider words, by which someone in a role is also meant.
_WIDER = {
    "doctor": _CARERS,
    "nurse": _CARERS,
    "therapist": _CARERS,
    "patient": "client, interviewee",
    "client": "patient, customer, caller, interviewee",
    "agent": "employee, assistant, adviser, advisor, salesperson",
    "caller": "customer, client",
    "salesperson": "agent, caller",
    "customer": "client, caller",
    "interviewer": "host, journalist, reporter, researcher, recruiter",
    "interviewee": "guest, candidate, applicant, participant",
    "host": "interviewer, journalist",
    "guest": "interviewee",
}
# A few lines of talk seldom tell these apart, so a guess at one of them stands for all.
_ALIKE = ({"doctor", "nurse", "therapist"},)

# What a model chooses from: the role that leads the talk, and its counterpart.
_PAIRS = (
    ("doctor", "patient"),
    ("therapist", "client"),
    ("agent", "caller"),
    ("salesperson", "customer"),
    ("interviewer", "interviewee"),
    ("host", "guest"),
    ("teacher", "student"),
    ("manager", "employee"),
    ("lawyer", "client"),
)
_NO_ROLES = ("friends", "family", "colleagues", "unclear")
_NOBODY = "neither"

_MIN_ROLES_PROBABILITY = 0.6
_MIN_SPEAKER_PROBABILITY = 0.7
_MIN_WORDS = 12
_EXCERPT_WORDS = 110
_TURN_WORDS = 26
_CHARACTERS_PER_WORD = 7  # It bounds a turn in a script without spaces.
_MIN_WORD_SHARE = 0.08  # Of a third or later speaker. Less is often a stray voice made of the others' "okay".
_MOST_SPEAKERS = 6
_DESCRIBED_SENTENCES = 3


def usual_word(role: str) -> str:
    """The word under which a role is listed: "doctor" for "Physician" or "family doctor". Empty if it is not listed."""
    words = words_of(role)
    endings = (" ".join(words[start:]) for start in range(len(words)))
    return next((_USUAL_WORD[ending] for ending in endings if ending in _USUAL_WORD), "")


def is_role(words: str) -> bool:
    """Whether these words, in lower case, are a role and no more."""
    return words in _USUAL_WORD or any(words in row.split(", ") for row in _WIDER.values())


def nearness(words: str, role: str, *, guessed: bool = False) -> int:
    """How well `words` name someone in `role`: 3 as the same words, 2 as a synonym, 1 as a wider word, or else 0."""
    if not (role := " ".join(words_of(role))):
        return 0
    if words == role:
        return 3
    wanted, held = _USUAL_WORD.get(words, words), usual_word(role)
    if wanted == held or role.endswith(f" {words}"):
        return 2
    is_alike = guessed and any({wanted, held} <= group for group in _ALIKE)
    return 1 if is_alike or wanted in _WIDER.get(held, "").split(", ") else 0


class Excerpt:
    """The little of a talk from which roles are guessed. Speakers are lettered as they begin, whatever their ids."""

    def __init__(self, timeline: Timeline) -> None:
        sentences = [cue for cue in timeline.cues("sentence") if cue.person]
        words = Counter(word.person for word in timeline.words if word.person)
        ranked = [name for name, _ in words.most_common(_MOST_SPEAKERS)]
        main = {*ranked[:2], *(name for name in ranked if words[name] >= _MIN_WORD_SHARE * words.total())}
        self.speakers = list(dict.fromkeys(cue.person for cue in sentences if cue.person in main))
        """Their names on the timeline."""
        self.letters = list(ascii_uppercase[: len(self.speakers)])
        letter = dict(zip(self.speakers, self.letters, strict=True))
        self._said = [(letter[cue.person], cue.text) for cue in sentences if cue.person in letter and content(cue.text)]
        self.opening = _as_lines(self._said)
        self.is_enough = len(self.speakers) > 1 and len(self.opening.split()) >= _MIN_WORDS
        asked = Counter(letter[cue.person] for cue in timeline.cues("question") if cue.person in letter)
        askers = [each for each, count in asked.items() if count >= 3 and count >= 0.75 * asked.total()]
        self.text = self.opening + "".join(f"\n({each} asks most of the questions.)" for each in askers)
        self.key = checksum(f"{len(self.speakers)}\n{self.opening}".encode())

    def about(self, description: str) -> str:
        """The opening, and the sentences that share most words with a description."""
        wanted = stems(description)
        shared = {at: len(wanted & stems(text)) for at, (_, text) in enumerate(self._said) if text not in self.opening}
        best = sorted((at for at in shared if shared[at]), key=lambda at: -shared[at])[:_DESCRIBED_SENTENCES]
        return f"{self.text}\n...\n{_as_lines([self._said[at] for at in sorted(best)])}" if best else self.text


def _as_lines(said: Sequence[tuple[str, str]]) -> str:
    lines, room = [], _EXCERPT_WORDS
    for letter, sentences in groupby(said, key=lambda each: each[0]):
        words = " ".join(text for _, text in sentences).split()[: min(_TURN_WORDS, room)]
        text = " ".join(words)[: _TURN_WORDS * _CHARACTERS_PER_WORD]
        lines.append(f"{letter}: {text}")
        room -= 2 + max(len(words), len(text.encode()) // _CHARACTERS_PER_WORD)
        if room < 4:
            break
    return "\n".join(lines)


_WHICH_ROLES = "Who is talking?"
_SETTINGS = [*_NO_ROLES, *(f"{lead} and {other}" for lead, other in _PAIRS)]


def _which_is(description: str) -> str:
    return f"Which is {description}?"


def _examples() -> dict[str, str]:
    lesson = "A: I still don't get how you divide fractions.\nB: Let's do one together. What do we flip first?"
    evening = "A: Did you watch the match last night?\nB: No, I fell asleep. Was it good?\nA: You missed nothing."
    order = "A: Northline support, how can I help?\nB: My parcel never came.\nA: May I have the order number?"
    clinic = "A: It itches all night, and the cream did nothing.\nB: How long have you had the rash? Any fever?"
    session = "A: Part of you wants to stop gambling, and part of you would miss it.\nB: Yeah. I feel stuck."
    meeting = "A: Shall we go through the budget?\nB: I sent my figures round.\nC: I think we should cut the print run."
    asked = [
        (lesson, _WHICH_ROLES, "teacher and student"),
        (lesson, _which_is("the teacher"), "B"),
        (evening, _WHICH_ROLES, "friends"),
        (order, _WHICH_ROLES, "agent and caller"),
        (order, _which_is("the agent"), "A"),
        (order, _which_is("the parcel"), _NOBODY),
        (meeting, _WHICH_ROLES, "colleagues"),
        (clinic, _WHICH_ROLES, "doctor and patient"),
        (clinic, _which_is("the one with the rash"), "A"),
        (session, _WHICH_ROLES, "therapist and client"),
        (session, _which_is("the client"), "B"),
    ]
    return {f"{talk}\n\n{question}": f"Answer: {answer}" for talk, question, answer in asked}


INSTRUCTIONS = with_examples(
    "You tell the roles of the speakers from a part of their conversation. "
    f'To "{_WHICH_ROLES}" answer with one of: {"; ".join(_SETTINGS)}. '
    f'To "Which is ...?" answer with the letter of that speaker, or "{_NOBODY}".',
    _examples(),
)


def guess_roles(model: LanguageModel, excerpt: Excerpt, progress: Progress) -> list[str]:
    """The role of each of the excerpt's speakers. It is empty where the talk shows none."""
    _read_instructions(model, progress)
    roles = [""] * len(excerpt.speakers)
    shares = model.choose(_asking(excerpt.text, _WHICH_ROLES), _SETTINGS)[len(_NO_ROLES) :]
    if sum(shares) < _MIN_ROLES_PROBABILITY:
        return roles
    pair = _PAIRS[shares.index(max(shares))]
    lead, other = (model.choose(_asking(excerpt.text, _which_is(f"the {role}")), excerpt.letters) for role in pair)
    # Each way of giving out the two roles is scored by both answers, which cancels a liking for one letter.
    places = range(len(roles))
    scores = {(one, two): lead[one] * other[two] for one in places for two in places if one != two}
    best = max(scores, key=scores.__getitem__)
    for side, role in enumerate(pair):
        agreeing = math.fsum(score for way, score in scores.items() if way[side] == best[side])
        if agreeing > _MIN_SPEAKER_PROBABILITY * math.fsum(scores.values()):
            roles[best[side]] = role
    return roles


def guess_speaker(model: LanguageModel, excerpt: Excerpt, description: str, progress: Progress) -> int | None:
    """The place among the excerpt's speakers of the one who is described. None for nobody, and in doubt."""
    _read_instructions(model, progress)
    *shares, _ = model.choose(_asking(excerpt.about(description), _which_is(description)), [*excerpt.letters, _NOBODY])
    return shares.index(max(shares)) if max(shares) >= _MIN_SPEAKER_PROBABILITY else None


def _asking(talk: str, question: str) -> list[Message]:
    return [*INSTRUCTIONS, {"role": "user", "content": f"{talk}\n\n{question}"}]


def _read_instructions(model: LanguageModel, progress: Progress) -> None:
    from socialsig.reasoning.asking.stored_kv_cache import prefill_instructions  # That package imports this module.

    prefill_instructions(model, INSTRUCTIONS, progress)


@dataclass(frozen=True)
class Guesses:
    """What a model made of an excerpt. It names nobody, so it holds for as long as the excerpt reads the same."""

    excerpt: str
    """The excerpt's `key`."""
    model: str = ""
    roles: tuple[str, ...] | None = None
    """By speaker. None until a model was asked."""
    described: dict[str, int | None] = field(default_factory=dict)
    """For a description and the checksum of the lines that were read for it, the place of the speaker."""


def read_guesses(result: Path, excerpt: Excerpt) -> Guesses | None:
    """The result's guesses, unless they are damaged or were made from other talk."""
    try:
        stored = msgspec.json.decode((result / CAST).read_bytes(), type=Guesses)
    except (OSError, ValueError, RecursionError):
        return None
    places = [None, *range(len(excerpt.speakers))]
    fits = stored.roles is None or len(stored.roles) == len(excerpt.speakers)
    is_sound = fits and all(place in places for place in stored.described.values())
    return stored if stored.excerpt == excerpt.key and is_sound else None


def store_guesses(result: Path, guesses: Guesses, since: Timeline) -> None:
    """A failure costs a warning, not the guess."""
    try:
        with changing(result, since=since):
            write_atomic(result / CAST, msgspec.json.encode(guesses))
    except (OSError, ResultError) as error:
        log.warning("Who is who was not stored, so the model will be asked again next time. %s", error)
