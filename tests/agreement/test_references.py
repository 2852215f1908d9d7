"""`agree` with a reference, held to the field's libraries."""

import json
import sys

import jiwer
import numpy as np
import pytest
from hypothesis import given, strategies as st
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from sklearn.metrics import cohen_kappa_score

from socialsig import corpus, formats, results
from socialsig.agreement import agree
from socialsig.agreement.coding import Mark
from socialsig.agreement.metrics import Stretches, speech_tally
from socialsig.cli import main
from socialsig.errors import InputError
from socialsig.interaction import editing
from socialsig.timeline import Span, Spans
from tests.builders import conversation, invitation

pytestmark = pytest.mark.slow


NODS = [("nod", "Ana", 3.0, 4.0), ("nod", "Ana", 16.5, 17.0), ("nod", "Ben", 6.0, 7.0)]
CODED = "person,kind,start,end\nAna,nod,3.2,4.1\nBen,nod,6,7\nBen,nod,19,20\nBen,nod,22,22.5\n"


@pytest.fixture
def folder(tmp_path):
    return results.save(invitation(events=NODS), tmp_path / "out" / "talk")


@pytest.fixture
def write(tmp_path):
    def written(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written


def pyannote(reference, found, end):
    sides = [Annotation(), Annotation()]
    for side, marks in zip(sides, (reference, found), strict=True):
        for track, (start, stop, person) in enumerate(marks):
            side[Segment(start, stop), track] = person
    return DiarizationErrorRate(collar=0.5, skip_overlap=False)(*sides, uem=Timeline([Segment(0, end)]), detailed=True)


turns = st.lists(st.tuples(st.integers(0, 250), st.integers(1, 50), st.sampled_from("abc")), min_size=1, max_size=10)


@given(turns, turns)
def test_diarization_error_is_pyannotes(ours, theirs):
    def marks(own):
        spans = {
            name: Spans(Span(at / 10, (at + length) / 10) for at, length, who in own if who == name) for name in "abc"
        }
        return [Mark(span.start, span.end, name) for name, each in spans.items() for span in each]

    whole = Spans([Span(0, 30)])
    total, *errors = speech_tally(marks(ours), marks(theirs), whole, Stretches(whole)).sum(axis=0)
    expected = pyannote([mark[:3] for mark in marks(theirs)], [mark[:3] for mark in marks(ours)], 30)
    parts = [expected[name] for name in ("total", "missed detection", "false alarm", "confusion")]
    assert [total, *errors] == pytest.approx(parts, abs=1e-6)


def test_a_real_meetings_reference_gives_pyannotes_figure(data, tmp_path):
    one, other = sorted((data / "meetings").glob("*.rttm"))[:2]

    def marks(path):
        return [(float(c[3]), float(c[3]) + float(c[4]), c[7]) for c in map(str.split, path.read_text().splitlines())]

    lines = [(who, start, end, "") for start, end, who in marks(other)]
    timeline = conversation(lines, duration=31.0)
    found = agree(results.save(timeline, tmp_path / "meeting"), one)
    speech = [(cue.start, cue.end, cue.person) for cue in timeline.cues("speech")]
    assert found.der.rate.value == pytest.approx(pyannote(marks(one), speech, 31)["diarization error rate"])


def test_word_error_is_jiwers_on_the_uncorrected_words(folder, write):
    typed = "Hi Ben, how's the new job? Really well thanks I like those people. I am moving to London in June."
    reference = write("talk.csv", f'start,end,text\n1,8,"{typed}"\n')
    results.edit(folder, lambda timeline: editing.reword(timeline, timeline.span, "Ana", ""))
    heard = " ".join(word.text for word in invitation().words if word.end <= 8)
    plain = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation()])
    found = agree(folder, reference, within=[Span(0, 8.2)]).wer.rate
    assert found.value == pytest.approx(jiwer.wer(plain(typed), plain(heard))) and found.value > 0


def test_events_are_matched_by_person_and_kappa_is_scikit_learns(folder, write):
    found = agree(folder, write("talk.csv", CODED)).kinds["nod"]
    assert (found.n, found.precision.value, found.recall.value) == (4, pytest.approx(2 / 3), 0.5)
    assert found.recall.low < 0.5 < found.recall.high
    times = np.arange(0.005, 24, 0.01)
    coded = [(person, float(start), float(end)) for person, _, start, end in (r.split(",") for r in CODED.split()[1:])]
    sides = [
        np.concatenate([Spans(Span(*span) for who, *span in own if who == name).mask(times) for name in ("Ana", "Ben")])
        for own in ([nod[1:] for nod in NODS], coded)
    ]
    assert found.kappa.value == pytest.approx(cohen_kappa_score(*sides))


@pytest.mark.parametrize("suffix", ["eaf", "textgrid"])
def test_an_export_agrees_wholly_after_renaming(folder, tmp_path, suffix):
    renamed = results.edit(folder, lambda timeline: editing.rename(timeline, {"Ana": "Kim"}))
    formats.export(renamed, suffix, tmp_path / f"talk.{suffix}")
    found = agree(folder, tmp_path / f"talk.{suffix}").to_dict()
    assert (found["der"], found["wer"]) == (0, 0)
    for kind in ("nod", "smile", "unanswered_question"):
        assert [found["kinds"][kind][name] for name in ("precision", "recall", "kappa")] == pytest.approx([1, 1, 1])


def test_a_table_as_people_save_it_gives_the_same(folder, write):
    rows = ["ana;Nods;3,2;4,1", "", "BEN;nodding;0:06;0:07", "Ben;Nod;19;20", "Ben;head nod;22;22,5"]
    messy = write("messy.csv", "\r\n".join(["My coding", "Person;Behaviour;Start;End", *rows]))
    assert agree(folder, messy).to_dict() == agree(folder, write("talk.csv", CODED)).to_dict()


def test_what_was_not_observed_is_no_miss(tmp_path, write):
    faces = {"Ana": {}, "Ben": {"hidden": [(18.0, 24.0)]}}
    lines = [("Ana", 1.0, 2.0, "Hello."), ("Ben", 3.0, 4.0, "Hello.")]
    folder = results.save(conversation(lines, faces=faces, events=NODS, duration=24.0), tmp_path / "hidden")
    found = agree(folder, write("talk.csv", CODED))
    assert (found.kinds["nod"].n, found.kinds["nod"].recall.value) == (2, 1.0)
    assert any("could not observe" in note for note in found.notes)


def test_two_coders_files_and_a_corpus(folder, write):
    first, second = write("one/talk.csv", CODED), write("two/talk.csv", CODED.replace("Ben,nod,19,20\n", ""))
    found = agree(first, second).kinds["nod"]
    assert (found.precision.value, found.recall.value) == (0.75, 1.0)
    results.save(invitation(), folder.with_name("other"))
    results.save(invitation(), folder.with_name("uncoded"))
    write("one/other.csv", CODED)
    whole = agree(folder.parent, first.parent)
    assert (whole.kinds["nod"].n, whole.kinds["nod"].recall.value, [*whole.recordings]) == (8, 0.25, ["other", "talk"])
    assert any("uncoded" in note for note in whole.notes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [(CODED.replace("22,22.5", "22000,22500"), "in seconds"), ("kind,start,end\nAU99,1,2\n", "--map")],
)
def test_a_reference_that_does_not_fit_says_why(folder, write, text, cause):
    with pytest.raises(InputError, match=cause):
        agree(folder, write("talk.csv", text))


def test_the_command_prints_the_fixed_keys_and_the_methods_quote_it(folder, write, monkeypatch, capsys):
    reference = write("talk.csv", CODED.replace(",nod,", ",HN,"))
    monkeypatch.setattr("socialsig.cli.common.log_to_stderr", lambda: None)
    monkeypatch.setattr(sys, "argv", ["socialsig", "agree", str(folder), str(reference), "--json", "--map", "HN=nod"])
    with pytest.raises(SystemExit):
        main()
    printed = json.loads(capsys.readouterr().out)
    assert [*printed] == ["kinds"] and [*printed["kinds"]["nod"]] == ["n", "precision", "recall", "kappa"]
    assert "For nod (4 events), precision was 0.67" in corpus.methods(folder)
    reference.write_text(CODED)
    assert "precision" not in corpus.methods(folder)


BORIS = """Observation id\tMedia file\tSubject\tBehavior\tStart (s)\tStop (s)
{0}\t{1}\tAna\tnod\t3.0\t4.0
other\t{2}\tAna\tnod\t12.0\t13.0
"""


@pytest.mark.parametrize("names", [("talk", "VID_01.mp4", "VID_02.mp4"), ("first", "films/talk.mp4", "films/b.mp4")])
def test_only_this_recordings_observation_in_a_boris_export_counts(folder, tmp_path, names):
    (tmp_path / "boris.tsv").write_text(BORIS.format(*names))
    found = agree(folder, tmp_path / "boris.tsv").kinds["nod"]
    assert (found.n, found.recall.value) == (1, 1.0)
    (tmp_path / "boris.tsv").write_text(BORIS.format("first", "talk.mp4", "talk.mp4"))
    with pytest.raises(InputError, match="several codings of talk"):
        agree(folder, tmp_path / "boris.tsv")


def test_an_event_that_ends_past_the_recording_counts(folder, tmp_path):
    (tmp_path / "coded.csv").write_text("person,kind,start,end\nBen,nod,6,7\nBen,nod,23.5,27\n")
    found = agree(folder, tmp_path / "coded.csv").kinds["nod"]
    assert (found.n, found.recall.value) == (2, 0.5)
