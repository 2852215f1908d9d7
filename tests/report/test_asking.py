"""Questions in the served page, with a model server that answers, refuses, fails and hangs."""

import socket
import threading

import pytest
from playwright.sync_api import expect

from socialsig import privacy, report, results
from socialsig.interaction import editing
from socialsig.llm import open_model, remote
from socialsig.reasoning.cast import Cast
from socialsig.results.drafts import read_feedback
from tests.llm.conftest import server  # noqa: F401 (a fixture)
from tests.llm.mock_server import Fails, Says
from tests.reasoning.scripted import Scripted
from tests.report.driving import long_line, on_real_results, saved, warns_before_closing
from tests.report.server.serving import client, serving

QUERY = Says((), calls=(("submit", '{"kind": "mood"}'),))
CALM, KIND = "It seems calm.", "It seems friendly."
PATIENCE_MS = 60_000
"""The first question loads the model that picks the evidence."""


@pytest.fixture
def mock(server, monkeypatch):  # noqa: F811
    monkeypatch.setattr(remote, "RETRIES", 1)
    # The server's scripts begin at the query, so it is not asked who is who.
    monkeypatch.setattr(Cast, "settled", True)
    return server


def model_at(url):
    return open_model("openai:some-model", url=f"{url}/v1", context_tokens=32_000)


def ask(page, question):
    page.fill("#question", question)
    page.click("#ask-now")


def answered(page, mock, question, answer):
    mock.script[:] = [QUERY, Says((answer,))]
    ask(page, question)
    expect(page.locator("#saved-answers .answer").first).to_contain_text(question, timeout=PATIENCE_MS)
    expect(page.locator("#saved-answers .answer").first).to_contain_text(answer)
    expect(page.locator("#question")).to_have_value("")


def last_prompt(mock):
    return "\n".join(message["content"] for message in mock.requests[-1][1]["messages"])


def rewrite(page, text):
    page.locator(".rating summary").click()
    page.locator(".rating textarea").fill(text)
    page.locator(".rating").get_by_role("button", name="Save").click()


@on_real_results
def test_a_model_server_that_refuses_or_fails_is_reported_and_the_question_kept(serve, visit, real, mock):
    page = visit(serve(real, model=model_at(mock.url)), "#tab=answers")
    faults = [
        ([Fails(401)], "refused access"),
        ([Fails(429)], "rate limit"),
        ([Fails(400, "<b>too long</b>")], "<b>too long</b>"),
        ([QUERY, Says((), "refusal")], "declined"),
        ([Fails(500, "Out of memory")], "Out of memory"),
        ([Fails(503, "Loading")], "Loading"),
        ([QUERY, Says(("It seems",), "dropped")], "before it was complete"),
        ([QUERY, Says(("It seems",), "torn")], "Check that the server is running"),
    ]
    for script, told in faults:
        mock.script[:] = script
        ask(page, "How is the mood?")
        expect(page.locator("#coming [role=alert]")).to_contain_text(told, timeout=PATIENCE_MS)
        expect(page.locator("#question")).to_have_value("How is the mood?")
    page.reload()
    expect(page.locator("#coming [role=alert]")).to_contain_text('"How is the mood?" was not answered.')
    expect(page.locator("#question")).to_have_value("How is the mood?")
    answered(page, mock, "How is the mood?", CALM)
    assert "tools" in mock.requests[-2][1]
    expect(page.locator("#coming [role=alert]")).to_have_count(0)
    expect(page.locator("#saved-answers .answer")).to_have_count(1)


@on_real_results
def test_a_model_server_that_does_not_listen_is_reported(serve, visit, real, mock):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        page = visit(serve(real, model=model_at(f"http://127.0.0.1:{closed.getsockname()[1]}")), "#tab=answers")
        ask(page, "How is the mood?")
        expect(page.locator("#coming")).to_contain_text("Check that the server is running", timeout=PATIENCE_MS)
    expect(page.locator("#question")).to_have_value("How is the mood?")
    expect(page.locator("#ask-now")).to_be_enabled()
    assert warns_before_closing(page)


@on_real_results
def test_a_hang_ends_at_the_time_limit(serve, visit, real, mock, monkeypatch):
    monkeypatch.setenv("SOCIALSIG_LLM_TIMEOUT", "0.3")
    mock.script[:] = ["hangs"]
    page = visit(serve(real, model=model_at(mock.url)), "#tab=answers")
    ask(page, "How is the mood?")
    expect(page.locator("#coming")).to_contain_text("SOCIALSIG_LLM_TIMEOUT", timeout=PATIENCE_MS)
    expect(page.locator("#question")).to_have_value("How is the mood?")
    expect(page.locator("#ask-now")).to_be_enabled()


@on_real_results
@pytest.mark.parametrize("script", [["hangs"], [QUERY, Says(("It seems",), "stalls")]], ids=["hangs", "stalls"])
def test_a_hung_question_shows_after_a_reload_and_can_be_stopped(serve, visit, real, mock, script):
    mock.script[:] = script
    page = visit(serve(real, model=model_at(mock.url)), "#tab=answers")
    ask(page, "How is the mood?")
    expect(page.locator("#coming h3")).to_have_text("How is the mood?")
    page.reload()
    expect(page.locator("#coming h3")).to_have_text("How is the mood?")
    expect(page.locator("#ask-now")).to_be_disabled()
    page.evaluate("() => { const now = Date.now; let ahead = 0; Date.now = () => now() + (ahead += 60000); }")
    expect(page.locator("#coming")).to_contain_text("Nothing has come for")

    page.get_by_role("tab", name="Script").click()
    long_line(page).click()
    page.fill("#wording", "Still usable.")
    page.keyboard.press("Enter")
    saved(page, "Still usable.")

    page.get_by_role("tab", name="Answers").click()
    while len(mock.requests) < len(script):
        page.wait_for_timeout(50)
    page.click("#stop")
    expect(page.locator("#coming")).to_contain_text("was stopped")
    expect(page.locator("#question")).to_have_value("How is the mood?")
    answered(page, mock, "How do they get on?", KIND)
    expect(page.locator("#saved-answers .answer")).to_have_count(1)


class Pausing(Scripted):
    """A local model that waits in the middle of its answer."""

    def __init__(self):
        super().__init__(context_tokens=32_000)
        self.may_go_on = threading.Event()

    def stream(self, messages, *, max_tokens):
        yield f"{CALM} It seems"
        self.may_go_on.wait(60)
        yield " friendly."


@on_real_results
def test_a_running_answer_arrives_after_a_reload_and_in_another_tab(serve, visit, other_tab, real):
    model = Pausing()
    address = serve(real, model=model)
    page = visit(address, "#tab=answers")
    ask(page, "How is the mood?")
    expect(page.locator("#coming")).to_contain_text(CALM, timeout=PATIENCE_MS)
    assert not warns_before_closing(page)
    page.reload()
    other_tab.goto(f"{address}#tab=answers")
    for each in (other_tab, page):
        expect(each.locator("#running")).to_contain_text(f"{CALM} It seems")
    page.fill("#question", "And the next")
    model.may_go_on.set()
    for each in (other_tab, page):
        expect(each.locator("#saved-answers")).to_contain_text(KIND, timeout=PATIENCE_MS)
        expect(each.locator("#running")).to_be_hidden()
    expect(page.locator("#question")).to_have_value("And the next")


def test_a_stopped_question_to_a_local_model_is_not_saved_and_frees_the_model(serve, visit, sample):
    model = Pausing()
    page = visit(serve(sample, model=model), "#tab=answers")
    ask(page, "How is the mood?")
    expect(page.locator("#coming")).to_contain_text(CALM, timeout=PATIENCE_MS)
    page.click("#stop")
    expect(page.locator("#coming")).to_contain_text("was stopped")
    ask(page, "How do they get on?")
    expect(page.locator("#coming")).to_contain_text("Waiting for another question")
    model.may_go_on.set()
    expect(page.locator("#saved-answers h3")).to_have_text(["How do they get on?"], timeout=PATIENCE_MS)


@on_real_results
def test_a_follow_up_has_the_earlier_questions_after_a_restart_and_a_correction(serve, visit, real, mock):
    with serving(real, model=model_at(mock.url)) as address:
        page = visit(address, "#tab=answers")
        expect(page.locator("#follow-up")).to_be_hidden()
        answered(page, mock, "How is the mood?", CALM)
        page.goto("about:blank")
    page = visit(serve(real, model=model_at(mock.url)), "#tab=answers")
    expect(page.locator("#ask")).to_contain_text('Follow-up to "How is the mood?"')
    answered(page, mock, "And later?", KIND)
    assert "How is the mood?" in last_prompt(mock) and CALM in last_prompt(mock)

    results.edit(real, lambda timeline: editing.rename(timeline, {timeline.people[0].name: "Zoe"}))
    answered(page, mock, "And at the end?", CALM)
    assert "How is the mood?" in last_prompt(mock) and "And later?" in last_prompt(mock)

    page.uncheck("#follow-up")
    answered(page, mock, "Is it tense?", CALM)
    assert "And at the end?" not in last_prompt(mock)
    page.check("#follow-up")
    answered(page, mock, "Why so?", KIND)
    assert "Is it tense?" in last_prompt(mock) and "And at the end?" not in last_prompt(mock)


@on_real_results
def test_ratings_and_rewrites_from_two_tabs_are_both_kept_and_shown(serve, visit, other_tab, real, mock):
    address = serve(real, model=model_at(mock.url))
    page = visit(address, "#tab=answers")
    answered(page, mock, "How is the mood?", CALM)
    other_tab.goto(f"{address}#tab=answers")
    # A hidden tab does not poll, so each tab acts on what it knew before the other's save.
    for each in (page, other_tab):
        each.evaluate("Object.defineProperty(document, 'hidden', { value: true }); 0")
    other_tab.get_by_role("button", name="Bad").click()
    expect(other_tab.locator("#saved-answers")).to_contain_text("Rated bad")
    rewrite(page, "It is <tense>.")
    expect(page.locator("#saved-answers")).to_contain_text("Rated bad")
    other_tab.get_by_role("button", name="Good").click()
    expect(other_tab.locator("#saved-answers")).to_contain_text("Rated good")
    assert [(each.rating, each.rewrite) for each in read_feedback(real).values()] == [("good", "It is <tense>.")]
    other_tab.get_by_role("button", name="Bad").click()
    expect(other_tab.locator("#saved-answers")).to_contain_text("Rated bad")

    for place in (address, report.write(real)):
        shown = visit(place, "#tab=answers").locator("#saved-answers")
        for told in ("Rewritten in review.", "It is <tense>.", "Rated bad"):
            expect(shown.locator(".answer > p", has_text=told)).to_be_visible()
        expect(shown.locator("del")).to_have_text(CALM)


@on_real_results
def test_a_rewrite_being_typed_outlasts_a_rating_and_u_after_it_undoes_nothing(serve, visit, real, mock):
    page = visit(serve(real, model=model_at(mock.url)), "#tab=people")
    page.get_by_label("The name of P1").fill("Zoe")
    page.keyboard.press("Enter")
    saved(page, "Rename")
    page.get_by_role("tab", name="Answers").click()
    answered(page, mock, "How is the mood?", CALM)
    page.locator(".rating summary").click()
    page.locator(".rating textarea").fill("It is ten")
    page.get_by_role("button", name="Bad").click()
    expect(page.locator("#notice")).to_contain_text("Saved: Rate")
    expect(page.locator(".rating textarea")).to_be_visible()
    expect(page.locator(".rating textarea")).to_have_value("It is ten")
    page.keyboard.press("u")
    expect(page.locator("#notice")).to_contain_text("Nothing was undone")
    assert results.load(real).people[0].name == "Zoe"


@pytest.mark.slow
def test_the_latest_question_is_withheld_once_someone_is_forgotten(sample):
    served = client(sample, model=Scripted(CALM))
    assert served.get("/asking").status_code == 204
    served.post("/ask", json={"question": "How is Ben?"})
    assert "How is Ben?" in served.get("/asking").text
    privacy.forget(sample, "Ben")
    assert served.get("/asking").status_code == 204
