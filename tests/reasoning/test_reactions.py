from socialsig.reasoning.asking.grammar.query import read_query
from socialsig.reasoning.asking.index import Index
from tests.builders import invitation


def test_when_takes_in_the_reaction_and_while_does_not():
    index = Index(invitation(), cues=True)
    scopes = [read_query(f"Does Ben nod {word} Ana mentions London?", index, None).scope for word in ("when", "while")]
    assert [bool(scope.mask([8.5])[0]) for scope in scopes] == [True, False]
