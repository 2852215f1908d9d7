"""Long 720p recordings of two-person talk, joined from the short real ones."""

import subprocess
from pathlib import Path

from lab.validation import data_folder

_CLIPS = (
    "debate_split_2016.mp4",
    "blackjournal_interview.mp4",
    "debate_split_canada_1.avi",
    "tears_of_steel_bridge.mp4",
    "statement_speaker_and_listener.mp4",
)
_TO_720P = "scale=1280:720:force_original_aspect_ratio=decrease:force_divisible_by=2,pad=1280:720:-1:-1,setsar=1,fps=25"


def joined(folder: Path, seconds: int) -> Path:
    """The clips one after another, repeated until they last `seconds`."""
    cycle, path = folder / "cycle.mp4", folder / f"talk{seconds}.mp4"
    if not cycle.exists():
        inputs = [part for name in _CLIPS for part in ("-i", str(data_folder() / "video" / name))]
        numbers = range(len(_CLIPS))
        even = "".join(f"[{n}:v]{_TO_720P}[v{n}];[{n}:a]aformat=r=48000:cl=mono[a{n}];" for n in numbers)
        join = "".join(f"[v{n}][a{n}]" for n in numbers) + f"concat=n={len(_CLIPS)}:v=1:a=1"
        _ffmpeg(*inputs, "-filter_complex", even + join, "-preset", "veryfast", str(cycle))
    if not path.exists():
        _ffmpeg("-stream_loop", "-1", "-i", str(cycle), "-t", str(seconds), "-c", "copy", str(path))
    return path


def interview(folder: Path) -> Path:
    """Ten seconds in which people take turns. The joined footage opens with two who talk at once."""
    path = folder / "interview10.mp4"
    if not path.exists():
        source = data_folder() / "video" / _CLIPS[1]
        _ffmpeg("-i", str(source), "-t", "10", "-vf", _TO_720P, "-ac", "1", "-preset", "veryfast", str(path))
    return path


def _ffmpeg(*arguments: str) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *arguments], check=True)
