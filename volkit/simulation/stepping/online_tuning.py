"""Lets a long simulation tune its kernel, by timing its own steps with one challenger after another.

All of them give the same bits, so the steps count, and no memory is needed.
"""

import time
from collections.abc import Callable, Generator

from volkit.checks import Shape
from volkit.errors import DeviceError
from volkit.opencl.devices.runtime import Runtime
from volkit.stencils.execution import tuning_cache
from volkit.stencils.execution.planning import Plan
from volkit.stencils.tuning.search import Search, Times, winner_is_challenger

LONG_SECONDS = 30.0  # of work on the device
_SHARE = 0.05  # of that work, which builds and trials may add
_SHORTEST_SECONDS = 2e-4  # shorter launches cannot be timed singly, and gain nothing
_STEPS_BETWEEN_LOOKS = 64

# Yields the plan for the next advance, and is sent its seconds; or yields how many advances to let pass.
Course = Generator[Plan | int, float, None]


class OnlineTuning:
    """The stepper calls `advance` in place of its own once it reaches step `due`."""

    def __init__(self, runtime: Runtime, plan: Plan, shape: Shape, steps: int, possible: bool) -> None:
        """An advance with `plan` takes that many `steps`."""
        self._runtime, self._plan, self._shape, self._steps = runtime, plan, shape, steps
        possible = possible and tuning_cache.is_enabled() and not runtime.capabilities.checked
        self.due: float = 0 if possible else float("inf")
        self._first: tuple[int, float] | None = None
        self._course: Course | None = None
        self._wish: Plan | int = plan

    def advance(self, step: int, advance: Callable[[], int], use: Callable[[Plan], None]) -> int:
        """`use` gives the stepper another plan. Keeping it here would keep a deleted simulation's grids."""
        self._first = self._first or (step, time.perf_counter())
        # The wall clock comes first, since timing a step means waiting for the device.
        if time.perf_counter() - self._first[1] < LONG_SECONDS:
            self.due = step + _STEPS_BETWEEN_LOOKS
            return advance()
        if self._course is None:
            self._course = self._search((step - self._first[0]) // self._steps)
            self._wish = next(self._course, -1)
        seconds = 0.0
        if isinstance(self._wish, Plan):
            use(self._wish)
            self._runtime.finish()
            start, taken = time.perf_counter(), advance()
            self._runtime.finish()
            seconds = time.perf_counter() - start
            use(self._plan)
        else:
            taken = advance()
        if taken != self._steps:
            # Such advances do not use this plan, and waiting for each would slow them.
            self.due = step + _STEPS_BETWEEN_LOOKS
            return taken
        try:
            self._wish = self._course.send(seconds)
        except (StopIteration, DeviceError):
            self.due = float("inf")
        else:
            self.due = step + taken * (self._wish if isinstance(self._wish, int) else 0)
        use(self._plan)
        return taken

    def _search(self, advances_so_far: int) -> Course:
        search = Search(self._runtime, self._plan, self._shape)
        if search.is_finished:
            return
        seconds = min((yield self._plan), (yield self._plan))
        if seconds < _SHORTEST_SECONDS:
            return
        yield max(int(LONG_SECONDS / seconds) - advances_so_far, 0)
        challengers = search.challengers()
        while True:
            start = time.perf_counter()
            if (challenger := next(challengers, None)) is None:
                return
            cost = time.perf_counter() - start + (yield challenger) - seconds  # some drivers build at launch
            times: Times = []
            while (wins := winner_is_challenger(times)) is None:
                times.append(((yield search.best), (yield challenger)))
            if wins:
                search.promote(challenger)
                self._plan = challenger
            cost += sum(max(theirs - ours, 0) for ours, theirs in times)
            yield max(int(cost / _SHARE / seconds), 0)
