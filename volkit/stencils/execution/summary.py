"""`Plan`: what users are told about how a step runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from volkit.stencils.execution.planning import ProgramPlan
from volkit.stencils.program.grid_slots import PassSlots
from volkit.stencils.program.passes import Grid, Pass, Result, Scratch
from volkit.stencils.program.program import Problem


@dataclass(frozen=True)
class Plan:
    """What a stencil's call or a simulation runs, and why.

    `Stencil.plan`, `Stencil.tune` and `Simulation.plan` give one. Its parameters are read-only attributes.

    Parameters
    ----------
    path : {'image', 'local', 'buffer'}
        The path that runs. It differs from the one asked for where the device, type or size forbids that.
    reason : str
        Why it runs this way, as a clause. The wording may change between releases.
    tuned : bool
        True if the tile shapes were measured on this device, and False if they come from the built-in rule.
    source : str
        The OpenCL C source of the kernels, one after another. The wording may change between releases.
    stages : tuple of str
        A sentence for each kernel, in order: what it reads and writes, and why the step is cut there or not.
        The wording may change between releases.

    Examples
    --------
    >>> shift = vk.stencil(lambda u: u[0, 0, 1])
    >>> plan = shift.plan(np.zeros((1, 1, 4), np.float32), path="buffer")
    >>> plan
    Plan(path='buffer', reason='it was asked for', tuned=False)
    >>> plan.stages
    ('Reads u, and writes the result.',)
    >>> "__kernel" in plan.source
    True
    """

    path: str
    reason: str
    tuned: bool
    source: str = field(repr=False)
    stages: tuple[str, ...] = field(repr=False)


def summary(plan: ProgramPlan) -> Plan:
    """Returns the part of a plan that users see."""
    tuned = any(each.tuned for each in plan.kernels)
    source = "\n".join(each.schedule.source for each in plan.kernels)
    stages = (
        " ".join(_sentences(plan, *pair)) for pair in zip(plan.program.passes, plan.slots.passes, strict=True)
    )
    return Plan(plan.path, plan.reason, tuned, source, tuple(stages))


def _sentences(plan: ProgramPlan, each: Pass, slots: PassSlots) -> Iterator[str]:
    problem, spec = plan.program.problem, each.spec
    reads = _listed(problem, each.reads)
    if spec.reductions:
        yield f"Reads {reads}, and finds the {', '.join(spec.reductions)} over the grid."
        yield "A reduction is a pass of its own, since it needs every voxel."
        return
    in_place = len(slots.in_place)
    where = (
        ""
        if not in_place
        else " in place"
        if in_place == len(slots.writes)
        else f", {in_place} of them in place"
    )
    yield f"Reads {reads}, and writes {_listed(problem, each.writes)}{where}."
    if spec.stages:
        yield f"Its {len(spec.expressions)} stages hand on values in registers, which moves fewer bytes."
    elif len(each.levels) > 1:
        yield "It computes shared values again at each neighbour, which costs less than storing them."
    if each.solves:
        yield "A solver then works on the whole grid."
        return
    later = [other for other in plan.program.passes if not set(other.reads).isdisjoint(each.writes)]
    stored = [
        value
        for other in later
        for value, grid in zip(other.inputs, other.reads, strict=True)
        if grid in each.writes
    ]
    if any(other.spec.reductions for other in later):
        yield "It ends here, since a reduction needs its values."
    elif any(other.spec.expression.gathered for other in later):
        yield "It ends here, since its values are sampled at computed offsets."
    elif any(value.operation == "stage" for value in stored):
        yield "It ends here, since neighbours read its values by a boundary rule, and storing costs least."
    elif later:
        yield "It ends here, since storing its values costs less than computing them at each neighbour."


def _listed(problem: Problem, grids: Sequence[Grid]) -> str:
    names = [*dict.fromkeys(_name(problem, each) for each in grids if not isinstance(each, Scratch))]
    if scratch := sum(isinstance(each, Scratch) for each in grids):
        names.append(f"{scratch} scratch grid{'s' * (scratch > 1)}")
    return ", ".join(names) or "no field"


def _name(problem: Problem, grid: int | Result) -> str:
    if isinstance(grid, int):
        return problem.names[grid]
    if problem.evolves:
        return f"the new {problem.names[grid.position]}"
    return "the result" if len(problem.step.outputs) == 1 else f"result {grid.position}"
