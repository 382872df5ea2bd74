"""`scipy.ndimage`, which uses one core."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from volkit.bench.cases.filter_case import FilterCase
from volkit.bench.cases.stencil_case import Case
from volkit.bench.harness.benchmark import Benchmark
from volkit.bench.harness.comparison import Candidate, CannotRun

_MOST_TAPS = 1400  # beyond, its table of offsets for the faces takes gigabytes


def stencil(benchmark: Benchmark, case: Case) -> Candidate:
    if case.dtype == "float16":
        raise CannotRun("SciPy does not filter float16")
    if case.taps > _MOST_TAPS:
        raise CannotRun("SciPy needs too much memory for so large a box")
    return Candidate(
        partial(ndimage.correlate, case.data, case.weights, np.empty_like(case.data)), case.is_right
    )


def filtering(benchmark: Benchmark, work: FilterCase, data: NDArray[Any], with_transfers: bool) -> Candidate:
    return Candidate(partial(work, ndimage, data), partial(work.is_right, data))
