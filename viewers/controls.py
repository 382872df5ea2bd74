"""`Controls`: the scene, and what dragging the picture and the keys do to it."""

import math
from dataclasses import replace
from typing import Any

from volkit.rendering import geometry
from volkit.rendering.camera import basis
from volkit.rendering.engine import Engine
from volkit.rendering.layer import PRESETS, Layer
from volkit.rendering.overlays.lettering import number_text, unit_sign
from volkit.rendering.parameters import light_beside
from volkit.rendering.picking import Pick
from volkit.rendering.planes import Plane
from volkit.rendering.scene import MODES, Scene
from volkit.rendering.stereo import LAYOUTS, QUAD, Size, Stereo, arrange

_ARROWS = {"left": (5, 0), "right": (-5, 0), "up": (0, -5), "down": (0, 5)}
_COMMON_LAYOUTS = None, "sbs", "cross", "anaglyph"
_LAYOUT_CYCLE = (*_COMMON_LAYOUTS, *(name for name in LAYOUTS if name not in _COMMON_LAYOUTS))
_DEGREES_A_HEIGHT = 200
_ZOOM_A_NOTCH = 1.15
_ZOOM_LIMITS = 0.05, 200.0


class Controls:
    """Positions and `size` are in one unit, whichever the front has, with y downwards."""

    def __init__(self, engine: Engine, scene: Scene, size: Size, has_quad: bool = False) -> None:
        self.scene = scene
        self.size = size
        self.message = ""  # what the last key did
        self.engine = engine
        self.home = scene  # to which a reset returns
        self._lent_light: tuple[float, float] | None = None  # fixed only for the shadows' sake
        self._stereo = scene.stereo or Stereo("sbs")  # its swap and depth outlast a spell in mono
        self.layouts = _LAYOUT_CYCLE + (QUAD,) * has_quad
        self._drag: tuple[bool, float, float] | None = None

    @property
    def is_dragging(self) -> bool:
        return self._drag is not None

    def press(self, x: float, y: float, pans: bool = False) -> None:
        self._drag = pans, x, y

    def release(self) -> None:
        self._drag = None

    def move(self, x: float, y: float) -> None:
        if self._drag is None:
            return
        pans, last_x, last_y = self._drag
        self._drag = pans, x, y
        if pans:
            self._pan(x - last_x, y - last_y)
        else:
            degrees = _DEGREES_A_HEIGHT / self.size[1]
            self._orbit((last_x - x) * degrees, (y - last_y) * degrees)

    def scroll(self, notches: float) -> None:
        zoom = self.scene.camera.zoom * _ZOOM_A_NOTCH ** max(min(notches, 20), -20)
        self.change_camera(zoom=min(max(zoom, _ZOOM_LIMITS[0]), _ZOOM_LIMITS[1]))

    def key(self, key: str) -> None:
        """Takes a character or a lower-case key name."""
        self.message = ""
        if key in ("m", "M"):
            self.change(mode=_after(MODES, self.scene.mode, key))
            self.message = f"mode: {self.scene.mode}"
        elif key in ("s", "S"):
            layout = _after(self.layouts, self.scene.stereo and self.scene.stereo.layout, key)
            self.set_layout(layout)
            self.message = f"stereo: {layout or 'off'}"
        elif key in ("t", "T"):
            preset = _after((None, *PRESETS), self.scene.layers[0].preset, key)
            self.change(preset=preset, clim=None, cmap=None, opacity=None, iso=None)
            self.message = f"preset: {preset or 'automatic'}"
        elif (key := key.lower()) in _ARROWS:
            self._orbit(*_ARROWS[key])
        elif key in ("+", "=", "-"):
            self.scroll(-1 if key == "-" else 1)
        elif key in ("e", ",", "."):
            self._adjust_stereo(key)
        elif key in ("[", "]", "9", "0"):
            self._adjust_range(
                shift={"[": -0.04, "]": 0.04}.get(key, 0), factor={"9": 0.9, "0": 1 / 0.9}.get(key, 1)
            )
        elif key in ("l", "a", "k"):
            self._adjust_light(key)
        elif key in ("1", "2", "3", "4", "5"):
            self._show_or_hide(int(key) - 1)
        elif key == "x":
            self.change(clips=() if self.scene.clips else self.facing_cut())
        elif key == "b":
            self.change(overlays=() if self.scene.overlays else self.home.overlays or "all")
        elif key == "c":
            self.change(interpolation="cubic" if self.scene.interpolation == "linear" else "linear")
            self.message = f"interpolation: {self.scene.interpolation}"
        elif key == "o":
            self.change_camera(fov=0 if self.scene.camera.fov else self.home.camera.fov or 30)
            self.message = "perspective" if self.scene.camera.fov else "orthographic"
        elif key in ("r", "home"):
            self.change(camera=self.home.camera, layers=self.home.layers)

    def reset_camera(self) -> None:
        self.change(camera=self.home.camera)

    def facing_cut(self) -> Plane:
        """Through the target, removing the near side."""
        return Plane(-basis(self.scene.camera)[2][::-1], self.scene.camera.target)

    def set_layout(self, layout: str | None) -> None:
        self._stereo = self.scene.stereo or self._stereo
        self.change(stereo=layout and replace(self._stereo, layout=layout))

    def set_light_volume(self, shadows: bool, occlusion: bool) -> None:
        """Shadows need a light that stays where it is; it starts beside the camera."""
        light = self.scene.light
        if shadows and light is None:
            light = self._lent_light = light_beside(self.scene.camera)
        elif not shadows and light == self._lent_light:
            light = None
        self.change(shadows=shadows, occlusion=occlusion, light=light)

    def layer(self, channel: int) -> Layer:
        return self.engine.layers(self.scene)[channel]

    def set_layer(self, channel: int, layer: Layer) -> None:
        layers = list(self.engine.layers(self.scene))
        layers[channel] = layer
        self.change(layers=layers)

    def set_range(self, channel: int, low: float, high: float) -> None:
        """The user's own opacity and isovalue move with the range, as the automatic ones do."""
        (old_low, old_high), layer = self.engine.known_look(self.scene, channel).clim, self.layer(channel)

        def moved(value: float) -> float:
            return low + (value - old_low) / (old_high - old_low) * (high - low)

        opacity = layer.opacity and tuple((moved(value), alpha) for value, alpha in layer.opacity)
        iso = None if layer.iso is None else moved(layer.iso)
        if low < high and math.isfinite(high - low):
            self.set_layer(channel, replace(layer, clim=(low, high), opacity=opacity, iso=iso))

    def change(self, **changes: Any) -> None:
        self.scene = self.scene.replace(**changes)

    def change_camera(self, **changes: Any) -> None:
        self.change(camera=replace(self.scene.camera, **changes))

    def _orbit(self, leftwards: float, upwards: float) -> None:
        """Moves the camera on the screen's axes. It may pass over the poles, to right an upturned scan."""
        camera = self.scene.camera
        cos, sin = math.cos(math.radians(camera.roll)), math.sin(math.radians(camera.roll))
        turn, rise = cos * leftwards - sin * upwards, sin * leftwards + cos * upwards
        upturned = math.cos(math.radians(camera.elevation)) < 0
        azimuth, elevation = camera.azimuth + (-turn if upturned else turn), camera.elevation + rise
        self.change_camera(azimuth=round(azimuth, 6), elevation=round(elevation, 6))

    def _pan(self, across: float, down: float) -> None:
        camera, placement = self.scene.camera, self.engine.placement
        eyes = arrange(self.scene.stereo, self.size)
        height = geometry.height_at_target(placement, camera, eyes.aspect)
        right, up, _ = basis(camera)
        shift = height * (down / eyes.eye_size[1] * up - across / eyes.eye_size[0] * eyes.aspect * right)
        self.change_camera(target=placement.to_physical(placement.to_world(camera.target) + shift))

    def _adjust_stereo(self, key: str) -> None:
        if self.scene.stereo is None:
            self.message = "stereo is off: press s"
            return
        stereo = self.scene.stereo
        if key == "e":
            stereo = replace(stereo, swap=not stereo.swap)
            self.message = "eyes: swapped" if stereo.swap else "eyes: normal"
        else:
            stereo = replace(stereo, depth=max(round(stereo.depth + (0.2 if key == "." else -0.2), 6), 0))
            self.message = f"depth: {stereo.depth:g}"
        self.change(stereo=stereo)

    def _adjust_light(self, key: str) -> None:
        scene = self.scene
        if key == "l":
            self.change(shading=not scene.shading)
            self.message = f"lighting: {'on' if self.scene.shading else 'off'}"
        elif key == "k":
            self.change(light=light_beside(scene.camera))
            self.message = "the light stays here"
        else:
            is_on = not (scene.shadows or scene.occlusion)
            self.set_light_volume(is_on, is_on)
            self.message = f"shadows: {'on' if is_on else 'off'}"

    def _show_or_hide(self, channel: int) -> None:
        """The fifth is the labels."""
        layers = list(self.engine.layers(self.scene))
        if channel == 4:
            opacity = 0 if self.scene.label_opacity else self.home.label_opacity or Scene.label_opacity
            self.change(label_opacity=opacity)
            self.message = f"labels: {'shown' if opacity else 'hidden'}"
        elif channel < len(layers):
            layers[channel] = replace(layers[channel], visible=not layers[channel].visible)
            self.change(layers=layers)
            name = self.engine.channel_names[channel] or f"channel {channel}"
            self.message = f"{name}: {'shown' if layers[channel].visible else 'hidden'}"

    def _adjust_range(self, shift: float, factor: float) -> None:
        """Of the visible channels."""
        visible = [channel for channel, layer in enumerate(self.engine.layers(self.scene)) if layer.visible]
        for channel in visible:
            low, high = self.engine.known_look(self.scene, channel).clim
            middle, half = low / 2 + high / 2 + shift * (high - low), factor * (high - low) / 2
            self.set_range(channel, middle - half, middle + half)
        if visible:
            ranges = (range_text(*self.engine.known_look(self.scene, channel).clim) for channel in visible)
            self.message = f"range: {', '.join(ranges)}"

    def describe(self, pick: Pick | None) -> str:
        if pick is None:
            return "nothing there"
        values = (
            number_text(value, *self.engine.known_look(self.scene, c).clim)
            for c, value in enumerate(pick.values)
        )
        found = [*values, *[f"label {pick.label}"] * (pick.label is not None)]
        place = ", ".join(f"{axis} {at:.5g}" for axis, at in zip("zyx", pick.position, strict=True))
        return f"{', '.join(found)} at {place} {unit_sign(self.engine.placement.unit_name or '')}".strip()


def range_text(low: float, high: float) -> str:
    return f"{number_text(low, low, high)} to {number_text(high, low, high)}"


def _after(cycle: tuple[Any, ...], current: object, key: str) -> Any:
    return cycle[(cycle.index(current) + (-1 if key.isupper() else 1)) % len(cycle)]
