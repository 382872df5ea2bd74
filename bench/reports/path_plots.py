"""Draws one of the user's own stencils: a bar for each path, as a share of the ceiling."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from volkit.bench.harness import noise
from volkit.bench.harness.report import Result
from volkit.bench.reports import tables
from volkit.bench.reports.stencil_plots import COLOURS
from volkit.bench.reports.verdicts import path_verdict

if TYPE_CHECKING:
    from matplotlib.container import BarContainer
    from matplotlib.figure import SubFigure

_FALLBACK_COLOUR = "#bbbbbb"
_LINE_HEIGHT, _BAR_HEIGHT, _MARGINS = 0.16, 0.36, 1.1  # inches
_LETTERS = 180  # in a line of the caption
_LABEL_ROOM = 1.5  # the axis is this much longer than the longest bar


def height(results: Sequence[Result]) -> float:
    """Returns the inches that `draw` needs."""
    return _MARGINS + _BAR_HEIGHT * len(results) + _LINE_HEIGHT * len(_caption(results))


def draw(results: Sequence[Result], figure: "SubFigure") -> None:
    axes = figure.subplots()
    figure.suptitle(results[0].work, fontsize=11, fontweight="bold")
    shares = [each.share_of_ceiling or 0 for each in results]
    colours = [
        _FALLBACK_COLOUR if each.fell_back_to else COLOURS.get(each.chose or each.by, _FALLBACK_COLOUR)
        for each in results
    ]
    errors = [share * min((each.spread or 0) / 2, 1) for share, each in zip(shares, results, strict=True)]
    bars = axes.barh(list(map(tables.candidate_label, results)), shares, xerr=errors, color=colours)
    hatch(bars, map(noise.has_noisy_share, results))
    axes.bar_label(bars, list(map(_label, results)), padding=6, backgroundcolor="white")
    axes.axvline(1, color="k", ls="--", linewidth=1)
    axes.set_title("\n".join(_caption(results)), loc="left", fontsize=9)
    axes.set(
        xlabel="speed, as a share of the ceiling (dashed); whiskers span the spread",
        xlim=(0, max(1.05, _LABEL_ROOM * max(map(sum, zip(shares, errors, strict=True))))),
        ylim=(len(results) - 0.4, -0.6),
    )


def hatch(bars: "BarContainer", are_noisy: Iterable[bool]) -> None:
    """Hatches the bars whose spread is too wide to trust."""
    for bar, is_noisy in zip(bars, are_noisy, strict=True):
        if is_noisy:
            bar.set(hatch="//", edgecolor="white", linewidth=0)


def _label(result: Result) -> str:
    if result.status != "timed":
        return f"{result.status}: {textwrap.shorten(result.remark, _LETTERS // 2)}"
    rate = f"{tables.format_number(result.rate or 0)} {result.unit}"
    return f"{tables.share_label(result)}; {rate}, spread {tables.spread_label(result)}"


def _caption(results: Sequence[Result]) -> list[str]:
    verdict = noise.qualified(f"Verdict: {path_verdict(results)}", results)
    call = f"{results[0].parameters['stencil']} with {'; '.join(tables.call_lines(results[0]))}."
    return [*textwrap.wrap(verdict, _LETTERS), *textwrap.wrap(call, _LETTERS)]
