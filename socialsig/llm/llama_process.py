"""llama.cpp's server in a process of its own, reached through a Unix socket in a folder that only this user can open.

xllamacpp always starts an HTTP server, by default on a TCP port that any user of the machine can reach. llama.cpp also
aborts on some damaged files, and writes to the terminal. This file is both the child's program and its client.
"""

import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from socialsig.errors import ModelError

_SOCKET = "llama.sock"  # llama.cpp takes a host with this ending for a Unix socket.
_LONGEST_TEMPORARY_FOLDER = 70  # A socket's path may have about 100 bytes.
_POLL_SECONDS = 0.05
_BATCH_TOKENS = 256  # Progress is reported, and a request can be stopped, after each batch.
_LOG_ERRORS_ONLY = 1


class Refused(ModelError):
    """The server is well, but turned down a request."""


class LlamaProcess:
    def __init__(self, path: Path, *, cache_tokens: int, slots: int, threads: int) -> None:
        """Load a GGUF file, with `slots` KV caches that have room for `cache_tokens` together."""
        self._name = path.name
        is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_FOLDER
        self.folder = Path(tempfile.mkdtemp(prefix="socialsig-", dir=None if is_short else "/tmp"))
        """Where the server writes and reads KV caches."""
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (`close` closes it)
        command = [sys.executable, "-P", __file__, path.absolute(), self.folder, cache_tokens, slots, threads]
        # In its own session, Ctrl-C stops the question that is being answered, and not the model.
        self._process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.PIPE, stdout=self._log, stderr=self._log, start_new_session=True
        )
        self.close = weakref.finalize(self, _end, self._process, self._log, self.folder)
        try:
            self._wait_until_loaded()
        except BaseException:
            self.close()
            raise

    def request(self, route: str, body: dict[str, Any] | None = None) -> Any:
        with self._explained(), self._response(route, body) as response:
            return json.load(response)

    def events(self, route: str, body: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """A completion's events, up to the one that has `stop`. Closing the iterator stops the computing."""
        with self._explained(), self._response(route, body | {"stream": True}) as response:
            for line in response:
                if line.startswith(b"data: "):
                    event = json.loads(line.removeprefix(b"data: "))
                    if "error" in event:
                        raise self._refusal(event)
                    yield event
                    if event.get("stop"):
                        return
            raise ConnectionError("The reply broke off.")

    def _wait_until_loaded(self) -> None:
        while self._process.poll() is None:
            with suppress(OSError, http.client.HTTPException, Refused), self._response("/health", None):
                return
            time.sleep(_POLL_SECONDS)
        raise ModelError(
            f"llama.cpp could not load {self._name} ({self._cause()}). If the file is damaged, download it again. "
            "A new kind of model may need `pip install --upgrade xllamacpp`, and a large one more memory."
        )

    @contextmanager
    def _response(self, route: str, body: dict[str, Any] | None) -> Iterator[http.client.HTTPResponse]:
        with closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(str(self.folder / _SOCKET))
            content = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
            connection.request("GET" if body is None else "POST", route, content, {"Content-Type": "application/json"})
            with connection.getresponse() as response:
                if response.status != http.client.OK:
                    raise self._refusal(json.load(response))
                yield response

    def _refusal(self, reply: dict[str, Any]) -> Refused:
        return Refused(f"llama.cpp could not run {self._name}: {reply['error']['message']}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, http.client.HTTPException) as error:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            raise ModelError(
                f"llama.cpp stopped while running {self._name} ({self._cause()}). "
                "If memory ran out, choose a smaller model or a lower --llm-context."
            ) from error

    def _cause(self) -> str:
        """The first error that llama.cpp logged. The later ones follow from it."""
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        if not lines:
            return f"status {self._process.poll()}"
        return lines[-1] if lines[0].startswith("Traceback") else lines[0].split(" E ", 1)[-1].strip()


def _end(process: subprocess.Popen[bytes], log: Any, folder: Path) -> None:
    with process, log:
        process.kill()
    shutil.rmtree(folder, ignore_errors=True)


def _serve(path: str, folder: str, cache_tokens: int, slots: int, threads: int) -> None:
    import xllamacpp

    def end_with_the_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    watcher = threading.Thread(target=end_with_the_parent, daemon=True)
    watcher.start()
    options = xllamacpp.CommonParams()
    options.model.path = path
    options.hostnames = [str(Path(folder, _SOCKET))]
    options.slot_save_path = folder + os.sep
    options.n_ctx = cache_tokens
    options.n_parallel = slots
    options.kv_unified = True
    options.cache_ram_mib = 0  # The slots are the only caches, so that the client knows what each holds.
    options.cache_idle_slots = False
    options.n_batch = options.n_ubatch = _BATCH_TOKENS
    options.cpuparams.n_threads = options.cpuparams_batch.n_threads = threads
    options.chat_template = "chatml"  # Prompts arrive as tokens, so llama.cpp need not understand the model's own.
    options.verbosity = _LOG_ERRORS_ONLY
    options.offline = True
    options.ui = False
    options.warmup = False
    _server = xllamacpp.Server(options)  # It serves while this name lives. By default it uses any GPU of the build.
    watcher.join()


if __name__ == "__main__":
    _serve(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))
