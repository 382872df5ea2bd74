"""An HDF5 file that appears only when it is whole, and fails cleanly on a full disk."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from volkit.errors import VolkitError
from volkit.host.files import atomic_write


@contextmanager
def new_file(path: Path, overwrite: bool) -> Iterator[Any]:
    import h5py

    with atomic_write(path, overwrite) as partial:
        # HDF5 crashes if it cannot write what it has cached of a dataset that it closes.
        # No other program knows this name, and a cluster's disks may have no locks.
        file = h5py.File(partial, "w", rdcc_nbytes=0, locking=False)
        try:
            yield file
            file.close()
        except RuntimeError as error:
            if isinstance(error, VolkitError):
                raise
            raise OSError(" ".join(str(error).split())) from error
        finally:
            # After a failed write this fails too, and would hide the cause.
            with suppress(OSError, RuntimeError):
                file.close()
