"""Smoothing that keeps edges: Perona and Malik's diffusion, and Chambolle's total variation."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np

from volkit import checks
from volkit.errors import FilterError
from volkit.ndimage import steps
from volkit.ndimage.filters import arguments
from volkit.ndimage.filters.call import FilterCall, FilterOptions
from volkit.ndimage.steps import StencilCall, Value
from volkit.ndimage.workspace import SUM_ONLY
from volkit.opencl.field import Field
from volkit.stencils.stencil import stencil

_AHEAD = (1, 0, 0), (0, 1, 0), (0, 0, 1)
_BEHIND = (-1, 0, 0), (0, -1, 0), (0, 0, -1)
_ITERATIONS_A_SWEEP = 6  # over data that is streamed
_MOST_ITERATIONS = 100_000


@stencil(static=("option",))
def _diffuse(u: Any, option: int, sharpness: Any, *rates: Any) -> Any:
    def flow(difference: Any) -> Any:
        steepness = (difference * sharpness) ** 2
        if option == 1:
            return difference * np.exp(-steepness)
        if option == 2:
            return difference / (1 + steepness)
        return difference * 0.5 * np.maximum(1 - 0.5 * steepness, 0) ** 2

    sides = zip(rates, _AHEAD, _BEHIND, strict=True)
    return u + sum(rate * (flow(u[ahead] - u) + flow(u[behind] - u)) for rate, ahead, behind in sides)


def anisotropic_diffusion(
    input: Any,
    niter: int = 1,
    kappa: float = 50,
    gamma: float = 0.1,
    voxelspacing: Any = None,
    option: int = 1,
    *,
    output: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """`niter` steps of length `gamma`, in which neighbours that differ by much more than `kappa` barely mix.

    `option` 1 conducts by exp(-d^2 / kappa^2), 2 by 1 / (1 + d^2 / kappa^2), and 3 by Tukey's biweight.
    """
    job = FilterCall(input, output, options, result=partial(real_type, for_integers=np.float32))
    if not 0 <= checks.integer("niter", niter) <= _MOST_ITERATIONS:
        raise FilterError(f"niter is from 0 to {_MOST_ITERATIONS}, not {niter}.")
    if checks.integer("option", option) not in (1, 2, 3):
        raise FilterError(f"option is 1, 2 or 3, not {option}.")
    edges = arguments.each("voxelspacing", 1.0 if voxelspacing is None else voxelspacing, job.ndim)
    conductances = [0.0] * (3 - job.ndim) + [1 / checks.positive("voxelspacing", edge) for edge in edges]
    limit = (1 if option == 3 else 0.5) / sum(conductances)
    if checks.positive("gamma", gamma) > limit * (1 + 1e-6):
        raise FilterError(f"gamma={gamma:g} is unstable. The largest stable step is {limit:.6g}.")
    others = int(option), 1 / checks.positive("kappa", kappa), *(gamma * each for each in conductances)
    value = steps.cast(job.input, real_type(job.input.dtype, for_integers=np.float32))
    for _ in range(niter):
        value = steps.apply(StencilCall(_diffuse, others, "nearest"), [value], value.dtype)
    return job.finish(value)


@stencil
def _rescale(image: Any, scale: Any) -> Any:
    return np.maximum(image * scale, -1)


@stencil
def _restore(image: Any, *dual: Any) -> Any:
    return image + sum(part[behind] - part for part, behind in zip(dual, _BEHIND, strict=True))


@stencil
def _project(image: Any, restored: Any, z: Any, y: Any, x: Any, weight: Any, tau: Any) -> Any:
    """The next dual field, and each voxel's share of the energy."""
    slopes = [restored[ahead] - restored for ahead in _AHEAD]
    steepness = np.sqrt(sum(slope**2 for slope in slopes))
    shrink = 1 + steepness * (tau / weight)
    dual = ((part - tau * slope) / shrink for part, slope in zip((z, y, x), slopes, strict=True))
    return *dual, (restored - image) ** 2 + weight * steepness


def denoise_tv_chambolle(
    image: Any,
    weight: float = 0.1,
    eps: float = 2e-4,
    max_num_iter: int = 200,
    *,
    channel_axis: int | None = None,
    output: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """As scikit-image's: a greater `weight` flattens more, and integers are first scaled to at most 1."""
    if channel_axis is not None:
        raise FilterError("channel_axis is not supported. Denoise each channel by itself.")
    job = FilterCall(image, output, options, result=partial(real_type, for_integers=np.float64))
    numbers = checks.positive("weight", weight), 0.5 / job.ndim
    tolerance, most = checks.finite("eps", eps), math.ceil(checks.finite("max_num_iter", max_num_iter))
    if most < 1:
        raise FilterError(f"max_num_iter must be 1 or more, not {most}.")
    if job.dtype.kind != "f":
        raise FilterError(f"output must hold floats, not {job.dtype}: integers are scaled to at most 1.")
    stored = job.input.dtype
    asks_for_less = stored.kind != "f" and job.dtype.itemsize < 8
    real = np.dtype(np.float32) if asks_for_less else real_type(job.input.dtype, for_integers=np.float64)
    noisy = steps.cast(job.input, real)
    if stored.kind in "iu":
        noisy = steps.apply(StencilCall(_rescale, (1 / np.iinfo(stored).max,), "nearest"), [noisy], real)

    job.given = job.workspace.resident(job.given, spare_bytes=9 * real.itemsize)
    on_device = isinstance(job.given[job.input], Field)
    if on_device and noisy.step:
        # Converted once. Streamed data is instead converted tile by tile, which needs no scratch.
        converted = job.workspace.run(job.given, {noisy: None})[noisy]
        job.given = {(noisy := Value(real)): converted}
    constant, a_run = job.given, 1 if on_device else _ITERATIONS_A_SWEEP
    dual: Sequence[Value] = ()
    energies: list[float] = []
    while True:
        trail = []  # each iteration's picture, and its energy
        for _ in range(min(a_run, most - len(energies))):
            restored = (
                steps.apply(StencilCall(_restore, (), "constant"), [noisy, *dual], real) if dual else noisy
            )
            call = StencilCall(_project, (0.0,) * (3 - len(dual)) + numbers, "nearest")
            *dual, energy = steps.apply_with_outputs(call, [noisy, restored, *dual], real, 4)
            trail.append((restored, energy))
        results = job.workspace.run(
            job.given, dict.fromkeys(dual) | {energy: SUM_ONLY for _, energy in trail}
        )
        for restored, energy in trail:
            energies.append(results[energy])
            if not math.isfinite(energies[-1]):
                raise FilterError(
                    "The image holds NaN, infinity, or values too large to square. Replace them."
                )
            settled = len(energies) > 1 and abs(energies[-2] - energies[-1]) < tolerance * energies[0]
            if settled or len(energies) == most or not energies[0]:
                return job.finish(restored)
        kept = {Value(real): results[part] for part in dual}
        job.given, dual = constant | kept, list(kept)


def real_type(stored: np.dtype, for_integers: type) -> np.dtype:
    return np.dtype(for_integers) if stored.kind != "f" else np.promote_types(stored, np.float32)
