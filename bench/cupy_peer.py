"""A filter run by CuPy's `cupyx.scipy.ndimage`."""

from collections.abc import Callable
from typing import Any

import cupy
from cupyx.scipy import ndimage
from numpy.typing import NDArray


def runner(
    work: Callable[..., Any], data: NDArray[Any], tables: dict[str, NDArray[Any]], with_transfers: bool
) -> Callable[[], Any]:
    """`tables` are small arrays among the arguments, which go to the device beforehand."""
    keywords = {name: cupy.asarray(table) for name, table in tables.items()}
    if with_transfers:
        return lambda: cupy.asnumpy(work(ndimage, cupy.asarray(data), **keywords))
    on_device = cupy.asarray(data)

    def run() -> Any:
        result = work(ndimage, on_device, **keywords)
        cupy.cuda.get_current_stream().synchronize()
        return result

    return run
