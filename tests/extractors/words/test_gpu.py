"""A GPU that is found but does not work."""

import ctranslate2
import numpy as np
import pytest

from socialsig.extractors.words import whisper_ctranslate2
from socialsig.extractors.words.whisper_ctranslate2 import CTranslate2Engine

pytestmark = pytest.mark.models


NO_CUBLAS = "Library libcublas.so.12 is not found or cannot be loaded"


class WithoutCublas:
    n_mels = 80

    def encode(self, features, to_cpu):
        raise RuntimeError(NO_CUBLAS)


def too_full():
    raise RuntimeError("CUDA failed with error out of memory")


@pytest.mark.parametrize(("on_gpu", "cause"), [(WithoutCublas, "cuBLAS for CUDA 12"), (too_full, "out of memory")])
def test_whisper_says_why_it_runs_on_the_processor(on_gpu, cause, monkeypatch):
    real, warnings = ctranslate2.models.Whisper, []
    monkeypatch.setattr(whisper_ctranslate2.log, "warning", lambda text, *values: warnings.append(text % values))
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(
        ctranslate2.models,
        "Whisper",
        lambda folder, device="cpu", **options: on_gpu() if device == "cuda" else real(folder, **options),
    )
    whisper = CTranslate2Engine("openai/whisper-tiny")
    assert list(whisper.encode(np.zeros(16_000, np.float32)).shape) == [1, 1500, 384]
    assert whisper.batch > 1
    (warning,) = warnings
    assert "runs on the processor" in warning and cause in warning
    assert ("cuBLAS" in warning) == (on_gpu is WithoutCublas)
