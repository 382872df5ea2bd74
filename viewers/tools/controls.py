"""`Controls`: the current scene, and the changes that the mouse, the keys and the panel make to it."""

import math
from dataclasses import replace
from typing import Any, TypedDict, Unpack

from volkit.checks import Triple
from volkit.rendering.engine import Engine
from volkit.rendering.geometry import viewpoints
from volkit.rendering.raycasting.uniforms import light_beside
from volkit.rendering.scene.camera import basis
from volkit.rendering.scene.layer import Layer
from volkit.rendering.scene.planes import Plane
from volkit.rendering.scene.scene import Scene
from volkit.rendering.scene.stereo import LAYOUTS, QUAD, Size, Stereo, arrange

_COMMON_LAYOUTS = None, "sbs", "cross", "anaglyph"
_LAYOUT_CYCLE = (*_COMMON_LAYOUTS, *(name for name in LAYOUTS if name not in _COMMON_LAYOUTS))
_DEGREES_PER_HEIGHT = 200
_ZOOM_PER_NOTCH = 1.15
_ZOOM_LIMITS = 0.05, 200.0


class _CameraChanges(TypedDict, total=False):
    """The camera's fields that the tools change."""

    azimuth: float
    elevation: float
    fov: float
    zoom: float
    target: Triple


class Controls:
    """Holds the scene, which every tool changes through it, and orbits, pans and zooms the camera.

    Positions and `size` are in the frontend's own unit, with y downwards.
    """

    def __init__(self, engine: Engine, scene: Scene, size: Size, has_quad: bool = False) -> None:
        self.scene = scene
        self.size = size
        self.engine = engine
        self.home = scene  # the scene to which a reset returns
        self._shadow_light: tuple[float, float] | None = None  # a light that was fixed only for shadows
        self._stereo = scene.stereo or Stereo("sbs")  # keeps swap and depth while stereo is off
        self.layouts = _LAYOUT_CYCLE + (QUAD,) * has_quad
        self._drag: tuple[bool, float, float] | None = None  # whether it pans, and its last x and y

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
            degrees = _DEGREES_PER_HEIGHT / self.size[1]
            self.orbit((last_x - x) * degrees, (y - last_y) * degrees)

    def scroll(self, notches: float) -> None:
        zoom = self.scene.camera.zoom * _ZOOM_PER_NOTCH ** max(min(notches, 20), -20)
        self.change_camera(zoom=min(max(zoom, _ZOOM_LIMITS[0]), _ZOOM_LIMITS[1]))

    def reset_camera(self) -> None:
        self.change(camera=self.home.camera)

    def facing_cut(self) -> Plane:
        """Returns a clip plane through the camera's target that removes the near side."""
        return Plane(-basis(self.scene.camera)[2][::-1], self.scene.camera.target)

    def set_layout(self, layout: str | None) -> None:
        """Sets the stereo layout, or turns stereo off for None."""
        self._stereo = self.scene.stereo or self._stereo
        self.change(stereo=layout and replace(self._stereo, layout=layout))

    def set_light_volume(self, shadows: bool, occlusion: bool) -> None:
        """Turns shadows and occlusion on or off. Shadows need a fixed light, which starts by the camera."""
        light = self.scene.light
        if shadows and light is None:
            light = self._shadow_light = light_beside(self.scene.camera)
        elif not shadows and light == self._shadow_light:
            light = None
        self.change(shadows=shadows, occlusion=occlusion, light=light)

    def layer(self, channel: int) -> Layer:
        return self.engine.layers(self.scene)[channel]

    def set_layer(self, channel: int, layer: Layer) -> None:
        layers = list(self.engine.layers(self.scene))
        layers[channel] = layer
        self.change(layers=layers)

    def set_range(self, channel: int, low: float, high: float) -> None:
        """Sets a channel's `clim`. The user's own opacity and isovalue move with it, as automatic ones do."""
        (old_low, old_high), layer = (
            self.engine.known_transfer_function(self.scene, channel).clim,
            self.layer(channel),
        )

        def moved(value: float) -> float:
            return low + (value - old_low) / (old_high - old_low) * (high - low)

        opacity = layer.opacity and tuple((moved(value), alpha) for value, alpha in layer.opacity)
        iso = None if layer.iso is None else moved(layer.iso)
        if low < high and math.isfinite(high - low):
            self.set_layer(channel, replace(layer, clim=(low, high), opacity=opacity, iso=iso))

    def change_layer(self, channel: int, **changes: Any) -> None:  # noqa: ANN401  (`Layer` checks them)
        self.set_layer(channel, replace(self.layer(channel), **changes))

    def change(self, **changes: Any) -> None:  # noqa: ANN401  (the panel gives them by name; `Scene` checks them)
        """Changes settings of the scene."""
        self.scene = self.scene.replace(**changes)

    def change_camera(self, **changes: Unpack[_CameraChanges]) -> None:
        self.change(camera=replace(self.scene.camera, **changes))

    def orbit(self, leftwards: float, upwards: float) -> None:
        """Turns the camera along the screen's axes, in degrees. It may pass a pole, to right a scan."""
        camera = self.scene.camera
        cos, sin = math.cos(math.radians(camera.roll)), math.sin(math.radians(camera.roll))
        turn, rise = cos * leftwards - sin * upwards, sin * leftwards + cos * upwards
        upturned = math.cos(math.radians(camera.elevation)) < 0
        azimuth, elevation = camera.azimuth + (-turn if upturned else turn), camera.elevation + rise
        self.change_camera(azimuth=round(azimuth, 6), elevation=round(elevation, 6))

    def _pan(self, across: float, down: float) -> None:
        camera, placement = self.scene.camera, self.engine.placement
        eyes = arrange(self.scene.stereo, self.size)
        height = viewpoints.height_at_target(placement, camera, eyes.aspect)
        right, up, _ = basis(camera)
        shift = height * (down / eyes.eye_size[1] * up - across / eyes.eye_size[0] * eyes.aspect * right)
        self.change_camera(target=placement.to_physical(placement.to_world(camera.target) + shift))
