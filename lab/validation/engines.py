"""How much accuracy the built-in model loses in 8 bits: both engines on the same SocialIQa prompts.

python -m lab.validation.engines FOLDER --limit 100
"""

import argparse
from pathlib import Path
from statistics import fmean

from socialsig import evaluation, models
from socialsig.evaluation import Journaled, sets
from socialsig.llm import open_model
from socialsig.llm.local import LocalModel
from socialsig.llm.torch_engine import TorchEngine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--limit", type=int, default=100)
    options = parser.parse_args()
    items = evaluation.sample(sets.load("socialiqa", options.folder), options.limit, seed=0)
    reference = LocalModel("bfloat16", TorchEngine(models.fetch("chat"), "the built-in model", dtype="bfloat16"))
    journal = models.cache_folder() / "evaluations" / "socialiqa.jsonl"
    engines = [Journaled(model, journal) for model in (open_model(), reference)]
    ours, theirs = ([evaluation.plain(engine, item) for item in items] for engine in engines)
    right = [list(map(evaluation.is_right, items, replies)) for replies in (ours, theirs)]
    gains = [one - other for one, other in zip(*right, strict=True)]
    low, high = evaluation.mean_interval(gains, [item.context for item in items]) or (fmean(gains),) * 2
    print(f"{len(items)} questions: int8 {fmean(right[0]):.1%} right, transformers in bfloat16 {fmean(right[1]):.1%}")
    print(f"Difference {fmean(gains):+.1%} ({low:+.1%} to {high:+.1%})")
    print(f"The same choice in {fmean(map(str.__eq__, ours, theirs)):.1%}")


if __name__ == "__main__":
    main()
