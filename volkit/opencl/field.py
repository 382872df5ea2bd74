"""`Field`: a 3D array on a device."""

import sys
import threading
import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit import checks
from volkit.checks import Shape
from volkit.errors import InputError, InputTypeError
from volkit.opencl.array_protocol import ArrayProtocol, read_only
from volkit.opencl.devices.device import Device, runtime_of
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.drivers.driver import cl
from volkit.opencl.memory.allocator import Block
from volkit.opencl.voxels import reductions, slicing
from volkit.opencl.voxels.storage import MemoryLayout, Storage

MAX_AXIS = 2**30 - 1024  # kernels fold coordinates up to twice this in 32 bits


class Field(ArrayProtocol):
    """A 3D array on a device. Made from a pyopencl array, it shares that memory; anything else is copied."""

    _device: Device
    _storage: Storage
    # Others hold the buffer too, so it must stay where it is.
    _shared: bool = False
    _hold: "weakref.ref[Hold] | None" = None

    def __init__(self, array: Any, device: Any = None) -> None:
        if is_pyopencl_array(array):
            self._share(array, device)
            return
        array = as_voxels(array)
        self._device = array.device if isinstance(array, Field) and device is None else Device(device)
        shape, dtype = checked_shape(array.shape), checks.voxel_dtype(array.dtype)
        self._storage = Storage.empty(runtime_of(self._device), shape, dtype, MemoryLayout.PADDED)
        self.set(array)

    def _share(self, array: Any, device: Any) -> None:
        shape, dtype = checked_shape(array.shape), checks.voxel_dtype(array.dtype)
        plain = isinstance(array.base_data, cl.MemoryObjectHolder) and dtype == array.dtype
        if not plain or array.offset or not array.flags.c_contiguous:
            raise InputError("A pyopencl array must be a C-contiguous, native-order buffer with no offset.")
        if device is None and array.queue is None:
            raise InputError("This pyopencl array has no queue. Pass device=vk.Device(queue).")
        self._device = Device(array.queue if device is None else device)
        runtime = runtime_of(self._device)
        if runtime.capabilities.checked:
            raise InputError("A checked device guards only its own buffers. Pass array.get() instead.")
        if array.context != runtime.queue.context:
            raise InputError("This pyopencl array belongs to another context. Pass device=vk.Device(queue).")
        if array.queue is not None and array.queue != runtime.queue:
            array.queue.finish()
        self._storage = Storage(
            runtime, Block(array.base_data, array.nbytes), shape, dtype, MemoryLayout.DENSE
        )
        self._shared = True

    @property
    def shape(self) -> Shape:
        return self._storage.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._storage.dtype

    @property
    def device(self) -> Device:
        return self._device

    def numpy(self) -> NDArray[Any]:
        """The values as a new array. Waits for queued work."""
        out = np.empty(self.shape, self.dtype)
        download(self._storage, out)
        return out

    def set(self, array: Any) -> None:
        """Replaces the values with those of an array or a field of the same shape."""
        array = as_voxels(array)
        if array.shape != self.shape:
            raise InputError(f"Cannot set a field of shape {self.shape} from shape {array.shape}.")
        if not np.can_cast(array.dtype, self.dtype, "same_kind"):
            raise InputTypeError(f"Cannot store {array.dtype} in a {self.dtype} field. Use astype first.")
        if array is not self and is_held(self):
            adopt(self, Storage.empty(self._storage.runtime, self.shape, self.dtype, MemoryLayout.PADDED))
        if isinstance(array, Field) and array.device is self.device and array.dtype == self.dtype:
            if array._storage.block.handle != self._storage.block.handle:
                self._storage.fill_from(array._storage)
            return
        target = self._storage
        if target.layout is MemoryLayout.IMAGE:
            target = Storage.empty(target.runtime, self.shape, self.dtype, MemoryLayout.PADDED)
        target.runtime.transfers.upload(target.block, np.asarray(array), self.dtype, target.pitch)
        self._storage = target

    def __getitem__(self, index: Any) -> Any:
        """A read-only copy of just these voxels, chosen by integers and slices. Waits for queued work."""
        return read_only(slicing.read(self._storage, index))

    def min(self) -> Any:
        """As a Python number; NaN if any voxel is."""
        return reductions.reduce(self._storage, "min")

    def max(self) -> Any:
        """As a Python number; NaN if any voxel is."""
        return reductions.reduce(self._storage, "max")

    def sum(self) -> Any:
        """As a Python number, added up on the device."""
        return reductions.reduce(self._storage, "sum")

    def norm(self) -> float:
        """The root of the sum of squares."""
        return float(reductions.reduce(self._storage, "norm"))

    def copy(self) -> "Field":
        """An independent field with the same values, copied on the device."""
        layout = MemoryLayout.IMAGE if self._storage.layout is MemoryLayout.IMAGE else MemoryLayout.PADDED
        return wrap(self._device, self._storage.copy(layout))

    def to_pyopencl(self) -> Any:
        """A pyopencl array that shares this field's memory from now on."""
        import pyopencl.array

        break_hold(self)
        self._storage = self._storage.to(MemoryLayout.DENSE)
        self._storage.block.home = None
        self._shared = True
        queue, buffer = self._storage.runtime.queue, self._storage.block.handle
        return pyopencl.array.Array(queue, self.shape, self.dtype, data=buffer)

    def __copy__(self) -> "Field":
        return self.copy()

    def __deepcopy__(self, memo: object) -> "Field":
        return self.copy()

    def __repr__(self) -> str:
        return f"<Field {self.shape} {self.dtype} on {self._device.name}>"


Voxels = Field | np.ndarray


def as_voxels(data: object) -> Voxels:
    """Turns a user's array into voxels, without a copy where that is possible.

    What is on a device becomes a `Field`, and anything else a NumPy array of numbers.
    """
    if isinstance(data, Field):
        return data
    return Field(data) if is_pyopencl_array(data) else checks.voxel_array(data)


# What follows is how the rest of volkit reaches inside a field.


class Hold:
    """A field's values as of now, kept without a copy: while it lives, new values go to other memory.

    What must write in place breaks the hold instead.
    """

    def __init__(self, field: Field) -> None:
        self._device, self._lock = field.device, threading.Lock()
        self._storage: Storage | None = field._storage
        if field._shared or is_held(field):
            self._storage = field._storage.copy(MemoryLayout.PADDED)
        else:
            field._hold = weakref.ref(self)

    def copy(self) -> Field | None:
        with self._lock:
            return wrap(self._device, self._storage.copy(MemoryLayout.PADDED)) if self._storage else None


def is_held(field: Field) -> bool:
    return field._hold is not None and field._hold() is not None


def break_hold(field: Field) -> None:
    if field._hold and (hold := field._hold()):
        with hold._lock:
            hold._storage = field._hold = None


def is_pyopencl_array(value: object) -> bool:
    module = sys.modules.get("pyopencl.array")
    return module is not None and isinstance(value, module.Array)


def checked_shape(shape: tuple[int, ...]) -> Shape:
    if max(shape, default=0) > MAX_AXIS:
        raise InputError(f"An axis may have at most {MAX_AXIS} voxels, but the shape is {shape}.")
    return checks.voxel_shape(shape)


def common_device(fields: Iterable[Field], requested: Any) -> Device:
    """The device to compute on: the one requested, else the fields', else the default."""
    device = None if requested is None else Device(requested)
    for field in fields:
        device = device or field.device
        if field.device is not device:
            raise InputError(
                f"A field is on {field.device}, but the work is on {device}. "
                "Copy it there with vk.Field(field, device=...)."
            )
    return device or Device()


def wrap(device: Device, storage: Storage) -> Field:
    field = Field.__new__(Field)
    field._device, field._storage = device, storage
    return field


def dense_field(array: NDArray[Any], device: Device) -> Field:
    """A field without padding, for a reader that wants none."""
    shape, dtype = checked_shape(array.shape), checks.voxel_dtype(array.dtype)
    field = wrap(device, Storage.empty(runtime_of(device), shape, dtype, MemoryLayout.DENSE))
    field.set(array)
    return field


def upload(runtime: Runtime, array: NDArray[Any], dtype: np.dtype[Any]) -> Storage:
    """`array`, cast to `dtype` as NumPy does."""
    storage = Storage.empty(runtime, checked_shape(array.shape), dtype, MemoryLayout.PADDED)
    runtime.transfers.upload(storage.block, array, dtype, storage.pitch)
    return storage


def download(storage: Storage, out: NDArray[Any]) -> None:
    storage = storage.as_buffer()
    storage.runtime.transfers.download(storage.block, out, storage.dtype, storage.pitch)


def storage_of(field: Field) -> Storage:
    return field._storage


def is_shared(field: Field) -> bool:
    return field._shared


def buffer_layout(field: Field) -> MemoryLayout:
    """The layout that `field` has, or would take, as a buffer."""
    return MemoryLayout.DENSE if field._shared else MemoryLayout.PADDED


def in_layout(field: Field, layout: MemoryLayout) -> Storage:
    """The field's voxels in `layout`, which it keeps from now on unless its buffer is shared."""
    storage = field._storage.to(layout)
    if not field._shared:
        field._storage = storage
    return storage


def adopt(field: Field, storage: Storage) -> None:
    """Makes freshly computed `storage` the field's contents."""
    if not field._shared:
        field._storage, field._hold = storage, None
    elif storage.block is not field._storage.block:
        field._storage.fill_from(storage)
