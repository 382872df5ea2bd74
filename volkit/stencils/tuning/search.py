"""Searches for a kernel's fastest tuning by coordinate descent, changing one parameter at a time."""

import logging
import statistics
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from itertools import product
from typing import Any

from volkit.errors import DeviceError
from volkit.opencl.devices.runtime import Runtime
from volkit.stencils.execution import kernel_plans, planning
from volkit.stencils.execution.kernel_plans import KernelPlan
from volkit.stencils.program.program import Problem
from volkit.stencils.tuning.trial import Trial, fingerprint

_log = logging.getLogger("volkit")

_SWEEPS = 2  # how often the search goes through all parameters
_MIN_GAIN = 1.02
_MIN_PATH_GAIN = 1.05  # a field that changes paths has to be copied
_HOPELESS_GAIN = 0.8  # a candidate that has never done better is dropped at once
_HOPELESS_PATH_SLOWDOWN = 3  # no tuning makes up for being this much slower than the best path
_ROUNDS = 7

TimePairs = list[tuple[float, float]]  # the incumbent's and the candidate's seconds in each round


def candidate_wins(times: TimePairs, min_gain: float = _MIN_GAIN) -> bool | None:
    """Returns whether the candidate beats the incumbent, or None while more rounds are needed.

    It must win nearly every round, which noise alone will not achieve.
    """
    gains = [incumbent / candidate for incumbent, candidate in times]
    losses = sum(gain < 1 for gain in gains)
    if losses > 1 or (gains and max(gains) < _HOPELESS_GAIN):
        return False
    return statistics.median(gains) >= min_gain if len(gains) >= _ROUNDS else None


class TuningSearch:
    """The state of one search. The caller times each of `candidates` against `best`, and may `promote` it."""

    def __init__(self, runtime: Runtime, plan: KernelPlan) -> None:
        self._runtime, self.best = runtime, plan
        self._record = kernel_plans.tuning_record(runtime, plan)

    @property
    def is_finished(self) -> bool:
        """Whether a search of this plan has run to its end, in any process."""
        return self._record.read().get("finished") is True

    def candidates(self) -> Iterator[KernelPlan]:
        """Yields variants of the best plan so far.

        Only those that give the same bits are offered, so that tuning never changes a result.
        """
        start, capabilities = self.best, self._runtime.capabilities
        choices, tried = start.family.choices(start.spec, capabilities), {start.tuning}
        expected = fingerprint(self._runtime, start) if choices else None
        for _, name in product(range(_SWEEPS), choices):
            for value in choices[name]:
                # A register limit that suited one number of rows suits no other.
                change: dict[str, Any] = {name: value} | ({"registers": 0} if name == "rows" else {})
                tuning = replace(self.best.tuning, **change)
                if tuning in tried or not start.family.fits(start.spec, capabilities, tuning):
                    continue
                tried.add(tuning)
                candidate = kernel_plans.retuned(start, capabilities, tuning)
                try:
                    is_same = fingerprint(self._runtime, candidate) == expected
                except DeviceError as error:
                    _log.debug("%s cannot run: %s", tuning, error)
                    continue
                if is_same:
                    yield candidate
                else:
                    _log.debug("%s rounds differently.", tuning)
        self._store(finished=True)

    def promote(self, candidate: KernelPlan) -> None:
        """Makes a candidate the best plan, and stores its tuning."""
        self.best = candidate
        self._store(finished=False)

    def _store(self, finished: bool) -> None:
        self._record.write(tuning=asdict(self.best.tuning), finished=finished)


def tune(runtime: Runtime, problem: Problem, path: str) -> None:
    """Measures and stores each of a step's kernels' best tuning, and the best path if that is "auto"."""
    plans = [
        planning.make_plan(runtime, problem, each)
        for each in (planning.automatic_paths(problem) if path == "auto" else (path,))
    ]
    fastest, incumbent = plans[0], None
    for plan in {each.path: each for each in plans}.values():
        trials = [Trial(runtime, each) for each in plan.kernels]
        untuned = _together([trial.stopwatch(each) for trial, each in zip(trials, plan.kernels, strict=True)])
        if incumbent and untuned() > _HOPELESS_PATH_SLOWDOWN * incumbent():
            continue
        best = _together([_tuned(runtime, *pair) for pair in zip(trials, plan.kernels, strict=True)])
        if incumbent is None or (plan.kernels and _beats(best, incumbent, _MIN_PATH_GAIN)):
            fastest, incumbent = plan, best
    if path == "auto":
        planning.path_record(runtime, plans[0]).write(path=fastest.path)


def _tuned(runtime: Runtime, trial: Trial, plan: KernelPlan) -> Callable[[], float]:
    """Tunes one kernel, and returns the stopwatch of its best tuning."""
    search, best = TuningSearch(runtime, plan), trial.stopwatch(plan)
    for candidate in search.candidates():
        if _beats(stopwatch := trial.stopwatch(candidate), best, _MIN_GAIN):
            search.promote(candidate)
            best = stopwatch
    return best


def _together(stopwatches: list[Callable[[], float]]) -> Callable[[], float]:
    return lambda: sum(each() for each in stopwatches)


def _beats(candidate: Callable[[], float], incumbent: Callable[[], float], min_gain: float) -> bool:
    """Runs two stopwatches in turns, until it is clear whether the candidate wins."""
    times: TimePairs = []
    while (verdict := candidate_wins(times, min_gain)) is None:
        times.append((incumbent(), candidate()))
    return verdict
