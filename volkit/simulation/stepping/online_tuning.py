"""Online tuning: a long simulation tunes its kernels by timing its own steps with each candidate.

All candidates give the same bits, so the timed steps count as real ones, and no extra memory is needed.
"""

import time
from collections.abc import Callable, Generator

from volkit.errors import DeviceError
from volkit.opencl.devices.runtime import Runtime
from volkit.stencils.execution import tuning_cache
from volkit.stencils.execution.planning import ProgramPlan
from volkit.stencils.tuning.search import TimePairs, TuningSearch, candidate_wins

LONG_SECONDS = 30.0  # how long the device must have worked before the search starts
_MAX_OVERHEAD = 0.05  # the share of the run's time that builds and trials may add
_SHORTEST_SECONDS = 2e-4  # shorter launches cannot be timed singly, and gain nothing
_STEPS_BETWEEN_CHECKS = 64

# The search is a generator. It yields the plan for the next advance and is sent that advance's seconds, or it
# yields how many advances to let pass untimed.
_Script = Generator[ProgramPlan | int, float, None]


class OnlineTuning:
    """Runs the search during a simulation. From step `due` on, the stepper advances through `advance`."""

    def __init__(self, runtime: Runtime, plan: ProgramPlan, steps: int, possible: bool) -> None:
        """One advance with `plan` takes `steps` steps. Unless tuning is `possible`, it is never due."""
        self._runtime, self._plan, self._steps = runtime, plan, steps
        possible = possible and tuning_cache.is_enabled() and not runtime.capabilities.checked
        self.due: float = 0 if possible else float("inf")
        self._first: tuple[int, float] | None = None
        self._script: _Script | None = None
        self._request: ProgramPlan | int = plan

    def advance(self, step: int, advance: Callable[[], int], use: Callable[[ProgramPlan], None]) -> int:
        """Calls the stepper's `advance` once, timing it if the search asks, and returns the steps taken.

        `use` gives the stepper another plan. It is passed each time, since keeping it here would keep a
        deleted simulation's grids alive.
        """
        self._first = self._first or (step, time.perf_counter())
        # The wall clock comes first, since timing a step means waiting for the device.
        if time.perf_counter() - self._first[1] < LONG_SECONDS:
            self.due = step + _STEPS_BETWEEN_CHECKS
            return advance()
        if self._script is None:
            self._script = self._search((step - self._first[0]) // self._steps)
            self._request = next(self._script, -1)
        seconds = 0.0
        if isinstance(self._request, ProgramPlan):
            use(self._request)
            self._runtime.finish()
            start, taken = time.perf_counter(), advance()
            self._runtime.finish()
            seconds = time.perf_counter() - start
            use(self._plan)
        else:
            taken = advance()
        if taken != self._steps:
            # Such advances do not use this plan, and waiting for each would slow them.
            self.due = step + _STEPS_BETWEEN_CHECKS
            return taken
        try:
            self._request = self._script.send(seconds)
        except (StopIteration, DeviceError):
            self.due = float("inf")
        else:
            self.due = step + taken * (self._request if isinstance(self._request, int) else 0)
        use(self._plan)
        return taken

    def _search(self, advances_so_far: int) -> _Script:
        searches = [TuningSearch(self._runtime, each) for each in self._plan.kernels]
        if all(each.is_finished for each in searches):
            return
        seconds = min((yield self._plan), (yield self._plan))
        if seconds < _SHORTEST_SECONDS:
            return
        yield max(int(LONG_SECONDS / seconds) - advances_so_far, 0)
        for number, search in enumerate(searches):
            if not search.is_finished:
                yield from self._search_kernel(number, search, seconds)

    def _search_kernel(self, number: int, search: TuningSearch, seconds: float) -> _Script:
        """Tunes one kernel of a plan whose advances take about so many seconds."""
        kernels = search.candidates()
        while True:
            start = time.perf_counter()
            if (kernel := next(kernels, None)) is None:
                return
            candidate = self._plan.with_kernel(number, kernel)
            cost = time.perf_counter() - start + (yield candidate) - seconds  # some drivers build at launch
            times: TimePairs = []
            while (wins := candidate_wins(times)) is None:
                times.append(((yield self._plan), (yield candidate)))
            if wins:
                search.promote(kernel)
                self._plan = candidate
            cost += sum(max(theirs - ours, 0) for ours, theirs in times)
            yield max(int(cost / _MAX_OVERHEAD / seconds), 0)
