"""Looks for a plan's best tuning, changing one entry at a time."""

import logging
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import product
from typing import Any

from volkit.checks import Shape
from volkit.errors import DeviceError
from volkit.opencl.devices.runtime import Runtime
from volkit.stencils.execution import planning
from volkit.stencils.execution.planning import Plan
from volkit.stencils.tuning.trial import Trial, fingerprint

_log = logging.getLogger("volkit")

_SWEEPS = 2
_LEAST_GAIN = 1.02
_LEAST_GAIN_OF_PATH = 1.05  # a field that changes paths has to be copied
_HOPELESS = 0.8
_FAR_BEHIND = 3  # times as slow as the best path: no tuning makes up for that
_ROUNDS = 7

Times = list[tuple[float, float]]  # of the holder and of its challenger, taken in turns


def winner_is_challenger(times: Times, least_gain: float = _LEAST_GAIN) -> bool | None:
    """None while more rounds are needed. A challenger must win nearly every one, which noise will not."""
    gains = [holder / challenger for holder, challenger in times]
    losses = sum(gain < 1 for gain in gains)
    if losses > 1 or (gains and max(gains) < _HOPELESS):
        return False
    return statistics.median(gains) >= least_gain if len(gains) >= _ROUNDS else None


class Search:
    """Whoever iterates over `challengers` times each against `best`, and may `promote` it."""

    def __init__(self, runtime: Runtime, plan: Plan, shape: Shape) -> None:
        self._runtime, self.best = runtime, plan
        self._record = planning.record_of(runtime, plan, shape)

    @property
    def is_finished(self) -> bool:
        return self._record.read().get("finished") is True

    def challengers(self) -> Iterator[Plan]:
        """Only those that give the same bits, so that tuning never changes a result."""
        start, capabilities = self.best, self._runtime.capabilities
        expected, tried = fingerprint(self._runtime, start), {start._tuning}
        choices = start._family.choices(start._spec, capabilities)
        for _, name in product(range(_SWEEPS), choices):
            for value in choices[name]:
                # A cap that suited some number of rows suits no other.
                change: dict[str, Any] = {name: value} | ({"registers": 0} if name == "rows" else {})
                tuning = replace(self.best._tuning, **change)
                if tuning in tried or not start._family.fits(start._spec, capabilities, tuning):
                    continue
                tried.add(tuning)
                challenger = planning.retuned(start, capabilities, tuning)
                try:
                    is_same = fingerprint(self._runtime, challenger) == expected
                except DeviceError as error:
                    _log.debug("%s cannot run: %s", tuning, error)
                    continue
                if is_same:
                    yield challenger
                else:
                    _log.debug("%s rounds differently.", tuning)
        self._store(finished=True)

    def promote(self, challenger: Plan) -> None:
        self.best = challenger
        self._store(finished=False)

    def _store(self, finished: bool) -> None:
        self._record.write(tuning=asdict(self.best._tuning), finished=finished)


def tune(runtime: Runtime, plans: Sequence[Plan], shape: Shape) -> Plan:
    """Tunes each of `plans`, which are one stencil on different paths, and returns the fastest."""
    fastest, holder = plans[0], None
    for plan in plans:
        trial = Trial(runtime, plan._spec, shape)
        if holder and trial.stopwatch(plan)() > _FAR_BEHIND * holder():
            continue
        search, best = Search(runtime, plan, shape), trial.stopwatch(plan)
        for challenger in search.challengers():
            if _beats(stopwatch := trial.stopwatch(challenger), best, _LEAST_GAIN):
                search.promote(challenger)
                best = stopwatch
        if holder is None or _beats(best, holder, _LEAST_GAIN_OF_PATH):
            fastest, holder = search.best, best
    return fastest


def _beats(challenger: Callable[[], float], holder: Callable[[], float], least_gain: float) -> bool:
    times: Times = []
    while (verdict := winner_is_challenger(times, least_gain)) is None:
        times.append((holder(), challenger()))
    return verdict
