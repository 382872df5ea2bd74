"""`Scene` and `Layer`: all that a picture depends on, but the data and the size."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from volkit import checks
from volkit.errors import InputError, InputTypeError
from volkit.files import expanded
from volkit.rendering import colours
from volkit.rendering.camera import Camera
from volkit.rendering.stereo import Stereo

MODES = ("dvr", "mip", "minip", "mean", "iso")
_FINEST_STEP = 0.01


def _pair(what: str, example: str, value: Any) -> tuple[float, float]:
    if not checks.is_sequence(value) or len(value) != 2:
        raise InputError(f"{what} is two numbers, {example}, not {value!r}.")
    return checks.finite(what, value[0]), checks.finite(what, value[1])


def _range(value: object) -> tuple[float, float]:
    low, high = _pair("clim", "(low, high)", value)
    if low >= high:
        raise InputError(
            f"clim must rise, but is ({low:g}, {high:g}). To invert colours, add _r to the cmap."
        )
    return low, high


def _map_name(value: object) -> str:
    if not isinstance(value, str):
        raise InputTypeError(f"cmap is a colour map's name, such as 'gray', not {value!r}.")
    colours.colour_table(value, 2)
    return value


def _opacity(value: Any) -> tuple[tuple[float, float], ...]:
    if not checks.is_sequence(value) or not len(value):
        raise InputError(f"opacity is a list of (value, alpha) points, not {value!r}.")
    points = tuple(_pair("An opacity point", "(value, alpha)", point) for point in value)
    if not all(0 <= alpha <= 1 for _, alpha in points):
        raise InputError(f"Each alpha of opacity is from 0 to 1, but the points are {points}.")
    return tuple(sorted(points, key=lambda point: point[0]))


def _isovalue(value: object) -> float:
    return checks.finite("iso", value)


@dataclass(frozen=True, kw_only=True)
class Layer:
    """How one channel's values look. What is None is chosen from the data's histogram."""

    clim: tuple[float, float] | None = None
    cmap: str | None = None
    opacity: tuple[tuple[float, float], ...] | None = None
    iso: float | None = None

    def __post_init__(self) -> None:
        for name, check in (("clim", _range), ("cmap", _map_name), ("opacity", _opacity), ("iso", _isovalue)):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, check(value))


@dataclass(frozen=True, init=False)
class Scene:
    """An immutable value. Its fields, and those of its `Layer`, are given as keywords."""

    mode: str = "dvr"
    layers: tuple[Layer, ...] = (Layer(),)
    shading: bool = True
    step: float | None = None
    background: str | colours.RGBA = "black"
    camera: Camera = Camera()  # noqa: RUF009  (immutable)
    stereo: Stereo | None = None

    def __init__(self, **settings: Any) -> None:
        for name in settings:
            if name not in _CHECKS and name not in _LAYER_FIELDS:
                raise checks.unknown("scene setting", name, [*_CHECKS, *_LAYER_FIELDS])
        for name, check in _CHECKS.items():
            object.__setattr__(
                self, name, check(settings[name]) if name in settings else getattr(Scene, name)
            )
        if changes := {name: settings[name] for name in _LAYER_FIELDS if name in settings}:
            object.__setattr__(
                self, "layers", tuple(dataclasses.replace(layer, **changes) for layer in self.layers)
            )

    def replace(self, **changes: Any) -> "Scene":
        """A copy with these settings changed."""
        return Scene(**{name: getattr(self, name) for name in _CHECKS} | changes) if changes else self

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """As JSON. It replaces an earlier scene, and any other file only with `overwrite`."""
        from volkit.rendering import scene_file

        scene_file.write(_checked_path(path), self, overwrite)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Scene":
        from volkit.rendering import scene_file

        return scene_file.read(_checked_path(path))


def _checked_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"A scene's file is given by its name, not as a {type(path).__name__}.")
    return expanded(path)


def as_scene(scene: object, changes: dict[str, Any]) -> Scene:
    if not isinstance(scene, Scene | None):
        raise InputTypeError(f"scene must be a vk.Scene, not {scene!r}. Give other settings by keyword.")
    return (scene or Scene()).replace(**changes)


def _layers(value: Any) -> tuple[Layer, ...]:
    if not checks.is_sequence(value) or len(value) != 1 or not isinstance(value[0], Layer):
        raise InputError(f"layers is a list of one vk.Layer, not {value!r}.")
    return tuple(value)


def _step(value: object) -> float | None:
    if value is not None and checks.positive("step", value) < _FINEST_STEP:
        raise InputError(f"step is in smallest voxel edges and must be at least {_FINEST_STEP}, not {value}.")
    return None if value is None else checks.positive("step", value)


def _background(value: object) -> str | colours.RGBA:
    colour = colours.parse_colour(value)
    return value if isinstance(value, str) else colour


def _camera(value: object) -> Camera:
    if not isinstance(value, Camera):
        raise InputTypeError(f"camera must be a vk.Camera, not {value!r}.")
    return value


def _stereo(value: Any) -> Stereo | None:
    return value if isinstance(value, Stereo | None) else Stereo(value)


_LAYER_FIELDS = tuple(field.name for field in dataclasses.fields(Layer))
_CHECKS: dict[str, Any] = {
    "mode": lambda value: checks.choice("mode", value, MODES),
    "layers": _layers,
    "shading": lambda value: checks.flag("shading", value),
    "step": _step,
    "background": _background,
    "camera": _camera,
    "stereo": _stereo,
}
