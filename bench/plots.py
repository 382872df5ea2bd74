"""A report as one figure: the stencil's paths by radius, a roofline, and bars for the other suites."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from volkit.bench import ceilings
from volkit.bench.report import Report, Result
from volkit.bench.tables import figure as figure_text
from volkit.bench.tables import label
from volkit.errors import InputError, VolkitError
from volkit.files import atomic_write

_FORMATS = (".png", ".svg", ".pdf")
_COLOURS = {
    "image": "#d55e00",
    "local": "#009e73",
    "buffer": "#0072b2",
    "image, by way of a buffer": "#e69f00",
    "naive buffer": "#56b4e9",
    "one-channel image": "#cc79a7",
}
_PEER_COLOUR, _PEER_MARKERS = "#555555", "x+1*"
_WIDTH, _PANEL_HEIGHT, _BAR_HEIGHT = 14, 4.2, 0.2  # inches


def check_possible(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"A plot's name ends in {', '.join(_FORMATS)}, but this is {path.name}.")
    if not find_spec("matplotlib"):
        raise VolkitError("Plots need matplotlib. Install it with: pip install 'volkit[plot]'")


def save(report: Report, path: Path, overwrite: bool) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    timed = [each for each in report.results if each.status == "timed"]
    by_suite = {
        suite: [each for each in timed if each.suite == suite]
        for suite in dict.fromkeys(each.suite for each in timed)
    }
    stencils = [each for each in by_suite.pop("stencil", []) if each.by != "auto" and not each.fell_back_to]
    heights = [_PANEL_HEIGHT] * bool(stencils) + [1 + _BAR_HEIGHT * len(each) for each in by_suite.values()]
    # Drivers' names are text, not formulas.
    with rc_context(
        {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
    ):
        figure = Figure((_WIDTH, sum(heights) + 0.5), layout="constrained")
        figure.suptitle(report.device_label, fontsize=12)
        rows = iter(
            figure.subfigures(len(heights), height_ratios=heights, squeeze=False).flat if heights else []
        )
        if stencils:
            _stencil_panels(next(rows), report, stencils)
        for suite, results in by_suite.items():
            _bars(next(rows).subplots(), suite, results)
        with atomic_write(path, overwrite) as partial_file:
            figure.savefig(partial_file, format=path.suffix.lower()[1:], dpi=100)


def _stencil_panels(row: Any, report: Report, results: list[Result]) -> None:
    # The first case sets the type, and the first of each radius its size.
    dtype = results[0].parameters["dtype"]
    results = [each for each in results if each.parameters["dtype"] == dtype]
    main: dict[tuple[str, int], str] = {}
    for each in results:
        main.setdefault((each.parameters["footprint"], each.parameters["radius"]), each.work)
    results = [each for each in results if each.work in main.values()]
    peers = list(dict.fromkeys(each.by for each in results if each.is_peer))

    def style(name: str) -> dict[str, Any]:
        if name in peers:
            return {"color": _PEER_COLOUR, "marker": _PEER_MARKERS[peers.index(name)], "linestyle": ""}
        return {
            "color": _COLOURS[name],
            "marker": "o",
            "markersize": 4,
            "linestyle": "-" if " " not in name else ":",
        }

    panels: list[Callable[[Any], None]] = [
        partial(
            _by_radius,
            f"{footprint}, {dtype}",
            [each for each in results if each.parameters["footprint"] == footprint],
            style,
        )
        for footprint in dict.fromkeys(footprint for footprint, _ in main)
    ]
    panels.append(partial(_roofline, report, dtype, results, style))
    legend: dict[str, Any] = {}
    for draw, axes in zip(panels, row.subplots(1, len(panels)), strict=True):
        draw(axes)
        axes.grid(alpha=0.25)
        legend |= dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    row.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=len(legend), frameon=False)


def _by_contender(results: list[Result]) -> dict[str, list[Result]]:
    lines = defaultdict(list)
    for each in sorted(results, key=lambda each: each.parameters["radius"]):
        lines[each.by].append(each)
    return lines


def _logarithmic(axes: Any, axis: str) -> None:
    getattr(axes, f"set_{axis}scale")("log")
    getattr(axes, f"{axis}axis").set_major_formatter(lambda value, _: f"{value:g}")
    getattr(axes, f"{axis}axis").set_minor_formatter(lambda value, _: "")


def _by_radius(title: str, results: list[Result], style: Callable[[str], dict[str, Any]], axes: Any) -> None:
    for name, line in _by_contender(results).items():
        axes.plot(
            [each.parameters["radius"] for each in line],
            [each.rate for each in line],
            label=name,
            **style(name),
        )
    limits = {each.parameters["radius"]: (each.rate or 0) / (each.share_of_ceiling or 1) for each in results}
    axes.plot(*zip(*sorted(limits.items()), strict=True), "k_--", linewidth=1, label="ceiling")
    axes.set(title=title, xlabel="radius", ylabel="Gpt/s", xticks=sorted(limits))
    _logarithmic(axes, "y")


def _roofline(
    report: Report, dtype: str, results: list[Result], style: Callable[[str], dict[str, Any]], axes: Any
) -> None:
    def intensity(result: Result) -> float:
        return (result.gigaflops or 0) / (result.gigabytes_a_second or 1)

    for name, line in _by_contender(results).items():
        axes.plot(
            list(map(intensity, line)), [each.gigaflops for each in line], **style(name) | {"linestyle": ""}
        )
    bandwidths = [
        (each.gigabytes_a_second or 0) / (each.share_of_ceiling or 1)
        for each in results
        if each.ceiling == "copy"
    ]
    bandwidth = np.median(bandwidths) if bandwidths else report.ceilings.get(ceilings.COPY, np.inf)
    peak = report.ceilings.get(
        ceilings.arithmetic_name("float64" if dtype == "float64" else "float32"), np.inf
    )
    span = np.geomspace(min(map(intensity, results)) / 2, max(20, 2 * max(map(intensity, results))), 200)
    axes.plot(span, np.minimum(span * bandwidth, peak), "k--", linewidth=1)
    axes.set(title="roofline", xlabel="FLOP a byte", ylabel="GFLOP/s")
    _logarithmic(axes, "x")
    _logarithmic(axes, "y")


def _bars(axes: Any, suite: str, results: list[Result]) -> None:
    best: dict[str, float] = defaultdict(float)
    for each in results:
        best[each.work] = max(best[each.work], each.rate or 0)
    works = list(best)
    places = [number + 0.6 * works.index(each.work) for number, each in enumerate(results)]
    colours = [
        _PEER_COLOUR if each.is_peer else _COLOURS.get(each.by.partition(",")[0], _COLOURS["buffer"])
        for each in results
    ]
    bars = axes.barh(places, [(each.rate or 0) / best[each.work] for each in results], color=colours)
    axes.bar_label(bars, [f"{figure_text(each.rate or 0)} {each.unit}" for each in results], padding=3)
    axes.set_yticks(places, [f"{each.work}: {label(each)}" for each in results])
    axes.set(
        title=suite, xlabel="share of the fastest at that work", xlim=(0, 1.15), ylim=(places[-1] + 1, -1)
    )
