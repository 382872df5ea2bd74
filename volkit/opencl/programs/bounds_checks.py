"""Checked devices: buffers between guard zones, and kernels whose every access to them is tested.

Kernels reach a buffer only as `buffer[index]` or `SPAN(buffer, index, count)`, and never through a pointer
into its middle. So a buffer's header can always be found, and its accesses can be found in the source.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from volkit import kernels
from volkit.errors import DeviceError
from volkit.opencl.drivers.driver import cl, enqueue

_GUARD_BYTES = 4096  # a multiple of every device's alignment
_PATTERN = 0xA5
_HEADER = np.dtype([("bytes", "i8"), ("index", "i8"), ("faults", "i4"), ("unused", "i4", 3)])

_POINTER = re.compile(r"(?:__global[^,;(){}*\n]*\*\s*(?:restrict\s+)?|\b(?:VOXELS|FIELD|SOURCE)\s+)(\w+)")


def instrumented(source: str) -> str:
    source = re.sub(r"//.*", "", source)
    names = "|".join(sorted(set(_POINTER.findall(source)))) or "$^"
    if stray := re.search(rf"(?<![\w.])({names})\s*\+[^+=]", re.sub(r"#define SPAN.*", "", source)):
        raise DeviceError(f"A kernel cannot be checked, since it points into the middle of {stray[1]}.")
    # From the back, so that each index has been rewritten before it is wrapped.
    for access in reversed(list(re.finditer(rf"(?<![\w.])((?:\w+->)?(?:{names}))\[", source))):
        end, depth = access.end(), 1
        while depth := depth + {"[": 1, "]": -1}.get(source[end], 0):
            end += 1
        index = source[access.end() : end]
        source = f"{source[: access.end()]}CHECKED({access[1]}, {index}, 1){source[end:]}"
    return kernels.source("common/bounds_checks.cl") + source


def guarded_buffer(queue: Any, nbytes: int) -> Any:
    """The buffer between the zones. Its parent is the whole."""
    whole = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, nbytes + 2 * _GUARD_BYTES)
    _arm(queue, whole)
    inner = whole.get_sub_region(_GUARD_BYTES, nbytes)
    # Intel's CPU runtime forgets a parent that only its part holds.
    inner.whole = whole
    return inner


def _zones(whole: Any) -> list[tuple[int, Any]]:
    """Where each starts, and what it should hold."""
    before, after = np.full((2, _GUARD_BYTES), _PATTERN, np.uint8)
    before[-_HEADER.itemsize :].view(_HEADER)[0] = whole.size - 2 * _GUARD_BYTES, 0, 0, 0
    return [(0, before), (whole.size - _GUARD_BYTES, after)]


def _arm(queue: Any, whole: Any) -> None:
    for start, content in _zones(whole):
        enqueue(cl.enqueue_copy, queue, whole, content, dst_offset=start)


def verify(queue: Any, source: str, blocks: Sequence[Any]) -> None:
    """Waits for the kernel of `source`, and raises its first fault. `blocks` are its arguments."""
    signature = re.findall(r"__kernel[^{]*?void \w+\(([^{]*)\)\s*\{", source)[-1]
    fault = None
    for parameter, block in zip(signature.split(","), blocks, strict=False):
        if hasattr(block, "handle") and (offset := _faulty_offset(queue, block.handle)) is not None:
            name = re.findall(r"\w+", parameter)[-1].removesuffix("_data")
            fault = fault or f"A kernel went outside {name!r}, at {block.describe(offset)}."
    if fault:
        raise DeviceError(f"{fault} This is a fault in volkit or in the driver.")


def _faulty_offset(queue: Any, buffer: Any) -> int | None:
    whole, found = buffer.whole, np.empty(_GUARD_BYTES, np.uint8)
    for start, content in _zones(whole):
        enqueue(cl.enqueue_copy, queue, found, whole, src_offset=start)
        if (changed := np.flatnonzero(found != content)).size:
            _arm(queue, whole)
            header = found[-_HEADER.itemsize :].view(_HEADER)[0]
            return int(
                header["index"] if start == 0 and header["faults"] == 1 else start + changed[0] - _GUARD_BYTES
            )
    return None
