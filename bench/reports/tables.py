"""Results as rows of text."""

from collections.abc import Sequence
from itertools import groupby

from volkit.bench.harness.report import Result

_HEADER = "", "time", "spread", "wall", "device", "rate", "GB/s", "of ceiling", "build"
_DISPENSABLE = "build", "device", "wall", "GB/s", "spread"  # in this order, where room is short
_GAP = "  "
_NOTABLE_SECONDS = 0.05


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{figure(scale * seconds)} {unit}"


def label(result: Result) -> str:
    if result.fell_back_to:
        return f"{result.by} (ran {result.fell_back_to})"
    return f"{result.by} ({result.chose})" if result.chose else result.by


def suite_lines(results: Sequence[Result], width: int) -> list[str]:
    """A heading for each work, with its contenders below. Remarks become footnotes."""
    remarks = list(dict.fromkeys(each.remark for each in results if each.remark))
    marks = {remark: f" [{number}]" for number, remark in enumerate(remarks, 1)}
    rows = [
        dict(zip(_HEADER, (f"  {label(each)}{marks.get(each.remark, '')}", *_figures(each)), strict=True))
        for each in results
    ]
    widths = {name: max(len(name), most) for name in _HEADER if (most := max(len(row[name]) for row in rows))}
    dropped = []
    for name in _DISPENSABLE:
        if name in widths and sum(widths.values()) + len(_GAP) * (len(widths) - 1) > width:
            dropped.append(name)
            del widths[name]

    def line(row: dict[str, str]) -> str:
        return _GAP.join(row[name].ljust(room) for name, room in widths.items()).rstrip()

    lines = [line(dict(zip(_HEADER, _HEADER, strict=True)))]
    for work, group in groupby(zip(results, rows, strict=True), lambda pair: pair[0].work):
        lines += [work, *(line(row) for _, row in group)]
    lines += [f"{mark.strip()} {remark}" for remark, mark in marks.items()]
    return lines + [f"A wider terminal would also show: {', '.join(dropped)}."] * bool(dropped)


def _figures(result: Result) -> list[str]:
    if not (result.seconds and result.rate and result.wall_seconds):
        return [
            result.status if result.status == "not run" else result.status.upper(),
            *[""] * (len(_HEADER) - 2),
        ]
    # Beside the time that counts stands that of the other clock.
    by_wall = result.seconds == result.wall_seconds
    shares = {result.ceiling: result.share_of_ceiling, "copy": result.share_of_copy}
    return [
        duration(result.seconds),
        f"{result.spread:.0%}",
        "" if by_wall else duration(result.wall_seconds),
        duration(result.device_seconds) if by_wall and result.device_seconds else "",
        f"{figure(result.rate)} {result.unit}",
        figure(result.gigabytes_a_second) if result.gigabytes_a_second and result.unit != "GB/s" else "",
        ", ".join(
            f"{share:.{2 if share >= 0.0095 else 4}f} {name}" for name, share in shares.items() if share
        ),
        f"{result.build_seconds:.1f} s" if (result.build_seconds or 0) >= _NOTABLE_SECONDS else "",
    ]
