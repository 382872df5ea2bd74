"""Times calls in interleaved rounds, by the wall clock and by the device's clock."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from volkit.opencl.devices import profiling


class TimingBudget(NamedTuple):
    """How much time, and how many rounds, to spend on timing one comparison."""

    round_seconds: float  # a round repeats a call until it takes about this long
    total_seconds: float  # the time allowed for rounds beyond the least number
    least_rounds: int = 3
    most_rounds: int = 15


THOROUGH, QUICK = TimingBudget(0.03, 2.0), TimingBudget(0.005, 0.1)
_SLOW_SECONDS = 0.5  # a call that takes longer runs only the least number of rounds


class TimedCall(NamedTuple):
    """A function to time, and one that waits until its work is done."""

    run: Callable[[], object]  # may return before the work is done
    wait: Callable[[], object]


class Timing(NamedTuple):
    """The median seconds of one call, by the wall clock and as the device's busy time, with their spreads."""

    wall: float
    wall_spread: float
    rounds: int
    device: float | None = None
    device_spread: float = 0.0
    device_elapsed: float | None = None  # like `device`, but including the device's idle time


class _Round(NamedTuple):
    """The seconds of one call in one round: by the wall clock, and busy and elapsed by the device's clock."""

    wall: float
    busy: float | None
    elapsed: float | None


def time_interleaved(calls: Sequence[TimedCall], budget: TimingBudget) -> list[Timing]:
    """Times the calls, which take turns so that a busy machine slows them alike.

    Each must have run before, so that no kernel is built meanwhile.
    """
    first = [_round(call, 1) for call in calls]
    counts = [int(budget.round_seconds / each.wall) + 1 for each in first]
    rounds = [[each] if each.wall > _SLOW_SECONDS else [] for each in first]
    least_seconds = budget.least_rounds * sum(each.wall for each in first)
    deadline = time.perf_counter() + budget.total_seconds + least_seconds
    for number in range(budget.most_rounds):
        if number >= budget.least_rounds and time.perf_counter() > deadline:
            break
        for call, count, its_rounds, (wall, *_) in zip(calls, counts, rounds, first, strict=True):
            if wall <= _SLOW_SECONDS or len(its_rounds) < budget.least_rounds:
                its_rounds.append(_round(call, count))
    return list(map(_summary, rounds))


def _round(call: TimedCall, count: int) -> _Round:
    with profiling.record_events() as commands:
        start = time.perf_counter()
        for _ in range(count):
            call.run()
        call.wait()
        wall = time.perf_counter() - start
    busy, elapsed = profiling.busy_seconds(commands), profiling.elapsed_seconds(commands)
    return _Round(wall / count, busy and busy / count, elapsed and elapsed / count)


def _summary(rounds: list[_Round]) -> Timing:
    """Returns the medians and spreads. The device's times are left out unless every round has them."""
    walls, busy = [each.wall for each in rounds], [each.busy for each in rounds if each.busy]
    timing = Timing(statistics.median(walls), spread_of(walls), len(rounds))
    if len(busy) < len(rounds):
        return timing
    elapsed = statistics.median(each.elapsed or 0 for each in rounds) or None
    return timing._replace(
        device=statistics.median(busy), device_spread=spread_of(busy), device_elapsed=elapsed
    )


def spread_of(times: list[float]) -> float:
    """Returns the distance from the 10th to the 90th percentile, as a share of the median."""
    low, median, high = np.percentile(times, (10, 50, 90))
    return float((high - low) / median)
