"""`NotebookPanel`: the panel's rows as ipywidgets."""

import html
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets

from volkit.viewers.panel.row_data import RowData, key_of, slider_position, slider_value

_Built = tuple[list[widgets.Widget], Callable[[], None]]  # a row's widgets, and what updates them

WIDTH = 320

_SMALL = "font-size: 12px; line-height: 16px"


def escape_maths(words: str) -> str:
    """Replaces dollars and backslashes by look-alikes, since in a label they would start a formula."""
    return words.replace("$", "\N{FULLWIDTH DOLLAR SIGN}").replace("\\", "\N{REVERSE SOLIDUS OPERATOR}")


def _as_html(words: str, style: str) -> str:
    """Returns text as HTML. Its classes keep MathJax from taking dollars for a formula."""
    classes = "tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}" style="{style}; overflow-wrap: anywhere">{html.escape(words)}</div>'


class NotebookPanel:
    """The side panel. It calls `change` with a row's name and new value, or else `run_command`."""

    def __init__(
        self,
        editor: widgets.Widget,
        change: Callable[[str, object], None],
        run_command: Callable[[str], None],
    ) -> None:
        self.widget = widgets.VBox(layout={"flex": f"0 0 {WIDTH + 12}px", "padding": "0 0 0 8px"})
        self._editor, self._change, self._run_command = editor, change, run_command
        # Hidden rows are kept, since making widgets is slow in the browser.
        self._rows: dict[tuple[str, int], _NotebookRow] = {}

    def show_rows(self, rows: list[RowData]) -> None:
        shown = []
        for row in rows:
            key = key_of(row)
            if key not in self._rows:
                self._rows[key] = _NotebookRow(
                    row, partial(self._change, row["name"]), self._run_command, self._editor
                )
            self._rows[key].show_row(row)
            shown.append(self._rows[key].widget)
        self.widget.children = shown


class _NotebookRow:
    """One row. Each kind has a method of its name, which returns the widgets and their update function."""

    def __init__(
        self,
        row: RowData,
        change: Callable[[object], None],
        run_command: Callable[[str], None],
        editor: widgets.Widget,
    ) -> None:
        self._row = row
        self._is_new = True
        self._change = change
        self._run_command = run_command
        self._editor_pane = editor
        self._updating: threading.Thread | None = None
        parts, self._update = getattr(self, f"_{row['kind']}")()
        if row["label"] and row["kind"] != "toggle":
            parts = [widgets.Label(row["label"], layout={"flex": "0 0 84px"}), *parts]
        self._parts = parts
        self.widget = widgets.HBox(
            parts,
            layout={
                "flex": "none",
                "overflow": "hidden",
                "flex_flow": "row wrap" if row["kind"] == "fields" else "row",
            },
        )

    def show_row(self, row: RowData) -> None:
        if self._is_new or row != self._row:
            self._row, self._is_new, self._updating = row, False, threading.current_thread()
            try:
                for part in self._parts:
                    if part.has_trait("disabled"):
                        part.disabled = not row["is_enabled"]
                self._update()
            finally:
                self._updating = None

    def _input(
        self,
        kind: type[widgets.Widget],
        trait: str,
        answer: Callable[[Any], object] = lambda value: value,
        **traits: object,
    ) -> widgets.Widget:
        """Makes a widget that reports the user's changes of `trait`, but not those that an update makes."""

        def changed(change: dict[str, Any]) -> None:
            if self._updating is not threading.current_thread():
                self._change(answer(change["new"]))

        widget = kind(layout={"flex": "1", "width": "0"}, **traits)
        widget.observe(changed, trait)
        return widget

    def _choice(self) -> _Built:
        box = self._input(widgets.Dropdown, "index")

        def update() -> None:
            if list(box.options) != (options := [(text, at) for at, text in enumerate(self._row["options"])]):
                box.options = options
            box.index = self._row["value"]

        return [box], update

    def _toggle(self) -> _Built:
        box = self._input(widgets.Checkbox, "value", description=self._row["label"], indent=False)
        return [box], lambda: box.set_trait("value", self._row["value"])

    def _slider(self) -> _Built:
        def value(at: int) -> float:
            return slider_value(self._row, at)

        slider, words = self._input(widgets.IntSlider, "value", value, readout=False), widgets.Label()

        def update() -> None:
            row = self._row
            slider.max, slider.value = (slider_position(row, row[name]) for name in ("most", "value"))
            words.value = escape_maths(row["text"])

        words.layout.min_width = "44px"
        return [slider, words], update

    def _fields(self) -> _Built:
        fields = [
            self._input(
                widgets.Text,
                "value",
                partial(lambda at, text: [at, text], at),
                continuous_update=False,
                placeholder=self._row["hint"],
            )
            for at in range(len(self._row["value"]))
        ]

        error = widgets.HTML(layout={"flex": "0 0 98%"})

        def update() -> None:
            for field, text in zip(fields, self._row["value"], strict=True):
                field.value = text
            error.value = _as_html(self._row["error"], f"{_SMALL}; color: #d9453a")
            error.layout.display = None if self._row["error"] else "none"

        return [*fields, error], update

    def _colour(self) -> _Built:
        well = self._input(widgets.ColorPicker, "value")
        return [well], lambda: well.set_trait("value", self._row["value"])

    def _buttons(self) -> _Built:
        layout = {
            "flex": "1 1 0" if self._row["name"] == "visible" else "1 1 auto",
            "width": "auto",
            "padding": "0 2px",
            "margin": "2px 1px",
        }
        buttons = [widgets.Button(layout=layout) for _ in self._row["value"]]

        def press(button: widgets.Button) -> None:
            command = self._row["value"][position := buttons.index(button)]["command"]
            self._run_command(command) if command else self._change(position)

        def update() -> None:
            for button, shown in zip(buttons, self._row["value"], strict=True):
                button.description, button.tooltip = shown["label"], shown["tip"]
                button.disabled = not (self._row["is_enabled"] and shown["is_enabled"])
                button.button_style = "primary" if shown["is_down"] else ""

        for button in buttons:
            button.on_click(press)
        return buttons, update

    _tabs = _buttons

    def _words(self, style: str) -> _Built:
        words = widgets.HTML()
        return [words], lambda: words.set_trait("value", _as_html(self._row["value"], style))

    def _note(self) -> _Built:
        return self._words(f"{_SMALL}; opacity: 0.7")

    def _text(self) -> _Built:
        return self._words("line-height: 18px; white-space: pre-line")

    def _command(self) -> _Built:
        return self._words(f"{_SMALL}; font-family: monospace; white-space: pre-wrap; user-select: all")

    def _editor(self) -> _Built:
        return [self._editor_pane], lambda: None
