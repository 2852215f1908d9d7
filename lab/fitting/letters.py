"""Fits the spellers, which read letters off Whisper's encoder. It takes about 15 minutes.

python -m lab.fitting.letters FOLDER

wav2vec 2.0 teaches when each letter comes, and the true text which it is. FOLDER keeps the sound and what the models
made of it, for the next run. Piper never says a line the same way twice, so a new folder gives slightly other weights.
"""

import argparse
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import save_file
from torch.nn import functional

from lab.fitting.letters_sound import examples
from lab.validation import data_folder
from socialsig.extractors.words import forced_alignment
from socialsig.extractors.words.whisper_transcriber import load_engine

_WIDTH, _LAYERS, _STEPS = 128, 3, 5
_EPOCHS, _RATE = 12, 2e-3


class Lesson(NamedTuple):
    states: torch.Tensor
    taught: torch.Tensor
    """The teacher's probabilities in each frame."""
    spelling: torch.Tensor


def lesson(example: Path, whisper: str) -> Lesson:
    def kept(name: str, make: Callable[[], np.ndarray]) -> torch.Tensor:
        if not (path := example.with_suffix(f".{name}.npy")).exists():
            np.save(path, make())
        return torch.from_numpy(np.load(path))

    sound, engine, teacher = np.load(example), load_engine("ctranslate2", whisper), forced_alignment.load_aligner()
    taught = kept("teacher", lambda: teacher.log_probabilities(sound["clean"])).exp()
    states = kept(whisper.rpartition("-")[2], lambda: engine.states(engine.encode(sound["heard"])).astype(np.float16))
    words = re.findall("[A-Z']+", str(sound["text"]).upper())
    spelling = [teacher.letters[letter] for word in words for letter in word + forced_alignment.SEPARATOR]
    return Lesson(states[: len(taught)], taught[: len(states)], torch.tensor(spelling))


def fitted(lessons: list[Lesson]) -> dict[str, np.ndarray]:
    """The weights as `Speller` reads them."""
    torch.manual_seed(0)
    spread, mean = torch.std_mean(torch.cat([each.states for each in lessons]).float(), dim=0)
    first = torch.nn.Conv1d(len(mean), _WIDTH, 1)
    middle = [torch.nn.Conv1d(_WIDTH, _WIDTH, _STEPS, padding="same") for _ in range(_LAYERS)]
    last = torch.nn.Conv1d(_WIDTH, lessons[0].taught.shape[1], 1)
    layers = torch.nn.ModuleList([first, *middle, last])
    optimiser = torch.optim.AdamW(layers.parameters(), _RATE, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=_EPOCHS * len(lessons), pct_start=0.1)
    for _ in range(_EPOCHS):
        for states, taught, spelling in (lessons[number] for number in torch.randperm(len(lessons))):
            hidden = first(functional.dropout((states - mean) / spread, 0.2).T).relu()
            for layer in middle:
                hidden = hidden + layer(functional.dropout(hidden, 0.1)).relu()
            read = last(hidden).T.log_softmax(dim=1)
            misspelt = functional.ctc_loss(read, spelling, [len(read)], [len(spelling)], 0, "sum", zero_infinity=True)
            optimiser.zero_grad()
            ((misspelt - (taught * read).sum()) / len(read)).backward()
            optimiser.step()
            schedule.step()
    with torch.no_grad():
        first.weight /= spread[:, None]
        first.bias -= first.weight[:, :, 0] @ mean
    return {name: values.numpy().T.astype(np.float16, order="C") for name, values in layers.state_dict().items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if not any(folder.glob("*.npz")):
        folder.mkdir(parents=True, exist_ok=True)
        for number, example in enumerate(list(examples(data_folder()))):
            np.savez(folder / f"{number}.npz", **vars(example))
    for whisper, file in forced_alignment.FILES.items():
        weights = fitted([lesson(example, whisper) for example in sorted(folder.glob("*.npz"))])
        letters = json.dumps(forced_alignment.load_aligner().letters)
        save_file(weights, str(forced_alignment.WEIGHTS / file), {"letters": letters})


if __name__ == "__main__":
    main()
