"""The rows of the tabs that change the scene. `PanelModel` finds each function by its tab's name."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from volkit.errors import InputError
from volkit.rendering.overlays.lettering import number_text, unit_sign
from volkit.rendering.raycasting.uniforms import light_beside
from volkit.rendering.scene.camera import Vector
from volkit.rendering.scene.layer import PRESETS, Layer
from volkit.rendering.scene.planes import Plane
from volkit.rendering.scene.scene import MODES
from volkit.viewers.document.document import Document
from volkit.viewers.panel import rows
from volkit.viewers.panel.rows import Button, Row
from volkit.viewers.tools import handles, shortcuts

_MODES = dict(zip(MODES, ("volume", "maximum", "minimum", "mean", "surface", "slice planes"), strict=True))
_PRESETS = {None: "automatic"} | dict(
    zip(
        PRESETS,
        ("CT bone", "CT soft tissue", "CT vessels", "MRI", "fluorescence", "X-ray", "wave"),
        strict=True,
    )
)
_MAPS = (
    "gray",
    "ivory",
    "bone",
    "viridis",
    "magma",
    "inferno",
    "hot",
    "turbo",
    "signed",
    "green",
    "magenta",
    "cyan",
)
_LAYOUTS = {
    None: "off",
    "sbs": "side by side",
    "cross": "side by side, cross-eyed",
    "anaglyph": "red and cyan glasses",
    "sbs-half": "side by side, half width",
    "tb": "top and bottom",
    "tb-half": "top and bottom, half height",
    "rows": "interlaced rows",
    "columns": "interlaced columns",
    "checker": "checkerboard",
    "quad": "quad buffer",
}
_EDITING = {
    "dvr": "Drag the left flag to hide lower values. Click to add a point or a colour; "
    "double-click one to remove it.",
    "iso": "Drag the white line to choose the surface's value.",
}


def _setter(document: Document, name: str) -> Callable[[object], None]:
    """Returns a function that sets the scene's setting of that name."""
    return lambda value: document.controls.change(**{name: value})


def look(document: Document) -> Iterator[Row]:
    """Yields the rows for the mode and for one channel's transfer function."""
    scene, controls, editor, source = document.scene, document.controls, document.editor, document.source
    yield rows.choice("mode", "Mode", _MODES, scene.mode, _setter(document, "mode"))
    if not document.engine.channel_names:
        return
    layer, function = controls.layer(editor.channel), editor.transfer_function
    change = partial(controls.change_layer, editor.channel)

    def start_from(preset: str | None) -> None:
        controls.set_layer(editor.channel, Layer(preset=preset, visible=layer.visible, eye=layer.eye))

    def edit(channel: int) -> None:
        editor.channel, editor.stop = channel, None

    def set_end(end: int, text: str) -> None:
        low, high = (rows.number(text) if each == end else function.clim[each] for each in (0, 1))
        if low >= high:
            raise InputError(f"The range must rise, but would be {low:g} to {high:g}.")
        controls.set_range(editor.channel, low, high)

    if len(source.shown) > 1:
        names = {slot: source.channel_names[c] for slot, c in enumerate(source.shown)}
        yield rows.choice("channel", "Channel", names, editor.channel, edit)
    is_edited = any(each is not None for each in (layer.clim, layer.opacity, layer.iso, layer.cmap))
    presets = _PRESETS | {"edited": f"{_PRESETS[layer.preset]}, edited"} if is_edited else _PRESETS
    yield rows.choice("preset", "Preset", presets, "edited" if is_edited else layer.preset, start_from)
    yield rows.editor()
    yield rows.note("editing", _EDITING.get(scene.mode, "Drag the yellow flags to set the range."))
    yield rows.fields("range", "Range", [number_text(end, *function.clim) for end in function.clim], set_end)
    if scene.mode == "iso":
        level = number_text(function.iso, *function.clim)
        yield rows.fields("iso", "Surface at", [level], lambda _, text: change(iso=rows.number(text)))
    maps: dict[object, str] = {
        None: "the preset's" if layer.preset else "automatic",
        **{name: name for name in _MAPS},
    }
    maps |= {layer.cmap: layer.cmap} if isinstance(layer.cmap, str) else {}
    yield rows.choice("colours", "Colours", maps, layer.cmap, lambda to: change(cmap=to))
    if editor.stop is not None and editor.stop < len(stops := editor.stops()):
        yield rows.colour("colour", "This colour", stops[editor.stop][1], editor.set_stop_colour)
    if scene.mode == "dvr":
        strength = layer.gradient_opacity or 0
        yield rows.slider(
            "edges", "Edges only", strength, (0, 0.5, 0.01), lambda to: change(gradient_opacity=to or None)
        )


def light(document: Document) -> Iterator[Row]:
    """Yields the rows for lighting, interpolation and projection."""
    scene, controls = document.scene, document.controls
    yield rows.toggle("shading", "Lighting", scene.shading, _setter(document, "shading"))
    yield rows.toggle(
        "shadows", "Shadows", scene.shadows, lambda on: controls.set_light_volume(on, scene.occlusion)
    )
    yield rows.toggle("occlusion", "Ambient occlusion", scene.occlusion, _setter(document, "occlusion"))
    azimuth, elevation = scene.light or light_beside(scene.camera)
    around = (azimuth + 180) % 360 - 180
    move = _setter(document, "light")
    yield rows.slider(
        "azimuth", "Light around", around, (-180, 180, 1), lambda to: move((to, elevation)), f"{around:.0f}°"
    )
    yield rows.slider(
        "elevation",
        "Light height",
        elevation,
        (-90, 90, 1),
        lambda to: move((azimuth, to)),
        f"{elevation:.0f}°",
    )
    follows = scene.light is None and not scene.shadows
    listed = [
        Button("Light from here", partial(shortcuts.press, controls, "k"), tip="k"),
        Button("Follow the view", partial(move, None), follows, not scene.shadows),
    ]
    yield rows.buttons("light", listed)
    yield rows.toggle(
        "cubic",
        "Cubic interpolation",
        scene.interpolation == "cubic",
        lambda _: shortcuts.press(controls, "c"),
    )
    yield rows.toggle(
        "orthographic", "Orthographic", not scene.camera.fov, lambda _: shortcuts.press(controls, "o")
    )


def cut(document: Document) -> Iterator[Row]:
    """Yields the rows for the clip planes and the crop box."""
    scene, controls, placement = document.scene, document.controls, document.engine.placement
    limits = handles.crop_limits(placement, scene)
    whole = placement.bounds()
    unit = unit_sign(placement.unit_name or "")

    def crop(axis: int, end: int, text: str) -> None:
        limits[axis, end] = rows.number(text) if text else whole[axis, end]
        controls.change(crop=handles.crop_setting(placement, limits))

    def add(plane: Plane) -> None:
        document.handles.are_shown = True
        controls.change(clips=(*scene.clips[:-1], plane))

    def across(axis: int) -> Button:
        towards_viewer = np.sign(controls.facing_cut().normal[axis]) or 1
        return Button("zyx"[axis], partial(add, Plane(np.eye(3)[axis] * towards_viewer, limits.mean(1))))

    yield rows.note("cutting", "Cut the volume open with a plane:")
    yield rows.buttons(
        "plane", [Button("Facing me", partial(add, controls.facing_cut()), tip="x"), *map(across, range(3))]
    )
    if scene.clips:
        normal, distance = handles.last_clip(placement, scene)
        reach = float(np.abs(normal[::-1]) @ np.ptp(whole, axis=1)) / 2

        def place(normal: Vector, physical: float) -> None:
            controls.change(
                clips=handles.with_last_clip(placement, scene, normal, normal * physical / placement.unit)
            )

        depth = distance * placement.unit
        words = f"{round(depth / reach, 4) * reach:.3g} {unit}".strip()
        yield rows.slider(
            "plane depth", "Position", depth, (-reach, reach, reach / 250), partial(place, normal), words
        )
        listed = [
            Button("Flip", partial(place, -normal, -depth)),
            Button("Add another", partial(controls.change, clips=(*scene.clips, controls.facing_cut()))),
            Button("Remove", partial(controls.change, clips=scene.clips[:-1])),
        ]
        yield rows.buttons("planes", listed)
        yield rows.note("tilting", "In the picture, the yellow dot slides the plane and the ring tilts it.")
    yield rows.note(
        "cropping", f"Crop by dragging the coloured dots, or type the limits{f' in {unit}' if unit else ''}:"
    )
    for axis, letter in enumerate("zyx"):
        texts = [number_text(end, *whole[axis]) for end in limits[axis]]
        yield rows.fields(f"crop {letter}", letter, texts, partial(crop, axis))
    listed = [
        Button("Show dots", partial(document.handle_key, "g"), document.handles.are_shown, tip="g"),
        Button("Uncrop", partial(controls.change, crop=None), None, scene.crop is not None),
    ]
    yield rows.buttons("crop", listed)


def filter(document: Document) -> Iterator[Row]:
    """Yields the rows for the prefilters."""
    scene = document.scene
    medians = {None: "off", 3: "3 voxels a side", 5: "5 voxels a side"}
    yield rows.choice("median", "Median", medians, scene.median, _setter(document, "median"))
    for name, value, span in (
        ("denoise", scene.denoise, (0, 0.3, 0.01)),
        ("smooth", scene.smooth or 0, (0, 4, 0.1)),
    ):
        yield rows.slider(
            name, name.capitalize(), value, span, _setter(document, name), None if value else "off"
        )
    clear = partial(document.controls.change, median=None, denoise=0, smooth=0)
    is_filtered = bool(scene.median or scene.denoise or scene.smooth)
    yield rows.buttons("unfilter", [Button("Remove the filters", clear, None, is_filtered)])
    yield rows.note(
        "filtering",
        "The median removes specks, denoising evens out noise but keeps edges, and smoothing blurs. "
        "They change only the picture, never the data.",
    )


def stereo(document: Document) -> Iterator[Row]:
    """Yields the rows for the stereo layout, depth and swap."""
    controls, now = document.controls, document.scene.stereo
    layouts = {name: _LAYOUTS[name] for name in controls.layouts}
    yield rows.choice("layout", "Layout", layouts, now and now.layout, controls.set_layout)
    if now:
        yield rows.slider(
            "depth",
            "Depth",
            now.depth,
            (0, 3, 0.05),
            lambda to: controls.change(stereo=replace(now, depth=to)),
        )
        yield rows.toggle("swap", "Swap the eyes", now.swap, lambda _: shortcuts.press(controls, "e"))
