import json

import pytest
from typer.testing import CliRunner

from socialsig.cli.app import app
from socialsig.errors import InputError, UsageError
from socialsig.evaluation import evaluate, sample
from tests.small_model import NAME, small_model

ASKING = "**Briefly answer these question**: \n"


class Reader:
    """Answers "box" where it can see the cue. As a judge it favours the first answer, unless `fair`."""

    context_tokens, small = 4096, False

    def __init__(self, name="reader", *, dies_after=None, fair=False):
        self.name, self.calls, self.dies_after, self.fair = name, 0, dies_after, fair

    def count(self, text):
        return len(text.split())

    def stream(self, messages, *, max_tokens):
        if self.calls == self.dies_after:
            raise KeyboardInterrupt
        self.calls += 1
        prompt = messages[-1]["content"]
        yield "box" if "(hides it)" in prompt else "no idea"

    def choose(self, messages, choices):
        return [0.1, 0.9] if self.fair and "Answer B: box" in messages[-1]["content"] else [0.9, 0.1]


@pytest.fixture
def folder(tmp_path):
    for version, cue in (("yes", " (hides it)"), ("no", "")):
        rows = [
            {
                "question_id": number,
                "text": f"Read the following context: Ana{cue}: {number}. \n\n{ASKING}Where?",
                "answer": "box" if number < 5 else "bag",
                "category": "ToM" if number < 8 else "Social Advice",
                "source": "tomi" if number < 8 else "movie",
            }
            for number in range(10)
        ]
        (tmp_path / f"question_nonverbal_{version}_v0.1.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path


def run(folder, model, **options):
    return evaluate("kokomind", folder, llm=model, journal=folder / "journal", **options)


def test_methods_are_compared_on_the_same_items(folder):
    figures = run(folder, Reader(), compare_cues=True)
    assert (figures["n"], figures["accuracy"]) == (8, 5 / 8)
    compared = figures["compared"]["without_cues"]
    assert (compared["accuracy"], compared["difference"]) == (0, 5 / 8)
    assert compared["difference_interval"][0] > 0


def test_weighing_in_several_orders_undoes_a_taste_for_the_first_letter(tmp_path):
    class Biased(Reader):
        small = True

        def choose(self, messages, choices):
            return [0.9, 0.1] if "A. box" in messages[-1]["content"] else [0.6, 0.4]

    (tmp_path / "test.txt").write_text("1 A story.\n2 Now?\tbox\t1\n1 A story.\n2 Before?\tbag\t1\n")
    figures = evaluate("tomi", tmp_path, as_choices=True, llm=Biased(), journal=tmp_path / "journal")
    assert [item["replies"] for item in figures["items"]] == [{"socialsig": "box", "plain": "bag"}] * 2


@pytest.mark.parametrize(("fair", "win_rate"), [(True, 1), (False, 0.5)])
def test_a_judge_that_follows_the_order_gives_ties(folder, fair, win_rate):
    figures = run(folder, Reader(), judge=Reader("judge", fair=fair))
    assert (figures["n"], figures["judged"]["n"], figures["judged"]["win_rate"]) == (8, 2, win_rate)
    assert figures["by"]["source"]["movie"]["accuracy"] is None
    assert figures["by"]["category"]["Social Advice"]["judged"]["n"] == 2


def test_an_interrupted_run_resumes(folder):
    with pytest.raises(KeyboardInterrupt):
        run(folder, Reader(dies_after=6))
    journal = folder / "journal"
    journal.write_bytes(journal.read_bytes()[:-4])
    resumed, other = Reader(), Reader("other")
    assert run(folder, resumed)["items"] == run(folder, other)["items"]
    assert (resumed.calls, other.calls) == (8 - 5, 8)


def test_another_file_is_not_taken_for_a_journal(folder):
    (folder / "journal").write_text("My notes")
    with pytest.raises(InputError, match="not a journal"):
        run(folder, Reader())
    assert (folder / "journal").read_text() == "My notes"


def test_a_larger_sample_holds_the_smaller():
    items = list(range(100))
    assert sample(items, 30, 1)[:10] == sample(items, 10, 1) != sample(items, 10, 2)


@pytest.mark.parametrize(
    "options", [{"limit": 0}, {"source": "movie"}, {"source": "tv"}, {"cues": False, "compare_cues": True}]
)
def test_wrong_usage(folder, options):
    with pytest.raises(UsageError):
        run(folder, Reader(), **options)


@pytest.mark.models
def test_the_command_with_a_real_model(tmp_path, monkeypatch):
    monkeypatch.setattr("socialsig.evaluation.open_model", lambda spec: {NAME: small_model()}[spec])
    rows = [
        "Utterance,Speaker,Emotion,Dialogue_ID,Utterance_ID",
        "I am full of joy!,Ana,joy,0,0",
        "I feel such fear.,Ben,fear,1,0",
    ]
    (tmp_path / "dev_sent_emo.csv").write_text("\n".join(rows))
    command = ["eval", "meld", str(tmp_path), "--llm", NAME, "--journal", str(tmp_path / "journal")]
    figures = json.loads(CliRunner().invoke(app, [*command, "--json"], catch_exceptions=False).stdout)
    assert figures["n"] == 2 and [item["answer"] for item in figures["items"]] == ["joy", "fear"]
    assert all(item["replies"].keys() == {"socialsig", "plain"} for item in figures["items"])
    assert f"socialsig    {100 * figures['accuracy']:.1f} (" in CliRunner().invoke(app, command).stdout
