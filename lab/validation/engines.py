"""The built-in model on ONNX Runtime beside other engines: speed, memory, and accuracy on the same SocialIQa prompts.

python -m lab.make.gguf_file chat q4.gguf --quantisation Q4_0
OMP_NUM_THREADS=1 python -m lab.validation.engines FOLDER q4.gguf bfloat16 --limit 100
"""

import argparse
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import fmean

import psutil

from socialsig import evaluation, models
from socialsig.evaluation import Journaled, sets
from socialsig.llm import LanguageModel, chat, complete, open_model
from socialsig.llm.local import LocalModel

PROMPT_TOKENS = 2000
REPLY_TOKENS = 40
CONTEXT_TOKENS = 8192


def opened(engine: str) -> LanguageModel:
    if engine == "int8":
        return open_model()
    if engine != "bfloat16":
        return open_model(engine, context_tokens=CONTEXT_TOKENS)
    from socialsig.llm.torch_engine import TorchEngine

    return LocalModel("bfloat16", TorchEngine(models.fetch("chat"), "the built-in model", dtype="bfloat16"))


def processor_seconds() -> float:
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


@contextmanager
def timed(engine: str, step: str) -> Iterator[None]:
    start = processor_seconds()
    yield
    print(f"{engine}: {step} in {processor_seconds() - start:.1f} s of processor time", flush=True)


def measure(engine: str, items: list[sets.Item], limit: int, *, speed: bool) -> list[str]:
    """Print the engine's costs, and give its replies to a sample of the items."""
    with timed(engine, "loads"):
        model = opened(engine)
    if speed:
        stories = [*dict.fromkeys(item.context for item in items)]
        texts = ("\n".join(stories[:size]) for size in count(1))
        text = next(text for text in texts if model.count(text) >= PROMPT_TOKENS)
        messages = chat("Answer at length.", f"{text}\n\nWhat do these people have in common?")
        with timed(engine, f"reads {model.count(text)} tokens"):
            complete(model, messages, max_tokens=1)
        with timed(engine, f"then writes {REPLY_TOKENS} tokens"):
            _, finished = complete(model, messages, max_tokens=REPLY_TOKENS)
        if finished:
            raise SystemExit(f"{engine} stopped early, so the time of its writing is too short.")
        memory = sum(process.memory_info().rss for process in (psutil.Process(), *psutil.Process().children()))
        print(f"{engine}: holds {memory / 1e9:.1f} GB", flush=True)
    journaled = Journaled(model, models.cache_folder() / "evaluations" / "socialiqa.jsonl")
    return [evaluation.plain(journaled, item) for item in evaluation.sample(items, limit, seed=0)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("engines", nargs="*", default=["bfloat16"], help="GGUF files, or bfloat16 for transformers")
    parser.add_argument("--limit", type=int, default=100)
    parser.add_argument("--speed", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    items = sets.load("socialiqa", options.folder)
    sample = evaluation.sample(items, options.limit, seed=0)
    replies: dict[str, list[str]] = {}
    for engine in ("int8", *options.engines):
        with ProcessPoolExecutor(1) as pool:  # So that one engine's memory is not counted with the next.
            replies[engine] = pool.submit(measure, engine, items, options.limit, speed=options.speed).result()
        ours, theirs = (list(map(evaluation.is_right, sample, replies[name])) for name in ("int8", engine))
        print(f"{engine}: {fmean(theirs):.1%} of {len(sample)} questions right", flush=True)
        if engine != "int8":
            gains = [one - other for one, other in zip(theirs, ours, strict=True)]
            low, high = evaluation.mean_interval(gains, [item.context for item in sample]) or (fmean(gains),) * 2
            same = fmean(map(str.__eq__, replies["int8"], replies[engine]))
            print(f"{engine}: {fmean(gains):+.1%} ({low:+.1%} to {high:+.1%}) on int8, the same choice in {same:.1%}")


if __name__ == "__main__":
    main()
