"""Writes frames as PNG, TIFF or JPEG files, by their names."""

from pathlib import Path

from PIL import Image

from volkit.host.files import atomic_write
from volkit.rendering.scene.stereo import Frame

FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".jpg": "JPEG", ".jpeg": "JPEG"}

_OPTIONS: dict[str, dict[str, object]] = {
    "PNG": {},
    "TIFF": {"compression": "tiff_lzw"},
    # Subsampled colours would blur text, and leak between an anaglyph's eyes.
    "JPEG": {"quality": 95, "subsampling": 0},
}


def write_picture(path: Path, frame: Frame, overwrite: bool = False, dpi: float | None = None) -> None:
    """Writes a frame, which for JPEG must be opaque. `dpi` is noted in the file, and changes no pixel."""
    kind = FORMATS[path.suffix.lower()]
    # Publishers refuse a TIFF that has a needless alpha channel.
    pixels = frame[..., :3] if kind != "PNG" and frame[..., 3].min() == 255 else frame
    with atomic_write(path, overwrite) as partial:
        Image.fromarray(pixels).save(partial, kind, **_OPTIONS[kind], **({"dpi": (dpi, dpi)} if dpi else {}))
