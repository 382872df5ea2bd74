"""`sample`, which reads a value between the voxels."""

from collections.abc import Sequence
from typing import Any

from volkit import checks
from volkit.errors import InputError
from volkit.stencils.graph.nodes import constant, constant_value, node
from volkit.stencils.tracing import compounds
from volkit.stencils.tracing.context import traced_ndim
from volkit.stencils.tracing.tracer import Tracer, number_node

_FURTHEST_TAP = 2  # constant offsets up to this are plain reads, which neighbouring voxels share


def sample(value: Tracer | Sequence[Tracer], /, *offsets: Tracer | float, reach: int = 4) -> Any:  # noqa: ANN401
    """Interpolates a value linearly at computed offsets from the voxel being written, inside a stencil.

    The offsets may be of any size. Beyond the faces the value follows its boundary rule, as at any other
    offset. With ``path="image"`` the hardware interpolates, which on a GPU has only 8 bits for each weight.

    Parameters
    ----------
    value : traced value or list of them
        A field, a `stage` or an expression. An expression is computed anew at each of the 8 corners.
    *offsets : traced value or float
        The distance along each axis, in voxels. A result is NaN where one of them is not finite.
    reach : int, default 4
        Under MPI, the furthest that a computed offset may be, along an axis that is cut. It sets the halo.

    Returns
    -------
    traced value or tuple of them
        The interpolated value, as a float.

    Raises
    ------
    VolkitError
        If there is not one real offset for each axis. Under MPI, a step raises if one exceeds `reach`.

    Examples
    --------
    >>> advect = vk.stencil(lambda u, speed: vk.sample(u, -speed))
    >>> advect(np.float32([0, 8, 0, 0]), 1.25, boundary="wrap").tolist()
    [0.0, 0.0, 6.0, 2.0]
    """
    if len(offsets) != (ndim := traced_ndim.get()):
        raise InputError(
            f"The fields have {ndim} axes, so vk.sample takes that many offsets, not {len(offsets)}. "
            "Unpack a list of them, as in vk.sample(u, *back)."
        )
    if checks.integer("reach", reach) < 0:
        raise InputError(f"reach is a number of voxels, and cannot be {reach}.")
    steps = [*[constant(0)] * (3 - ndim), *map(number_node, offsets)]
    form, parts = compounds.split("the sampled value", value)
    fixed = [each for each in map(constant_value, steps) if each is not None and abs(each) <= _FURTHEST_TAP]
    if len(fixed) == 3:
        floats = (Tracer(node("to_float", number_node(each))) for each in parts)
        return compounds.joined(form, (_from_taps(each, fixed[3 - ndim :]) for each in floats))
    return compounds.joined(
        form, (Tracer(node("sample", number_node(each), *steps, detail=reach)) for each in parts)
    )


def _from_taps(value: Tracer, offsets: Sequence[float], corner: tuple[int, ...] = ()) -> Tracer:
    """Interpolates at constant offsets along the axes that `corner` has not settled yet."""
    if len(corner) == len(offsets):
        return value[corner]
    below, weight = divmod(offsets[len(corner)], 1)
    low = _from_taps(value, offsets, (*corner, int(below)))
    return low + weight * (_from_taps(value, offsets, (*corner, int(below) + 1)) - low) if weight else low
