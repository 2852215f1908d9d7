"""Voice embeddings from a child process, which is kept for the next recording and ends with this process."""

import atexit
import os
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, cast

import numpy as np

from socialsig import child_process
from socialsig.errors import ModelError
from socialsig.extractors.speakers import embedding_process
from socialsig.extractors.speakers.embedding_process import DIMENSIONS
from socialsig.media.chunks import Samples
from socialsig.models import MODELS
from socialsig.models.downloads import unpacked_wheel

_TARGET_PEAK = 0.5
_ILLEGAL_INSTRUCTION = 0xC000001D if sys.platform == "win32" else -signal.SIGILL
_SNIPPETS_PER_CHILD = 750
"""senko's filterbank library leaks 96 kB for each window, so its process is replaced. That takes about 5 s."""


class Embedder:
    """Embeds snippets in the background, in the order given."""

    def __init__(self) -> None:
        self._child = _Child()
        self._replacing = threading.Lock()
        self._courier = ThreadPoolExecutor(1, thread_name_prefix="socialsig-voices")
        self._owner = os.getpid()
        atexit.register(self.stop)

    @property
    def pid(self) -> int:
        return self._child.process.pid

    @property
    def usable(self) -> bool:
        if self._owner != os.getpid():
            return False
        with self._replacing:
            return self._child.process.poll() is None

    def submit(self, snippet: Samples) -> Future[Samples]:
        """A unit vector for up to 1.5 s of speech, or zeros where the model hears no voice."""
        scale = _TARGET_PEAK / max(float(np.abs(snippet).max()), 1e-6)
        return self._courier.submit(self._embed, (snippet * scale).astype(np.float32).tobytes())

    def stop(self) -> None:
        if self._owner != os.getpid():
            return
        with self._replacing:
            self._child.kill()
        self._courier.shutdown(cancel_futures=True)
        self._child.close()

    def _embed(self, payload: bytes) -> Samples:
        with self._replacing:
            # A child that has ended is not replaced: `stop` ended it, or its failure is still to be reported.
            if self._child.answered >= _SNIPPETS_PER_CHILD and self._child.process.poll() is None:
                self._child.kill()
                self._child.close()
                self._child = _Child()
        return self._child.exchange(payload)


class _Child:
    """One run of `embedding_process`."""

    def __init__(self) -> None:
        environment = _environment()
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115 (closed in `close`)
        self.process = subprocess.Popen(
            [sys.executable, "-P", embedding_process.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._complaints,
            env=environment,
        )
        self._requests, self._replies = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        self.answered = 0

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        for stream in (self._requests, self._replies, self._complaints):
            with suppress(OSError):  # Windows calls a broken pipe an invalid argument.
                stream.close()

    def exchange(self, payload: bytes) -> Samples:
        try:
            self._requests.write(len(payload).to_bytes(4, "little") + payload)
            self._requests.flush()
            reply = self._replies.read(4 * DIMENSIONS)
        except OSError as error:
            raise self._failure() from error
        if len(reply) < 4 * DIMENSIONS:
            raise self._failure()
        self.answered += 1
        return np.frombuffer(reply, np.float32)

    def _failure(self) -> ModelError:
        status = self.process.wait()
        self._complaints.seek(0)
        last_words = self._complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
        if status == _ILLEGAL_INSTRUCTION:
            cause = "senko needs a processor with AVX2. Use a newer machine"
        elif status < 0:
            cause = f"{signal.strsignal(-status)}. Check that there is enough free memory"
        else:
            cause = f"{last_words or f'exit status {status}'}. Reinstall senko"
        return ModelError(f"The speaker model stopped: {cause}, or set speakers to 1 to do without it.")


def _environment() -> dict[str, str]:
    # senko imports UMAP, which numba would compile. It clusters only from ten embeddings up, so UMAP never runs.
    environment = child_process.environment() | {"OMP_NUM_THREADS": "1", "NUMBA_DISABLE_JIT": "1"}
    if not MODELS["speakers"].is_installed:
        environment["PYTHONPATH"] = f"{unpacked_wheel(MODELS['speakers'])}{os.pathsep}{environment['PYTHONPATH']}"
    return environment


_lock = threading.Lock()
_shared: Embedder | None = None


def shared_embedder() -> Embedder:
    """This process's embedder. It is started on first use, and again if it has died."""
    global _shared
    with _lock:
        if _shared is None or not _shared.usable:
            _shared = Embedder()
        return _shared
