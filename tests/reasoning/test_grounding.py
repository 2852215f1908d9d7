import pytest

from socialsig.reasoning.asking.grounding import grounded
from socialsig.reasoning.asking.query import Query
from socialsig.reasoning.cast import known
from tests.reasoning.scripted import london


@pytest.fixture(scope="module")
def cast():
    return known(london())


@pytest.mark.parametrize(
    ("question", "who", "to"),
    [
        ("Does Ben leave a question hanging?", ("Ben",), ""),
        ("Was there a question that Ben never got round to answering?", ("Ben",), ""),
        ("Does Ana get a reply each time?", (), "Ana"),
        ("Is Ana ever left hanging?", (), "Ana"),
        ("Are Ana's questions all taken up by Ben?", ("Ben",), "Ana"),
        ("Does Ben ever blank a question from Ana?", ("Ben",), "Ana"),
        ("Does Ben keep Ana waiting?", ("Ben",), "Ana"),
        ("When Ana smiles, does Ben smile too?", ("Ben",), "Ana"),
        ("Does Ben smile when Ana does?", ("Ben",), "Ana"),
    ],
)
def test_the_grammar_decides_who_responds_to_whom(cast, question, who, to):
    named = [name for name in ("Ana", "Ben") if name in question]
    for written in (Query("answer", who=tuple(named)), Query("answer", to=named[-1]), Query("answer")):
        query = grounded(written, question, question, cast)
        assert (query.who, query.to) == (who, to)


@pytest.mark.parametrize(
    ("question", "written", "meant"),
    [
        ("Do the replies come straight away?", Query("answer", op="compare"), Query("wait")),
        ("Is there a stall of several seconds?", Query("wait", over=5), Query("wait")),
        ("Is there a wait of five seconds?", Query("wait", over=5), Query("wait", over=5)),
        ("Is there a spike in Ben's volume?", Query("loudness", lower=True), Query("loudness", who=("Ben",))),
        ("Does Ben have an outburst?", Query("loud_sound", who=("Ben",)), Query("loudness", who=("Ben",))),
        ("Does the volume jump?", Query("pitch"), Query("loudness")),
        ("Does Ben nod at Ana?", Query("nod", while_speaking="Ana"), Query("nod")),
        ("Who talks longest in the interview?", Query("speech", at="the interview"), Query("speech")),
        ("Who asks most in the first minute and a half?", Query("question"), Query("question", before="90 s")),
        ("Who nods in the last two minutes?", Query("nod"), Query("nod", after="-120 s")),
        ("Who nods in the second half?", Query("nod"), Query("nod", after="50%")),
        ('Who says "London" first?', Query("content"), Query("word", op="first", words=("London",))),
        ("Does Ben stay silent throughout?", Query("silence", who=("Ben",)), Query("speech", who=("Ben",))),
        ("Did Ana nod more than once?", Query("nod", op="count"), Query("nod", op="count", than=1)),
        ("Where is Ana moving?", Query("gaze_toward", who=("Ana",)), Query("content")),
        ("How long has the pain lasted?", Query("speech", op="duration"), Query("content")),
        ("Where does Ana look?", Query("gaze_toward", who=("Ana",)), Query("gaze_toward", who=("Ana",))),
        ("Is the smiling one-sided?", Query("smile_back", who=("the smiling one",)), Query("smile_back")),
        ("Is a question ignored?", Query("answer", to="the question", at="asks something"), Query("answer")),
    ],
)
def test_each_field_needs_a_sign_in_the_question(cast, question, written, meant):
    assert grounded(written, question, question, cast) == meant
