"""The keyboard shortcuts that change the scene."""

from dataclasses import replace
from typing import TypeVar

from volkit.rendering.overlays.lettering import number_text
from volkit.rendering.raycasting.uniforms import light_beside
from volkit.rendering.scene.layer import PRESETS
from volkit.rendering.scene.scene import MODES, Scene
from volkit.viewers.tools.controls import Controls
from volkit.viewers.tools.wording import LAYOUT_NAMES, MODE_NAMES, PRESET_NAMES

T = TypeVar("T")

_RANGE_CHANGES = {"[": (-0.04, 1), "]": (0.04, 1), "9": (0, 0.9), "0": (0, 1 / 0.9)}  # a shift, and a factor


def press(controls: Controls, key: str) -> str:
    """Applies a key.

    Returns a message for the user, or an empty one if the picture shows the effect.
    """
    scene, home, name = controls.scene, controls.home, key.lower()
    if name in ("m", "s", "t"):
        return _cycle(controls, name, -1 if key.isupper() else 1)
    if name in ("e", ",", "."):
        return _adjust_stereo(controls, name)
    if name in _RANGE_CHANGES:
        return _adjust_range(controls, *_RANGE_CHANGES[name])
    if name in ("l", "a", "k"):
        return _adjust_light(controls, name)
    if name in ("1", "2", "3", "4"):
        return _show_or_hide(controls, int(name) - 1)
    if name == "5":
        opacity = 0 if scene.label_opacity else home.label_opacity or Scene.label_opacity
        controls.change(label_opacity=opacity)
        return f"Labels: {'shown' if opacity else 'hidden'}"
    if name == "c":
        controls.change(interpolation="cubic" if scene.interpolation == "linear" else "linear")
        return _switched("Cubic interpolation", controls.scene.interpolation == "cubic")
    if name == "o":
        controls.set_orthographic(bool(scene.camera.fov))
        return _switched("Orthographic", bool(scene.camera.fov))
    if name == "x":
        controls.change(clips=() if scene.clips else controls.facing_cut())
        return _idle(controls, "Clip planes", scene.mode != "slices")
    if name == "b":
        controls.change(overlays=() if scene.overlays else home.overlays or "all")
    return ""


def _switched(name: str, is_on: bool) -> str:
    return f"{name}: {'on' if is_on else 'off'}"


def _idle(controls: Controls, name: str, has_effect: bool) -> str:
    """Returns the reason why a setting does not show, or an empty text if it does."""
    return (
        "" if has_effect else f"{name}: no effect on this look in the mode {MODE_NAMES[controls.scene.mode]}"
    )


def _cycle(controls: Controls, key: str, step: int) -> str:
    """Steps to the next or previous mode, stereo layout or preset."""

    def after(current: T, choices: tuple[T, ...]) -> T:
        return choices[(choices.index(current) + step) % len(choices)]

    scene = controls.scene
    if key == "m":
        controls.change(mode=after(scene.mode, MODES))
        return f"Mode: {MODE_NAMES[controls.scene.mode]}"
    if key == "s":
        layout = after(scene.stereo.layout if scene.stereo else None, controls.layouts)
        controls.set_layout(layout)
        return f"Stereo: {LAYOUT_NAMES[layout]}"
    preset = after(scene.layers[0].preset, (None, *PRESETS))
    controls.change(preset=preset, clim=None, cmap=None, opacity=None, iso=None)
    return f"Preset: {PRESET_NAMES[preset]}"


def _adjust_stereo(controls: Controls, key: str) -> str:
    if (stereo := controls.scene.stereo) is None:
        return "Stereo is off: press s"
    if key == "e":
        controls.change(stereo=replace(stereo, swap=not stereo.swap))
        return _switched("Swap the eyes", not stereo.swap)
    depth = max(round(stereo.depth + (0.2 if key == "." else -0.2), 6), 0)
    controls.change(stereo=replace(stereo, depth=depth))
    return f"Depth: {depth:g}"


def _adjust_light(controls: Controls, key: str) -> str:
    scene = controls.scene
    if key == "l":
        controls.change(shading=not scene.shading)
        return _idle(controls, "Lighting", controls.can_be_lit()) or _switched("Lighting", not scene.shading)
    if key == "k":
        controls.change(light=light_beside(scene.camera))
        return "Light from here"
    is_on = not (scene.shadows or scene.occlusion)
    controls.set_light_volume(is_on, is_on)
    return _idle(controls, "Shadows", controls.has_surfaces()) or _switched(
        "Shadows and ambient occlusion", is_on
    )


def _show_or_hide(controls: Controls, channel: int) -> str:
    if channel >= len(controls.engine.layers(controls.scene)):
        return ""
    layer = controls.layer(channel)
    controls.set_layer(channel, replace(layer, visible=not layer.visible))
    return f"{controls.channel_names[channel]}: {'hidden' if layer.visible else 'shown'}"


def _adjust_range(controls: Controls, shift: float, factor: float) -> str:
    """Shifts each visible channel's range by a share of its width, and scales that width by `factor`."""
    engine, texts = controls.engine, []
    for channel, layer in enumerate(engine.layers(controls.scene)):
        if layer.visible:
            low, high = engine.known_transfer_function(controls.scene, channel).clim
            middle, half = low / 2 + high / 2 + shift * (high - low), factor * (high - low) / 2
            controls.set_range(channel, middle - half, middle + half)
            clim = engine.known_transfer_function(controls.scene, channel).clim
            texts.append(" to ".join(number_text(end, *clim) for end in clim))
    return f"Range: {', '.join(texts)}" if texts else ""
