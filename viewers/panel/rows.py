"""The kinds of row that the panel has. Each checks the value that a frontend sends for it."""

from collections.abc import Callable, Sequence, Sized
from typing import Any, NamedTuple

from volkit.errors import InputError
from volkit.rendering.overlays.lettering import number_text
from volkit.rendering.scene import colours
from volkit.viewers.drawing.captions import one_line
from volkit.viewers.events import is_number
from volkit.viewers.panel.row_data import RowData

_INVALID = "The panel sent a value that its setting cannot take."
_LONGEST_TEXT = 500
_LONGEST_LABEL = 120


class Row(NamedTuple):
    """A row's data for the frontend, and the function that checks and applies a value that comes back."""

    data: RowData
    apply: Callable[[Any], object]

    def enabled_if(self, has_effect: object) -> "Row":
        """Returns the row, disabled unless it has an effect now."""
        return self._replace(data=self.data | {"is_enabled": bool(has_effect)})


class ConflictError(InputError):
    """A field's text is good by itself, and may be applied once another field of its row has changed."""


class Button(NamedTuple):
    """One button in a row of buttons or tabs."""

    label: str
    action: Callable[[], object] | str  # a string is a command, which the frontend carries out
    is_down: bool | None = None  # None for a button that does not toggle
    is_enabled: bool = True
    tip: str = ""


def choice(
    name: str, label: str, options: dict[Any, str], current: object, apply: Callable[[Any], object]
) -> Row:
    """Returns a drop-down list. A frontend sees only the options' texts, and sends back an index."""
    options = options if current in options else {**options, current: "custom"}
    values, texts = list(options), [_label(each) for each in options.values()]

    def chosen(position: object) -> None:
        if (value := values[_position(position, values)]) != current:
            apply(value)

    return _row("choice", name, label, values.index(current), chosen, options=texts)


def toggle(name: str, label: str, is_on: bool, apply: Callable[[bool], object]) -> Row:
    """Returns a check box."""

    def toggled(value: object) -> None:
        if not isinstance(value, bool):
            raise InputError(_INVALID)
        apply(value)

    return _row("toggle", name, label, is_on, toggled)


def slider(
    name: str,
    label: str,
    value: float,
    span: tuple[float, float, float],
    apply: Callable[[float], object],
    text: str | None = None,
) -> Row:
    """Returns a slider. `span` is its least value, greatest value and step, and widens to hold `value`."""
    least, most, step = min(span[0], value), max(span[1], value), span[2]

    def slid(value: object) -> None:
        if not is_number(value, 1e300):
            raise InputError(_INVALID)
        apply(min(max(value, least), most))

    words = f"{value:.3g}" if text is None else _label(text)
    return _row("slider", name, label, value, slid, least=least, most=most, step=step, text=words)


def fields(
    name: str, label: str, texts: Sequence[str], apply: Callable[[dict[int, str]], object], hint: str = ""
) -> Row:
    """Returns a row of text fields. `apply` gets the typed texts by their fields' positions."""
    return _row("fields", name, label, list(texts), apply, hint=hint)


def typed_field(row: Row, value: object) -> tuple[int, str | None]:
    """Checks what a frontend sends for fields: one's position, and its text or None to cancel."""
    position, text = value if isinstance(value, list) and len(value) == 2 else (None, None)
    if not (text is None or (isinstance(text, str) and len(text) <= _LONGEST_TEXT)):
        raise InputError(_INVALID)
    return _position(position, row.data["value"]), text and text.strip()


def number(text: str) -> float:
    """Parses a number that the user has typed."""
    try:
        if is_number(value := float(text.replace("\N{MINUS SIGN}", "-")), 1e300):
            return value
    except ValueError:
        pass
    raise InputError(f"{text!r} is no number. Decimals take a point.")


def number_field(value: float, low: float, high: float) -> str:
    """Returns a number as it was typed. One with endless digits gets as many as that range needs."""
    return typed if float(typed := f"{value:.12g}") == value else number_text(value, low, high)


def rising(what: str, typed: dict[int, float], now: Sequence[float]) -> tuple[float, float]:
    """Returns a pair of limits with the typed ones changed. Raises `ConflictError` unless they rise."""
    low, high = (typed.get(end, now[end]) for end in (0, 1))
    if low >= high:
        raise ConflictError(f"{what} must rise. Change the other end too.")
    return low, high


def colour(name: str, label: str, current: str, apply: Callable[[str], object]) -> Row:
    """Returns a colour picker."""

    def chosen(value: object) -> None:
        if not (isinstance(value, str) and len(value) <= 32):
            raise InputError(_INVALID)
        apply(colours.hex_text(value))

    return _row("colour", name, label, current, chosen)


def buttons(name: str, listed: Sequence[Button], kind: str = "buttons", label: str = "") -> Row:
    """Returns a row of buttons or tabs. A frontend sends back the index of the one that was pressed."""

    def pressed(position: object) -> None:
        button = listed[_position(position, listed)]
        if button.is_enabled and callable(button.action):
            button.action()

    shown = [
        {
            "label": _label(each.label),
            "command": each.action if isinstance(each.action, str) else None,
            "is_down": each.is_down,
            "is_enabled": each.is_enabled,
            "tip": _label(each.tip),
        }
        for each in listed
    ]
    return _row(kind, name, label, shown, pressed)


def note(name: str, words: str) -> Row:
    """Returns a row of explanatory text."""
    return _row("note", name, "", words, lambda value: None)


def text(name: str, lines: Sequence[str]) -> Row:
    """Returns lines of results, which the user can select and copy."""
    return _row("text", name, "", "\n".join(map(one_line, lines)), lambda value: None)


def command(name: str, words: str) -> Row:
    """Returns a command to copy."""
    return _row("command", name, "", words, lambda value: None)


def editor() -> Row:
    """Returns the row that holds the editor's pane, which shows a transfer function or a profile."""
    return _row("editor", "editor", "", None, lambda value: None)


def _row(
    kind: str, name: str, label: str, value: object, apply: Callable[[Any], object], **more: object
) -> Row:
    return Row(
        {"kind": kind, "name": name, "label": _label(label), "value": value, "is_enabled": True, **more},
        apply,
    )


def shortened(words: str, length: int) -> str:
    """Returns the text on one line, without its middle if it has more characters than that."""
    return one_line(
        words if len(words) <= length else f"{words[: length // 2]}…{words[(length // 2 + 1 - length) :]}"
    )


def _label(words: str) -> str:
    return shortened(words, _LONGEST_LABEL)


def _position(value: object, among: Sized) -> int:
    if not (type(value) is int and 0 <= value < len(among)):
        raise InputError(_INVALID)
    return value
