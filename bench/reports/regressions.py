"""Lists the results that changed between two runs by more than their noise."""

from typing import NamedTuple

from volkit.bench.harness.report import Report, Result
from volkit.bench.reports.tables import candidate_label, format_duration

_LEAST_NOISE = 0.05  # runs differ by more than the rounds of one run do


class ChangeTable(NamedTuple):
    """The changes between two runs, as text that is ready to print."""

    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    footnotes: list[str]


def compare(old: Report, new: Report) -> ChangeTable:
    """Returns a row for each result that changed, or for every pair if the runs' devices differ."""
    before = {each.key: each for each in old.results}
    pairs = [(before[each.key], each) for each in new.results if each.key in before]
    changes = [_change(earlier, later) for earlier, later in pairs]
    notes = [f"{sum(map(bool, changes))} of {len(pairs)} results changed beyond the noise."]
    # Between two devices, a tie is an answer too.
    if devices_differ := old.device_label != new.device_label:
        notes.append(f"Old is {old.device_label}, and new is {new.device_label}.")
    rows = [
        (
            later.suite,
            later.work,
            candidate_label(later),
            *(change or (_time_or_status(earlier), _time_or_status(later), "alike", "")),
        )
        for (earlier, later), change in zip(pairs, changes, strict=True)
        if change or devices_differ
    ]
    if unmatched := len(new.results) - len(pairs):
        asked = ", ".join(f"{name}={value}" for name, value in old.options.items() if value)
        notes.append(
            f"{unmatched} results have no counterpart in the old run, whose options were: {asked or 'none'}."
        )
    if missing := len(before) - len(pairs):
        notes.append(f"{missing} results of the old run have no counterpart in this one.")
    return ChangeTable(("suite", "work", "by", "old", "new", "change", "noise"), rows, notes)


def _change(old: Result, new: Result) -> tuple[str, ...] | None:
    """Returns the cells "old", "new", "change" and "noise", or None if nothing changed beyond the noise."""
    if not (old.status == new.status == "timed" and old.seconds and new.seconds):
        return None if old.status == new.status else (_time_or_status(old), _time_or_status(new), "", "")
    noise = max(_LEAST_NOISE, (old.spread or 0) + (new.spread or 0))
    gain = old.seconds / new.seconds
    if old.fell_back_to == new.fell_back_to and not _exceeds_noise(gain, noise):
        return None
    text = f"{gain:.2f} times as fast" if gain > 1 else f"{1 / gain:.2f} times as slow"
    shares = old.share_of_ceiling, new.share_of_ceiling
    if (
        shares[0]
        and shares[1]
        and _exceeds_noise(gain, noise)
        and not _exceeds_noise(shares[1] / shares[0], noise)
    ):
        text += ", like its ceiling"
    return _time_or_status(old), _time_or_status(new), text, f"{noise:.0%}"


def _exceeds_noise(ratio: float, noise: float) -> bool:
    return max(ratio, 1 / ratio) > 1 + noise


def _time_or_status(result: Result) -> str:
    if result.status != "timed" or not result.seconds:
        return result.status
    return format_duration(result.seconds) + (f" as {result.fell_back_to}" if result.fell_back_to else "")
