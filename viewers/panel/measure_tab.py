"""The rows of the tab Measure, and the plot of its profile."""

from collections.abc import Iterator
from functools import partial

from volkit.rendering.measuring.profile import Profile
from volkit.rendering.measuring.regions import RegionStatistics
from volkit.rendering.overlays.lettering import length_unit, number_text, unit_sign, value_text
from volkit.rendering.scene.measurement import MOST_MEASUREMENTS, Measurement, names
from volkit.rendering.scene.stereo import Size
from volkit.viewers.document.document import Document
from volkit.viewers.drawing import marks, profile_plot
from volkit.viewers.panel import rows
from volkit.viewers.panel.rows import Button, Row

_HELP = "Choose a tool, and click in the picture or on a slice. Drag a dot to move it."
_LEGEND_CHARACTERS = 40


def measure(document: Document) -> Iterator[Row]:
    """Yields the tools, the list of measurements, and the details of the selected one."""
    tool, listed = document.measuring, document.scene.measurements
    has_room = len(listed) < MOST_MEASUREMENTS

    def placing(kind: str, is_possible: bool = True) -> Button:
        toggle = partial(tool.start, None if tool.kind == kind else kind)
        return Button(kind.capitalize(), toggle, tool.kind == kind, has_room and is_possible)

    crop_box = Button("Crop box", tool.add_crop_box, None, has_room, "Measure the voxels in the crop box")
    yield rows.buttons(
        "measure",
        [placing("ruler"), placing("angle"), crop_box, placing("label", document.controls.has_labels)],
    )
    yield rows.note("measuring", tool.prompt or _HELP)
    if not listed:
        return
    titles = [f"{name}: {_summary(document, each)}" for name, each in zip(names(listed), listed, strict=True)]
    yield rows.choice("measurement", "Show", dict(enumerate(titles)), tool.selected, tool.select)
    yield rows.text("details", _details(document, selected := listed[tool.selected]))
    if has_profile := selected.kind == "ruler" and bool(document.engine.channel_names):
        yield rows.editor()
    clear = partial(document.controls.change, measurements=())
    yield rows.buttons("unmeasure", [Button("Remove", tool.remove), Button("Remove all", clear)])
    saving = [
        Button("Save all as CSV", "measurements"),
        Button("Save profile as CSV", "profile", None, has_profile),
    ]
    yield rows.buttons("tables", saving)


def profile_marks(document: Document, size: Size) -> list[marks.MarkGroup]:
    """Returns the plot of the selected ruler's profile."""
    profile = document.results.of(document.scene.measurements[document.measuring.selected])[0]
    legend = document.source.shown_names
    legend = [rows.shortened(each, _LEGEND_CHARACTERS // len(legend)) for each in legend]
    return profile_plot.mark_groups(
        profile if isinstance(profile, Profile) else None, legend, _unit(document), size
    )


def _unit(document: Document) -> str:
    return unit_sign(length_unit(document.engine.placement))


def _summary(document: Document, measurement: Measurement) -> str:
    """Returns a line's value, or a region's volume."""
    if measurement.value is not None:
        return value_text(measurement, document.engine.placement)
    found, is_current = document.results.of(measurement)
    if not isinstance(found, RegionStatistics):
        return "not measured" if found else "measuring…"
    cubed = (
        f"{_unit(document)}\N{SUPERSCRIPT THREE}" if document.controls.coordinates.unit else _unit(document)
    )
    return f"{found.volume:.7g} {cubed}".strip() + " (earlier data)" * (not is_current)


def _details(document: Document, measurement: Measurement) -> list[str]:
    """Returns the lines of a measurement's value or statistics, and of its points."""
    coordinates, found = document.controls.coordinates, document.results.of(measurement)[0]
    title = {"ruler": "Length", "angle": "Angle"}.get(measurement.kind, "Volume")
    lines = [f"{title}: {_summary(document, measurement)}", *[found] * isinstance(found, str)]
    if isinstance(found, RegionStatistics):
        lines.append(f"Count: {found.count} voxels")
        for name, mean, deviation in zip(
            document.source.shown_names, found.means, found.deviations, strict=False
        ):
            of = f" of {name}" * (len(found.means) > 1)
            lines.append(f"Mean{of}: {_to_fit(mean, deviation)}, deviation {deviation:.5g}")
    words = ("From", "To") if len(measurement.points) == 2 else ("From", "Vertex", "To")
    return [
        *map(str, lines),
        *(f"{word} {coordinates.place(at)}" for word, at in zip(words, measurement.points, strict=False)),
    ]


def _to_fit(mean: float, deviation: float) -> str:
    """Formats a mean with enough digits to show differences as small as its deviation."""
    return (
        number_text(mean, mean - deviation / 50, mean + deviation / 50)
        if abs(mean) * 1e-12 < deviation
        else f"{mean:.10g}"
    )
