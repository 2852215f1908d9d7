"""Other users of the machine can read no result, unless its folder was set up for their group."""

import os
import stat
import sys
import threading
import webbrowser
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from typer.testing import CliRunner

from socialsig import corpus, report, results
from socialsig.cli.app import app
from socialsig.report.server import Server
from socialsig.results.checkpoints import Checkpoint, Checkpoints
from socialsig.results.drafts import Draft, add_draft
from tests.builders import invitation

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX permissions")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def modes_after_use(out):
    folder = results.save(invitation(), out / "talk")
    add_draft(folder, Draft(sort="answer", asked="Who?", shown="Ana.", model="m"))
    report.write(folder, play=False)
    corpus.write_tables(out)
    corpus.compare(out, "turns").save()
    Checkpoint(Checkpoints(out / "other", "abc", []), "sound").advance(500.0)
    assert list(out.glob(".socialsig-unfinished/*"))
    return {(path.is_dir(), stat.S_IMODE(path.stat().st_mode) & 0o777) for path in (out, *out.rglob("*"))}


@pytest.mark.slow
def test_all_that_is_written_is_private(tmp_path):
    assert modes_after_use(tmp_path / "out") == {(True, 0o700), (False, 0o600)}


@pytest.mark.slow
def test_but_a_groups_folder_keeps_it_open_to_that_group(tmp_path):
    tmp_path.chmod(0o2770)
    assert modes_after_use(tmp_path / "out") == {(True, 0o770), (False, 0o660)}


def test_the_browser_is_not_given_the_token_on_its_command_line(tmp_path, monkeypatch):
    opened, seen = threading.Event(), {}

    def browser(address):
        page = Path(url2pathname(urlsplit(address).path))
        seen.update(address=address, text=page.read_text(), mode=page.stat().st_mode & 0o077, page=page)
        opened.set()
        return True

    monkeypatch.setattr(webbrowser, "open", browser)
    monkeypatch.setattr(Server, "serve_until_stopped", lambda server: opened.wait(60))
    address = CliRunner().invoke(app, ["review", str(results.save(invitation(), tmp_path / "talk"))]).stdout.strip()
    assert "token" not in seen["address"] and address in seen["text"] and not seen["mode"] and not seen["page"].exists()
