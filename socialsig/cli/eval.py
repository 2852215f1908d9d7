"""socialsig eval"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from socialsig.cli.common import Llm, LlmContext, LlmUrl, progress_bars
from socialsig.errors import UsageError


def command(
    name: Annotated[
        str, typer.Argument(metavar="SET", help="kokomind, socialiqa, tomi, meld, or choices for an items.jsonl.")
    ],
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The set's files, as its authors publish them.")],
    limit: Annotated[int | None, typer.Option(metavar="N", help="Ask a random sample of this size.")] = None,
    seed: Annotated[int, typer.Option(help="Which random sample.")] = 0,
    no_cues: Annotated[bool, typer.Option("--no-cues", help="KokoMind: use the version without cues.")] = False,
    compare_cues: Annotated[bool, typer.Option("--compare-cues", help="KokoMind: use both versions.")] = False,
    as_choices: Annotated[
        bool, typer.Option("--as-choices", help="ToMi and KokoMind: offer each story's answers as choices.")
    ] = False,
    source: Annotated[str | None, typer.Option(metavar="A,B", help="KokoMind: only tomi, movie or gpt-4.")] = None,
    judge: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="KokoMind: a model that compares free-form replies with the reference."),
    ] = None,
    judge_url: Annotated[str | None, typer.Option(metavar="URL", help="The judge's server.")] = None,
    journal: Annotated[Path | None, typer.Option(metavar="FILE", help="Where replies are kept for resuming.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures and every reply as JSON.")] = False,
    llm: Llm = None,
    llm_url: LlmUrl = None,
    llm_context: LlmContext = None,
) -> None:
    """Score a model on a public question set. Run it again to resume."""
    from socialsig.evaluation import evaluate
    from socialsig.llm import open_model

    if judge_url and not judge:
        raise UsageError("--judge-url describes a server. Name its model too: --judge openai:MODEL.")
    # A local model is opened only once the files have been read, because that can mean a download.
    model = open_model(llm, url=llm_url, context_tokens=llm_context) if llm_url or llm_context else llm
    with progress_bars() as progress:
        figures = evaluate(
            name.casefold(),
            folder,
            limit=limit,
            seed=seed,
            cues=not no_cues,
            compare_cues=compare_cues,
            as_choices=as_choices,
            source=source,
            llm=model,
            judge=open_model(judge, url=judge_url) if judge_url else judge,
            journal=journal,
            progress=progress,
        )
    print(json.dumps(figures, ensure_ascii=False) if as_json else "\n".join(_described(figures)))


def _described(figures: dict[str, Any]) -> Iterator[str]:
    judged = f", judged by {figures['judge']}" if figures["judge"] else ""
    version = "" if figures["cues"] else " without cues"
    yield f"{figures['set']}{version}, {figures['model']}{judged}, seed {figures['seed']}"
    yield "Percentages, with 95 % intervals."
    yield from _group("all", figures)
    if "commonest_answer_share" in figures:
        yield f"  always the commonest answer: {100 * figures['commonest_answer_share']:.1f}"
    for facet, groups in figures["by"].items():
        for value, group in groups.items() if len(groups) > 1 else ():
            yield from _group(f"{facet} {value}", group)


def _group(title: str, figures: dict[str, Any]) -> Iterator[str]:
    yield f"\n{title}"
    if figures["n"]:
        yield f"  {'socialsig':12} {_accuracy(figures)}, n = {figures['n']}"
        for method, other in figures["compared"].items():
            ahead = _share(other["difference"], other["difference_interval"], "+")
            yield f"  {method.replace('_', ' '):12} {_accuracy(other)}, socialsig minus this {ahead}"
    if judged := figures.get("judged"):
        rate = _share(judged["win_rate"], judged["interval"])
        yield f"  win rate against the reference {rate}, n = {judged['n']} with {judged['ties']} ties"


def _accuracy(figures: dict[str, Any]) -> str:
    f1 = f", weighted F1 {100 * figures['weighted_f1']:.1f}" if "weighted_f1" in figures else ""
    return _share(figures["accuracy"], figures["interval"]) + f1


def _share(value: float, interval: Sequence[float] | None, sign: str = "") -> str:
    bounds = " to ".join(f"{100 * bound:{sign}.1f}" for bound in interval) if interval else "no interval"
    return f"{100 * value:{sign}.1f} ({bounds})"
