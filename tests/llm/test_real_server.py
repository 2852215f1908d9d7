"""The server path against a real one on loopback: `transformers serve` with the smallest chat model."""

import os
import socket
import subprocess
import sys
import time

import pytest

from socialsig import models
from socialsig.llm import chat, complete, open_model
from tests.small_model import NAME

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    for package in ("fastapi", "uvicorn"):
        pytest.importorskip(package, reason=f"transformers serve needs {package}")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder, log = str(models.fetch(NAME)), tmp_path_factory.mktemp("server") / "log.txt"
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", folder, "--dtype", "float32"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, env=offline) as process:
        try:
            deadline = time.monotonic() + 300
            while f"127.0.0.1:{port}" not in log.read_text():
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield open_model(f"openai:{folder}", url=f"http://127.0.0.1:{port}/v1")
        finally:
            process.kill()


def test_a_whole_reply(served):
    reply, finished = complete(served, chat("Answer briefly.", "What is the capital of France?"), max_tokens=60)
    assert "Paris" in reply and finished


def test_a_cut_off_reply(served):
    reply, finished = complete(served, chat("You tell stories.", "Tell a long one."), max_tokens=4)
    assert reply and not finished
