"""Times works in turns, by the wall clock and by the device's."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from volkit.opencl.devices import profiling


class Pace(NamedTuple):
    round_seconds: float
    total_seconds: float  # after which no further round starts
    least_rounds: int = 3
    most_rounds: int = 15


THOROUGH, QUICK = Pace(0.03, 2.0), Pace(0.005, 0.1)
_SLOW_SECONDS = 0.5  # a work that takes longer runs only the least number of rounds


class Timed(NamedTuple):
    run: Callable[[], object]  # may return before the work is done
    wait: Callable[[], object]


class Timing(NamedTuple):
    """Median seconds a call. A spread is from the 10th to the 90th percentile, as a share of the median."""

    wall: float
    wall_spread: float
    rounds: int
    device: float | None = None
    device_spread: float = 0.0
    device_elapsed: float | None = None  # by the device's clock too, but with the time that it was idle


class _Round(NamedTuple):
    wall: float
    busy: float | None
    elapsed: float | None


def time_in_turns(works: Sequence[Timed], pace: Pace) -> list[Timing]:
    """The works, each of which has run before, take turns so that a busy machine slows them alike."""
    first = [_round(work, 1) for work in works]
    calls = [int(pace.round_seconds / each.wall) + 1 for each in first]
    rounds = [[each] if each.wall > _SLOW_SECONDS else [] for each in first]
    least_seconds = pace.least_rounds * sum(each.wall for each in first)
    deadline = time.perf_counter() + pace.total_seconds + least_seconds
    for number in range(pace.most_rounds):
        if number >= pace.least_rounds and time.perf_counter() > deadline:
            break
        for work, count, own, (wall, *_) in zip(works, calls, rounds, first, strict=True):
            if wall <= _SLOW_SECONDS or len(own) < pace.least_rounds:
                own.append(_round(work, count))
    return list(map(_summary, rounds))


def _round(work: Timed, calls: int) -> _Round:
    with profiling.journal() as commands:
        start = time.perf_counter()
        for _ in range(calls):
            work.run()
        work.wait()
        wall = time.perf_counter() - start
    busy, elapsed = profiling.busy_seconds(commands), profiling.elapsed_seconds(commands)
    return _Round(wall / calls, busy and busy / calls, elapsed and elapsed / calls)


def _summary(rounds: list[_Round]) -> Timing:
    walls, busy = [each.wall for each in rounds], [each.busy for each in rounds if each.busy]
    timing = Timing(statistics.median(walls), spread_of(walls), len(rounds))
    if len(busy) < len(rounds):
        return timing
    elapsed = statistics.median(each.elapsed or 0 for each in rounds) or None
    return timing._replace(
        device=statistics.median(busy), device_spread=spread_of(busy), device_elapsed=elapsed
    )


def spread_of(times: list[float]) -> float:
    low, median, high = np.percentile(times, (10, 50, 90))
    return float((high - low) / median)
