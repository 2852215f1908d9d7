"""Fits the weights for English questions and backchannels: python -m lab.fitting.acts [--write]

It uses dialogue_acts and dialogue_acts_more in SOCIALSIG_DATA, less the teams that are set aside: meetings of the AMI
Meeting Corpus, CC BY 4.0. `python -m lab.validation acts` scores the weights on teams that are left out of the fit.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from lab.validation import data_folder
from lab.validation.meetings import STYLES, Meeting, meetings
from socialsig.interaction import dialogue_acts
from socialsig.interaction.backchannels import is_weighed, remarks
from socialsig.interaction.derivation import with_observations
from socialsig.interaction.people import find_people
from socialsig.interaction.questions import whole_sentences
from socialsig.interaction.sentences import has_question_mark, lexicon, sentences
from socialsig.settings import Settings
from socialsig.timeline import Cue, Edits, Observations, Timeline

_SHARES = {"as written": 1.0, "without question marks": 0.3, "without any marks": 1.0}
"""How much each way of writing counts. A recogniser that punctuates leaves out only some question marks."""
_HEADER = """\
# Log-odds that each sign adds; asking.py and listening.py say what the signs are. Written by lab/fitting/acts.py.
# Fitted on the words and dialogue acts of {count} meetings of the AMI Meeting Corpus, by its makers and annotators:
# https://groups.inf.ed.ac.uk/ami/corpus/, CC BY 4.0. It holds none of their text.
"""


@dataclass(frozen=True)
class Example:
    act: str
    signs: dialogue_acts.Signs
    truth: bool
    weight: float = 1.0


def examples(meeting: Meeting) -> Iterator[Example]:
    english, questions, backchannels = lexicon("en"), meeting.of("question"), meeting.of("backchannel")
    for style, rewritten in STYLES.items():
        timeline = in_sentences(rewritten(meeting.observations))
        for sentence in whole_sentences(timeline):
            if not has_question_mark(sentence.text):
                truth = any(act.matches(sentence) for act in questions)
                yield Example("question", dialogue_acts.question_signs(sentence.text, english), truth, _SHARES[style])
        if style == "as written":
            # The marks stand in for the questions, so that neither fit depends on the other.
            marked = (cue for cue in timeline.cues("sentence") if has_question_mark(cue.text))
            timeline = timeline.with_derived(
                Cue(kind="question", start=q.start, end=q.end, person=q.person) for q in marked
            )
            for remark, said in remarks(timeline):
                if is_weighed(timeline, remark, said, english):
                    truth = any(act.matches(remark) for act in backchannels)
                    yield Example("backchannel", dialogue_acts.backchannel_signs(timeline, remark, english), truth)


def in_sentences(observations: Observations) -> Timeline:
    people = find_people(observations, Edits(), Settings())
    timeline = with_observations(Timeline(observations=observations, people=people))
    return timeline.with_derived(sentences(timeline))


def fit(seen: Sequence[Example]) -> dialogue_acts.Weights:
    fitted = {}
    for act in ("question", "backchannel"):
        own, names = [example for example in seen if example.act == act], DictVectorizer(sparse=False)
        table = names.fit_transform(example.signs for example in own)
        model = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
        model.fit(table, [example.truth for example in own], [example.weight for example in own])
        fitted[act] = dict(zip(names.feature_names_, model.coef_[0].round(2).tolist(), strict=True))
    return fitted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--write", action="store_true", help="Replace the weights in the package.")
    write = parser.parse_args().write
    fitted_on = meetings(data_folder())
    text = _HEADER.format(count=len(fitted_on))
    for act, weights in fit([each for meeting in fitted_on for each in examples(meeting)]).items():
        text += f"\n[{act}]\n" + "".join(f"{sign} = {weight}\n" for sign, weight in weights.items())
    print(text, end="")
    if write:
        (Path(dialogue_acts.__file__).parent / "act_weights" / "en.toml").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
