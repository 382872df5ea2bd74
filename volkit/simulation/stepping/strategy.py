"""The interface of a way to take steps, and what all such ways share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from volkit.opencl.devices.runtime import Runtime
from volkit.simulation.attachments.hook import StepHook
from volkit.simulation.stepping.domain import Domain
from volkit.simulation.stepping.finite_check import FiniteCheck
from volkit.simulation.stepping.grids import Grids, Slots
from volkit.simulation.stepping.step_launcher import StepLauncher
from volkit.simulation.stepping.step_numbers import StepNumbers
from volkit.stencils.execution.planning import ProgramPlan


@dataclass(frozen=True)
class StepContext:
    """The parts of a stepper that its strategies work with."""

    runtime: Runtime
    grids: Grids
    numbers: StepNumbers
    finite_check: FiniteCheck
    domain: Domain
    fuse: int | None  # the user's limit on the steps in one pass over memory; None leaves it to the strategy
    max_steps: int  # a limit that holds whatever `fuse` says

    def launcher(self, plan: ProgramPlan) -> StepLauncher:
        return StepLauncher(self.runtime, plan, self.numbers.on_device, self.finite_check)


class Strategy(ABC):
    """A way to take so many `steps` at a time, with the kernels of `launcher`.

    The steps that it cannot take are taken singly, with `single`.
    """

    steps: int
    launcher: StepLauncher
    single: StepLauncher
    can_be_tuned = True

    @abstractmethod
    def prepare(self, step: int, hooks: Sequence[StepHook]) -> bool:
        """Prepares the active hooks for the steps from `step` on. Returns whether it can take those."""

    @abstractmethod
    def run(self, slots: Slots, step: int, hooks: Sequence[StepHook]) -> Slots:
        """Queues the steps, and returns the slots as they are afterwards."""
