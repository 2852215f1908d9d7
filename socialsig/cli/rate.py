"""socialsig rate"""

import json
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated

import typer

from socialsig.cli.common import Llm, LlmContext, LlmUrl, Result, progress_bars, tell
from socialsig.errors import ResultError, UsageError

if TYPE_CHECKING:
    from socialsig.reasoning import Rating


def command(
    result: Result,
    labels: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="Labels in your own words. Default: seven emotions.")
    ] = None,
    window: Annotated[float | None, typer.Option(metavar="SECONDS", help="Rate windows of this length.")] = None,
    answers: Annotated[
        bool, typer.Option("--answers", help="Judge whether each response answers its question.")
    ] = False,
    person: Annotated[
        str | None, typer.Option("--person", metavar="PERSON", help="Rate only this person, and store nothing.")
    ] = None,
    no_cues: Annotated[bool, typer.Option("--no-cues", help="Rate the words alone.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the ratings as JSON.")] = False,
    llm: Llm = None,
    llm_url: LlmUrl = None,
    llm_context: LlmContext = None,
) -> None:
    """Rate each turn on your labels, or each utterance's emotion, and store that as an interpretation."""
    from socialsig import results
    from socialsig.interaction.matching import owners_of
    from socialsig.llm import open_model
    from socialsig.reasoning.choices import distinct, ranked
    from socialsig.reasoning.rating import rate, rate_answers
    from socialsig.reasoning.rating.tiers import ANSWERS, rating_table, tier_name, with_tier
    from socialsig.timeline import clock

    if answers and (labels is not None or window is not None):
        raise UsageError("--answers has its own labels and passages. Leave out --labels and --window.")
    names = None if labels is None else distinct([name for name in labels.split(",") if name.strip()], "labels")
    timeline = results.load(result)
    model = open_model(llm, url=llm_url, context_tokens=llm_context)
    with progress_bars() as progress:
        if answers:
            ratings = rate_answers(timeline, person=person, llm=model, progress=progress)
        else:
            ratings = rate(
                timeline, names, window=window, cues=not no_cues, person=person, llm=model, progress=progress
            )
    if as_json:
        print(json.dumps([asdict(rating) | {"label": rating.label} for rating in ratings], ensure_ascii=False))
    for rating in () if as_json else ratings:
        print(f"[{clock(rating.start)}] {rating.text}\n    {ranked(rating.probabilities)}{_dodge(rating)}")
    if not ratings:
        tell(f"Nothing was rated: there is no {'spoken response to a question' if answers else 'turn'} to rate.")
    if person is not None:  # A tier that held one person would replace everyone's.
        return
    kind = ANSWERS if answers else tier_name(names)
    table = results.csv_text(rating_table(timeline, ratings, model.name))
    with results.changing(result, since=timeline):
        now = results.load(result)
        # Names may have changed while the model worked, but the ratings are of these people's turns.
        if owners_of(now.people) != owners_of(timeline.people):
            raise ResultError(
                f"The people of {result} were regrouped during the rating, so it was not stored. Redo it."
            )
        names_now = {old.name: new.name for old in timeline.people for new in now.people if new.id == old.id}
        renamed = [replace(rating, person=names_now.get(rating.person, "")) for rating in ratings]
        results.save(with_tier(now, kind, renamed, model.name), result)
        results.write_output(result / "ratings" / f"{kind}.csv", table)
    tell(f"Stored as the tier {kind} and in {result / 'ratings' / kind}.csv. These are one model's interpretations.")


def _dodge(rating: "Rating") -> str:
    return f"; dodges the question {rating.evasion:.0%}" if "neither" in rating.probabilities and rating.evasion else ""
