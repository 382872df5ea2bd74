"""Launches pointwise.cl."""

from collections.abc import Sequence

import numpy as np

from volkit import kernels
from volkit.ndimage.execution import elements
from volkit.ndimage.steps import Pointwise
from volkit.opencl.voxels.storage import Storage

_OPERATIONS = "sum", "magnitude", "nonzero", "choose", "differs"
_PLANES_A_LAUNCH = 1 << 15


def run(operation: Pointwise, inputs: Sequence[Storage], target: Storage) -> None:
    runtime = target.runtime
    can, grids = runtime.capabilities, [*inputs, target]
    if operation.name == "sum" and [each.dtype for each in inputs] == [target.dtype]:
        target.fill_from(inputs[0])
        return
    dtypes = [each.dtype for each in grids if operation.name != "nonzero" or each.dtype.kind == "f"]
    work = elements.real_for(
        dtypes, can, gains_from_more=operation.name == "magnitude" and target.dtype.kind != "f"
    )
    lanes = elements.lanes_of(can)
    source = kernels.source("filters/pointwise.cl", work.constants(lanes))
    kernel = runtime.kernel(source, "pointwise", exact_division=True)
    arguments = [
        *(
            part
            for each in [*inputs, inputs[0], inputs[0]][:3]
            for part in (each.block, elements.layout(each))
        ),
        *map(np.int32, (len(inputs), _OPERATIONS.index(operation.name))),
        target.block,
        elements.layout(target),
        np.int32(min(map(elements.last_vector, grids)) if can.is_cpu else target.shape[2]),
    ]
    depth, height, width = target.shape
    for z in range(0, depth, _PLANES_A_LAUNCH):
        shape = min(depth - z, _PLANES_A_LAUNCH), height, width
        items, group = elements.row_items(can, shape, lanes)
        seconds = 30 * np.prod(shape, dtype=float) / can.operations_per_second
        runtime.launch(kernel, items, runtime.fit_group(kernel, group), [*arguments, np.int32(z)], seconds)
