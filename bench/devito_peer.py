"""Devito's version of the heat and wave steps, with OpenMP on all cores."""

from typing import Any

from numpy.typing import NDArray

from volkit.errors import VolkitError


class DevitoRun:
    """Starts from rest at `u`. `c2` is a number for heat, and an array for the wave. Faces hold zero."""

    name = "Devito"

    def __init__(self, u: NDArray[Any], c2: Any, accuracy: int, is_wave: bool) -> None:
        try:
            import devito
        except ImportError as error:
            raise VolkitError("Devito is missing. Install it with: pip install 'volkit[peers]'") from error

        devito.configuration["log-level"] = "WARNING"
        grid = devito.Grid(shape=u.shape, extent=tuple(float(n - 1) for n in u.shape))
        self._u = field = devito.TimeFunction(
            name="u", grid=grid, space_order=accuracy, time_order=1 + is_wave
        )
        field.data[:] = u
        if is_wave:
            speed = devito.Function(name="c2", grid=grid, space_order=accuracy)
            speed.data[:] = c2
            update = 2 * field - field.backward + speed * field.laplace
        else:
            update = field + c2 * field.laplace
        self._operator = devito.Operator(
            devito.Eq(field.forward, update), subs=grid.spacing_map, language="openmp"
        )
        self._time = int(is_wave)

    def step(self, count: int) -> None:
        self._operator.apply(time_m=self._time, time_M=self._time + count - 1)
        self._time += count

    def gather(self, name: str) -> Any:
        return self._u.data[self._time % len(self._u.data)]
