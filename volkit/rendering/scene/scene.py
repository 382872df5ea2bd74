"""`Scene`: all that a picture depends on, but the data and the size."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from volkit import checks
from volkit.errors import InputError, InputTypeError
from volkit.host.files import expanded
from volkit.rendering.scene import colours
from volkit.rendering.scene.camera import Camera
from volkit.rendering.scene.layer import MOST_LAYERS, Layer
from volkit.rendering.scene.planes import Crop, Plane, checked_crop, checked_planes
from volkit.rendering.scene.stereo import Stereo

MODES = ("dvr", "mip", "minip", "mean", "iso", "slices")
OVERLAYS = ("scale-bar", "colour-bar", "axes", "box")
_FINEST_STEP = 0.01
_MOST_SAMPLES = 256
_WIDEST_SMOOTHING = 64


@dataclass(frozen=True, init=False)
class Scene:
    """An immutable value. Its fields, and those of all its layers at once, are given as keywords."""

    mode: str = "dvr"
    layers: tuple[Layer, ...] = (Layer(),)
    shading: bool = True
    shadows: bool = False
    occlusion: bool = False
    light: tuple[float, float] | None = None
    median: int | None = None
    denoise: float = 0.0
    smooth: float | None = None
    interpolation: str = "linear"
    preintegration: bool = True
    step: float | None = None
    samples: int | None = None
    crop: Crop | None = None
    clips: tuple[Plane, ...] = ()
    slices: tuple[Plane, ...] = ()
    label_opacity: float = 0.8
    label_colours: tuple[tuple[int, str | colours.RGBA], ...] = ()
    shown_labels: tuple[int, ...] | None = None
    overlays: tuple[str, ...] = ()
    background: str | colours.RGBA = "black"
    camera: Camera = Camera()  # noqa: RUF009  (immutable)
    stereo: Stereo | None = None

    def __init__(self, **settings: Any) -> None:
        self._change(settings)

    def replace(self, **changes: Any) -> "Scene":
        """A copy with these settings changed."""
        if not changes:
            return self
        changed = Scene()
        vars(changed).update(vars(self))
        changed._change(changes)
        return changed

    def _change(self, settings: dict[str, Any]) -> None:
        for name, value in settings.items():
            if name in _CHECKS:
                object.__setattr__(self, name, _CHECKS[name](value))
            elif name not in _LAYER_FIELDS:
                raise checks.unknown("scene setting", name, [*_CHECKS, *_LAYER_FIELDS])
        if changes := {name: settings[name] for name in _LAYER_FIELDS if name in settings}:
            object.__setattr__(
                self, "layers", tuple(dataclasses.replace(layer, **changes) for layer in self.layers)
            )

    @property
    def _is_filtered(self) -> bool:
        return bool(self.median or self.denoise or self.smooth or self.interpolation == "cubic")

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """As JSON. It replaces an earlier scene, and any other file only with `overwrite`."""
        from volkit.rendering.scene import scene_file

        scene_file.write(_checked_path(path), self, overwrite)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Scene":
        """A scene that `save` or a viewer has written."""
        from volkit.rendering.scene import scene_file

        return scene_file.read(_checked_path(path))


def _checked_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"A scene's file is given by its name, not as a {type(path).__name__}.")
    return expanded(path)


def as_scene(scene: object, changes: dict[str, Any]) -> Scene:
    if not isinstance(scene, Scene | None):
        raise InputTypeError(f"scene must be a vk.Scene, not {scene!r}. Give other settings by keyword.")
    return (scene or Scene()).replace(**changes)


def checked_smooth(value: object) -> float:
    if (sigma := checks.finite("smooth", value)) < 0:
        raise InputError(f"smooth is a Gaussian's sigma and cannot be negative, but is {value}.")
    if sigma > _WIDEST_SMOOTHING:
        raise InputError(f"Smoothing is limited to a sigma of {_WIDEST_SMOOTHING} voxels, not {sigma:g}.")
    return sigma


def _layers(value: Any) -> tuple[Layer, ...]:
    listed = value if checks.is_sequence(value) else [value]
    if not 1 <= len(listed) <= MOST_LAYERS or not all(isinstance(each, Layer) for each in listed):
        raise InputError(f"layers is a list of 1 to {MOST_LAYERS} vk.Layers, not {value!r}.")
    return tuple(listed)


def _median(value: object) -> int | None:
    if (width := checks.integer("median", value)) not in (0, 1, 3, 5):
        raise InputError(f"median is the width of a box of voxels, 3 or 5, not {width}.")
    return width if width > 1 else None


def _step(value: object) -> float:
    if (step := checks.positive("step", value)) < _FINEST_STEP:
        raise InputError(f"step is in smallest voxel edges and must be at least {_FINEST_STEP}, not {value}.")
    return step


def _samples(value: object) -> int:
    return int(checks.within("samples", checks.integer("samples", value), 1, _MOST_SAMPLES))


def _label_colours(value: Any) -> tuple[tuple[int, str | colours.RGBA], ...]:
    pairs = list(value.items()) if isinstance(value, Mapping) else () if value is None else value
    if not checks.is_sequence(pairs) or not all(
        checks.is_sequence(each) and len(each) == 2 for each in pairs
    ):
        raise InputError(f"label_colours gives labels their colours, as in {{3: 'red'}}; not {value!r}.")
    given = {checks.integer("A label", label): colours.stored_colour(colour) for label, colour in pairs}
    return tuple(sorted(given.items()))


def _shown_labels(value: Any) -> tuple[int, ...]:
    listed = value if checks.is_sequence(value) or isinstance(value, set | range) else [value]
    return tuple(sorted({checks.integer("A label", label) for label in listed}))


def _overlays(value: Any) -> tuple[str, ...]:
    listed = () if value is None else value if checks.is_sequence(value) else [value]
    names = {checks.term("overlay", name, (*OVERLAYS, "all")) for name in listed}
    return tuple(name for name in OVERLAYS if {name, "all"} & names)


def _camera(value: object) -> Camera:
    if not isinstance(value, Camera):
        raise InputTypeError(f"camera must be a vk.Camera, not {value!r}.")
    return value


def _stereo(value: Any) -> Stereo | None:
    return value if isinstance(value, Stereo | None) else Stereo(value)


def _or_none(check: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: None if value is None else check(value)


_LAYER_FIELDS = tuple(field.name for field in dataclasses.fields(Layer))
_CHECKS: dict[str, Callable[[Any], Any]] = {
    "mode": lambda value: checks.choice("mode", value, MODES),
    "layers": _layers,
    **{name: partial(checks.flag, name) for name in ("shading", "shadows", "occlusion", "preintegration")},
    "light": _or_none(partial(checks.pair, "light", "(azimuth, elevation)")),
    "median": _or_none(_median),
    "denoise": lambda value: checks.within("denoise", value, 0, 1),
    "smooth": _or_none(checked_smooth),
    "interpolation": lambda value: checks.choice("interpolation", value, ("linear", "cubic")),
    "step": _or_none(_step),
    "samples": _or_none(_samples),
    "crop": checked_crop,
    "clips": partial(checked_planes, "clips"),
    "slices": partial(checked_planes, "slices"),
    "label_opacity": lambda value: checks.within("label_opacity", value, 0, 1),
    "label_colours": _label_colours,
    "shown_labels": _or_none(_shown_labels),
    "overlays": _overlays,
    "background": colours.stored_colour,
    "camera": _camera,
    "stereo": _stereo,
}
