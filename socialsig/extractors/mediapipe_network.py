"""Runs one of the networks that ship with MediaPipe, quietly and in the caller's thread."""

import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from socialsig.errors import SetupError

_IN_THIS_THREAD = 'executor { type: "ApplicationThreadExecutor" }'
_NATIVE_NOISE = re.compile(rb"XNNPACK delegate|absl::InitializeLog|inference_feedback_manager|gl_context")
_EGL_DRIVERS = "__EGL_VENDOR_LIBRARY_FILENAMES"
_APT_PACKAGES = {"libGL": "libgl1", "libg": "libglib2.0-0", "libxcb": "libxcb1", "libportaudio": "libportaudio2"}


class Network:
    """A MediaPipe graph that turns one picture into at most one result. Its `SolutionBase` does so 0.2 ms slower.

    `config` takes the streams "image" and "all", a rectangle around it, and gives "found": a message, or `many`.
    With `also`, the name of a second stream, the result is the pair of both.
    """

    def __init__(self, config: str, *, many: bool = False, also: str = "") -> None:
        mediapipe = import_mediapipe()
        from mediapipe.framework.formats.rect_pb2 import NormalizedRect
        from mediapipe.python import resource_util

        # MediaPipe's getters make a deprecated call to protobuf for every result.
        warnings.filterwarnings("ignore", r"SymbolDatabase\.GetPrototype", module="google.protobuf.symbol_database")
        resource_util.set_resource_dir(str(Path(mediapipe.__path__[0]).parent))
        read = mediapipe.packet_getter.get_proto_list if many else mediapipe.packet_getter.get_proto
        found: dict[str, Any] = {}
        self._mediapipe, self._found, self._clock = mediapipe, found, 0
        self._also = also
        self._all = mediapipe.packet_creator.create_proto(NormalizedRect(x_center=0.5, y_center=0.5, width=1, height=1))
        with _without_native_noise(), _without_graphics_drivers():
            self._graph = mediapipe.CalculatorGraph(graph_config=f"{_IN_THIS_THREAD} {config}")
            for stream in filter(None, ("found", also)):
                self._graph.observe_output_stream(stream, lambda name, packet: found.update({name: read(packet)}))
            self._graph.start_run()
            self.run(np.zeros((192, 192, 3), np.uint8))  # The model loads, and logs, on first use.

    def run(self, image: NDArray[np.uint8]) -> Any:
        self._clock += 1
        packet = self._mediapipe.packet_creator.create_image_frame(image, image_format=self._mediapipe.ImageFormat.SRGB)
        self._graph.add_packet_to_input_stream("image", packet.at(self._clock))
        self._graph.add_packet_to_input_stream("all", self._all.at(self._clock))
        self._graph.wait_until_idle()
        found, second = self._found.pop("found", None), self._found.pop(self._also, None)
        return (found, second) if self._also and found else found

    def close(self) -> None:
        self._graph.close()


def import_mediapipe() -> ModuleType:
    """MediaPipe, and OpenCV with it, or an error that says what to install."""
    try:
        import mediapipe
    except (ImportError, OSError) as error:
        library = re.search(r"\blib[\w.+-]+?\.so[.\d]*", str(error))
        if library is None:
            raise SetupError(
                f"MediaPipe could not be loaded ({error}). Reinstall it with `pip install mediapipe==0.10.14`."
            ) from error
        package = next((name for start, name in _APT_PACKAGES.items() if library[0].startswith(start)), None)
        advice = f"run `sudo apt install {package}`" if package else f"`apt-file search {library[0]}` names its package"
        raise SetupError(
            f"Measuring faces needs the system library {library[0]}, which is missing. On Debian or Ubuntu, {advice}."
        ) from error
    return mediapipe


@contextmanager
def _without_graphics_drivers() -> Iterator[None]:
    """Keep MediaPipe's own copy of EGL from finding a driver, which the networks do not use.

    On a Linux desktop it would load Mesa, whose LLVM makes a later import of Triton, by torch, crash the process.
    """
    before = os.environ.get(_EGL_DRIVERS)
    os.environ[_EGL_DRIVERS] = ""
    try:
        yield
    finally:
        os.environ.pop(_EGL_DRIVERS, None)
        os.environ.update({} if before is None else {_EGL_DRIVERS: before})


@contextmanager
def _without_native_noise() -> Iterator[None]:
    """Drop MediaPipe's start-up lines, which no setting silences, and pass on whatever else is written meanwhile."""
    if sys.__stderr__ is None:
        yield
        return
    with tempfile.TemporaryFile() as held, os.fdopen(os.dup(2), "wb") as terminal:
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(terminal.fileno(), 2)
            held.seek(0)
            terminal.writelines(line for line in held if not _NATIVE_NOISE.search(line))
