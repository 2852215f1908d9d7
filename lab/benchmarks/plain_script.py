"""What a researcher would write without socialsig. Arguments: a video and a Whisper size."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import socialsig  # noqa: F401 (switches telemetry off before any model library loads)


@contextmanager
def stage(name: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"stage\t{name}\t{time.perf_counter() - started:.1f}")


def main(video: str, size: str) -> None:
    with stage("imports"):
        import cv2
        import librosa
        import mediapipe
        import whisper

        from socialsig.extractors.words import convert
        from socialsig.extractors.words.whisper_reference import _load
    with stage("words"):
        sound = whisper.load_audio(video)
        # The package's own weights, as they are published on Hugging Face.
        model = _load(convert.whisper_folder(f"whisper-{size}"))
        model.transcribe(sound, word_timestamps=True, temperature=0, fp16=False)
    with stage("faces"), mediapipe.solutions.face_mesh.FaceMesh(max_num_faces=2, refine_landmarks=True) as mesh:
        capture = cv2.VideoCapture(video)
        while (read := capture.read())[0]:
            mesh.process(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB))
    with stage("pitch"):
        librosa.pyin(sound, sr=16_000, fmin=60, fmax=500, frame_length=1024, hop_length=160)


if __name__ == "__main__":
    main(*sys.argv[1:])
