import threading
from http.server import ThreadingHTTPServer

import pytest

from tests.llm.mock_server import Handler


@pytest.fixture
def server(monkeypatch):
    """A server on loopback that plays `server.script`, one reply a request, and keeps `server.requests`."""
    for variable in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "SOCIALSIG_LLM_KEY", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.script, mock.requests, mock.closing = [], [], threading.Event()
        # With `ollama` set to what /api/ps adds to a loaded model's name, it answers as Ollama does.
        mock.ollama, mock.loaded = None, []
        mock.url = f"http://127.0.0.1:{mock.server_port}"
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        mock.closing.set()
        mock.shutdown()
