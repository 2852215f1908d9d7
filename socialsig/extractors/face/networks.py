"""MediaPipe's face detector and iris mesh, run on crops that the caller chooses.

Its ready-made solutions pick their own crops, which loses small faces and mixes up people.
"""

import os
import re
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from socialsig.errors import SetupError
from socialsig.extractors.face.regions import Image, Region
from socialsig.extractors.head import Landmarks

_INPUT_SIDE = 192
_IN_THIS_THREAD = 'executor { type: "ApplicationThreadExecutor" }'
_DETECTOR = """
    input_stream: "image" input_stream: "all"
    node { calculator: "FaceDetectionFullRangeCpu" input_stream: "IMAGE:image" output_stream: "DETECTIONS:found" }
"""
_MESH = """
    input_stream: "image" input_stream: "all"
    node {
        calculator: "ConstantSidePacketCalculator" output_side_packet: "PACKET:irises"
        options { [mediapipe.ConstantSidePacketCalculatorOptions.ext] { packet { bool_value: true } } }
    }
    node {
        calculator: "FaceLandmarkCpu" input_side_packet: "WITH_ATTENTION:irises"
        input_stream: "IMAGE:image" input_stream: "ROI:all" output_stream: "LANDMARKS:found"
    }
"""
_LANDMARK = np.dtype({"names": ["x", "y", "z"], "formats": ["<f4"] * 3, "offsets": [3, 8, 13], "itemsize": 17})
"""One point of a serialised NormalizedLandmarkList: a tag and a length, then a tag and a float for each axis."""
_NATIVE_NOISE = re.compile(rb"XNNPACK delegate|absl::InitializeLog|inference_feedback_manager|gl_context")
_EGL_DRIVERS = "__EGL_VENDOR_LIBRARY_FILENAMES"
_APT_PACKAGES = {"libGL": "libgl1", "libg": "libglib2.0-0", "libxcb": "libxcb1", "libportaudio": "libportaudio2"}


class Detection(NamedTuple):
    region: Region
    """The crop to give the mesh."""
    score: float


class Networks:
    """Both networks. One thread uses them at a time."""

    def __init__(self) -> None:
        mediapipe = import_mediapipe()
        # MediaPipe's getters make a deprecated call to protobuf for every result.
        warnings.filterwarnings("ignore", r"SymbolDatabase\.GetPrototype", module="google.protobuf.symbol_database")
        with _without_native_noise(), _without_graphics_drivers():
            self._detector = _Graph(mediapipe, _DETECTOR, mediapipe.packet_getter.get_proto_list)
            self._mesh = _Graph(mediapipe, _MESH, mediapipe.packet_getter.get_proto)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """They keep nothing from one picture to the next, so a checkpoint loads them anew."""
        return Networks, ()

    def detect(self, image: Image, within: Region) -> list[Detection]:
        """The faces in an upright region, down to about a twentieth of its side."""
        detections = []
        for message in self._detector.run(within.crop(image, _INPUT_SIDE)) or ():
            box, keypoints = message.location_data.relative_bounding_box, message.location_data.relative_keypoints
            x, y = within.to_image(np.array([box.xmin + box.width / 2, box.ymin + box.height / 2]))
            angle = np.arctan2(keypoints[1].y - keypoints[0].y, keypoints[1].x - keypoints[0].x)
            side = Region.MARGIN * max(box.width, box.height) * within.side
            detections.append(Detection(Region(float(x), float(y), side, float(angle)), message.score[0]))
        return detections

    def landmarks(self, image: Image, region: Region) -> Landmarks | None:
        """The mesh of the face that fills `region`, or None where there is no face."""
        mesh = self._mesh.run(region.crop(image, _INPUT_SIDE))
        if mesh is None:
            return None
        # Reading 478 messages one by one would add a tenth to the mesh's time.
        records = np.frombuffer(mesh.SerializeToString(), _LANDMARK).reshape(478)
        points = np.column_stack([records[axis] for axis in "xyz"]).astype(float)
        return np.column_stack([region.to_image(points[:, :2]), points[:, 2] * region.side])

    def close(self) -> None:
        self._detector.close()
        self._mesh.close()


class _Graph:
    """A MediaPipe graph that turns one picture into at most one result. Its `SolutionBase` does so 0.2 ms slower."""

    def __init__(self, mediapipe: ModuleType, config: str, read: Callable[[Any], Any]) -> None:
        from mediapipe.framework.formats.rect_pb2 import NormalizedRect
        from mediapipe.python import resource_util

        resource_util.set_resource_dir(str(Path(mediapipe.__path__[0]).parent))
        found: list[Any] = []
        self._mediapipe, self._found, self._clock = mediapipe, found, 0
        self._all = mediapipe.packet_creator.create_proto(NormalizedRect(x_center=0.5, y_center=0.5, width=1, height=1))
        self._graph = mediapipe.CalculatorGraph(graph_config=f"{_IN_THIS_THREAD} {config}")
        self._graph.observe_output_stream("found", lambda _, packet: found.append(read(packet)))
        self._graph.start_run()
        self.run(np.zeros((_INPUT_SIDE, _INPUT_SIDE, 3), np.uint8))  # The model loads, and logs, on first use.

    def run(self, image: Image) -> Any:
        self._clock += 1
        packet = self._mediapipe.packet_creator.create_image_frame(image, image_format=self._mediapipe.ImageFormat.SRGB)
        self._graph.add_packet_to_input_stream("image", packet.at(self._clock))
        self._graph.add_packet_to_input_stream("all", self._all.at(self._clock))
        self._graph.wait_until_idle()
        return self._found.pop() if self._found else None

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
