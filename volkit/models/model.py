"""What the models share: a time step that is kept stable."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ParamSpec

import numpy as np

from volkit import checks
from volkit.checks import Triple
from volkit.datasets.volume import Volume
from volkit.errors import InputError
from volkit.opencl.field import Field
from volkit.simulation.mpi.ranks import ranks_of
from volkit.simulation.mpi.slab import share_of
from volkit.simulation.simulation import Simulation
from volkit.simulation.state import inputs
from volkit.simulation.state.distributed_field import DistributedField
from volkit.stencils.stencil import Stencil

P = ParamSpec("P")

_SAFETY = 0.85


class Model(Simulation, ABC):
    """Its stencil has an argument `dt`. `coefficients` are those on which the stable step depends."""

    def __init__(
        self,
        stencil: Stencil,
        arguments: Mapping[str, Any],
        coefficients: tuple[str, ...],
        dt: float | None,
        **options: Any,
    ) -> None:
        self._ranks = ranks_of(options.get("comm"))
        self._greatest = {name: self._find_greatest(name, arguments[name]) for name in coefficients}
        self._edges = checks.spacing(options["spacing"])
        if dt is None:
            limit = self._stable_dt(**self._greatest)
            dt = _SAFETY * limit if np.isfinite(limit) else 1.0
        self._check_stability(dt, self._greatest)
        options.setdefault("check_finite", True)
        super().__init__(stencil, {**arguments, "dt": dt}, **options)

    @abstractmethod
    def _stable_dt(self, **greatest: float) -> float: ...

    @property
    def _curvature(self) -> float:
        """What a second difference of weight 1 along each axis sums to."""
        return sum(edge**-2 for edge in self._edges)

    def _check_stability(self, dt: object, greatest: dict[str, float]) -> None:
        limit = self._stable_dt(**greatest)
        if checks.positive("dt", dt) > limit * (1 + 1e-6):
            raise InputError(f"dt={dt:g} is unstable. The largest stable time step is {limit:.7g}.")

    @property
    def dt(self) -> float:
        return float(self["dt"])

    @property
    def time(self) -> float:
        return self.steps * self.dt

    def __setitem__(self, name: str, value: Any) -> None:
        if name == "dt":
            raise InputError("A model's dt is fixed, since its time and its signals count in steps of it.")
        greatest = self._greatest | (
            {name: self._find_greatest(name, value)} if name in self._greatest else {}
        )
        self._check_stability(self.dt, greatest)
        super().__setitem__(name, value)
        self._greatest = greatest

    def _identity(self) -> dict[str, Any]:
        return super()._identity() | {"time step": self.dt}

    def restore(self, path: Any) -> None:
        super().restore(path)
        self._greatest = {name: self._find_greatest(name, self[name]) for name in self._greatest}

    def _find_greatest(self, name: str, value: Any) -> float:
        """Each rank looks at its share of the planes."""
        ranks = self._ranks
        with ranks.together(doing := f"checking {name!r}"):
            values = grid_of(name, value)
            if not isinstance(values, Field | DistributedField):
                depth = values.shape[0]
                (values,) = inputs.read(values, [share_of(depth, ranks.number, ranks.count) or range(depth)])
            if 0 in values.shape or not 0 <= values.min() <= (greatest := values.max()) < np.inf:
                raise InputError(f"{name} must be finite and not negative, everywhere.")
            return max(ranks.share(doing, float(greatest)))


def on_all_ranks(make: Callable[P, None]) -> Callable[P, None]:
    """For a model's constructor, whose own checks may fail on one rank alone."""

    @wraps(make)
    def made_together(*arguments: P.args, **options: P.kwargs) -> None:
        with ranks_of(options.get("comm")).together("making a model"):
            make(*arguments, **options)

    return made_together


def grid_of(name: str, value: Any) -> inputs.Grid:
    """Of a number or a nested list too."""
    is_plain = checks.is_number(value) or not hasattr(value, "shape")
    return inputs.as_grid(name, checks.voxel_array(value) if is_plain else value)


def spacing_of(data: Any, given: Any) -> Triple:
    """As given, else a `Volume`'s own, else 1."""
    return checks.spacing(given if given is not None else data.spacing if isinstance(data, Volume) else 1.0)


def coefficient_boundary(boundary: Any) -> Any:
    """A material wraps where its field does, and otherwise continues as it is."""
    if checks.is_sequence(boundary):
        return [coefficient_boundary(each) for each in boundary]
    return "wrap" if str(boundary).strip().lower() == "wrap" else "nearest"
