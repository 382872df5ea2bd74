"""The rows that choose what is shown of the data: dataset, channels, labels, time point, and a run's step."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from volkit.errors import InputError
from volkit.rendering.overlays.lettering import unit_sign
from volkit.rendering.scene.scene import slice_planes
from volkit.viewers.document.data_source import GivenLabels
from volkit.viewers.document.document import Document
from volkit.viewers.document.run_control import RunControl
from volkit.viewers.panel import rows
from volkit.viewers.panel.rows import Button, Row
from volkit.viewers.tools import shortcuts
from volkit.viewers.tools.wording import LABEL_STYLE_NAMES

_RATES = {float(rate): f"{rate} a second" for rate in (1, 2, 5, 10, 20, 30)}
_SPEEDS = {0.1: "a tenth", 0.5: "half", 1.0: "normal", 2.0: "double", 5.0: "five times", math.inf: "full"}
_CHARACTERS = 40  # about as many as a row of buttons holds


def channels(document: Document) -> Iterator[Row]:
    """Yields the rows for the dataset and its channels. They show the choice, even while it is loaded."""
    source, choice, controls, names = (
        document.source,
        document.choice,
        document.controls,
        document.source.channel_names,
    )

    def put(slot: int, channel: int) -> None:
        document.choose(
            choice._replace(channels=(*choice.channels[:slot], channel, *choice.channels[slot + 1 :]))
        )

    if len(source.datasets) > 1:
        datasets = {each: each for each in source.datasets}
        yield rows.choice(
            "dataset",
            "Dataset",
            datasets,
            choice.dataset,
            lambda to: document.choose(choice._replace(dataset=to)),
        )
    if len(names) > len(choice.channels) and document.engine.channel_names:
        for slot, channel in enumerate(choice.channels):
            row = rows.choice(
                f"slot {slot}", f"Layer {slot + 1}", dict(enumerate(names)), channel, partial(put, slot)
            )
            yield row.enabled_if(choice.dataset == source.choice.dataset)
    layers = document.engine.layers(controls.scene)
    if len(layers) > 1 or not all(layer.visible for layer in layers):
        listed = [
            Button(
                rows.shortened(
                    names[c].replace("channel ", "ch ") if len(layers) > 3 else names[c],
                    _CHARACTERS // len(layers),
                ),
                partial(shortcuts.press, controls, str(slot + 1)),
                layers[slot].visible,
                tip=f"Show or hide {names[c]}",
            )
            for slot, c in enumerate(choice.channels)
        ]
        yield rows.buttons("visible", listed)


def labels(document: Document) -> Iterator[Row]:
    """Yields the rows for the label layer."""
    source, choice, scene, change = document.source, document.choice, document.scene, document.controls.change

    def show_only(typed: dict[int, str]) -> None:
        try:
            listed = [int(each) for each in typed[0].replace(",", " ").split()]
        except ValueError as error:
            raise InputError(f"{typed[0]!r} is not a list of labels, such as 1, 5, 7.") from error
        change(shown_labels=listed or None)

    options: dict[str | GivenLabels | bool, str] = {False: "none"}
    if given := source.given_labels:
        options[given] = Path(given.location).name if given.location else "as given"
    options |= {
        each: each for each in source.datasets if each != source.choice.dataset or each == choice.labels
    }
    if len(options) > 1 and choice.labels is not True:
        row = rows.choice(
            "labels", "Labels", options, choice.labels, lambda to: document.choose(choice._replace(labels=to))
        )
        yield row.enabled_if(choice.dataset == source.choice.dataset)
    if document.controls.has_labels:
        yield rows.slider(
            "label opacity",
            "Their opacity",
            scene.label_opacity,
            (0, 1, 0.01),
            lambda to: change(label_opacity=to),
        )
        listed = ", ".join(map(str, scene.shown_labels or ()))
        yield rows.fields("shown labels", "Show only", [listed], show_only, "all; or 1, 5, 7")
        if document.slices.are_shown or slice_planes(scene):
            yield rows.choice(
                "label style",
                "On slices",
                LABEL_STYLE_NAMES,
                scene.label_style,
                lambda to: change(label_style=to),
            )


def time(document: Document) -> Iterator[Row]:
    """Yields the rows for a series, and for the range of data that changes."""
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
            Button("Back", partial(player.press, "<"), tip="<"),
            Button("Play", partial(player.press, " "), player.is_playing, tip="space"),
            Button("Next", partial(player.press, ">"), tip=">"),
        ]
        yield rows.buttons("play", steps)
        yield rows.choice("rate", "Speed", _RATES, player.rate, partial(setattr, player, "rate"))
    if count > 1 or document.feed.version:
        yield rows.toggle(
            "fixed range", "Keep the range fixed over time", document.engine.keeps_transfer_functions, fix
        )


def run(control: RunControl) -> Iterator[Row]:
    """Yields the rows for a simulation that is being watched."""
    listed = [
        Button("Restart", partial(control.press, "<"), tip="<"),
        Button("Pause", partial(control.press, " "), control.is_paused, not control.has_ended, "space"),
        Button("Step", partial(control.press, ">"), None, not control.has_ended, ">"),
    ]
    yield rows.buttons("run", listed)
    yield rows.choice("pace", "Speed", _SPEEDS, control.speed, partial(setattr, control, "speed"))
