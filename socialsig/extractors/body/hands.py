"""Hands in a close shot, where the pose model invents arms, and misses a hand whose arm is out of the picture."""

import math

import numpy as np

from socialsig.extractors.face.regions import Image, Region
from socialsig.extractors.mediapipe_network import Network

Point = tuple[float, float]

_HAND_SIDE, _PALM_SIDE, _FACE_HEIGHTS = 224, 192, 1.7
_WRIST_AND_KNUCKLE = (0, 2)
_LITE = """
    input_stream: "image" input_stream: "all"
    node {
        calculator: "ConstantSidePacketCalculator" output_side_packet: "PACKET:lite"
        options { [mediapipe.ConstantSidePacketCalculatorOptions.ext] { packet { int_value: 0 } } }
    }
"""
_PALM = """
    node {
        calculator: "PalmDetectionCpu" input_side_packet: "MODEL_COMPLEXITY:lite"
        input_stream: "IMAGE:image" output_stream: "DETECTIONS:found"
    }
"""
_HAND = """
    node {
        calculator: "HandLandmarkCpu" input_side_packet: "MODEL_COMPLEXITY:lite"
        input_stream: "IMAGE:image" input_stream: "ROI:all" output_stream: "LANDMARKS:found"
    }
"""


class HandFinder:
    """MediaPipe's palm detector and hand model. One thread uses them at a time."""

    def __init__(self) -> None:
        self._palms, self._hand = Network(_LITE + _PALM, many=True), Network(_LITE + _HAND)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A checkpoint loads the models anew."""
        return HandFinder, ()

    def finds(self, image: Image, wrist: Point, hand: Point, head: Region) -> bool:
        """Whether there is a hand, of a size to suit `head`, with this wrist and these knuckles."""
        upright = math.atan2(hand[0] - wrist[0], wrist[1] - hand[1])
        place = Region(*hand, _FACE_HEIGHTS * head.side / Region.MARGIN, upright)
        return self._hand.run(place.crop(image, _HAND_SIDE)) is not None

    def near(self, image: Image, head: Region) -> Point | None:
        """The knuckles of a hand that is at or beside a head."""
        around = Region(head.x, head.y + head.side / 4, 2 * head.side)
        for palm in self._palms.run(around.crop(image, _PALM_SIDE)) or ():
            keypoints = (palm.location_data.relative_keypoints[number] for number in _WRIST_AND_KNUCKLE)
            wrist, hand = ((x, y) for x, y in around.to_image(np.array([(at.x, at.y) for at in keypoints])).tolist())
            if self.finds(image, wrist, hand, head):
                return hand
        return None

    def close(self) -> None:
        self._palms.close()
        self._hand.close()
