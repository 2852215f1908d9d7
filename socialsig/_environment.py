"""Variables that other libraries read once, when they load."""

import os


def prepare() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    # Without room to keep its attention buffers, Whisper's encoder spends a quarter of its time on page faults.
    os.environ.setdefault("CT2_CPU_ALLOCATOR_CACHE_MB", "128")
