"""MediaPipe's face detector and iris mesh, run on crops that the caller chooses.

Its ready-made solutions pick their own crops, which loses small faces and mixes up people.
"""

from typing import NamedTuple

import numpy as np

from socialsig.extractors.face.light import brightened
from socialsig.extractors.face.regions import Image, Region
from socialsig.extractors.head import Landmarks
from socialsig.extractors.mediapipe_network import Network

_INPUT_SIDE = 192
_LEAST_SCORE, _LESS_IN_THE_DARK = 0.6, 0.25
_DETECTOR = """
    input_stream: "image" input_stream: "all"
    node {
        calculator: "FaceDetectionFullRangeCpu" input_stream: "IMAGE:image" output_stream: "DETECTIONS:found"
        node_options { [type.googleapis.com/mediapipe.FaceDetectionOptions] { min_score_thresh: 0.35 } }
    }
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


class Detection(NamedTuple):
    region: Region
    """The crop to give the mesh."""
    score: float


class Networks:
    """Both networks. One thread uses them at a time."""

    def __init__(self) -> None:
        self._detector, self._mesh = Network(_DETECTOR, many=True), Network(_MESH)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """They keep nothing from one picture to the next, so a checkpoint loads them anew."""
        return Networks, ()

    def detect(self, image: Image, within: Region) -> list[Detection]:
        """The faces in an upright region, down to about a twentieth of its side."""
        detections = []
        crop, darkness = brightened(within.crop(image, _INPUT_SIDE))
        for message in self._detector.run(crop) or ():
            if message.score[0] < _LEAST_SCORE - _LESS_IN_THE_DARK * darkness:
                continue
            box, keypoints = message.location_data.relative_bounding_box, message.location_data.relative_keypoints
            x, y = within.to_image(np.array([box.xmin + box.width / 2, box.ymin + box.height / 2]))
            angle = np.arctan2(keypoints[1].y - keypoints[0].y, keypoints[1].x - keypoints[0].x)
            side = Region.MARGIN * max(box.width, box.height) * within.side
            detections.append(Detection(Region(float(x), float(y), side, float(angle)), message.score[0]))
        return detections

    def landmarks(self, image: Image, region: Region) -> Landmarks | None:
        """The mesh of the face that fills `region`, or None where there is no face."""
        mesh = self._mesh.run(brightened(region.crop(image, _INPUT_SIDE))[0])
        if mesh is None:
            return None
        # Reading 478 messages one by one would add a tenth to the mesh's time.
        records = np.frombuffer(mesh.SerializeToString(), _LANDMARK).reshape(478)
        points = np.column_stack([records[axis] for axis in "xyz"]).astype(float)
        return np.column_stack([region.to_image(points[:, :2]), points[:, 2] * region.side])

    def close(self) -> None:
        self._detector.close()
        self._mesh.close()
