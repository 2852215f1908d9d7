"""DINOv2 as an int8 graph for crops of one size, written from its weights without importing torch."""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper
from safetensors.numpy import load_file

from socialsig.models.graphs import CONTRIB, OnnxGraph

Weights = NDArray[np.float32]
# Sums of eight-bit products overflow on processors without VNNI, so the weights keep to seven bits.
_LARGEST_WEIGHT = 63


def convert(source: Path, folder: Path, side: int) -> None:
    """Write `model.onnx`, which turns standardised `pixels`, shape (side, side, 3), into (1, tokens, width)."""
    config = json.loads((source / "config.json").read_text(encoding="utf-8"))
    graph = _Graph(config, load_file(source / "model.safetensors"))
    hidden = graph.tokens("pixels", side)
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        hidden = graph.node("Add", hidden, graph.attention(hidden, layer))
        hidden = graph.node("Add", hidden, graph.feed_forward(hidden, layer))
    names = ("pixels", graph.normalised(hidden, "layernorm"))
    pixels, tokens = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names)
    graph.write(folder / "model.onnx", [pixels], [tokens])


class _Graph(OnnxGraph):
    def __init__(self, config: dict[str, Any], weights: dict[str, Weights]) -> None:
        super().__init__()
        self._config, self._weights = config, weights

    def tokens(self, pixels: str, side: int) -> str:
        """The patches stay in float32, where rounding would cost most and save least."""
        patch = self._config["patch_size"]
        grid = side // patch
        patches = self.node("Reshape", pixels, self.constant([grid, patch, grid, patch, 3]))
        patches = self.node("Transpose", patches, perm=[0, 2, 4, 1, 3])
        patches = self.node("Reshape", patches, self.constant([1, grid**2, -1]))
        weight, bias = self._layer("embeddings.patch_embeddings.projection")
        hidden = self.node("MatMul", patches, self.constant(weight.reshape(len(weight), -1).T))
        hidden = self.node("Add", hidden, self.constant(bias))
        hidden = self.node("Concat", self.constant(self._weights["embeddings.cls_token"]), hidden, axis=1)
        positions = _resized(self._weights["embeddings.position_embeddings"][0], grid)
        return self.node("Add", hidden, self.constant(positions))

    def attention(self, hidden: str, layer: str) -> str:
        normalised, heads = self.normalised(hidden, f"{layer}.norm1"), self._config["num_attention_heads"]
        parts = [self._linear(normalised, f"{layer}.attention.attention.{part}") for part in ("query", "key", "value")]
        mixed = self.node("MultiHeadAttention", *parts, num_heads=heads, domain=CONTRIB)
        return self._linear(mixed, f"{layer}.attention.output.dense", self._weights[f"{layer}.layer_scale1.lambda1"])

    def feed_forward(self, hidden: str, layer: str) -> str:
        wide = self.node(
            "Gelu", self._linear(self.normalised(hidden, f"{layer}.norm2"), f"{layer}.mlp.fc1"), domain=CONTRIB
        )
        return self._linear(wide, f"{layer}.mlp.fc2", self._weights[f"{layer}.layer_scale2.lambda1"])

    def normalised(self, hidden: str, name: str) -> str:
        gain, bias = map(self.constant, self._layer(name))
        return self.node("LayerNormalization", hidden, gain, bias, epsilon=self._config["layer_norm_eps"])

    def _linear(self, values: str, name: str, gain: Weights | float = 1.0) -> str:
        weight, bias = self._layer(name)
        steps = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _LARGEST_WEIGHT
        integers = np.rint(weight / steps[:, None]).astype(np.int8).T
        matrix, scales, added = map(self.constant, (integers, steps * gain, bias * gain))
        return self.node("DynamicQuantizeMatMul", values, matrix, scales, "", added, domain=CONTRIB)

    def _layer(self, name: str) -> tuple[Weights, Weights]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


def _resized(trained: Weights, grid: int) -> Weights:
    """The class token's position, and the patches' resized to `grid` by `grid`."""
    before = round((len(trained) - 1) ** 0.5)
    planes = np.ascontiguousarray(trained[1:].T).reshape(-1, before, before)
    resized = [cv2.resize(plane, (grid, grid), interpolation=cv2.INTER_CUBIC) for plane in planes]
    return np.vstack([trained[:1], np.reshape(resized, (len(planes), -1)).T])
