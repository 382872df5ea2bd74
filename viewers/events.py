"""`Event`: what a user did, in the one form that all fronts send. A front's message is never trusted."""

from collections.abc import Callable
from typing import Any, NamedTuple

from volkit.errors import InputError
from volkit.rendering.scene.stereo import MAX_PICTURE_EDGE, Size

PANES = "view", "editor", "slices"

# These keys ask for a command, which is an action that only the frontend can carry out.
KEY_COMMANDS = {
    "f": "full screen",
    "f11": "full screen",
    "p": "picture",
    "w": "scene",
    "q": "close",
    "escape": "escape",
}

_FARTHEST = 1e6
_LONGEST_NAME = 32


class Event(NamedTuple):
    """Places and `size` are in the front's own unit, with y downwards; `pixels` is the size on the screen."""

    kind: str
    pane: str = "view"
    at: tuple[float, float] = (0.0, 0.0)
    is_secondary: bool = False  # the right button, Shift, or two fingers
    notches: float = 0.0
    name: str = ""  # of a key or a setting
    value: Any = None
    size: Size = (0, 0)
    pixels: Size = (0, 0)
    position: Size = (0, 0)  # of the pane on its screen, in pixels


_FIELDS = {
    "resize": ("pane", "size", "pixels", "position"),
    "press": ("pane", "at", "is_secondary"),
    "move": ("pane", "at"),
    "release": ("pane",),
    "double": ("pane", "at"),
    "wheel": ("pane", "at", "notches"),
    "leave": ("pane",),
    "key": ("name",),
    "set": ("name", "value"),
}


def parse(message: Any, longest_edge: int = MAX_PICTURE_EDGE) -> Event:
    """From decoded JSON. A pane with a longer edge is rendered smaller."""
    kind = message.get("kind") if isinstance(message, dict) else None
    if not isinstance(kind, str) or kind not in _FIELDS or message.keys() != {"kind", *_FIELDS[kind]}:
        raise InputError("The message is no known event.")
    for name in _FIELDS[kind]:
        if not _IS_VALID[name](message[name]):
            raise InputError(f"The event's {name} is not valid.")
    event = Event(**{name: _frozen(name, value) for name, value in message.items()})
    shrinking = longest_edge / max(*event.pixels, longest_edge)
    width, height = (max(round(edge * shrinking), 2) for edge in event.pixels)
    return event._replace(pixels=(width, height))


def is_number(value: Any, limit: float = _FARTHEST) -> bool:
    return type(value) in (int, float) and abs(value) <= limit


def _frozen(name: str, value: Any) -> Any:
    return tuple(value) if isinstance(value, list) and name != "value" else value


def _is_pair(is_part: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and len(value) == 2 and all(map(is_part, value))


_is_size = _is_pair(lambda edge: type(edge) is int and 2 <= edge <= _FARTHEST)
_IS_VALID: dict[str, Callable[[Any], bool]] = {
    "pane": lambda value: value in PANES,
    "at": _is_pair(is_number),
    "is_secondary": lambda value: isinstance(value, bool),
    "notches": is_number,
    "name": lambda value: isinstance(value, str) and len(value) <= _LONGEST_NAME,
    "value": lambda value: True,  # its setting checks it
    "size": _is_size,
    "pixels": _is_size,
    "position": _is_pair(lambda edge: type(edge) is int and is_number(edge)),
}
