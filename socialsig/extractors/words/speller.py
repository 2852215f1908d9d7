"""Reads the probability of each English letter, every 20 ms, off the states of Whisper's encoder.

A small network for each size of Whisper does the aligner's work without a second pass over the sound.
"""

import json
from functools import cache

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from socialsig.extractors.network import WEIGHTS

Values = NDArray[np.float32]

FILES = {f"openai/whisper-{size}": f"speller_{size}.safetensors" for size in ("tiny", "base", "small")}
"""By the name of the Whisper to which each is fitted."""


class Speller:
    """Convolutions over time: one into the network's width, some that add to it, and one to the letters."""

    def __init__(self, whisper: str) -> None:
        with safe_open(str(WEIGHTS / FILES[whisper]), "numpy") as stored:
            self.letters: dict[str, int] = json.loads(stored.metadata()["letters"])
            self._layers = [
                [stored.get_tensor(f"{number}.{part}").astype(np.float32) for part in ("weight", "bias")]
                for number in range(len(stored.keys()) // 2)
            ]

    def log_probabilities(self, states: Values) -> Values:
        """Shape (frames, letters), for states of shape (frames, width). The frames are the aligner's."""
        first, *middle, last = self._layers
        hidden = _convolved(states, *first).clip(0)
        for layer in middle:
            hidden += _convolved(hidden, *layer).clip(0)
        logits = _convolved(hidden, *last)
        return np.asarray(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))


def _convolved(values: Values, weight: Values, bias: Values) -> Values:
    """`weight` has shape (steps, inputs, outputs)."""
    padded = np.pad(values, ((len(weight) // 2,) * 2, (0, 0)))
    return np.asarray(bias + sum(padded[step : step + len(values)] @ own for step, own in enumerate(weight)))


load = cache(Speller)
