"""Writes frames as PNG files."""

from pathlib import Path

from PIL import Image

from volkit.host.files import atomic_write
from volkit.rendering.scene.stereo import Frame


def write_png(path: Path, frame: Frame, overwrite: bool = False) -> None:
    with atomic_write(path, overwrite) as partial:
        Image.fromarray(frame).save(partial, format="PNG")
