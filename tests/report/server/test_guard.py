"""The server gives its pages and media to its own page, and nothing to anyone else."""

import html
import re
import shutil
import socket
from dataclasses import replace
from pathlib import Path

import pytest

from socialsig import privacy, results
from socialsig.errors import ResultError, SetupError
from socialsig.report.server import LARGEST_BODY_BYTES, ROUTERS, Server
from socialsig.report.session import Review
from tests.report.results import LINES, SAMPLE, saved
from tests.report.server.serving import PORT, client

ROUTES = sorted((method, route.path) for router in ROUTERS for route in router.routes for method in route.methods)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    root = tmp_path_factory.mktemp("served")
    first = saved(root / "out" / "talk", SAMPLE, LINES)
    shutil.copytree(first, root / "out" / "day 2" / "a&b#é")
    shutil.copytree(first, root / "private")
    (root / "out" / "linked").symlink_to(root / "private")
    return root / "out"


@pytest.fixture(scope="module")
def page(corpus):
    return client(corpus, "talk")


@pytest.mark.slow
def test_the_index_leads_to_each_page_and_each_page_to_its_recording(corpus):
    browser = client(corpus)
    index = browser.get("/").text
    browser.params = {}
    links = [html.unescape(link) for link in re.findall(r'<a href="(/\?[^"]*result=[^"]*)"', index)]
    assert len(links) == 2
    for link in links:
        source = html.unescape(re.search(r'<source src="([^"]*)"', browser.get(link).text)[1])
        part = browser.get(source, headers={"Range": "bytes=100-199"})
        assert (part.status_code, part.content) == (206, SAMPLE.read_bytes()[100:200])


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_every_route_needs_the_token_and_its_own_host_and_origin(page, method, path):
    for token in ({}, {"token": ""}, {"token": "é"}, {"token": page.review.token[:-1]}):
        bare = client(page.review.root)
        bare.params = {"result": "talk"} | token
        assert bare.request(method, path).status_code == 401
    for origin in ("http://example.org", "null", f"http://127.0.0.1:{PORT + 1}", f"https://127.0.0.1:{PORT}"):
        assert page.request(method, path, headers={"Origin": origin}).status_code == 403
    for host in ("example.org", f"example.org:{PORT}", f"127.0.0.1.example.org:{PORT}", "127.0.0.1"):
        assert page.request(method, path, headers={"Host": host, "Origin": f"http://{host}"}).status_code == 403


@pytest.mark.parametrize("name", ["../private", "linked", "talk/..", "talk/../../private", ".", "talk\0", "day 2"])
def test_only_the_folders_own_results_are_served(corpus, name):
    for browser in (
        client(corpus, name),
        client(corpus / "talk", name),
        client(corpus, str(corpus.parent / "private")),
    ):
        assert [browser.get(path).status_code for path in ("/", "/media")] == [404, 404]


@pytest.mark.parametrize("path", ["/talk/edits.json", "/media/%2e%2e/edits.json", "/docs", "/openapi.json", "/redoc"])
def test_no_file_is_served_by_its_path(page, path):
    assert page.get(path).json()["code"] == "missing"


def test_a_result_that_becomes_a_link_is_no_longer_served(corpus, tmp_path):
    shutil.copytree(corpus / "talk", tmp_path / "talk")
    browser = client(tmp_path, "talk")
    assert browser.head("/media").status_code == 200
    shutil.rmtree(tmp_path / "talk")
    (tmp_path / "talk").symlink_to(corpus.parent / "private")
    assert browser.head("/media").status_code == 404


@pytest.mark.slow
def test_a_playable_copy_that_is_a_link_is_not_served(corpus, tmp_path):
    timeline = results.load(corpus / "talk")
    moved = replace(timeline.observations, media=replace(timeline.media, path=str(tmp_path / "gone.mp4")))
    folder = results.save(replace(timeline, observations=moved), tmp_path / "talk")
    (tmp_path / "secret.txt").write_text("secret")
    (folder / f"report-{timeline.media.fingerprint[:12]}.mp4").symlink_to(tmp_path / "secret.txt")
    assert "is a link" in client(folder).get("/media").json()["error"]
    assert client(folder, media=SAMPLE).head("/media").status_code == 200


def test_the_recording_is_no_longer_served_once_someone_is_forgotten(corpus, tmp_path):
    browser = client(shutil.copytree(corpus / "talk", tmp_path / "talk"))
    assert browser.head("/media").status_code == 200
    privacy.forget(tmp_path / "talk", "Ben")
    assert "forgotten" in browser.get("/media").json()["error"]
    assert "Really" not in browser.get("/").text


def test_a_page_can_reach_only_its_server_and_cannot_be_framed(page):
    headers = page.get("/", headers={"Origin": f"http://127.0.0.1:{PORT}"}).headers
    policy = dict(part.split(" ", 1) for part in headers["content-security-policy"].split("; "))
    assert (policy["default-src"], policy["connect-src"], policy["frame-ancestors"]) == ("'none'", "'self'", "'none'")
    assert policy["script-src"].startswith("'sha256-")
    assert (headers["referrer-policy"], headers["cache-control"]) == ("no-referrer", "no-store")
    assert not {"set-cookie", "access-control-allow-origin"} & set(headers)


def test_a_large_or_endless_body_is_refused(page):
    assert page.post("/api/corrections", content=b" " * (LARGEST_BODY_BYTES + 1)).status_code == 413
    assert page.post("/api/corrections", content=iter([b"{}"])).status_code == 413


def test_a_taken_port_or_a_wrong_folder_is_explained(corpus, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SetupError, match="is in use"):
        Server(Review(corpus), taken.getsockname()[1])
    for wrong, cause in ((tmp_path, "holds no"), (tmp_path / "x", "does not exist"), (Path(__file__), "is a file")):
        with pytest.raises(ResultError, match=cause):
            Review(wrong)
