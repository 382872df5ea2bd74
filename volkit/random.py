"""Random numbers, for use inside stencils.

A value depends only on the seed, the voxel's index in the whole grid and the step's number. So it is the same
for any device, path, fusing or number of ranks, and after a restart. The generator is Philox4x32-10.
"""

from __future__ import annotations

import math

from volkit import checks
from volkit.errors import InputError, InputTypeError
from volkit.stencils.graph.nodes import STEP, Node, constant, node
from volkit.stencils.tracing.context import random_streams
from volkit.stencils.tracing.intrinsics import stage
from volkit.stencils.tracing.tracer import Tracer, apply, as_tracer, number_node

__all__ = ["normal", "uniform"]

_FIRST_OWN_SEED = 2**62  # far from any seed that a user would choose


def uniform(
    low: Tracer | float = 0.0, high: Tracer | float = 1.0, *, seed: Tracer | int | None = None
) -> Tracer:
    """Returns a number that is drawn evenly from an interval, anew for each voxel and step.

    It has 24 random bits, in any precision. Beyond the faces it wraps where a field does, and else reflects.

    Parameters
    ----------
    low, high : float or traced value, default 0.0 and 1.0
        The ends of the interval.
    seed : int or traced value, default None
        A whole number from 0 to 2**63 - 1. Equal seeds give equal values, so give each component its own.
        Without one, each call in the stencil gets a fixed seed of its own. A plain call is always step 0:
        pass the seed as an argument for new values.

    Returns
    -------
    traced value
        The number.

    Raises
    ------
    VolkitError
        If it is called outside a stencil, or the seed is no such number.

    See Also
    --------
    normal

    Examples
    --------
    >>> speckle = vk.stencil(lambda u: u + vk.random.uniform(seed=0))
    >>> round(float(speckle(np.zeros(4, np.float32))[0]), 4)
    0.399
    """
    return low + (high - low) * as_tracer(stage(_words(seed)[0]))


def normal(
    loc: Tracer | float = 0.0, scale: Tracer | float = 1.0, *, seed: Tracer | int | None = None
) -> Tracer:
    """Returns a number that is drawn from a normal distribution, anew for each voxel and step.

    Devices agree on it to rounding. It is independent of `uniform` with the same seed. Beyond the faces it
    wraps where a field does, and else reflects.

    Parameters
    ----------
    loc, scale : float or traced value, default 0.0 and 1.0
        The mean and the standard deviation.
    seed : int or traced value, default None
        A whole number from 0 to 2**63 - 1, as for `uniform`.

    Returns
    -------
    traced value
        The number.

    Raises
    ------
    VolkitError
        If it is called outside a stencil, or the seed is no such number.

    See Also
    --------
    uniform

    Examples
    --------
    >>> noisy = vk.stencil(lambda u: u + vk.random.normal(scale=2, seed=1))
    >>> round(float(noisy(np.zeros((64, 64, 64), np.float32)).std()), 1)
    2.0
    """
    _, coarse, fine, angle = _words(seed)
    # This is Box and Muller's transform. The finer bits give it tails of 8 standard deviations.
    radius = apply("sqrt", abs(2 * apply("log", coarse + 2.0**-24 * (fine + 2.0**-25))))
    return loc + scale * as_tracer(stage(radius * apply("cos", 2 * math.pi * angle)))


def _words(seed: object) -> list[Tracer]:
    """Returns the generator's four words for this voxel and step, as fractions."""
    if (streams := random_streams.get(None)) is None:
        raise InputTypeError("vk.random works inside a function that is marked @vk.stencil.")
    key: Node
    if isinstance(seed, Tracer):
        key = number_node(seed)
    elif seed is None:
        key = constant(_FIRST_OWN_SEED + next(streams))
    elif 0 <= (whole := checks.integer("seed", seed)) < 2**63:
        key = constant(whole)
    else:
        raise InputError(f"A seed is from 0 to 2**63 - 1, not {seed}.")
    counter = *(node("index", detail=axis) for axis in range(3)), node("number", detail=STEP)
    return [Tracer(node("random", *counter, key, detail=word)) for word in range(4)]
