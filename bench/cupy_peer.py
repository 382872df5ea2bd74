"""A filter run by CuPy's `cupyx.scipy.ndimage`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cupy
import numpy as np
from cupyx.scipy import ndimage
from numpy.typing import NDArray


def runner(work: Any, data: NDArray[Any], with_transfers: bool) -> Callable[[], Any]:
    """Weights go to the device beforehand."""
    if isinstance(work.argument, np.ndarray):
        work = replace(work, argument=cupy.asarray(work.argument))
    if with_transfers:
        return lambda: cupy.asnumpy(work(ndimage, cupy.asarray(data)))
    on_device = cupy.asarray(data)

    def run() -> Any:
        result = work(ndimage, on_device)
        cupy.cuda.get_current_stream().synchronize()
        return result

    return run
