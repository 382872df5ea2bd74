"""A scene as versioned JSON. It is written strictly, and read as people edit it."""

import dataclasses
import json
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from volkit import checks
from volkit.errors import ExistingFileError, FileError, InputError, MissingFileError, VolkitError
from volkit.host.files import atomic_write
from volkit.host.text import decoded
from volkit.rendering.scene.camera import Camera
from volkit.rendering.scene.layer import Layer
from volkit.rendering.scene.planes import Plane
from volkit.rendering.scene.scene import Scene
from volkit.rendering.scene.stereo import MONO, Stereo

FORMAT_VERSION = 1

_MARK = "volkit_scene"
_LONGEST = 1 << 20
_TEXTS = "mode", "cmap", "slice_cmap", "background", "layout"  # where a word is no number or flag
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WORDS |= dict.fromkeys(("none", "null", "auto", ""))  # type: ignore[arg-type]


def write(path: Path, scene: Scene, overwrite: bool) -> None:
    """Replaces an earlier scene freely, and other files only with `overwrite`."""
    if path.is_file() and not overwrite and not is_scene(path):
        raise ExistingFileError(f"{path} exists, and is no scene. Replace it with overwrite=True.")
    with atomic_write(path, overwrite=True) as partial:
        partial.write_text(as_text(scene))


def as_text(scene: Scene) -> str:
    text = json.dumps({_MARK: FORMAT_VERSION, **dataclasses.asdict(scene)}, indent=2)
    # A list of numbers reads better on one line.
    return re.sub(r"\[\n[-+.,e\d\s]*\]", lambda found: json.dumps(json.loads(found[0])), text) + "\n"


def is_scene(path: Path) -> bool:
    with suppress(VolkitError):
        return any(_spelled(key) == _MARK for key in _parsed(path))
    return False


def read(path: Path) -> Scene:
    given = _parsed(path)
    try:
        version = next((_value(key, value) for key, value in given.items() if _spelled(key) == _MARK), 1)
        if checks.finite(_MARK, version or 1) > FORMAT_VERSION:
            raise FileError(f"{path} was written by a newer volkit. Upgrade to read it.")
        return _scene(_settings("scene", given, [_MARK, *_names(Scene), *_names(Layer)]))
    except InputError as error:
        raise InputError(f"In {path}: {error}") from error


def _parsed(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(_LONGEST + 1)
    except FileNotFoundError as error:
        raise MissingFileError(f"{path} does not exist.") from error
    except (OSError, ValueError) as error:
        raise FileError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from error
    if not content.strip() or len(content) > _LONGEST:
        raise FileError(f"{path} is no scene: it is {'longer than 1 MiB' if content.strip() else 'empty'}.")
    try:
        given = _loaded(decoded(content))
    except (ValueError, RecursionError) as error:
        reason = re.sub(r"^<string>:(\d+)", r"on line \1,", str(error))[:200]
        raise FileError(f"{path} is no scene, since it is not JSON: {reason}") from error
    if not isinstance(given, dict):
        raise FileError(f'{path} is no scene. One looks like {{"mode": "mip"}}.')
    return given


def _loaded(text: str) -> Any:
    with suppress(json.JSONDecodeError):
        return json.loads(text, object_pairs_hook=_without_repeats)
    import json5  # slow, but it allows comments, bare keys and trailing commas

    return json5.loads(text, object_pairs_hook=_without_repeats)


def _without_repeats(pairs: Any) -> dict[str, Any]:
    seen = set()
    for key, _ in pairs:
        if _spelled(key) in seen:
            raise ValueError(f"it gives {key!r} twice.")
        seen.add(_spelled(key))
    return dict(pairs)


def _spelled(key: str) -> str:
    return re.sub(r"[ -]", "_", key.strip().lower()).replace("color", "colour")


def _names(kind: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


def _settings(what: str, given: Any, known: Collection[str]) -> dict[str, Any]:
    """Without those that are null, which stands for the default."""
    if not isinstance(given, dict):
        raise InputError(f"{what} must be settings in braces, not {given!r}.")
    for key in given:
        if what == "scene" and _spelled(key) in _names(Camera):
            raise InputError(f'{key!r} belongs in "camera", as in {{"camera": {{"{key}": ...}}}}.')
        if _spelled(key) not in known:
            raise checks.unknown(f"{what} setting", key, known)
    settings = {_spelled(key): _value(_spelled(key), value) for key, value in given.items()}
    return {key: value for key, value in settings.items() if value is not None and key != _MARK}


def _value(key: str, value: Any, depth: int = 0) -> Any:
    """Numbers and flags may be in quotes."""
    if isinstance(value, list) and depth < 2:
        return [_value("", each, depth + 1) for each in value]
    if isinstance(value, int) and abs(value) > 1e300:
        raise InputError(f"{key or 'A number'} is too large.")
    if not isinstance(value, str) or key in _TEXTS:
        return value
    for kind in (int, float):
        with suppress(ValueError):
            return _value(key, kind(value))
    return _WORDS.get(value.strip().lower(), value)


def _scene(settings: dict[str, Any]) -> Scene:
    if "camera" in settings:
        settings["camera"] = Camera(**_settings("camera", settings["camera"], _names(Camera)))
    if "layers" in settings:
        listed = _listed(settings["layers"])
        settings["layers"] = [Layer(**_settings("layer", each, _names(Layer))) for each in listed]
    for name in {"clips", "slices"} & set(settings):
        settings[name] = [
            _plane(each) if isinstance(each, dict) else each for each in _listed(settings[name])
        ]
    if isinstance(given := settings.get("label_colours"), dict):
        settings["label_colours"] = [(_value("", label), colour) for label, colour in given.items()]
    return Scene(**settings | {"stereo": _stereo(settings.get("stereo", False))})


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _plane(given: dict[str, Any]) -> Plane:
    settings = _settings("plane", given, _names(Plane))
    if "normal" not in settings:
        raise InputError('A plane needs a "normal", such as "z" or [1, 1, 0].')
    return Plane(**settings)


def _stereo(given: Any) -> Stereo | None:
    if given is False:
        return None
    settings = _settings("stereo", given, _names(Stereo)) if isinstance(given, dict) else {"layout": given}
    if "layout" not in settings:
        raise InputError('stereo needs a "layout", such as "sbs".')
    return None if str(settings["layout"]).strip().lower() in MONO else Stereo(**settings)
