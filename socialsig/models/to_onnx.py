"""Converts a transformers model to int8 ONNX. It is a program, so that torch and its noise stay out of the caller."""

import sys
from pathlib import Path

import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import Dinov2Model, Wav2Vec2ForCTC


def convert(key: str, source: Path, folder: Path, shape: list[int]) -> None:
    """Write `model.onnx`, for an input of `shape`. The aligner takes any length."""
    if key == "aligner":
        model = Wav2Vec2ForCTC.from_pretrained(source, attn_implementation="eager", mask_time_prob=0.0)
        names, axes = ("samples", "logits"), {"samples": {1: "samples"}, "logits": {1: "frames"}}
    else:
        model = Dinov2Model.from_pretrained(source, attn_implementation="eager")
        names, axes = ("pixels", "tokens"), {}
    exact = folder / "float32.onnx"
    with torch.no_grad():
        example = (torch.zeros(shape),)
        torch.onnx.export(
            model.eval(), example, exact, input_names=names[:1], output_names=names[1:], dynamic_axes=axes, dynamo=False
        )
    # Eight-bit products overflow on processors without VNNI, so the weights keep to seven bits.
    # The convolutions stay in float32: in int8 they garble the aligner's letters.
    quantize_dynamic(exact, folder / "model.onnx", op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)
    exact.unlink()


if __name__ == "__main__":
    convert(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), [int(size) for size in sys.argv[4:]])
