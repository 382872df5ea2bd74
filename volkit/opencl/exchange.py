"""Chooses how voxels pass between fields and other libraries: shared, copied on a card, or by the host."""

import os
from collections.abc import Callable, Sequence

import numpy as np

from volkit import dlpack, foreign_arrays
from volkit.errors import InputBufferError, InputError
from volkit.foreign_arrays import ForeignArray
from volkit.opencl.devices.device import Device, DeviceLike, devices, runtime_of
from volkit.opencl.drivers import cuda
from volkit.opencl.field_state import FieldState
from volkit.opencl.voxels import cuda_copies, loans
from volkit.opencl.voxels.storage import MemoryLayout


def dlpack_device(device: Device) -> tuple[int, int]:
    """Returns where other libraries find this device's fields: on its CUDA card, or else on the host."""
    card = runtime_of(device).allocator.card
    return dlpack.HOST if card is None else (dlpack.CUDA, card.ordinal)


def device_for(array: ForeignArray, requested: DeviceLike) -> Device:
    """Returns the device for an array on a GPU: the one that the user chose, or else the array's card."""
    device = Device(requested)
    is_chosen = requested is not None or os.environ.get("VOLKIT_DEVICE") or os.environ.get("PYOPENCL_CTX")
    if is_chosen or not runtime_of(device).capabilities.cuda_sharing or _obstacle(array, device) is None:
        return device
    return next((each for each in devices() if _obstacle(array, each) is None), device)


def _obstacle(array: ForeignArray, device: Device) -> str | None:
    """Returns why an array on a GPU cannot reach a device directly, or None if it can."""
    kind, number = foreign_arrays.device_of(array) or dlpack.HOST
    if kind not in (dlpack.CUDA, dlpack.CUDA_MANAGED):
        return "only CUDA's memory can be shared"
    if reason := runtime_of(device).allocator.cuda_obstacle:
        return reason
    return None if dlpack_device(device)[1] == number else f"the array is on another card than {device.name}"


def cuda_source(array: ForeignArray, device: Device) -> dlpack.Tensor | None:
    """Returns the memory of an array on a GPU, or None, with a notice, if it must go by the host."""
    if reason := _obstacle(array, device):
        foreign_arrays.announce_host_route(reason)
        return None
    return foreign_arrays.tensor_of(array, stream=cuda.STREAM)


def cuda_target(name: str, array: ForeignArray, device: Device) -> dlpack.Tensor:
    """Returns the memory of an output on a GPU, or raises if the device cannot write to it."""
    if reason := _obstacle(array, device):
        raise InputError(
            f"{name} cannot be written on its GPU, since {reason}. Leave it out, and take the result."
        )
    tensor = foreign_arrays.writable_tensor_of(name, array, stream=cuda.STREAM)
    if not tensor.memory.flags.c_contiguous or tensor.memory.dtype.kind == "c":
        raise InputError(
            f"On a GPU, {name} must be real and C-contiguous. Leave it out, and take the result."
        )
    return tensor


def capsule(
    parts: Sequence[FieldState],
    shape: tuple[int, ...],
    dtype: np.dtype,
    download: Callable[[], np.ndarray],
    stream: object,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> object:
    """Implements `__dlpack__` for a field of one part, or of two if it is complex.

    The values are complete when it returns, so they are ready on whichever `stream` the consumer names.
    """
    state = parts[0]
    runtime, own = runtime_of(state.device), dlpack_device(state.device)
    wanted = own if dl_device is None else (int(dl_device[0]), int(dl_device[1]))
    if wanted not in (own, dlpack.HOST):
        raise InputBufferError(
            f"This field can go to the DLPack device {own} or to the host, but not to {wanted}. "
            "Take it there, and then move it with the other library."
        )
    if own == dlpack.HOST and stream not in (None, -1):
        raise InputBufferError(
            f"This field goes to the host, which has no streams. Pass None, not {stream!r}."
        )
    reason = _reason_to_copy(parts, wanted)
    if reason and copy is not None and not copy:
        raise InputBufferError(f"This field cannot be shared, since {reason}. Leave out copy=False.")
    if not reason and not copy:
        memory = _loan_of(state, wanted).lend(shape, dtype)
    elif wanted == dlpack.HOST:
        if dl_device is None and not runtime.capabilities.is_cpu:
            foreign_arrays.announce_host_route(runtime.allocator.cuda_obstacle or "")
        memory = download()
    else:
        views = [each.view() for each in parts]
        copied = cuda_copies.interleaved(*views) if len(parts) == 2 else cuda_copies.shareable_copy(*views)
        memory = loans.CudaLoan(copied).lend(shape, dtype)
    return dlpack.capsule_of(memory, wanted, max_version, is_copy=bool(reason or copy))


def _reason_to_copy(parts: Sequence[FieldState], wanted: tuple[int, int]) -> str | None:
    if len(parts) == 2:
        return "its real and imaginary parts are stored apart"
    if parts[0].is_shared:
        return "a pyopencl array shares its memory"
    device = parts[0].device
    if wanted == dlpack.HOST and (
        wanted != dlpack_device(device) or not loans.can_lend_to_host(runtime_of(device))
    ):
        return "the host cannot use its device's memory"
    return None


def _loan_of(state: FieldState, wanted: tuple[int, int]) -> loans.Loan:
    """Returns a field's loan. If it has none, its voxels first move to where the borrower can use them."""
    if loan := state.live_loan():
        return loan
    # A snapshot keeps the old memory, since the borrower may write at any time.
    storage = state.storage.copy(MemoryLayout.DENSE) if state.has_snapshot else state.storage
    if wanted == dlpack.HOST:
        state.loan = loans.HostLoan(storage.to(MemoryLayout.DENSE))
    else:
        state.loan = loans.CudaLoan(cuda_copies.shareable(storage))
    state.storage, state.snapshot = state.loan.storage, None
    return state.loan
