"""`Panel`: the rows's rows as ipywidgets."""

import html
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets

from volkit.viewers.panel.row_data import RowData, key_of, slider_position, slider_value

WIDTH = 300


def escape_maths(words: str) -> str:
    """Labels are never HTML, but dollars and backslashes would start a formula."""
    return words.replace("$", "\N{FULLWIDTH DOLLAR SIGN}").replace("\\", "\N{REVERSE SOLIDUS OPERATOR}")


class NotebookPanel:
    def __init__(
        self, editor: Any, change: Callable[[str, Any], None], run_command: Callable[[str], None]
    ) -> None:
        self.widget = widgets.VBox(layout={"flex": f"0 0 {WIDTH + 12}px", "padding": "0 0 0 8px"})
        self._editor, self._change, self._run_command = editor, change, run_command
        self._rows: dict[
            tuple[str, int], _NotebookRow
        ] = {}  # kept while hidden: widgets cost the browser dearly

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
    """Each kind has a method that returns its widgets, and the function that updates them."""

    def __init__(
        self, row: RowData, change: Callable[[Any], None], run_command: Callable[[str], None], editor: Any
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
        self.widget = widgets.HBox(parts, layout={"flex": "none", "overflow": "hidden"})

    def show_row(self, row: RowData) -> None:
        if self._is_new or row != self._row:
            self._row, self._is_new, self._updating = row, False, threading.current_thread()
            try:
                self._update()
            finally:
                self._updating = None

    def _input(
        self, kind: Any, trait: str, answer: Callable[[Any], Any] = lambda value: value, **traits: Any
    ) -> Any:
        def changed(change: dict[str, Any]) -> None:
            if self._updating is not threading.current_thread():
                self._change(answer(change["new"]))

        widget = kind(layout={"flex": "1", "width": "0"}, **traits)
        widget.observe(changed, trait)
        return widget

    def _choice(self) -> tuple[list[Any], Callable[[], None]]:
        box = self._input(widgets.Dropdown, "index")

        def update() -> None:
            if list(box.options) != (options := [(text, at) for at, text in enumerate(self._row["options"])]):
                box.options = options
            box.index = self._row["value"]

        return [box], update

    def _toggle(self) -> tuple[list[Any], Callable[[], None]]:
        box = self._input(widgets.Checkbox, "value", description=self._row["label"], indent=False)
        return [box], lambda: box.set_trait("value", self._row["value"])

    def _slider(self) -> tuple[list[Any], Callable[[], None]]:
        def value(at: int) -> float:
            return slider_value(self._row, at)

        slider, words = self._input(widgets.IntSlider, "value", value, readout=False), widgets.Label()

        def update() -> None:
            row = self._row
            slider.max, slider.value = (slider_position(row, row[name]) for name in ("most", "value"))
            words.value = escape_maths(row["text"])

        words.layout.min_width = "44px"
        return [slider, words], update

    def _fields(self) -> tuple[list[Any], Callable[[], None]]:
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

        def update() -> None:
            for field, text in zip(fields, self._row["value"], strict=True):
                field.value = text

        return fields, update

    def _colour(self) -> tuple[list[Any], Callable[[], None]]:
        well = self._input(widgets.ColorPicker, "value")
        return [well], lambda: well.set_trait("value", self._row["value"])

    def _buttons(self) -> tuple[list[Any], Callable[[], None]]:
        layout = {"flex": "1 1 auto", "width": "auto", "padding": "0 2px", "margin": "2px 1px"}
        buttons = [widgets.Button(layout=layout) for _ in self._row["value"]]

        def press(button: Any) -> None:
            command = self._row["value"][position := buttons.index(button)]["command"]
            self._run_command(command) if command else self._change(position)

        def update() -> None:
            for button, shown in zip(buttons, self._row["value"], strict=True):
                button.description, button.tooltip = shown["label"], shown["tip"]
                button.disabled = not shown["is_enabled"]
                button.button_style = "primary" if shown["is_down"] else ""

        for button in buttons:
            button.on_click(press)
        return buttons, update

    _tabs = _buttons

    def _note(self) -> tuple[list[Any], Callable[[], None]]:
        note = widgets.HTML()
        style = "font-size: 12px; line-height: 16px; opacity: 0.7"
        return [note], lambda: note.set_trait(
            "value", f'<div style="{style}">{html.escape(self._row["value"])}</div>'
        )

    def _editor(self) -> tuple[list[Any], Callable[[], None]]:
        return [self._editor_pane], lambda: None
