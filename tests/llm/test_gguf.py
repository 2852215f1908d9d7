"""What is particular to GGUF files. `test_local` holds them to the same behaviour as the other local models."""

import json
import stat
import struct
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from socialsig.errors import ModelError, UsageError
from socialsig.llm import chat, complete, loading, open_model
from socialsig.llm.gguf_header import read_header
from socialsig.llm.gguf_model import GgufModel
from socialsig.llm.llama_process import LlamaProcess
from tests.llm.test_local import ASKED
from tests.small_model import NAME, gguf_file, gguf_model

pytestmark = pytest.mark.models


def slots(model):
    return model._server.request("/slots")


@pytest.fixture
def tokens_read(monkeypatch):
    """For each request, how many of its tokens llama.cpp says that it had to read."""
    counts, events = [], LlamaProcess.events

    def counted(*arguments):
        for event in events(*arguments):
            if event["stop"]:
                counts.append(event["timings"]["prompt_n"])
            yield event

    monkeypatch.setattr(LlamaProcess, "events", counted)
    return counts


def test_choices_get_the_probabilities_that_transformers_gives():
    # The last two begin with half a character, and the third is far from the likeliest tokens.
    for choices in (["Ben", "Paint", "He"], ["xylophone", "quasar"], ["鬱", "🙂"]):
        assert gguf_model().choose(ASKED, choices) == pytest.approx(open_model(NAME).choose(ASKED, choices), abs=0.1)


def test_four_tasks_take_turns_without_reading_again(tokens_read):
    model = gguf_model()
    tasks = [chat(f"Task {number}: answer in a word.", "Ana: Hello, how are you today?") for number in range(4)]
    for messages in tasks:
        model.choose(messages, ["yes", "no"])
    for messages in tasks:
        model.choose(messages, ["yes", "no"])
    assert min(tokens_read[:4]) > 20 and tokens_read[4:] == [1] * 4


def test_a_stored_kv_cache_spares_a_new_process_the_reading(tokens_read):
    def read(model, stored):
        steps = []
        store = model.read_ahead(ASKED, lambda *step: steps.append(step), lambda: stored)
        return steps, store and store()

    asked = [*ASKED, {"role": "user", "content": "Well?"}]
    one, other = (GgufModel("small", gguf_file(), context_tokens=1024) for _ in range(2))
    steps, stored = read(one, None)
    assert steps[-1][0] == steps[-1][1] > 30 and not list(one._server.folder.glob("*.bin"))
    assert read(other, stored) == ([], None)
    assert other.choose(asked, ["Paint", "He"]) == pytest.approx(one.choose(asked, ["Paint", "He"]), abs=0.001)
    assert max(tokens_read[1:]) < 15 < tokens_read[0]

    for damaged in (stored[:100], stored[:-1000] + bytes(1000)):
        complete(other, chat(ASKED[0]["content"], "Something else."), max_tokens=1)
        assert read(other, damaged)[0]


def test_a_stream_that_is_left_stops_the_computing():
    model = gguf_model()
    pieces = model._written(chat("You tell stories.", "Tell a long one."), 900, {"ignore_eos": True})
    next(pieces)
    pieces.close()
    while any(slot["is_processing"] for slot in slots(model)):
        time.sleep(0.05)
    slot = slots(model)[model._slots["You tell stories."].number]
    assert 20 < slot["n_prompt_tokens"] < 300


def test_a_schema_that_cannot_be_enforced_is_refused():
    with pytest.raises(ModelError, match="cannot be held"):
        gguf_model().fill(ASKED, {"type": "array", "uniqueItems": True}, max_tokens=9)


def test_no_port_is_open_and_the_socket_is_private():
    server = gguf_model()._server
    assert not psutil.Process(server._process.pid).net_connections("inet")
    assert stat.S_IMODE(server.folder.stat().st_mode) == 0o700


def test_nothing_is_printed_and_nothing_outlives_a_killed_program():
    program = (
        "import json, os, sys; from socialsig.llm import chat, complete, open_model;"
        "model = open_model(sys.argv[1], context_tokens=1024); complete(model, chat('Hi.', 'Hi.'), max_tokens=2);"
        "print(json.dumps([model.small, model.context_tokens, str(model._server.folder)]), flush=True); os._exit(0)"
    )
    done = subprocess.run([sys.executable, "-c", program, gguf_file()], capture_output=True, text=True)
    small, context_tokens, folder = json.loads(done.stdout)
    assert (small, context_tokens, done.stderr) == (True, 1024, "")
    for _ in range(600):
        if Path(folder).exists():
            time.sleep(0.1)
    assert not Path(folder).exists()


def test_a_crash_of_llama_cpp_is_an_error():
    model = GgufModel("small", gguf_file(), context_tokens=1024)
    model._server._process.kill()
    with pytest.raises(ModelError, match=r"llama\.cpp stopped.*memory"):
        complete(model, ASKED, max_tokens=2)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: b"", "not a GGUF file"),
        (lambda content: b"<html>", "not a GGUF file"),
        (lambda content: content[:5000], "damaged: its header"),
        (lambda content: content[:24] + struct.pack("<Q", 2**63) + content[32:], "damaged: its header"),
        (lambda content: content[:4_000_000], "could not load model.gguf.*not within the file bounds"),
        (lambda content: content.replace(b"llama", b"llomo"), "could not load.*unknown model architecture"),
        (lambda content: content.replace(b".chat_template", b".chat_templaxe"), "no chat template"),
        (lambda content: content.replace(b"{% endfor %}", b"{% endfox %}"), "chat template.*cannot be read"),
    ],
)
def test_a_file_that_is_damaged_or_no_chat_model(tmp_path, damage, message):
    with gguf_file().open("rb") as file:
        (tmp_path / "model.gguf").write_bytes(damage(file.read()))
    with pytest.raises(ModelError, match=message):
        open_model(str(tmp_path / "model.gguf"))


def test_the_header_is_read_as_it_was_written():
    header = read_header(gguf_file())
    assert (header.trained_tokens, header.eos_token, header.starts_with_bos) == (8192, "<|im_end|>", False)
    assert "<|im_start|>" in header.control_strings and "the" not in header.control_strings


def test_names_of_gguf_models(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "fetch_gguf", lambda *name: {("owner/name", "Q8_0"): gguf_file()}[name])
    assert open_model("owner/name:Q8_0", context_tokens=1024).name == "owner/name:Q8_0"
    with pytest.raises(ModelError, match="could not be read: No such file"):
        open_model(str(tmp_path / "missing.gguf"))
    with pytest.raises(UsageError, match="--llm-url describes a server"):
        open_model("model.gguf", url="http://localhost:1/v1")
