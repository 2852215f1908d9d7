"""What the models may run on."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from socialsig.errors import ModelError

_returned: ContextVar[threading.Event | None] = ContextVar("set once the faces no longer need their core", default=None)


def threads() -> int:
    """Threads for one model: OMP_NUM_THREADS where it is set, else the cores that this process may use."""
    return max(1, _cores() - (_returned.get() is not None))


def lanes(*, now: bool = False) -> int:
    """How many calls of a model with one thread may run at once: at most, or `now`.

    A loaded model's threads are fixed, so on two cores a second call fills the one that the faces have finished with.
    """
    returned = _returned.get()
    busy = now and returned is not None and not returned.is_set()
    return 2 if _cores() == 2 and not busy else 1


def _cores() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdecimal() and int(limit) > 0:
        return int(limit)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def onnx_session(model: Path, thread_count: int) -> Any:
    """An ONNX model on the processor. Its threads sleep when idle, since other models share their cores."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


@contextmanager
def room_on_gpu(name: str) -> Iterator[None]:
    """Says what to do when the torch model `name` fills the GPU's memory."""
    import torch

    try:
        yield
    except torch.OutOfMemoryError as error:
        raise ModelError(
            f"The GPU has too little free memory for {name}. Close other programs that use it, choose a smaller "
            "model, or set CUDA_VISIBLE_DEVICES to an empty value to use the processor."
        ) from error


def release_memory() -> None:
    """Hand freed memory back to the system. glibc keeps it between live blocks, which adds up over a long recording."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


@contextmanager
def leaving_a_core() -> Iterator[threading.Event]:
    """Models that this thread loads meanwhile leave a core to the faces, and NumPy keeps to one thread.

    Threads that outnumber the cores wait for each other by spinning, which is much slower than having fewer.
    Set the event when the faces are done.
    """
    from threadpoolctl import threadpool_limits

    returned = threading.Event()
    before = _returned.set(returned)
    try:
        with threadpool_limits(1, "blas"):
            yield returned
    finally:
        _returned.reset(before)
