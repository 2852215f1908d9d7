import pytest

from socialsig import textfiles
from socialsig.errors import InputError

PLAIN = "name,offset\nZoë,1.5\n"


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("utf-16-le"),
        PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.replace("\n", "\r").encode(),
        "sep=;\nMy study;;\n;;\n Name ;OFFSET (s);\n\nZoë;1,5;\n;;\n".encode(),
        'offset\tnote\tname\n1.5\t"a\tb"\tZoë'.encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    (path := tmp_path / "table.csv").write_bytes(content)
    (row,) = textfiles.read_table(path, ["name"], ["offset", "role"])
    assert (row["name"], row.number("offset"), row["role"]) == ("Zoë", 1.5, "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("Who is José", "Who is José"),
        ("\x1b[1mWho nods?\x1b[0m\n" + "Who smiles first?\n" * 30 + "\x1a", "Who nods?\n" + "Who smiles first?\n" * 30),
        ("Who nods?\n" * 30_000 + "€5?", "Who nods?\n" * 30_000 + "€5?"),
    ],
    ids=["last accent", "control codes", "late accent"],
)
def test_text_that_gives_few_clues_to_its_encoding(tmp_path, written, text, encoding):
    (path := tmp_path / "a.txt").write_bytes(written.encode(encoding))
    assert textfiles.read_text(path) == text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"who,offset\nAna,1", "no column name"),
        (b"name,ofset\nAna,1", "Did you mean 'offset'"),
        (b"name,name\nAna,Ben", "two columns"),
        (b"name,offset\nAna,1,5", "line 2: there are more cells"),
        (b'name,offset\n"Ana,1\nBen,2', "quotation mark"),
        (b"name;offset\nAna;1.234,5", "not a number"),
        (b"PK\x03\x04", "Office document"),
        (b"\x1b[1mname\x1b[0m\x1a", "control codes"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, content, cause):
    (path := tmp_path / "table.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        textfiles.read_table(path, ["name"], ["offset"])[0].number("offset")


def test_a_file_over_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate((textfiles.MAX_MEGABYTES + 1) * 2**20)
    with pytest.raises(InputError, match="over the limit"):
        textfiles.read_text(tmp_path / "huge.txt")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Привет, как дела? Хорошо, спасибо."),
        ("koi8-r", "Привет, как дела? Хорошо, спасибо."),
        ("mac-roman", "Grüße aus Köln, schön dich zu sehen."),
        ("cp1252", "Grüße aus Köln, schön dich zu sehen."),
        ("cp1252", "Renée,José,Zoë"),
        ("shift-jis", "こんにちは、元気ですか"),
    ],
)
def test_other_alphabets_and_older_macs_are_read_and_the_guess_is_shown(tmp_path, caplog, encoding, text):
    (path := tmp_path / "a.srt").write_bytes(f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n".encode(encoding))
    assert textfiles.read_text(path).splitlines()[-1] == text and text[:5] in caplog.text
