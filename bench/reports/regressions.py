"""What has changed between two runs, beyond their noise."""

from typing import NamedTuple

from volkit.bench.harness.report import Report, Result
from volkit.bench.reports.tables import duration, label

_LEAST_NOISE = 0.05  # runs differ by more than the rounds of one run do


class Table(NamedTuple):
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    footnotes: list[str]


def compare(old: Report, new: Report) -> Table:
    before = {each.key: each for each in old.results}
    pairs = [(before[each.key], each) for each in new.results if each.key in before]
    changes = [_change(then, now) for then, now in pairs]
    notes = [f"{sum(map(bool, changes))} of {len(pairs)} results changed beyond the noise."]
    # Between two devices, a tie is an answer too.
    if is_across := old.device_label != new.device_label:
        notes.append(f"Old is {old.device_label}, and new is {new.device_label}.")
    rows = [
        (now.suite, now.work, label(now), *(change or (_state(then), _state(now), "alike", "")))
        for (then, now), change in zip(pairs, changes, strict=True)
        if change or is_across
    ]
    if lone := len(new.results) - len(pairs):
        asked = ", ".join(f"{name}={value}" for name, value in old.options.items() if value)
        notes.append(
            f"{lone} results have no counterpart in the old run, whose options were: {asked or 'none'}."
        )
    if missing := len(before) - len(pairs):
        notes.append(f"{missing} results of the old run have no counterpart in this one.")
    return Table(("suite", "work", "by", "old", "new", "change", "noise"), rows, notes)


def _change(old: Result, new: Result) -> tuple[str, ...] | None:
    if not (old.status == new.status == "timed" and old.seconds and new.seconds):
        return None if old.status == new.status else (_state(old), _state(new), "", "")
    noise = max(_LEAST_NOISE, (old.spread or 0) + (new.spread or 0))
    gain = old.seconds / new.seconds
    if old.fell_back_to == new.fell_back_to and not _is_beyond(gain, noise):
        return None
    text = f"{gain:.2f} times as fast" if gain > 1 else f"{1 / gain:.2f} times as slow"
    shares = old.share_of_ceiling, new.share_of_ceiling
    if shares[0] and shares[1] and _is_beyond(gain, noise) and not _is_beyond(shares[1] / shares[0], noise):
        text += ", like its ceiling"
    return _state(old), _state(new), text, f"{noise:.0%}"


def _is_beyond(ratio: float, noise: float) -> bool:
    return max(ratio, 1 / ratio) > 1 + noise


def _state(result: Result) -> str:
    if result.status != "timed" or not result.seconds:
        return result.status
    return duration(result.seconds) + (f" as {result.fell_back_to}" if result.fell_back_to else "")
