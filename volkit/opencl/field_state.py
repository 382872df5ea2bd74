"""Holds a field's voxels, and knows who else uses their memory."""

import weakref
from dataclasses import dataclass
from typing import Any

from volkit import dlpack
from volkit.opencl.devices.device import Device
from volkit.opencl.voxels import cuda_copies
from volkit.opencl.voxels.loans import Loan
from volkit.opencl.voxels.storage import MemoryLayout, Storage


@dataclass(eq=False, slots=True)
class FieldState:
    """The voxels behind a `Field`. It is a separate object, so that users see none of it.

    The storage always has three axes, so fields with different numbers of axes can share one state.
    """

    device: Device
    storage: Storage
    # A pyopencl array uses the buffer too, so the voxels must stay where they are.
    is_shared: bool = False
    # While this snapshot lives, it uses the same storage, so new values must go to other memory.
    snapshot: weakref.ref[Any] | None = None
    # Other libraries have, or have had, arrays of the storage. It is then reached only through the loan.
    loan: Loan | None = None
    # The field stands in for this CUDA array as an output, which gets the next values that are adopted.
    destination: dlpack.Tensor | None = None

    @property
    def has_snapshot(self) -> bool:
        return self.snapshot is not None and self.snapshot() is not None

    def live_loan(self) -> Loan | None:
        """Returns the loan while another library has an array of it, and ends it after that."""
        if self.loan is not None and not self.loan.has_borrowers:
            self.loan.end()
            self.loan = None
        return self.loan

    def view(self) -> Storage:
        """Returns the voxels, for reading by work that the caller waits for."""
        return loan.view() if (loan := self.live_loan()) else self.storage

    def read(self) -> Storage:
        """Returns the voxels, for work that may stay queued. Lent ones may be a copy."""
        return loan.read(MemoryLayout.DENSE) if self.loan and (loan := self.live_loan()) else self.storage

    def in_layout(self, layout: MemoryLayout) -> Storage:
        if self.loan and (loan := self.live_loan()):
            return loan.read(layout)
        storage = self.storage.to(layout)
        if not self.is_shared:
            self.storage = storage
        return storage

    def adopt(self, storage: Storage) -> None:
        if self.destination is not None:
            cuda_copies.write(self.destination.memory, storage)
            self.destination = None
        if self.is_shared:
            if storage.block is not self.storage.block:
                self.storage.fill_from(storage)
        elif self.loan and (loan := self.live_loan()) and storage.dtype == self.storage.dtype:
            loan.write(storage)
        else:
            # A simulation may widen a field's type, which the borrowers' arrays cannot follow.
            self.storage, self.snapshot, self.loan = storage, None, None
