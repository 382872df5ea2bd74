"""Times work by the wall clock, to the end of the device's queue."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from volkit.errors import VolkitError

_ROUND_SECONDS = 0.05
_ROUNDS = 3, 15
_TOTAL_SECONDS = 2.5


class WrongResultError(VolkitError):
    """A benchmark's output is wrong, so its time means nothing."""


class Timing(NamedTuple):
    """Seconds a call."""

    median: float
    spread: float  # between the fastest and the slowest round, as a share of the median


def time_in_turns(works: Sequence[Callable[[], object]], finish: Callable[[], object]) -> list[Timing]:
    """The works take turns, round after round, so that a busy machine slows them alike."""

    def one_round(work: Callable[[], object], calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            work()
        finish()
        return (time.perf_counter() - start) / calls

    for work in works:
        one_round(work, 1)  # builds, and settles the fields' forms
    calls = [int(_ROUND_SECONDS / one_round(work, 1)) + 1 for work in works]
    rounds: list[list[float]] = []
    deadline = time.perf_counter() + _TOTAL_SECONDS
    while len(rounds) < _ROUNDS[0] or (len(rounds) < _ROUNDS[1] and time.perf_counter() < deadline):
        rounds.append([one_round(work, count) for work, count in zip(works, calls, strict=True)])
    return [
        Timing(statistics.median(times), (max(times) - min(times)) / statistics.median(times))
        for times in zip(*rounds, strict=True)
    ]
