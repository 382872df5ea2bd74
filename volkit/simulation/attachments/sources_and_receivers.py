"""`Source` and `Receiver`: points at which a field is driven or sampled."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit.checks import Shape, Triple
from volkit.errors import InputError, InputTypeError
from volkit.opencl.devices.runtime import BoundLaunch, Runtime
from volkit.opencl.memory.allocator import Block
from volkit.opencl.voxels.storage import MemoryLayout, Storage
from volkit.simulation.attachments.hook import Hook
from volkit.simulation.attachments.quads import quad_kernel
from volkit.simulation.mpi.slab import Slab
from volkit.stencils.execution.launching import Box


def _numbers(what: str, given: Any) -> NDArray[np.float64]:
    try:
        array = np.asarray(given).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputTypeError(f"{what} must be an array of real numbers.") from error
    if not np.isfinite(array).all():
        raise InputError(f"{what} must be finite.")
    array.flags.writeable = False
    return array


class Probe:
    def __init__(self, field: str, points: Any) -> None:
        self._field, self._points = field, np.atleast_2d(_numbers("points", points))
        if self._points.shape[1:] != (3,) or not len(self._points):
            raise InputError(f"points is one (z, y, x), or a list of them; not shape {np.shape(points)}.")

    @property
    def field(self) -> str:
        return self._field

    @property
    def points(self) -> NDArray[np.float64]:
        return self._points

    @property
    def _identity(self) -> list[Any]:
        fingerprint = hashlib.sha256(self._points.astype("<f8").tobytes()).hexdigest()[:12]
        return [self._field, len(self._points), fingerprint]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._field!r} at {len(self._points)} point(s)>"


class Source(Probe):
    """After each step, adds `signal[step]`, or `signal[step, point]`, to `field` at each of `points`.

    Points are physical, with the first voxel's centre at 0. Past the signal's end nothing is added.
    """

    def __init__(self, field: str, points: Any, signal: Any) -> None:
        super().__init__(field, points)
        self._signal = _numbers("signal", signal)
        if self._signal.ndim == 0 or self._signal.shape[1:] not in ((), (len(self.points),)):
            raise InputError(
                f"signal has shape (steps,) or (steps, {len(self.points)}), not {self._signal.shape}."
            )

    @property
    def signal(self) -> NDArray[np.float64]:
        return self._signal

    @signal.setter
    def signal(self, signal: Any) -> None:
        new = _numbers("signal", signal)
        if new.ndim == 0 or new.shape[1:] != self._signal.shape[1:]:
            raise InputError(
                f"A new signal may differ from {self._signal.shape} only in its steps, but is {new.shape}."
            )
        self._signal = new


class Receiver(Probe):
    """Samples `field` at each of `points` after each step, once the sources have been added."""

    _read: Callable[[], NDArray[Any]] | None = None

    @property
    def traces(self) -> NDArray[Any]:
        """A new array of shape (steps, points). Waits for queued work."""
        return self._read() if self._read else np.empty((0, len(self.points)), np.float32)


_WINDOW_BYTES = 1 << 20  # of a signal or of traces, on the device at a time


def grid_positions(points: NDArray[Any], shape: Shape, spacing: Triple, origin: Triple) -> NDArray[Any]:
    positions, last = (points - origin) / spacing, np.subtract(shape, 1)
    outside = ((positions < -1e-6) | (positions > last + 1e-6)).any(axis=1)
    if outside.any():
        end = tuple((origin + last * spacing).tolist())
        raise InputError(
            f"The point {tuple(points[outside][0].tolist())} is outside the grid, "
            f"which spans {origin} to {end}. Points are (z, y, x), in the units of spacing."
        )
    return np.asarray(np.clip(positions, 0, last))


class Site(NamedTuple):
    """Where a probe meets a field."""

    runtime: Runtime
    slot: int
    positions: NDArray[Any]
    shape: Shape
    dtype: np.dtype[Any]
    slab: Slab


def _contacts(site: Site, planes: range) -> tuple[NDArray[Any], ...]:
    """The quads that the points touch in `planes`; and each contact's point, quad and trilinear weights."""
    corners = np.array(list(product((0, 1), repeat=3)))
    voxels = np.floor(site.positions).astype(np.int64)[:, None] + corners
    shares = (1 - abs(voxels - site.positions[:, None])).prod(axis=2).ravel()
    touching = np.flatnonzero(shares)
    z, y, x = voxels.reshape(-1, 3)[touching].T
    found, z = site.slab.find(z, planes)
    touching, y, x = touching[found], y[found], x[found]
    quads, quad_numbers = np.unique(np.column_stack([x // 4, y, z, 0 * z]), axis=0, return_inverse=True)
    weights = shares[touching, None] * (x[:, None] % 4 == np.arange(4))
    return quads, touching // 8, quad_numbers.ravel(), weights


class Probing(Hook):
    """A launch has an item for each point if `by_point`, else for each quad that the points touch."""

    def __init__(self, site: Site, columns: int, by_point: bool) -> None:
        runtime, slot, positions, shape, dtype, slab = site
        self.slot, self._runtime, self._columns = slot, runtime, columns
        self._real = real = np.result_type(np.float32, dtype)
        # A source also drives the ghosts, which take part in the next steps.
        quads, points, quad_numbers, weights = _contacts(site, slab.own if by_point else slab.held)
        if by_point:
            self._count, owners, partners = len(positions), points, quad_numbers
        else:
            self._count, owners, partners = len(quads), quad_numbers, points % columns
        order = np.argsort(owners, kind="stable")
        starts = np.searchsorted(owners[order], np.arange(self._count + 1))
        tables = [each.astype(np.int32) for each in (quads, starts, partners[order])]
        self._tables = [runtime.upload(each) for each in (*tables, weights[order].astype(real)) if len(quads)]
        room = min(_WINDOW_BYTES, runtime.capabilities.max_alloc)
        self._rows = max(room // (columns * real.itemsize), 1)
        self._values = runtime.allocator.buffer(self._rows * columns * real.itemsize)
        self._staged = runtime.allocator.buffer(4 * max(self._count, 1) * real.itemsize)
        self._bound: dict[Block, list[BoundLaunch]] = {}
        self.rows, self._everywhere = quads[:, [2, 1]], (0, len(slab.held), 0, shape[1])
        self._touches: dict[Box, bool] = {}

    def _launch(self, storage: Storage, stages: tuple[str, ...], row: int, box: Box | None) -> None:
        box = box or self._everywhere
        if box not in self._touches:
            z, y = self.rows.T
            self._touches[box] = bool(((box[0] <= z) & (z < box[1]) & (box[2] <= y) & (y < box[3])).any())
        if not self._touches[box]:
            return
        if storage.block not in self._bound:
            # Grids that have left the rotation must not be kept alive.
            if len(self._bound) >= 8:
                self._bound.clear()
            self._bound[storage.block] = [self._bind(storage, stage) for stage in stages]
        for launch in self._bound[storage.block]:
            launch.change(0, np.uint32(row * self._columns))
            launch.change(1, np.array(box, np.int32))
            launch.enqueue()

    def _bind(self, storage: Storage, stage: str) -> BoundLaunch:
        kernel = quad_kernel(storage, "simulation/sources_and_receivers.cl", "transfer_points", stage)
        sizes = map(np.int32, (storage.shape[1], storage.pitch, self._count))
        arguments = [
            np.uint32(0),
            np.zeros(4, np.int32),
            storage.block,
            *sizes,
            *self._tables,
            self._values,
            self._staged,
        ]
        return self._runtime.bind(kernel, (self._count,), self._runtime.fit_group(kernel, (64,)), arguments)


class Injection(Probing):
    def __init__(self, site: Site, signal: NDArray[Any]) -> None:
        self._largest = np.finfo(site.dtype).max
        self._given: NDArray[Any] | None = None
        self.follow(signal)
        super().__init__(site, self._signal.shape[1], by_point=False)

    def follow(self, signal: NDArray[Any]) -> None:
        """Takes up the source's signal, if that has been replaced."""
        if signal is self._given:
            return
        if abs(signal).max(initial=0) > float(self._largest):
            raise InputError(f"The signal exceeds {self._largest:g}, the most that the field can hold.")
        self._given = signal
        self._signal = signal if signal.ndim == 2 else signal[:, None]
        self._window = range(0)  # the steps whose values are on the device

    def is_active(self, step: int) -> bool:
        return step < len(self._signal)

    def prepare(self, step: int, count: int) -> bool:
        if step not in self._window or step + count > self._window.stop:
            self._window = range(step, step + self._rows)
            part = self._signal[step : self._window.stop].reshape(1, 1, -1)
            self._runtime.transfers.upload(self._values, part, self._real, part.size)
        return count <= self._rows

    def apply(self, slots: Sequence[Storage], step: int, box: Box | None = None) -> None:
        storage = slots[self.slot]
        if self.is_active(step):
            stages = ("STAGE", "UNSTAGE") if storage.layout is MemoryLayout.IMAGE else ("INJECT",)
            self._launch(storage, stages, step - self._window.start, box)


class Recording(Probing):
    def __init__(self, site: Site) -> None:
        super().__init__(site, len(site.positions), by_point=True)
        self._ranks = site.slab.ranks
        self.reset(np.empty((0, self._columns)))

    def reset(self, traces: NDArray[Any]) -> None:
        self._parts = [traces.astype(self._real)]
        self._summed = 1  # the parts that hold what all ranks have recorded
        self._waiting = range(0)  # the steps whose samples are still on the device

    def prepare(self, step: int, count: int) -> bool:
        if len(self._waiting) + count > self._rows:
            self._collect()
        if not self._waiting:
            self._waiting = range(step, step)
            self._runtime.clear(self._values)
        return count <= self._rows

    def apply(self, slots: Sequence[Storage], step: int, box: Box | None = None) -> None:
        storage = slots[self.slot]
        self._launch(storage, ("RECORD",), step - self._waiting.start, box)
        self._waiting = range(self._waiting.start, max(self._waiting.stop, step + 1))

    def traces(self) -> NDArray[Any]:
        self._collect()
        return np.concatenate(self._parts)

    def add_up(self) -> None:
        """Each rank has recorded what its own planes give."""
        self._collect()
        if new := self._parts[self._summed :]:
            self._parts[self._summed :] = [self._ranks.total("summing traces", np.concatenate(new))]
            self._summed += 1

    def _collect(self) -> None:
        if self._waiting:
            rows = self._runtime.download(self._values, len(self._waiting) * self._columns, self._real)
            self._parts.append(rows.reshape(-1, self._columns).copy())
            self._waiting = range(0)
