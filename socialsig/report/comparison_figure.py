"""A comparison as a figure for print."""

from collections import defaultdict
from itertools import cycle

import numpy as np

from socialsig.report import palette
from socialsig.report.sheet import Sheet
from socialsig.study import Comparison

_FONT = 8.5
_ROW_INCHES = 0.5
_TALLEST = 40.0
_BETWEEN_BLOCKS = 0.45
_SPREAD = 0.16
_MEAN_BELOW = 0.3


def plot_comparison(comparison: Comparison, width: float) -> Sheet:
    """A row for each group. Those that differ only in the first column stand together, a recording's points joined."""
    blocks: dict[tuple[str, ...], list[tuple[str, ...]]] = defaultdict(list)
    for group in comparison.groups:
        blocks[group[1:]].append(group)
    summaries = dict(zip(comparison.groups, comparison.table[["mean", "low", "high"]].to_numpy(), strict=True))
    levels = dict.fromkeys(group[0] for group in comparison.groups)
    few = len(levels) <= len(palette.PEOPLE)
    colours = dict(zip(levels, cycle(palette.PEOPLE[: None if few else 1]), strict=False))
    height = max(len(summaries) + _BETWEEN_BLOCKS * (len(blocks) - 1), 1)
    inches = min(height * _ROW_INCHES / (1 if few else 2), _TALLEST)
    figure = Sheet(figsize=(width, inches + 0.8), dpi=200, layout="constrained")
    axes = figure.add_subplot(ylim=(height - 0.4, -0.5))

    ticks, y = {}, 0.0
    for groups in blocks.values():
        # A recording keeps its height within each row, so that the lines do not cross needlessly.
        names = dict.fromkeys(name for group in groups for name in comparison.groups[group])
        shifts = dict(zip(names, np.linspace(-_SPREAD, _SPREAD, len(names) + 2)[1:-1], strict=True))
        before: dict[str, tuple[float, float]] = {}
        for group in groups:
            places = {name: (value, y + shifts[name]) for name, value in comparison.groups[group].items()}
            for name in (name for name in places if name in before and len(groups) == 2):
                axes.plot(*zip(before[name], places[name], strict=True), color=palette.HATCH, linewidth=0.5, zorder=0.9)
            if places:
                across, down = zip(*places.values(), strict=True)
                axes.scatter(across, down, s=18, c=colours[group[0]], alpha=0.8, linewidths=0)
            else:
                axes.text(0.01, y, "not measured", transform=axes.get_yaxis_transform(), va="center", fontsize=_FONT)
            if len(places) > 1:
                mean, *ends = summaries[group]
                axes.plot(ends, [y + _MEAN_BELOW] * 2, color=palette.INK, linewidth=1.3, solid_capstyle="butt")
                axes.plot(mean, y + _MEAN_BELOW, "D", color=palette.INK, markersize=4)
            cells = (cell if len(cell) <= 30 else f"{cell[:29]}…" for cell in (*group[1:], group[0]))
            ticks[y + _SPREAD / 2] = f"{' · '.join(cells)} ({len(places)})"
            before, y = places, y + 1
        y += _BETWEEN_BLOCKS

    axes.set_yticks(list(ticks), list(ticks.values()), parse_math=False)
    axes.tick_params(labelsize=_FONT, colors=palette.INK, width=0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set(color=palette.MUTED, linewidth=0.5)
    axes.grid(axis="x", color="#e6e8ec", linewidth=0.5)
    axes.set_axisbelow(True)
    axes.set_xlabel(comparison.label, fontsize=_FONT, color=palette.INK, parse_math=False)
    key = "● a recording    ◆ mean, with its 95 % interval    (n) recordings"
    axes.set_title(key, loc="right", fontsize=_FONT - 1.5, color=palette.MUTED)
    return figure
