"""Decides which times spread too widely to trust, and marks the ratios and verdicts that rest on them."""

import re
from collections.abc import Sequence

from volkit.bench.harness.report import Result

MARK = "?"
MAX_SPREAD = 0.15
LEAST_NOISE = 0.05  # runs differ by this much even when the rounds of each agree
LEGEND = f"{MARK} marks a figure whose spread is too wide to trust."


class NoisyRatio(float):
    """A ratio that is not to be trusted. An f-string gives it the mark, so no verdict can forget that."""

    def __format__(self, specification: str) -> str:
        return format(float(self), specification) + MARK


def marked(ratio: float, is_doubtful: bool) -> float:
    return NoisyRatio(ratio) if is_doubtful else float(ratio)


def is_noisy(result: Result) -> bool:
    """Returns whether a result's rounds spread too widely. Of a single round, the spread is unknown."""
    return result.status == "timed" and ((result.spread or 0) > MAX_SPREAD or result.rounds == 1)


def has_noisy_share(result: Result) -> bool:
    """Returns whether a result's time is noisy, or that of the copy which it is judged against."""
    return is_noisy(result) or (result.copy_spread or 0) > MAX_SPREAD


def qualified(verdict: str, results: Sequence[Result]) -> str:
    """Returns a suite's verdict with a warning after it, if it needs one and has none yet."""
    timed = [each for each in results if each.status == "timed"]
    causes = [f"{count} of {len(timed)} times"] if (count := sum(map(is_noisy, timed))) else []
    causes += ["the copy that sets a ceiling"] * any((each.copy_spread or 0) > MAX_SPREAD for each in timed)
    if LEGEND in verdict or not (causes or re.search(rf"[\d%]{re.escape(MARK)}", verdict)):
        return verdict
    warning = f"Noisy: {' and '.join(causes)}; doubt any figure that rests on those. " * bool(causes)
    return f"{verdict} {warning}{LEGEND}"
