"""Decides which lines, one an axis, share a pass over memory."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from volkit.ndimage.execution import elements
from volkit.ndimage.execution.separable import separable_rows, separable_tiles
from volkit.ndimage.execution.separable.lines import Lines
from volkit.ndimage.steps import Step, Value, Window
from volkit.opencl.voxels.storage import Storage


def _line(step: Step) -> Window | None:
    operation = step.operation
    return operation if isinstance(operation, Window) and operation.axis is not None else None


def chain(steps: Sequence[Step], last_uses: Mapping[Value, Step], wanted: Sequence[Value]) -> Sequence[Step]:
    """The first step; and if it is a line, the like lines along other axes that alone take its result on."""
    for count, (before, after) in enumerate(pairwise(steps), 1):
        one, other, handed = _line(before), _line(after), before.outputs[0]
        linked = after.inputs == (handed,) and last_uses[handed] is after and handed not in wanted
        if not (
            linked
            and one
            and other
            and (one.reduction, one.cval, handed.dtype)
            == (other.reduction, other.cval, after.outputs[0].dtype)
            and all(getattr(step.operation, "axis", None) != other.axis for step in steps[:count])
        ):
            return steps[:count]
    return steps


def fusable(steps: Sequence[Step], source: Storage, path: str, large: bool) -> Sequence[Step]:
    """As many of a chain's first steps as one kernel can take. None, if the first must run as a window."""
    can = source.runtime.capabilities
    allowed = path in ("auto", "buffer") if can.is_cpu else large and path in ("auto", "local")
    if not allowed or not _line(steps[0]):
        return []
    schedule = separable_rows if can.is_cpu else separable_tiles
    for count in range(len(steps), 0, -1):
        lines = _lines(steps[:count], source)
        if lines.in_order and schedule.fits(lines, source):
            return steps[:count]
    return []


def _lines(steps: Sequence[Step], source: Storage) -> Lines:
    can = source.runtime.capabilities
    windows = [line for step in steps if (line := _line(step))]
    works = [
        elements.compute_type_for(line, step.inputs[0].dtype, step.outputs[0].dtype, can)
        for line, step in zip(windows, steps, strict=True)
    ]
    work, dtype = max(works, key=lambda work: work.dtype.itemsize), steps[0].outputs[0].dtype
    orders = (separable_rows if can.is_cpu else separable_tiles).ORDERS
    # The sooner a derivative comes, the less rounding it lays bare.
    ways = [Lines(windows, work, dtype, order) for order in orders]
    return min(ways, key=lambda lines: (len(lines.differenced), lines.order[-1] in lines.differenced))


def run(steps: Sequence[Step], source: Storage, target: Storage) -> None:
    schedule = separable_rows if source.runtime.capabilities.is_cpu else separable_tiles
    schedule.run(_lines(steps, source), source, target)
