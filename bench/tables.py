"""Results as rows of text."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from volkit.bench.report import Result

_HEADER = "", "time", "spread", "wall", "device", "rate", "GB/s", "of ceiling", "build"
_NOTABLE_SECONDS = 0.05


class Table(NamedTuple):
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    footnotes: list[str]


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{figure(scale * seconds)} {unit}"


def label(result: Result) -> str:
    return f"{result.by} (ran {result.fell_back_to})" if result.fell_back_to else result.by


def suite_table(results: Sequence[Result]) -> Table:
    """A heading for each work, with its contenders below. Remarks become footnotes."""
    remarks = list(dict.fromkeys(each.remark for each in results if each.remark))
    rows: list[tuple[str, ...]] = []
    for work, group in groupby(results, lambda each: each.work):
        rows.append((work, *[""] * (len(_HEADER) - 1)))
        for each in group:
            mark = f" [{remarks.index(each.remark) + 1}]" if each.remark else ""
            rows.append((f"  {label(each)}{mark}", *_figures(each)))
    used = [column for column in range(len(_HEADER)) if any(row[column] for row in rows)]
    return Table(
        tuple(_HEADER[column] for column in used),
        [tuple(row[column] for column in used) for row in rows],
        [f"[{number}] {remark}" for number, remark in enumerate(remarks, 1)],
    )


def _figures(result: Result) -> list[str]:
    if not (result.seconds and result.rate and result.wall_seconds):
        return ["WRONG" if result.status == "wrong" else result.status, *[""] * (len(_HEADER) - 2)]
    # Beside the time that counts stands that of the other clock.
    by_wall, share = result.seconds == result.wall_seconds, result.share_of_ceiling
    return [
        duration(result.seconds),
        f"{result.spread:.0%}",
        "" if by_wall else duration(result.wall_seconds),
        duration(result.device_seconds) if by_wall and result.device_seconds else "",
        f"{figure(result.rate)} {result.unit}",
        figure(result.gigabytes_a_second) if result.gigabytes_a_second and result.unit != "GB/s" else "",
        f"{share:.{2 if share >= 0.0095 else 4}f} {result.ceiling}" if share else "",
        f"{result.build_seconds:.1f} s" if (result.build_seconds or 0) >= _NOTABLE_SECONDS else "",
    ]
