"""`Source` and `Receiver`: points at which a field is driven or sampled."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.errors import InputError, InputTypeError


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
