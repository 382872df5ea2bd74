"""`PanelModel`: the side panel's rows. Those for the data are always there, above those of one tab."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from volkit.errors import InputError
from volkit.rendering.overlays.lettering import unit_sign
from volkit.rendering.scene.scene import OVERLAYS
from volkit.viewers.document.data_source import DataSource
from volkit.viewers.document.document import Document
from volkit.viewers.document.exports import MAGNIFICATIONS, Exports
from volkit.viewers.document.state import ViewerState
from volkit.viewers.drawing.captions import Captions
from volkit.viewers.panel import rows, tabs
from volkit.viewers.panel.row_data import RowData
from volkit.viewers.panel.rows import Button, Row
from volkit.viewers.tools import shortcuts

_TABS = "Look", "Light", "Cut", "Filter", "Stereo", "Save"
_BACKGROUNDS = {"black": "black", "#202228": "dark grey", "white": "white", "transparent": "transparent"}
_RATES = {float(rate): f"{rate} a second" for rate in (1, 2, 5, 10, 20, 30)}


class PanelModel:
    """Builds the rows from the current state, and applies the values that a frontend sends for them.

    `open_source` takes a name and a function that returns a source, and loads that in the background.
    """

    def __init__(
        self,
        state: ViewerState,
        captions: Captions,
        exports: Exports,
        open_source: Callable[[str, Callable[[], DataSource]], None],
    ) -> None:
        self._state, self._captions, self._exports, self._open_source = state, captions, exports, open_source
        self._tab = _TABS[0]

    def row_data(self, document: Document) -> list[RowData]:
        """Returns the rows as a frontend receives them.

        Each has the count of errors, so an error changes every row, and the frontend resets a widget whose
        value was refused.
        """
        return [row.data | {"error_count": self._captions.error_count} for row in self._rows(document)]

    def set(self, document: Document, name: str, value: object) -> bool | None:
        """Applies a value to the row of that name.

        Returns whether the row sends a stream of values, as a slider does, or None if there is no step to
        undo.
        """
        # A row may have gone while the message was on its way.
        if row := next((row for row in self._rows(document) if row.data["name"] == name), None):
            row.apply(value)
        return None if row is None or name == "history" else row.data["kind"] in ("slider", "colour")

    def _rows(self, document: Document) -> Iterator[Row]:
        yield from self._tool_rows(document)
        yield from self._data_rows(document)
        yield from self._label_rows(document)
        yield from _time_rows(document)
        listed = [Button(tab, partial(self._select_tab, document, tab), tab == self._tab) for tab in _TABS]
        yield rows.buttons("tab", listed, "tabs")
        yield from (
            self._save_rows(document) if self._tab == "Save" else getattr(tabs, self._tab.lower())(document)
        )

    def _select_tab(self, document: Document, tab: str) -> None:
        self._tab, document.handles.are_shown = tab, tab == "Cut"

    def _available(self, *listed: Button) -> list[Button]:
        """Leaves out the buttons whose commands this frontend does not have."""
        return [
            each
            for each in listed
            if callable(each.action) or each.action in self._state.capabilities.commands
        ]

    def _tool_rows(self, document: Document) -> Iterator[Row]:
        history, slices, captions = document.history, document.slices, self._captions
        yield rows.buttons(
            "history",
            [
                Button("Undo", partial(document.handle_key, "u"), None, bool(history.past), "u"),
                Button("Redo", partial(document.handle_key, "U"), None, bool(history.future), "U"),
                Button("Reset view", document.controls.reset_camera),
            ],
        )
        listed = self._available(
            Button(
                "Slices",
                partial(setattr, slices, "are_shown", not slices.are_shown),
                slices.are_shown,
                tip="v",
            ),
            Button(
                "Keys",
                partial(setattr, captions, "shows_help", not captions.shows_help),
                captions.shows_help,
                tip="h",
            ),
            Button("Full screen", "full screen", tip="f"),
        )
        yield rows.buttons("tools", listed)

    def _data_rows(self, document: Document) -> Iterator[Row]:
        source, controls, names = document.source, document.controls, document.source.channel_names

        def show(dataset: str) -> None:
            self._open_source(dataset, partial(source.with_dataset, dataset))

        def put(slot: int, channel: int) -> None:
            chosen = *source.shown[:slot], channel, *source.shown[slot + 1 :]
            self._open_source(names[channel], partial(replace, source, chosen=chosen))

        if len(source.datasets) > 1:
            yield rows.choice(
                "dataset", "Dataset", {each: each for each in source.datasets}, source.dataset, show
            )
        if len(names) > len(source.shown):
            for slot, channel in enumerate(source.shown):
                options = dict(enumerate(names))
                yield rows.choice(f"slot {slot}", f"Layer {slot + 1}", options, channel, partial(put, slot))
        if len(source.shown) > 1:
            listed = [
                Button(
                    names[c].replace("channel ", "ch ") if len(source.shown) > 3 else names[c],
                    partial(shortcuts.press, controls, str(slot + 1)),
                    controls.layer(slot).visible,
                    tip=f"Show or hide {names[c]}",
                )
                for slot, c in enumerate(source.shown)
            ]
            yield rows.buttons("visible", listed)

    def _label_rows(self, document: Document) -> Iterator[Row]:
        source, scene, change = document.source, document.scene, document.controls.change

        def label(dataset: str | None) -> None:
            self._open_source(dataset or source.name, partial(source.with_labels, dataset))

        def show_only(_: int, text: str) -> None:
            try:
                change(shown_labels=[int(each) for each in text.replace(",", " ").split()] or None)
            except ValueError as error:
                raise InputError(f"{text!r} is not a list of labels, such as 1, 5, 7.") from error

        if len(source.datasets) > 1 and source.labels is not True:
            options = {each: each or "none" for each in (None, *source.datasets) if each != source.dataset}
            yield rows.choice(
                "labels", "Labels", options, source.label_dataset or bool(source.labels) or None, label
            )
        if source.labels:
            span = 0, 1, 0.01
            yield rows.slider(
                "label opacity",
                "Their opacity",
                scene.label_opacity,
                span,
                lambda to: change(label_opacity=to),
            )
            listed = ", ".join(map(str, scene.shown_labels or ()))
            yield rows.fields("shown labels", "Show only", [listed], show_only, "all; or 1, 5, 7")

    def _save_rows(self, document: Document) -> Iterator[Row]:
        scene, change, exports = document.scene, document.controls.change, self._exports

        def overlay(name: str) -> Button:
            toggled = list({*scene.overlays} ^ {name})
            return Button(
                name.replace("-", " ").capitalize(), partial(change, overlays=toggled), name in scene.overlays
            )

        yield rows.buttons("overlays", list(map(overlay, OVERLAYS)))
        yield rows.choice(
            "background", "Background", _BACKGROUNDS, scene.background, lambda to: change(background=to)
        )
        width, height = request.size if (request := self._state.requested) else (0, 0)
        sizes = {each: f"{each * width} \N{MULTIPLICATION SIGN} {each * height}" for each in MAGNIFICATIONS}
        magnify = partial(setattr, exports, "magnification")
        yield rows.choice("size", "Picture size", sizes, exports.magnification, magnify)
        movie = (
            Button("Stop movie", exports.stop_movie) if exports.progress else Button("Save movie", "movie")
        )
        saving = Button("Save picture", "picture", tip="p"), Button("Save scene", "scene", tip="w"), movie
        yield rows.buttons("save", self._available(*saving))
        filmed = "the time series" if document.source.timepoints > 1 else "one turn"
        film = f"A movie shows {filmed}, at the view's size."
        if "movie" not in self._state.capabilities.commands:
            film = f"With -o NAME.mp4, it films {filmed}."
        options = f" and {options}" if (options := exports.command_line_options()) else ""
        again = f"A scene gives this picture again, or larger, with volkit render --scene{options}."
        yield rows.note("saving", f"{again} {film}")


def _time_rows(document: Document) -> Iterator[Row]:
    player, count, volume = document.player, document.source.timepoints, document.source.volumes[0]

    def fix(is_fixed: bool) -> None:
        document.engine.keeps_transfer_functions = is_fixed
        if count > 1 and not is_fixed:
            player.seek(player.wanted)

    if count > 1:
        t, times = player.wanted, volume.times or ()
        words = f"{times[t]:.4g} {unit_sign(volume.time_unit or '')}".strip() if t < len(times) else str(t)
        yield rows.slider("time", "Time", t, (0, count - 1, 1), lambda to: player.seek(round(to)), words)
        steps = [
            Button("Back", partial(document.handle_key, "<"), tip="<"),
            Button("Play", partial(document.handle_key, " "), player.is_playing, tip="space"),
            Button("Next", partial(document.handle_key, ">"), tip=">"),
        ]
        yield rows.buttons("play", steps)
        yield rows.choice("rate", "Speed", _RATES, player.rate, partial(setattr, player, "rate"))
    if count > 1 or document.feed.version:
        yield rows.toggle(
            "fixed range", "Keep the range fixed over time", document.engine.keeps_transfer_functions, fix
        )
