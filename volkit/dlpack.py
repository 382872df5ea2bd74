"""Reads and makes DLPack capsules, through which array libraries share memory.

NumPy makes each capsule, so the deleter, which may run on any thread and at exit, is its compiled one. A
capsule that is read is never marked as used, so its producer frees the memory when it is dropped.
"""

import ctypes
from typing import Any, NamedTuple

import numpy as np

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13
HOST = CPU, 0
HOST_KINDS = CPU, CUDA_HOST
VERSION = 1, 0
BFLOAT16 = "bfloat16"

_READ_ONLY, _IS_COPIED = 1, 2
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_BOOL = 6
_TYPES = {f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)}
_TYPES |= {"bool", "float16", "float32", "float64", "complex64", "complex128", BFLOAT16}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


# These have prototypes of their own, since other packages change those on `ctypes.pythonapi`.
_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _GpuMemory(np.ndarray):
    """An array at a GPU's address. It serves to slice and to describe the memory, and must never be read."""

    def __repr__(self) -> str:
        """Leaves out the values, since a traceback that printed them would crash."""
        return f"<GPU memory {self.shape} {self.dtype}>"

    __str__ = __repr__


class Memory:
    """Describes memory to NumPy. Its arrays keep this object alive, and so the `owner`."""

    def __init__(
        self,
        owner: object,
        address: int,
        shape: tuple[int, ...],
        dtype: np.dtype,
        strides: tuple[int, ...] | None = None,
        read_only: bool = False,
    ) -> None:
        self._owner = owner
        layout = {"shape": shape, "typestr": dtype.str, "strides": strides}
        self.__array_interface__ = {"version": 3, "data": (address, read_only), **layout}

    def as_array(self, on_host: bool) -> np.ndarray:
        return np.asarray(self) if on_host else np.asarray(self).view(_GpuMemory)


class Tensor(NamedTuple):
    """What a capsule holds. For bfloat16, which NumPy lacks, `memory` has the bits as uint16."""

    memory: np.ndarray
    type_name: str
    on_host: bool


def read(producer: Any, **options: object) -> Tensor:  # noqa: ANN401 (an array of any library)
    """Asks an array for its capsule, with these options of `__dlpack__`. Raises BufferError if unreadable."""
    try:
        capsule = producer.__dlpack__(max_version=VERSION, **options)
    except TypeError:
        capsule = producer.__dlpack__(**options)
    tensor, header = _contents(capsule)
    name = "bool" if tensor.code == _BOOL else f"{_KINDS.get(tensor.code)}{tensor.bits}"
    if name not in _TYPES or tensor.lanes != 1:
        raise BufferError(f"volkit has no type like {getattr(producer, 'dtype', name)}. Cast it to float32")
    dtype, shape = np.dtype("uint16" if name == BFLOAT16 else name), tuple(tensor.shape[: tensor.ndim])
    on_host = tensor.device[0] in HOST_KINDS
    if 0 in shape:
        return Tensor(np.empty(shape, dtype), name, on_host)
    steps = tensor.strides[: tensor.ndim] if tensor.strides else ()
    # CuPy divides a negative stride as if it were unsigned, which wrapping around to 64 bits undoes.
    strides = tuple(ctypes.c_int64(dtype.itemsize * each).value for each in steps) or None
    # Writing to a copy would be lost.
    read_only = bool(header and header.flags & (_READ_ONLY | _IS_COPIED))
    memory = Memory(capsule, tensor.data + tensor.byte_offset, shape, dtype, strides, read_only)
    return Tensor(memory.as_array(on_host), name, on_host)


def capsule_of(
    memory: np.ndarray, device: tuple[int, int], max_version: tuple[int, int] | None, is_copy: bool
) -> object:
    """Returns a capsule that keeps `memory` alive, and says that it lies on `device`."""
    try:
        capsule = memory.__dlpack__(max_version=max_version)
    except TypeError:
        capsule = memory.__dlpack__()  # NumPy 2.0 has no versioned capsules.
    tensor, header = _contents(capsule)
    tensor.device[:] = device
    if header and is_copy:
        header.flags |= _IS_COPIED
    return capsule


def _contents(capsule: object) -> tuple[_Tensor, _Versioned | None]:
    """Returns a capsule's tensor, and the header around that if the capsule has a version."""
    name = _name_of(capsule)
    if name == b"dltensor":
        return _Tensor.from_address(_pointer_of(capsule, name)), None
    header = _Versioned.from_address(_pointer_of(capsule, b"dltensor_versioned"))
    if header.version[0] != VERSION[0]:
        raise BufferError(f"Its DLPack version is {header.version[0]}, and volkit reads {VERSION[0]}")
    return header.tensor, header
