"""`np.take` and `np.interp` of traced values."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from volkit import checks
from volkit.errors import InputError, InputTypeError
from volkit.stencils.graph.indirect_reads import Table
from volkit.stencils.graph.nodes import node
from volkit.stencils.tracing import compounds
from volkit.stencils.tracing.tracer import Tracer, apply, as_tracer, complex_tracer, implements, number_node

_MAX_ENTRIES = 2**24  # a float holds every index up to this

_numpy_take, _lock, _traces = np.take, threading.Lock(), 0


@contextmanager
def tracing_take() -> Iterator[None]:
    """Lets `np.take` accept a traced index. NumPy's own hook sees only the table, so the name is replaced."""
    global _traces
    with _lock:
        _traces += 1
        np.take = _take
    try:
        yield
    finally:
        with _lock:
            _traces -= 1
            np.take = _take if _traces else _numpy_take


@wraps(_numpy_take)
def _take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:  # noqa: ANN401
    if not isinstance(indices, Tracer):
        return _numpy_take(a, indices, axis, out, mode)
    if out is not None or isinstance(a, Tracer):
        raise InputTypeError(
            "In a stencil, np.take has no out=, and its table is no field: capture it, or name it in "
            "@vk.stencil(static=...). To read a field at computed offsets, use vk.sample."
        )
    mode = checks.choice("mode", mode, ("raise", "wrap", "clip"))
    if compounds.has_components(a) and any(isinstance(each, Tracer) for each in a):
        chosen = _take(np.arange(len(a), dtype=np.int32), indices, mode=mode)
        return np.select([chosen == number for number in range(len(a))], [*a], a[-1])
    table = checks.voxel_array(a, allow_complex=True)
    if axis is not None and table.ndim > 1:
        raise InputError("In a stencil, np.take gives one entry. Take each column from a table of its own.")
    if not 0 < table.size <= _MAX_ENTRIES:
        raise InputError(f"A table has 1 to {_MAX_ENTRIES} entries, not {table.size}.")
    index = (
        indices % table.size
        if mode == "wrap"
        else indices.clip(0, table.size - 1)
        if mode == "clip"
        else indices
    )
    return _entry("take", table.ravel(), index)


def _entry(operation: str, table: np.ndarray, index: Tracer) -> Tracer:
    if table.dtype.kind == "c":
        return complex_tracer(_entry(operation, table.real, index), _entry(operation, table.imag, index))
    entry = Tracer(node(operation, number_node(index), detail=Table.of(table)))
    return entry != 0 if table.dtype.kind == "b" else entry


@implements(np.interp)
def _interp(
    x: Tracer, xp: ArrayLike, fp: ArrayLike, left: object = None, right: object = None, period: object = None
) -> Tracer:
    if any(isinstance(each, Tracer) for given in (xp, fp) for each in compounds.components(given)):
        raise InputTypeError(
            "np.interp takes its tables as plain numbers. Capture them, or make them static."
        )
    knots, values = checks.voxel_array(xp).astype(float), checks.voxel_array(fp, allow_complex=True) + 0.0
    if knots.ndim != 1 or knots.shape != values.shape or not 0 < knots.size <= _MAX_ENTRIES:
        raise InputError(
            f"np.interp takes two flat tables of one length, not {knots.shape} and {values.shape}."
        )
    x = as_tracer(x).astype(float)
    if period is not None:
        length = checks.positive("period", abs(checks.finite("period", period)))
        order, left, right = np.argsort(knots % length), None, None
        x, knots, values = x % length, knots[order] % length, values[[order[-1], *order, order[0]]]
        knots = np.concatenate([knots[-1:] - length, knots, knots[:1] + length])
    widths = np.diff(knots)
    if not (np.isfinite(knots).all() and (widths >= 0).all()):
        raise InputError("np.interp needs finite points xp in increasing order. Sort both tables by them.")
    inside = x.clip(knots[0], knots[-1])
    piece = _piece(inside, knots)
    # The last piece starts at the last point, and is flat.
    with np.errstate(all="ignore"):
        slopes = np.append(np.where(widths > 0, np.diff(values) / widths, 0), 0)
    start, slope, knot = (_entry("lookup", table, piece) for table in (values, slopes, knots))
    result = start + slope * (inside - knot)
    for given, is_outside in ((left, x < knots[0]), (right, x > knots[-1])):
        result = result if given is None else as_tracer(np.where(is_outside, given, result))  # type: ignore[call-overload]
    return result


def _piece(x: Tracer, knots: np.ndarray) -> Tracer:
    """Returns the index of the last of the `knots` that is not above `x`."""
    count, span = len(knots), knots[-1] - knots[0]
    if span and np.allclose(np.diff(knots), span / (count - 1), rtol=1e-9, atol=0):
        return apply("floor", (x - knots[0]) * ((count - 1) / span))
    # This is a binary search. No comparison with the padding holds.
    steps = (count - 1).bit_length()
    padded, piece = np.append(knots, [np.nan] * (2**steps - count)), as_tracer(0.0)
    for step in (2**power for power in reversed(range(steps))):
        piece = piece + step * (x >= _entry("lookup", padded, piece + step)).astype(float)
    return piece
