"""One-time conversions to int8. Only these import torch and transformers, so later runs start quickly."""

import json
import logging
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from socialsig import models
from socialsig.errors import ModelError
from socialsig.models.cache import revision


def whisper_folder(name: str) -> Path:
    """The Hugging Face files of a Whisper size, name or folder."""
    folder = models.fetch(name)
    try:
        kind = json.loads((folder / "config.json").read_text(encoding="utf-8")).get("model_type")
    except (OSError, ValueError):
        kind = None
    if kind != "whisper" or not (folder / "tokenizer.json").is_file():
        raise ModelError(
            f"{name} is not a Whisper model in the Hugging Face layout (config.json, tokenizer.json and weights). "
            "Use tiny, base, small or a name such as openai/whisper-large-v3-turbo."
        )
    return folder


def whisper_int8(name: str) -> Path:
    """The folder of Whisper converted for CTranslate2."""
    source = whisper_folder(name)

    def build(folder: Path) -> None:
        from ctranslate2.converters import TransformersConverter

        _hide_progress_bars()
        try:
            TransformersConverter(str(source)).convert(str(folder), quantization="int8", force=True)
        except (ValueError, RuntimeError) as error:
            raise ModelError(f"{name} could not be converted ({error}). Try --engine openai-whisper.") from error

    return models.built(f"{Path(name).name}-int8-{revision(source)}", build)


def aligner_int8() -> Path:
    """The folder of wav2vec 2.0 as `model.onnx`, with its `vocab.json`."""
    source = models.fetch("aligner")

    def build(folder: Path) -> None:
        import torch
        from onnxruntime.quantization import quantize_dynamic
        from transformers import Wav2Vec2ForCTC

        _hide_progress_bars()
        model = Wav2Vec2ForCTC.from_pretrained(source, attn_implementation="eager", mask_time_prob=0.0).eval()
        exact = folder / "float32.onnx"
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(
                model,
                (torch.zeros(1, 16_000),),
                exact,
                input_names=["samples"],
                output_names=["logits"],
                dynamic_axes={"samples": {1: "samples"}, "logits": {1: "frames"}},
                dynamo=False,
            )
        # Eight-bit products overflow on processors without VNNI, so the weights keep to seven bits.
        # The convolutions stay in float32: in int8 they garble the letters.
        with _root_logger_unconfigured():
            quantize_dynamic(
                exact, folder / "model.onnx", op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
            )
        exact.unlink()
        shutil.copyfile(source / "vocab.json", folder / "vocab.json")

    return models.built(f"aligner-int8-{revision(source)}", build)


@contextmanager
def _root_logger_unconfigured() -> Iterator[None]:
    """The quantiser's advice to the root logger would install a handler there, and double every later message."""
    silent = logging.NullHandler()
    logging.getLogger().addHandler(silent)
    try:
        yield
    finally:
        logging.getLogger().removeHandler(silent)


def _hide_progress_bars() -> None:
    from transformers.utils import logging as their_logging

    their_logging.disable_progress_bar()
