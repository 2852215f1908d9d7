"""A kind that is declared once reaches every reader, and cues that a user adds are kept."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from socialsig import corpus, privacy, results, script
from socialsig.errors import UsageError
from socialsig.formats.anonymization import anonymized
from socialsig.interaction import derive, editing, measures
from socialsig.live import demo
from socialsig.reasoning import ask
from socialsig.reasoning.asking.facts import evaluate
from socialsig.reasoning.asking.query import Query
from socialsig.reasoning.retrieval import Index
from socialsig.report.payload import payload
from socialsig.timeline import Cue, CueKind
from tests.builders import conversation, invitation, observations
from tests.reasoning.scripted import Scripted

SHRUG = CueKind(
    "shoulder_lift",
    "Both shoulders rise and fall",
    channel="face",
    responds_to=("question",),
    noun="shrug",
    does="shrugs their shoulders",
    doing="shrugging",
    line_share=0.2,
    column="shrugs",
    lane="head",
    outlined=True,
    colour="#aa00aa",
)
LINES = [
    ("Cy", 0.5, 3.5, "I was at the station this morning, and it was full of people going north."),
    ("Ben", 4.0, 7.0, "It always is at this time of the year, when the schools have closed."),
    ("Ana", 7.5, 9.0, "Will you come with me?"),
]
EVENTS = [("shoulder_lift", "Ben", 4.5, 6.0), ("shoulder_lift", "Ben", 9.3, 10.0)]


def shrugging(*kinds):
    return derive(replace(observations(LINES, faces={"Ana": {}, "Ben": {}}, events=EVENTS), kinds=kinds))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return results.save(shrugging(SHRUG), tmp_path_factory.mktemp("kinds") / "talk")


@pytest.fixture(scope="module")
def timeline(folder):
    return results.load(folder)


def test_a_result_remembers_an_outside_kind(timeline):
    assert timeline.kind("shoulder_lift") == anonymized(timeline).kind("shoulder_lift") == SHRUG
    assert privacy.without(timeline, timeline.person("Ana")).kind("shoulder_lift") == SHRUG


def test_the_script_uses_its_wording(timeline):
    told = script.render(timeline)
    assert "[0:04.0] Ben (shrugging" in told
    assert "Ben shrugs their shoulders." in told


def test_it_rules_out_the_absence_that_it_responds_to(timeline):
    assert not timeline.cues("unanswered_question")
    assert shrugging(replace(SHRUG, responds_to=())).cues("unanswered_question")


def test_it_is_counted_only_where_its_channel_was_observed(timeline):
    counts = measures.summary_table(timeline).set_index("person")["shrugs"]
    assert (counts["Ana"], counts["Ben"]) == (0, 2)
    assert pd.isna(counts["Cy"])


def test_its_channel_can_be_a_stream():
    times = np.arange(0, 15, 0.1)
    body = pd.DataFrame({"time": times, "track": "face2", "shoulders": 0.0})
    seen = shrugging(replace(SHRUG, channel="body")).observations
    timeline = derive(replace(seen, signals={"body": body}))
    counts = measures.summary_table(timeline).set_index("person")["shrugs"]
    assert counts.dropna().to_dict() == {"Ben": 2}
    found = evaluate(Index(timeline), Query("shoulder_lift", who=("Ana",)))
    assert not found.answerable
    assert "Ana's body was not measured" in found.facts[0].text


def test_the_corpus_codebook_explains_it(folder):
    corpus.write_tables(folder.parent)
    book = pd.read_csv(folder.parent / "codebook.csv").set_index("column")["meaning"]
    assert SHRUG.meaning in book["shrugs"]
    assert book["kind = shoulder_lift"] == SHRUG.meaning


def test_it_is_drawn_as_declared(timeline):
    assert {cue["row"] for cue in payload(timeline)["cues"] if cue["kind"] == SHRUG.name} == {"head"}
    assert "shrug" in [text.get_text() for text in timeline.plot().legends[0].get_texts()]
    story = demo.story_lines(timeline)
    assert ("shoulder_lift", 9.3, 10.0) in next(lane for lane in story.lanes if lane.name == "Ben").marks
    assert story.kinds["shoulder_lift"].colour == "#aa00aa"


@pytest.mark.parametrize(
    ("query", "told"),
    [
        ({"kind": "shoulder_lift", "who": ["Ben"]}, "Ben shrugs their shoulders twice"),
        ({"kind": "shoulder_lift", "who": ["Ana"]}, "As for any shrug by Ana, none was detected"),
        ({"kind": "shoulder_lift", "who": ["Cy"]}, "Cy's face is never in view"),
        ({"kind": "answer", "who": ["Ben"]}, ": shrug"),
    ],
)
def test_a_query_can_name_it(timeline, query, told):
    model = Scripted("Perhaps.", query=query)
    assert told in ask(timeline, "Who shrugs?", llm=model).queries[0]["facts"]
    assert "shoulder_lift (Both shoulders rise and fall)" in model.asked_for_queries[0]


def test_an_undeclared_kind_is_plain():
    timeline = conversation(LINES[:2], events=EVENTS[:1], duration=7.0)
    assert timeline.kind("shoulder_lift") == CueKind("shoulder_lift")
    assert "Ben: shoulder lift." in script.render(timeline)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"lane": "arms"}, "no lane 'arms'"),
        ({"responds_to": "question"}, "takes a list"),
        ({"responds_to": ["questions"]}, "not to 'questions'"),
        ({"colour": "red"}, "colour"),
        ({"weight": float("inf")}, "finite"),
        ({"column": "talk_s"}, "already has a column 'talk_s'"),
        ({"column": "nods"}, "already has a column 'nods'"),
    ],
)
def test_a_wrong_declaration_names_its_fault(wrong, cause):
    with pytest.raises(UsageError, match=cause):
        measures.summary_table(shrugging(replace(SHRUG, **wrong)))


def test_an_added_cue_outlasts_renaming_and_saving(tmp_path):
    added = invitation().with_cues([Cue(kind="wave", person="Ana", target="Ben", start=1.0, end=2.0, value=3.0)])
    (wave,) = added.cues("wave")
    assert results.load(results.save(added, tmp_path / "a")).cues("wave") == [wave]
    renamed = results.save(editing.rename(added, {"Ana": "Eva"}), tmp_path / "b")
    assert results.load(renamed).cues("wave") == [replace(wave, person="Eva")]
    assert not privacy.forget(renamed, "Eva").cues("wave")


def test_the_saved_tables_take_an_added_cue_into_account(tmp_path):
    assert invitation().cues("unanswered_question")
    folder = results.save(invitation().with_cues([Cue(kind="nod", person="Ben", start=10.2, end=11.0)]), tmp_path / "a")
    assert not results.load(folder).cues("unanswered_question")
    assert "unanswered_question" not in set(pd.read_csv(folder / "cues.csv")["kind"])


def test_an_added_cue_can_bring_new_people():
    added = conversation(LINES).with_cues([Cue(kind="wave", person="Dee", target="Eli", start=1.0, end=2.0)])
    (wave,) = editing.rename(added, {"Ana": "Eva"}).cues("wave")
    assert (wave.person, wave.target) == ("Dee", "Eli")
