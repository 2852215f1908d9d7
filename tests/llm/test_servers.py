import json
import logging

import openai
import pytest

from socialsig.errors import ModelError, SetupError, UsageError
from socialsig.llm import chat, complete, open_model, remote
from socialsig.reasoning.tool_loop import answer_with_tools
from socialsig.reasoning.tools import Toolbox
from tests.builders import invitation
from tests.llm.mock_server import Fails, Says

ASKED = chat("Be brief.", "Who smiled?")


@pytest.fixture(params=["openai", "anthropic"])
def connect(request, server):
    def connected(*script, **options):
        server.script[:] = script
        return open_model(
            f"{request.param}:some-model", url=server.url + "/v1" * (request.param == "openai"), **options
        )

    return connected


@pytest.mark.slow
def test_a_reply_arrives_in_pieces(connect, server):
    assert "".join(pieces := list(connect(Says()).stream(ASKED, max_tokens=50))) == "Hello there."
    assert pieces[0] == "Hello"
    ((_, body),) = server.requests
    assert (body["model"], body["max_tokens"], body["messages"][-1]) == ("some-model", 50, ASKED[1])
    assert body.get("system", body["messages"][0]["content"]) == "Be brief."


@pytest.mark.slow
def test_a_schema_goes_as_a_tool_call_or_where_that_is_refused_as_text(connect, server):
    schema = {"type": "object", "properties": {"kind": {"type": "string"}}}
    pieces = ('{"kind": ', '"nod"}')
    assert (
        connect(Says(("Here it is.",), calls=(("submit", "".join(pieces)),))).fill(ASKED, schema, max_tokens=50)
        == '{"kind": "nod"}'
    )
    assert connect(Fails(400), Says(pieces)).fill(ASKED, schema, max_tokens=50) == '{"kind": "nod"}'
    assert ["tools" in body and "tool_choice" in body for _, body in server.requests] == [True, True, False]


def test_a_cut_off_reply_is_marked(connect):
    assert complete(connect(Says(ending="length")), ASKED, max_tokens=2) == ("Hello there.", False)


@pytest.mark.parametrize("fault", [Fails(429), Fails(503)], ids=str)
def test_a_passing_fault_is_retried(connect, server, fault):
    assert complete(connect(fault, Says()), ASKED, max_tokens=50) == ("Hello there.", True)
    assert len(server.requests) == 2


@pytest.mark.slow
def test_a_time_out_is_retried(connect, monkeypatch):
    monkeypatch.setenv("SOCIALSIG_LLM_TIMEOUT", "0.5")
    assert complete(connect("hangs", Says()), ASKED, max_tokens=50) == ("Hello there.", True)


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["hangs", Says((), "stalls")], ids=str)
def test_a_silent_server_ends_in_an_error(connect, monkeypatch, fault):
    monkeypatch.setenv("SOCIALSIG_LLM_TIMEOUT", "0.5")
    monkeypatch.setattr(remote, "RETRIES", 0)
    with pytest.raises(ModelError, match="SOCIALSIG_LLM_TIMEOUT"):
        complete(connect(fault), ASKED, max_tokens=50)


@pytest.mark.parametrize(
    ("fault", "message", "requests"),
    [
        (Fails(429), "rate limit", 1 + remote.RETRIES),
        (Fails(404), "model's name", 1),
        (Fails(400, "too many tokens"), "too many tokens.*--llm-context", 1),
        (Fails(401, "Wrong key: made-up-key"), r"refused access.*_KEY\.$", 1),
        (Says(()), "empty reply", 1),
        (Says((" ",)), "empty reply", 1),
        (Says((), "dropped"), "before it was complete", 1),
        (Says((), "torn"), "failed", 1),
        (Says((), "error"), "Overloaded", 1),
        (Says((), "refusal"), "declined", 1),
        (Says(ending="dropped"), "before it was complete", 1),
        (Says(ending="torn"), "failed", 1),
        (Says(ending="error"), "Overloaded", 1),
        (Says(ending="garbage"), "failed", 1),
        ("<html>Welcome</html>", "Check the URL", 1),
    ],
    ids=str,
)
def test_a_lasting_fault_is_one_line(connect, server, fault, message, requests):
    with pytest.raises(ModelError, match=message) as failure:
        complete(connect(fault), ASKED, max_tokens=50)
    assert "\n" not in str(failure.value) and "made-up-key" not in str(failure.value)
    assert len(server.requests) == requests


def test_a_server_that_has_stopped(connect, server, monkeypatch):
    monkeypatch.setattr(remote, "RETRIES", 0)
    model = connect(Says())
    server.shutdown()
    server.server_close()
    with pytest.raises(ModelError, match="server is running"):
        complete(model, ASKED, max_tokens=5)


def test_thought_is_hidden_and_gets_more_room(connect, server):
    model = connect(Says(("<think>Let me",), "length"), Says(("<th", "ink>Hm.</think>", "\nAna", " did.")))
    assert complete(model, ASKED, max_tokens=20) == ("Ana did.", True)
    assert server.requests[1][1]["max_tokens"] > 1000


def test_thought_with_only_a_closing_tag_is_not_the_answer(connect):
    thought = ('Maybe {"warm": 0.9, "tense": 0.1}? No.', "</th", "ink>\n\n")
    assert connect(Says((*thought, '{"warm": 0, "tense": 1}'))).choose(ASKED, ["warm", "tense"]) == [0, 1]
    model = connect(Says((*thought, "Ana", " did.")))
    assert ["".join(model.stream(ASKED, max_tokens=50)) for _ in range(2)] == ["Ana did."] * 2


@pytest.mark.parametrize(
    ("cramped", "whole"),
    [
        ((), ("Ana did.",)),
        (("Ana",), ("Ana did.",)),
        (("<think>Hm.</think>Ana",), ("<think>Hm.</think>Ana did.",)),
        (("Let me see. Perhaps it was Ben, " * 9,), ("Hm.</think>Ana did.",)),
    ],
)
def test_room_for_thought_is_found_once_and_remembered(connect, server, cramped, whole):
    model = connect(Says(cramped, "length"), Says(whole))
    assert [complete(model, ASKED, max_tokens=48) for _ in range(2)] == [("Ana did.", True)] * 2
    assert [body["max_tokens"] > 1000 for _, body in server.requests] == [False, True, True]


def test_an_unfinished_thought_is_never_the_answer(connect):
    model = connect(Says(("Hm.</think>Ana.",)), Says(("Perhaps Ben",), "length"))
    complete(model, ASKED, max_tokens=48)
    with pytest.raises(ModelError, match="on thought and gave no answer"):
        complete(model, ASKED, max_tokens=48)


def test_a_model_that_does_not_think_streams_from_its_second_reply(connect, server):
    model = connect(Says(), Says(ending="dropped"))
    complete(model, ASKED, max_tokens=50)
    assert next(model.stream(ASKED, max_tokens=50)) == "Hello"
    assert server.requests[1][1]["max_tokens"] == 50


def test_room_for_thought_fits_beside_the_prompt(server):
    server.script[:] = [Says((), "length"), Says()]
    complete(open_model("openai:m", url=server.url, context_tokens=2000), chat("", "word " * 900), max_tokens=48)
    assert 48 < server.requests[1][1]["max_tokens"] < 2000 - 1500


@pytest.mark.parametrize(
    ("host", "key", "option"),
    [
        ("eu.api.openai.com", "for-openai", "max_completion_tokens"),
        ("lab.openai.azure.com", "for-others", "max_completion_tokens"),
        ("notapi.openai.com.example", "for-others", "max_tokens"),
    ],
)
def test_each_host_gets_its_key_and_its_options(server, monkeypatch, host, key, option):
    server.script[:] = [Says()]
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    monkeypatch.setenv("SOCIALSIG_LLM_KEY", "for-others")
    # Whatever host is named, the client talks to the mock.
    client = openai.OpenAI
    local = {"base_url": server.url, "http_client": openai.DefaultHttpxClient(trust_env=False)}
    monkeypatch.setattr(openai, "OpenAI", lambda **options: client(**options | local))
    complete(open_model("openai:m", url=f"https://{host}/v1"), ASKED, max_tokens=50)
    ((headers, body),) = server.requests
    assert headers["Authorization"] == f"Bearer {key}" and body[option] == 50
    assert ("temperature" in body) == (option == "max_tokens")


def test_a_gateway_that_refuses_the_older_options_gets_the_newer_from_then_on(server):
    refusal = "Unsupported parameter: 'max_tokens' is not supported with this model."
    server.script[:] = [Fails(400, refusal), Says()]
    model = open_model("openai:m", url=server.url)
    assert [complete(model, ASKED, max_tokens=50) for _ in range(2)] == [("Hello there.", True)] * 2
    assert ["max_completion_tokens" in body for _, body in server.requests] == [False, True, True]


@pytest.mark.parametrize(
    ("said", "shares"),
    [
        ('```json\n{"Warm": 0.6, "tense": 0.2}\n```', [0.75, 0.25]),
        ('{"warm": "10%", "tense": "90 %"}', [0.1, 0.9]),
        ("Answer: Tense.", [0, 1]),
        ('{"warm": 1}? No.</think>{"tense": 1}', [0, 1]),
    ],
)
def test_stated_probabilities(connect, said, shares):
    model = connect(Says(("It is hard to say.",)), Says((said,)))
    assert model.choose(ASKED, ["warm", "tense"]) == pytest.approx(shares)


def test_no_choice_is_invented(connect):
    with pytest.raises(ModelError, match="did not pick"):
        connect(Says(('{"warm": NaN, "tense": -1}',))).choose(ASKED, ["warm", "tense"])


def test_the_user_is_told_once_before_text_leaves(connect, monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("socialsig"), "propagate", True)
    complete(connect(Says()), ASKED, max_tokens=5)
    assert "leave this machine" not in caplog.text
    monkeypatch.setattr(remote, "is_loopback", lambda host: False)
    model = connect(Says())
    for _ in range(2):
        complete(model, ASKED, max_tokens=5)
    assert caplog.text.count("leave this machine") == 1


def test_the_key_for_openai_goes_to_no_other_server(server, monkeypatch):
    server.script[:] = [Says()]
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    complete(open_model("openai:m", url=server.url), ASKED, max_tokens=5)
    monkeypatch.setenv("SOCIALSIG_LLM_KEY", "for-this-one")
    complete(open_model("openai:m", url=server.url), ASKED, max_tokens=5)
    assert [headers["Authorization"] for headers, _ in server.requests] == ["Bearer none", "Bearer for-this-one"]


@pytest.mark.parametrize(("spec", "variable"), [("openai:m", "OPENAI_API_KEY"), ("anthropic:m", "ANTHROPIC_API_KEY")])
def test_a_missing_key_is_named(server, monkeypatch, spec, variable):
    monkeypatch.delenv(variable, raising=False)
    with pytest.raises(SetupError, match=variable):
        open_model(spec)


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("openai:", {}),
        ("ollama:llama3", {}),
        ("openai:m", {"url": "localhost/v1"}),
        ("openai:m", {"context_tokens": 10}),
        (None, {"context_tokens": 4096}),
    ],
)
def test_wrong_usage(spec, options):
    with pytest.raises(UsageError):
        open_model(spec, **options)


def test_a_redirect_is_not_followed(connect, server):
    with pytest.raises(ModelError, match="redirects to another address, at localhost"):
        complete(
            connect(Fails(307, location=server.url.replace("127.0.0.1", "localhost")), Says()), ASKED, max_tokens=5
        )
    assert len(server.requests) == 1


@pytest.mark.parametrize("maker", ["openai", "anthropic"])
def test_the_environment_picks_no_server(server, monkeypatch, maker):
    monkeypatch.setenv(f"{maker.upper()}_BASE_URL", server.url)
    with pytest.raises(UsageError, match=f"{maker.upper()}_BASE_URL is set.*--llm-url"):
        open_model(f"{maker}:m")


def test_nothing_of_an_account_goes_to_another_server(connect, server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "secret")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Team: secret\nAuthorization: secret\nX-Api-Key: secret")
    monkeypatch.setenv("SOCIALSIG_LLM_KEY", "for-this-one")
    complete(connect(Says()), ASKED, max_tokens=5)
    ((headers, _),) = server.requests
    assert "secret" not in str(headers) and "for-this-one" in str(headers)


@pytest.mark.parametrize("name", ["gpt-oss:120b-cloud", "glm-4.6:cloud"])
def test_a_cloud_model_behind_a_local_ollama_is_announced(server, monkeypatch, caplog, name):
    monkeypatch.setattr(logging.getLogger("socialsig"), "propagate", True)
    server.script[:] = [Says()]
    complete(open_model(f"openai:{name}", url=server.url), ASKED, max_tokens=5)
    assert "leave this machine for ollama.com" in caplog.text


TWO_CALLS = (("query", '{"kind": "smile_back"}'), ("read_script", '{"start": "0:14", "end": "0:17"}'))


@pytest.mark.parametrize("dialect", ["interleaved", "one_index", "unnumbered"])
def test_each_of_several_calls_in_one_reply_gets_its_own_result(connect, server, dialect):
    script = Says(("Let me look.",), calls=TWO_CALLS, dialect=dialect), Says(("No, Ben does not smile back.",))
    told = []
    answer = answer_with_tools(
        connect(*script, context_tokens=30_000), Toolbox(invitation()), "Is it returned?", on_text=told.append
    )
    assert answer.answer == "".join(told) == "No, Ben does not smile back."
    assert [(query["tool"], query.get("start")) for query in answer.queries] == [
        ("query", None),
        ("read_script", "0:14"),
    ]
    assert "unreturned_smile" in {cue.kind for cue in answer.evidence}
    (_, first), (_, second) = server.requests
    assert len(first["tools"]) == 4 and "tool_choice" not in first
    asked, *replies = second["messages"][len(first["messages"]) :]
    if "tool_calls" in asked:
        calls = [(call["id"], json.loads(call["function"]["arguments"])) for call in asked["tool_calls"]]
        results = {reply["tool_call_id"]: reply["content"] for reply in replies}
    else:
        assert asked["content"][0] == {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
        calls = [(block["id"], block["input"]) for block in asked["content"] if block["type"] == "tool_use"]
        results = {block["tool_use_id"]: block["content"] for block in replies[0]["content"]}
    assert [arguments for _, arguments in calls] == [json.loads(arguments) for _, arguments in TWO_CALLS]
    assert "does not return" in results[calls[0][0]] and "Never mind" in results[calls[1][0]]


def test_a_server_that_refuses_tools_calls_them_in_json(connect, server):
    calls = Says(('{"calls": [{"tool": "query", "arguments": {"kind": "answer"}}]}',))
    model = connect(Fails(400), Fails(400), calls, Says(('{"calls": []}',)), Says(("Yes.",)), context_tokens=30_000)
    answer = answer_with_tools(model, Toolbox(invitation()), "Is a question left hanging?")
    assert answer.answer == "Yes." and "unanswered_question" in {cue.kind for cue in answer.evidence}


def test_a_call_that_the_server_passes_on_as_text_is_not_the_answer(connect):
    call = Says(('<tool_call>{"name": "query", "arguments": {"kind": "answer"}}</tool_call>',))
    answer = answer_with_tools(
        connect(call, Says(("Yes.",)), context_tokens=30_000), Toolbox(invitation()), "Any left?"
    )
    assert (answer.answer, answer.queries[0]["kind"]) == ("Yes.", "answer")


def test_broken_arguments_go_back_to_the_model(connect, server):
    model = connect(Says((), calls=(("query", '{"kind": "smi'),)), Says(("No.",)), context_tokens=30_000)
    assert answer_with_tools(model, Toolbox(invitation()), "Does Ben smile?").queries == ()
    assert "no JSON object" in json.dumps(server.requests[1][1]["messages"][-1])


def test_queries_that_are_spread_over_several_calls_are_all_read(connect):
    calls = tuple(("submit", json.dumps({"queries": [{"kind": kind}]})) for kind in ("nod", "smile"))
    reply = connect(Says((), calls=calls)).fill(ASKED, {"type": "object"}, max_tokens=50)
    assert json.loads(reply) == {"queries": [{"kind": "nod"}, {"kind": "smile"}]}


@pytest.mark.parametrize(
    ("listed", "stated", "context"),
    [
        ({"context_length": 4096}, 8192, 4096),
        ({"context_length": 32768}, None, 32768),
        ({"context_length": 32768}, 8192, 8192),
        ({}, 8192, 4096),
    ],
)
def test_no_more_context_is_claimed_than_ollama_has(connect, server, monkeypatch, caplog, listed, stated, context):
    monkeypatch.setattr(logging.getLogger("socialsig"), "propagate", True)
    # Another program left the model loaded with a context that our requests would not get.
    server.ollama, server.loaded = listed, [{"name": "some-model:latest", "context_length": 65536}]
    assert connect(Says(), context_tokens=stated).context_tokens == context
    assert ("OLLAMA_CONTEXT_LENGTH=8192" in caplog.text) == (context == 4096)


def test_a_prompt_that_ollama_would_cut_is_not_sent(connect, server):
    server.ollama = {"context_length": 4096}
    with pytest.raises(ModelError, match="would cut it to the 4096"):
        complete(connect(Says(), context_tokens=8192), chat("", "word " * 5000), max_tokens=50)
    assert server.requests == []


def test_ollama_which_ignores_tool_choice_is_held_to_a_format(server):
    server.ollama, server.script[:] = {"context_length": 4096}, [Says(('{"kind": "nod"}',))]
    schema = {"type": "object", "required": ["kind"]}
    assert open_model("openai:m:8b", url=f"{server.url}/v1").fill(ASKED, schema, max_tokens=50) == '{"kind": "nod"}'
    ((_, body),) = server.requests
    assert body["response_format"]["json_schema"]["schema"] == schema and "tools" not in body
