"""Notices when NumPy reduces a list of traced fields.

NumPy takes such a list for an array of objects, which has none of the grid's axes. So `np.sum([a, b])` would
quietly be `a + b`. NumPy offers no hook for that, and only its own frames on the stack tell what was asked.
"""

import inspect

from volkit.errors import InputTypeError


def checked_numpy_caller() -> str | None:
    """Returns the name of the NumPy function that is using a traced field, if one is.

    It is refused if it runs over all axes, or over one that counts from the end.
    """
    frame, outermost = inspect.currentframe(), None
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    while frame and frame.f_globals.get("__name__", "").startswith("numpy."):
        frame, outermost = frame.f_back, frame
    if outermost is None:
        return None
    name, axis = outermost.f_code.co_name.lstrip("_"), outermost.f_locals.get("axis", 0)
    if name in ("any", "all"):
        raise InputTypeError(f"In a stencil, {name} takes no list of fields. Join conditions with | and &.")
    if axis is None or (isinstance(axis, int) and axis < 0):
        raise InputTypeError(
            f"With axis={axis}, {name} of a list of fields would run over the grid, which does not work in a "
            "stencil. Give axis=0 for a value at each voxel. For one number, reduce that in turn, as in "
            "np.sum([a, b], axis=0).sum() or np.maximum(a, b).max()."
        )
    return name
