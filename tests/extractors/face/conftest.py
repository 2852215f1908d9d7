from itertools import islice
from pathlib import Path

import pytest

from socialsig.media.recording import Recording


@pytest.fixture(scope="session")
def sample_path():
    return Path(__file__).parents[3] / "sample_media/conversation.mp4"


@pytest.fixture(scope="session")
def stills(sample_path):
    """Ana (left) and Ben, at rest and smiling."""
    with Recording(sample_path) as recording:
        frames = [frame.image for frame in islice(recording.decode(12), 38)]
    return {"rest": frames[0], "smile": frames[-1]}
