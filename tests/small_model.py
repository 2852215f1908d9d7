"""The smallest real chat model, for tests."""

from functools import cache

from socialsig import models
from socialsig.llm.gguf_model import GgufModel
from socialsig.llm.int8_engine import Int8Engine
from socialsig.llm.local import LocalModel

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


@cache
def int8_engine():
    return Int8Engine(NAME)


@cache
def small_model():
    """It runs on the same engine as the built-in model."""
    return LocalModel(NAME, int8_engine())


def gguf_file():
    """The same weights for llama.cpp, written once."""

    def build(folder):
        from lab.make.gguf_file import write_gguf

        write_gguf(models.fetch(NAME), folder / "small.gguf")

    return models.built("smollm2-135m-gguf", build) / "small.gguf"


@cache
def gguf_model():
    return GgufModel("small.gguf", gguf_file(), context_tokens=1024)
