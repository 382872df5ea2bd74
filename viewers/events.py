"""`Event`: the user's input, in the one form that all frontends send, and the checks on such messages."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeGuard

from volkit.errors import InputError
from volkit.rendering.scene.stereo import MAX_PICTURE_EDGE, Size

PANES = "view", "editor", "slices"
BUTTONS = "left", "middle", "right"

# These keys ask for a command, which is an action that only the frontend can carry out.
KEY_COMMANDS = {
    "f": "full screen",
    "f11": "full screen",
    "p": "picture",
    "w": "scene",
    "q": "close",
    "escape": "escape",
}

# These keys play and step a series or a run, each as the one that it maps to.
TIME_KEYS = {" ": " ", "<": "<", "pageup": "<", ">": ">", "pagedown": ">"}

_MAX_COORDINATE = 1e6
_LONGEST_NAME = 32


class Event(NamedTuple):
    """One input event, from the pointer, a key or a panel row, or a pane's new size.

    `at` and `size` are in the frontend's own unit, with y downwards. `pixels` is the size in screen pixels.
    """

    kind: str
    pane: str = "view"
    at: tuple[float, float] = (0.0, 0.0)
    button: str = "left"  # one of `BUTTONS`; Shift and two fingers count as the middle one
    notches: float = 0.0  # how far the wheel has turned
    name: str = ""  # the name of a key or of a panel row
    value: object = None  # what the panel row was set to
    size: Size = (0, 0)
    pixels: Size = (0, 0)
    position: Size = (0, 0)  # the pane's corner on its screen, in pixels


# The fields that each kind of event must have.
_FIELDS = {
    "resize": ("pane", "size", "pixels", "position"),
    "press": ("pane", "at", "button"),
    "move": ("pane", "at"),
    "release": ("pane",),
    "double": ("pane", "at"),
    "wheel": ("pane", "at", "notches"),
    "pinch": ("pane", "at", "notches"),  # also the wheel with Ctrl
    "leave": ("pane",),
    "key": ("name",),
    "set": ("name", "value"),
}


def parse(message: object, longest_edge: int = MAX_PICTURE_EDGE) -> Event:
    """Checks a decoded JSON message, which is never trusted, and returns its event.

    If a pane has more than `longest_edge` pixels either way, `pixels` is scaled down to that.
    """
    fields: dict[str, Any] = message if isinstance(message, dict) else {}
    kind = fields.get("kind")
    if not isinstance(kind, str) or kind not in _FIELDS or fields.keys() != {"kind", *_FIELDS[kind]}:
        raise InputError("The message is no known event.")
    for name in _FIELDS[kind]:
        if not _IS_VALID[name](fields[name]):
            raise InputError(f"The event's {name} is not valid.")
    fields = {name: _frozen(name, value) for name, value in fields.items()}
    event = Event(**fields)
    shrinking = longest_edge / max(*event.pixels, longest_edge)
    width, height = (max(round(edge * shrinking), 2) for edge in event.pixels)
    return event._replace(pixels=(width, height))


def control_key(letter: str, has_shift: bool) -> str | None:
    """Returns the key that a letter stands for with Ctrl: that of undo or of redo, or None."""
    return {"z": "U" if has_shift else "u", "y": "U"}.get(letter.lower())


def letterboxed(at: tuple[float, float], pane: Size, picture: Size) -> tuple[float, float]:
    """Converts a position in a pane to one in a picture of another size, which is fitted into its middle."""
    scale = min(pane[0] / picture[0], pane[1] / picture[1])
    x, y = ((at[axis] - pane[axis] / 2) / scale + picture[axis] / 2 for axis in (0, 1))
    return at if pane == picture else (x, y)


def is_number(value: object, limit: float = _MAX_COORDINATE) -> TypeGuard[float]:
    """Returns whether a value is an int or a float, and no bool, of at most `limit` in size."""
    return (type(value) is int or type(value) is float) and abs(value) <= limit


def _frozen(name: str, value: object) -> object:
    """Turns a JSON pair into a tuple. A panel row's value stays as it came."""
    return tuple(value) if isinstance(value, list) and name != "value" else value


def _is_pair(is_part: Callable[[object], bool]) -> Callable[[object], bool]:
    return lambda value: isinstance(value, list) and len(value) == 2 and all(map(is_part, value))


_is_size = _is_pair(lambda edge: type(edge) is int and 2 <= edge <= _MAX_COORDINATE)
_IS_VALID: dict[str, Callable[[object], bool]] = {
    "pane": lambda value: value in PANES,
    "at": _is_pair(is_number),
    "button": lambda value: value in BUTTONS,
    "notches": is_number,
    "name": lambda value: isinstance(value, str) and len(value) <= _LONGEST_NAME,
    "value": lambda value: True,  # the panel row checks it
    "size": _is_size,
    "pixels": _is_size,
    "position": _is_pair(lambda edge: type(edge) is int and is_number(edge)),
}
