"""`scipy.ndimage`, which uses one core."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from volkit.bench.benchmark import Benchmark
from volkit.bench.contest import CannotRun, Contender
from volkit.bench.filter_case import Filter
from volkit.bench.stencil_case import Case

_MOST_TAPS = 1400  # beyond, its table of offsets for the faces takes gigabytes


def stencil(benchmark: Benchmark, case: Case) -> Contender:
    if case.dtype == "float16":
        raise CannotRun("SciPy does not filter float16")
    if case.taps > _MOST_TAPS:
        raise CannotRun("SciPy needs too much memory for so large a box")
    return Contender(
        partial(ndimage.correlate, case.data, case.weights, np.empty_like(case.data)), case.is_right
    )


def filtering(benchmark: Benchmark, work: Filter, data: NDArray[Any], with_transfers: bool) -> Contender:
    return Contender(partial(work, ndimage, data), partial(work.is_right, data))
