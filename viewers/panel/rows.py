"""The kinds of row that a panel has. Each checks what a front sends for it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from volkit.errors import InputError
from volkit.rendering.scene import colours
from volkit.viewers.drawing.captions import one_line
from volkit.viewers.events import is_number
from volkit.viewers.panel.row_data import RowData

_LONGEST_TEXT = 500
_LONGEST_LABEL = 120


class Row(NamedTuple):
    data: RowData
    apply: Callable[[Any], object]


class Button(NamedTuple):
    label: str
    action: Callable[[], object] | str  # text is a command, which the front itself fulfils
    is_down: bool | None = None
    is_enabled: bool = True
    tip: str = ""


def choice(
    name: str, label: str, options: dict[Any, str], current: Any, apply: Callable[[Any], object]
) -> Row:
    """A front sees only the options' texts, and answers with a position among them."""
    options = options if current in options else {**options, current: "custom"}
    values, texts = list(options), [_label(each) for each in options.values()]

    def chosen(position: Any) -> None:
        if (value := values[_position(position, values)]) != current:
            apply(value)

    return _row("choice", name, label, values.index(current), chosen, options=texts)


def toggle(name: str, label: str, is_on: bool, apply: Callable[[bool], object]) -> Row:
    return _row("toggle", name, label, is_on, lambda value: apply(_checked(value, isinstance(value, bool))))


def slider(
    name: str,
    label: str,
    value: float,
    span: tuple[float, float, float],
    apply: Callable[[float], object],
    text: str | None = None,
) -> Row:
    """`span` is its least, greatest and step."""
    least, most, step = min(span[0], value), max(span[1], value), span[2]

    def slid(value: Any) -> None:
        apply(min(max(_checked(value, is_number(value, 1e300)), least), most))

    words = f"{value:.3g}" if text is None else _label(text)
    return _row("slider", name, label, value, slid, least=least, most=most, step=step, text=words)


def fields(
    name: str, label: str, texts: Sequence[str], apply: Callable[[int, str], object], hint: str = ""
) -> Row:
    """A front answers with one field's position and its text."""

    def typed(value: Any) -> None:
        position, text = _checked(value, isinstance(value, list) and len(value) == 2)
        _checked(text, isinstance(text, str) and len(text) <= _LONGEST_TEXT)
        apply(_position(position, texts), text.strip())

    return _row("fields", name, label, list(texts), typed, hint=hint)


def number(text: str) -> float:
    try:
        if is_number(value := float(text.replace("\N{MINUS SIGN}", "-")), 1e300):
            return value
    except ValueError:
        pass
    raise InputError(f"{text!r} is no number. Decimals take a point.")


def colour(name: str, label: str, current: str, apply: Callable[[str], object]) -> Row:
    def chosen(value: Any) -> None:
        apply(colours.hex_text(_checked(value, isinstance(value, str) and len(value) <= 32)))

    return _row("colour", name, label, current, chosen)


def buttons(name: str, listed: Sequence[Button], kind: str = "buttons") -> Row:
    def pressed(position: Any) -> None:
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
    return _row(kind, name, "", shown, pressed)


def note(name: str, words: str) -> Row:
    return _row("note", name, "", words, lambda value: None)


def editor() -> Row:
    """Where the editor's pane goes."""
    return _row("editor", "editor", "", None, lambda value: None)


def _row(kind: str, name: str, label: str, value: Any, apply: Callable[[Any], object], **more: Any) -> Row:
    return Row({"kind": kind, "name": name, "label": _label(label), "value": value, **more}, apply)


def _label(words: str) -> str:
    return one_line(words if len(words) <= _LONGEST_LABEL else f"…{words[-_LONGEST_LABEL:]}")


def _position(value: Any, among: Sequence[Any]) -> int:
    return int(_checked(value, type(value) is int and 0 <= value < len(among)))


def _checked(value: Any, is_valid: bool) -> Any:
    if not is_valid:
        raise InputError("The panel sent a value that its setting cannot take.")
    return value
