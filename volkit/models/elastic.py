"""Elastic waves in an isotropic solid, as velocities and stresses on a staggered grid."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from volkit import checks
from volkit.checks import Shaped
from volkit.errors import InputError
from volkit.models.elastic_equations import PAIRS, elastic, elastic_on_supergrid
from volkit.models.model import ModelOptions, Range, grid_of, on_all_ranks, spacing_of
from volkit.models.open_domain import OpenModel, named_faces
from volkit.models.supergrid import Supergrid, fitted_supergrid
from volkit.simulation.attachments.sources_and_receivers import Source
from volkit.simulation.mpi.communicator import ranks_of
from volkit.simulation.pml.layer import FACES
from volkit.simulation.state import inputs
from volkit.stencils.difference_weights import checked_accuracy, exact_weights
from volkit.stencils.tracing import compounds

# Strata and plates guide waves that grow in a PML. With a frequency shift and friction, it holds down those
# of faint strata, and a body's own vibrations. These limits were found on random media.
_MOST_CONTRAST = 1.15  # in speed or impedance
_FEWEST_CELLS = 10
_UNIFORM_SHIFT, _VARIED_SHIFT = 0.01, 0.07
_DAMPING = 0.63  # as a share of the usual, which makes the shortest shear waves echo
# Friction at the outer faces takes the waves that are too long for a layer.
_PML_FRICTION, _SUPERGRID_FRICTION = 1, 0.07  # for each cell that the fastest wave crosses


def _contrast(vp: np.ndarray, vs: np.ndarray, density: np.ndarray) -> float:
    """Returns the largest ratio of two speeds or impedances. A fluid beside a solid makes it infinite."""
    compared = (each for each in (vp, vs, density * vp, density * vs) if each.any())
    return max((float(each.max() / each.min()) if each.all() else math.inf for each in compared), default=1)


def _rules(axes: tuple[int, ...], free: np.ndarray, flat: np.ndarray) -> list[object]:
    """Returns the rules of the velocity or the stress with these axes. A free surface mirrors both."""
    sign = "anti" * (len(axes) == 2)

    def along(axis: int) -> list[str]:
        is_staggered = axes.count(axis) == 1
        images = ("reflect", "mirror") if is_staggered else ("mirror", "reflect")
        return [
            sign + rule if is_free else "constant" for rule, is_free in zip(images, free[axis], strict=True)
        ]

    return ["wrap" if flat[axis] else along(axis) for axis in range(3)]


class Elastic(OpenModel):
    """Elastic waves in an isotropic solid, which may have fluid parts.

    This is a `Simulation` with the evolving fields "velocity", of the components (z, y, x), and "stress", of
    (zz, yy, xx, yx, zx, zy). Its coefficients are "vp", "vs" and "density". The solid starts at rest. `shoot`
    adds explosions, and a `Source` or a `Receiver` names a component, such as "velocity[0]".

    The grid is staggered. The normal stresses lie at the voxels' centres. Each velocity lies half a voxel up
    its own axis, and each shear stress half a voxel up both of its axes. The velocities are half a step
    behind.

    Each face that is not a free surface gets an absorbing layer outside the grid of `vp`. The fields include
    those layers, and `interior` cuts them off. An axis of one voxel has no faces, as in a 2D problem. The
    layers are perfectly matched ones, unless the medium guides waves that would grow in those, as most
    strata and plates do. It then gets supergrid layers, which stretch the grid and damp the shortest waves.

    Parameters
    ----------
    vp : array_like, Field, Volume or dataset
        The speed of pressure waves at each voxel. It has three axes. The fields are float64 if a coefficient
        is, and else float32.
    vs, density : float, array_like, Field, Volume or dataset
        The speed of shear waves, which is 0 in a fluid and always below `vp`, and the density, above zero.
    spacing : float or sequence of three floats, default None
        The distance between voxels, for all axes or for (z, y, x). By default it is that of `vp` if that is a
        `Volume`, and otherwise 1.
    dt : float, default None
        The time step, above zero. By default it is 0.85 of the largest stable one.
    accuracy : int, default 4
        The order of the derivatives: an even number from 2 to 16.
    absorbing : int, default 20
        The thickness of the absorbing layers, in voxels. With 0, those faces reflect.
    free_surface : str or sequence of str, default ()
        The faces that bear no stress, among 'z-', 'z+', 'y-', 'y+', 'x-' and 'x+'. A low one runs through the
        first voxels' centres, and a high one half a voxel beyond the last.
    origin : sequence of three floats, default (0.0, 0.0, 0.0)
        The position (z, y, x) of the first voxel of `vp`.
    supergrid : bool, default False
        Whether to take supergrid layers for any medium. Set it if you will assign a medium that needs them.
    **options
        The other options of `Simulation`, such as `device`, `receivers` and `comm`. `check_finite` is on.

    Attributes
    ----------
    interior : tuple of three slices
        The index that cuts the absorbing layers off a field.
    supergrid : bool
        Whether the layers are supergrid ones.

    Raises
    ------
    VolkitError
        If `dt` is unstable, a coefficient is out of range or of another shape, or a face is unknown.

    See Also
    --------
    Acoustic : Far cheaper, where shear waves do not matter.

    Examples
    --------
    >>> vp = np.full((8, 8, 8), 3000, np.float32)  # in m/s
    >>> model = vk.models.Elastic(vp, 1700, 2200, spacing=10.0, absorbing=4, free_surface="z-")
    >>> model.shape, len(model["stress"]), model["velocity"][0][model.interior].shape
    ((12, 16, 16), 6, (8, 8, 8))
    """

    @on_all_ranks
    def __init__(
        self,
        vp: Shaped | ArrayLike,
        vs: Shaped | ArrayLike,
        density: Shaped | ArrayLike,
        spacing: float | Sequence[float] | np.ndarray | None = None,
        dt: float | None = None,
        accuracy: int = 4,
        absorbing: int = 20,
        free_surface: str | Sequence[str] = (),
        *,
        origin: Sequence[float] | np.ndarray = (0.0, 0.0, 0.0),
        supergrid: bool = False,
        **options: Unpack[ModelOptions],
    ) -> None:
        edges, flat = spacing_of(vp, spacing), self._flat_axes(vp)
        free, self._accuracy = named_faces(free_surface) & ~flat[:, None], checked_accuracy(accuracy)
        self._surround(vp, absorbing, free | flat[:, None])
        medium = {
            name: self._padded(name, each) for name, each in {"vp": vp, "vs": vs, "density": density}.items()
        }
        settings = {"accuracy": self._accuracy, "spacing": edges, "free": free.tolist()}
        self._ranks, self._is_plate = ranks_of(options.get("comm")), bool(free.all(axis=1).any())
        self.supergrid = checks.flag("supergrid", supergrid) or self._guides_waves(medium)
        settings |= {"margins": self._margins.tolist(), "friction": 0.0}
        settings |= {name: [0.0] * 6 for name in Supergrid._fields if self.supergrid}
        boundary = {f"velocity[{a}]": _rules((a,), free, flat) for a in range(3)}
        boundary |= {f"stress[{n}]": _rules(pair, free, flat) for n, pair in enumerate(PAIRS)}
        placement = self._placement(vp, edges, origin, options.pop("device", None))
        arguments = {"velocity": [0.0] * 3, "stress": [0.0] * 6, **medium, **settings}
        step = elastic_on_supergrid if self.supergrid else elastic
        super().__init__(step, arguments, tuple(medium), dt, {"boundary": boundary, **placement, **options})
        self._check_shear_is_slower({})
        if not self.supergrid:
            self._add_layers()
        self._follow_coefficients()

    def _follow_coefficients(self) -> None:
        """Fits the layers to the medium's fastest wave."""
        fastest = self._ranges["vp"].high
        courants = fastest * self.dt / np.array(self.spacing)
        self["friction"] = fastest * (_SUPERGRID_FRICTION if self.supergrid else _PML_FRICTION)
        if self.supergrid:
            share = self.dt / self._stable_dt(self._ranges)
            grid = fitted_supergrid(self.shape, self._margins, courants, share)
            for name, profiles in grid._asdict().items():
                self[name] = [each.astype(np.float32) for each in profiles]
            return
        is_uniform = all(low == high for low, high in self._ranges.values())
        shift = _UNIFORM_SHIFT if is_uniform else _VARIED_SHIFT
        for axis, side in np.argwhere(self._margins).tolist():
            # A layer's courant scales its shift as well as its damping.
            self._layers.retune(FACES[2 * axis + side], courants[axis] * _DAMPING, shift / _DAMPING)

    def _guides_waves(self, medium: Mapping[str, object]) -> bool:
        """Returns whether waves could grow in a PML, given the coefficients with their layers."""
        if not self._margins.any():
            return False
        if self._is_plate:
            return True
        if self._margins.max() < _FEWEST_CELLS:
            return any(low != high for low, high in map(self._find_range, medium, medium.values()))
        layers = (
            [self._in_layer(name, value, axis, side) for name, value in medium.items()]
            for axis, side in np.argwhere(self._margins).tolist()
        )
        return any(_contrast(*each) > _MOST_CONTRAST for each in layers)

    def _in_layer(self, name: str, value: object, axis: int, side: int) -> np.ndarray:
        """Returns a coefficient in the two planes that bound a layer. Every rank gets all of them."""
        grid, cells = grid_of(name, value), int(self._margins[axis, side])
        whole, last = [*map(range, grid.shape)], grid.shape[axis] - 1
        planes = np.clip((last - cells, last) if side else (0, cells), 0, last).tolist()
        boxes = [(*whole[:axis], range(at, at + 1), *whole[axis + 1 :]) for at in planes]
        return np.concatenate(inputs.read(grid, boxes), axis, dtype=float)

    def _check_coefficient(self, name: str, value: object) -> None:
        if compounds.has_components(value):
            return  # The simulation refuses it, with a better reason.
        medium = {each: self[each] for each in self._ranges} | {name: value}
        if not self.supergrid and self._guides_waves(medium):
            raise InputError(
                f"With this {name} the medium guides waves, which would grow in the absorbing layers. "
                "Make the model with supergrid=True."
            )
        if name != "density":
            self._check_shear_is_slower({name: value})

    def _check_shear_is_slower(self, new: Mapping[str, object]) -> None:
        """Compares the speeds at each voxel, with `new` values in place of the model's own."""
        vp, vs = (
            np.asarray(self._state.part_of(each, new[each]) if each in new else self._state.local_value(each))
            for each in ("vp", "vs")
        )
        if any(self._ranks.allgather("checking the medium", bool((vs >= vp).any()))):
            raise InputError("vs must be below vp everywhere.")

    def _stable_dt(self, ranges: dict[str, Range]) -> float:
        vp, vs, density = ranges.values()
        if not (density.low > 0 and vs.low < vp.low and vs.high < vp.high):
            raise InputError("density must be above zero, and vs below vp, everywhere.")
        nearest, *others = (
            abs(float(w)) for at, w in sorted(exact_weights(1, self._accuracy, 1).items()) if at > 0
        )
        # The further taps may join a stiff voxel to a far lighter one.
        response = (nearest + sum(others)) ** 2 + sum(w * w for w in others) * (
            density.high / density.low - 1
        )
        return 1 / (vp.high * math.sqrt(response * self._inverse_spacing_squared))

    def shoot(self, points: ArrayLike, wavelet: ArrayLike) -> None:
        """Adds explosions, which send out pressure waves alone.

        Parameters
        ----------
        points : array_like of shape (3,) or (points, 3)
            One point (z, y, x), or a list of them, in the units of `spacing`.
        wavelet : array_like of shape (steps,) or (steps, points)
            The rate of change of the seismic moment at each step from time 0, for all points or for each.

        Raises
        ------
        VolkitError
            If a point lies outside the grid, or an array has the wrong shape or is not finite.

        See Also
        --------
        ricker

        Examples
        --------
        >>> model = vk.models.Elastic(np.full((8, 8, 8), 2, np.float32), 1, 1, dt=0.125, absorbing=0)
        >>> model.shoot((4, 4, 4), [8.0])
        >>> model.step()
        >>> float(model["stress"][0][4, 4, 4])
        -1.0
        """
        signal = checks.voxel_array(wavelet) * (-self.dt / math.prod(self.spacing))
        for axis in range(3):
            self.add(Source(f"stress[{axis}]", points, signal))
