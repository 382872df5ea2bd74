"""Electromagnetic waves, by Yee's scheme."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from volkit import fd
from volkit.checks import Shaped, Triple
from volkit.errors import InputError
from volkit.models.model import ModelOptions, Range, on_all_ranks, spacing_of
from volkit.models.open_domain import OpenModel
from volkit.stencils.stencil import stencil
from volkit.stencils.tracing.intrinsics import index


@stencil(static=("spacing", "walled"))
def maxwell(
    electric: Sequence[Any], magnetic: Sequence[Any], permittivity: Any, permeability: Any, conductivity: Any,  # noqa: ANN401
    dt: Any, spacing: Triple, walled: Sequence[bool],  # noqa: ANN401
) -> tuple[list[Any], list[Any]]:  # fmt: skip
    def curl(field: Sequence[Any], stagger: int) -> list[Any]:
        def d(component: int, axis: int) -> Any:  # noqa: ANN401
            return fd.derivative(field[component], axis, spacing=spacing, stagger=stagger)

        return [d(1, 2) - d(2, 1), d(2, 0) - d(0, 2), d(0, 1) - d(1, 0)]

    magnetic = [h - dt / permeability * each for h, each in zip(magnetic, curl(electric, 1), strict=True)]
    gain = dt / (permittivity + conductivity * (dt / 2))
    new = [e + gain * (each - conductivity * e) for e, each in zip(electric, curl(magnetic, -1), strict=True)]
    for axis in np.flatnonzero(walled).tolist():
        # The low wall runs through the first voxels. The high one lies beyond the last, where all is zero.
        new = [each if a == axis else np.where(index(axis) == 0, 0, each) for a, each in enumerate(new)]
    return new, magnetic


class Maxwell(OpenModel):
    """Electromagnetic waves in an isotropic medium that may conduct.

    This is a `Simulation` with the evolving fields "electric" and "magnetic", which are E and H with the
    components (z, y, x). Its coefficients are "permittivity", "permeability" and "conductivity". The fields
    start at zero. A `Source` or a `Receiver` names a component, such as "electric[0]".

    Any consistent units serve. With relative constants the speed of light is 1, so times are in units of
    length.

    The grid is Yee's. Each electric component lies half a voxel up its own axis, and each magnetic one half a
    voxel up the other two. All take their own voxel's medium. The magnetic field is half a step behind.

    Each face gets a perfectly matched layer outside the grid of `permittivity`. The fields include those
    layers, and `interior` cuts them off. An axis of one voxel has no faces, as in a 2D problem.

    Parameters
    ----------
    permittivity : array_like, Field, Volume or dataset
        The permittivity at each voxel, above zero. It has three axes. The fields are float64 if a coefficient
        is, and else float32.
    permeability : float, array_like, Field, Volume or dataset, default 1.0
        The permeability, above zero.
    conductivity : float, array_like, Field, Volume or dataset, default 0.0
        The conductivity, not negative.
    spacing : float or sequence of three floats, default None
        The distance between voxels, for all axes or for (z, y, x). By default it is that of `permittivity` if
        that is a `Volume`, and otherwise 1.
    dt : float, default None
        The time step, above zero. By default it is 0.85 of the largest stable one.
    absorbing : int, default 20
        The thickness of the absorbing layers, in voxels. With 0 the grid is a cavity, whose walls conduct
        perfectly. They run through the first voxels' centres, and one voxel beyond the last.
    origin : sequence of three floats, default (0.0, 0.0, 0.0)
        The position (z, y, x) of the first voxel of `permittivity`.
    **options
        The other options of `Simulation`, such as `device`, `receivers` and `comm`. `check_finite` is on.

    Attributes
    ----------
    interior : tuple of three slices
        The index that cuts the absorbing layers off a field.

    Raises
    ------
    VolkitError
        If `dt` is unstable, or a coefficient is out of range or of another shape.

    Examples
    --------
    >>> model = vk.models.Maxwell(np.full((8, 8, 8), 3, np.float32), absorbing=0)
    >>> model.add(vk.Source("electric[0]", (4, 4, 4), [1.0]))
    >>> model.step()
    >>> round(model.dt, 3), model["electric"][0].max()
    (0.85, 1.0)
    """

    @on_all_ranks
    def __init__(
        self,
        permittivity: Shaped | ArrayLike,
        permeability: Shaped | ArrayLike = 1.0,
        conductivity: Shaped | ArrayLike = 0.0,
        spacing: float | Sequence[float] | np.ndarray | None = None,
        dt: float | None = None,
        absorbing: int = 20,
        *,
        origin: Sequence[float] | np.ndarray = (0.0, 0.0, 0.0),
        **options: Unpack[ModelOptions],
    ) -> None:
        edges, flat = spacing_of(permittivity, spacing), self._flat_axes(permittivity)
        self._surround(permittivity, absorbing, flat[:, None].repeat(2, 1))
        given = {"permittivity": permittivity, "permeability": permeability, "conductivity": conductivity}
        medium = {name: self._padded(name, each) for name, each in given.items()}
        arguments = {
            "electric": [0.0] * 3,
            "magnetic": [0.0] * 3,
            **medium,
            "spacing": edges,
            "walled": (~flat).tolist(),
        }
        placement = self._placement(permittivity, edges, origin, options.pop("device", None))
        boundary = np.where(flat, "wrap", "constant").tolist()
        super().__init__(
            maxwell, arguments, tuple(medium), dt, {"boundary": boundary, **placement, **options}
        )
        self._add_layers([_highest_speed(self._ranges) * self.dt / edge for edge in edges])

    def _stable_dt(self, ranges: dict[str, Range]) -> float:
        return 1 / (_highest_speed(ranges) * math.sqrt(self._inverse_spacing_squared))


def _highest_speed(ranges: dict[str, Range]) -> float:
    if not (product := ranges["permittivity"].low * ranges["permeability"].low):
        raise InputError("permittivity and permeability must be above zero, everywhere.")
    return 1 / math.sqrt(product)
