"""Frames for a link: lossy while things move, and exact at rest."""

import io
from typing import Any

import numpy as np
from PIL import Image

from volkit.rendering.scene.stereo import INTERLACED, Frame
from volkit.viewers.drawing.marks import PanePicture

QUALITY = 85


def must_be_exact(picture: PanePicture) -> bool:
    """Loss would mix interlaced eyes."""
    return picture.is_final or picture.layout in INTERLACED


def compress(picture: PanePicture) -> tuple[dict[str, Any], bytes]:
    """Only what differs from the first pixel, since coding an empty background would take half the time."""
    top, bottom, left, right = _filled_part(picture.frame)
    part = np.ascontiguousarray(picture.frame[top:bottom, left:right])
    image, contents = Image.frombuffer("RGBX", part.shape[1::-1], part), io.BytesIO()
    if is_exact := must_be_exact(picture):
        image.convert("RGB").save(contents, "PNG", compress_level=1)
    else:
        # An anaglyph's eyes are its colours, which JPEG would halve.
        image.save(contents, "JPEG", quality=QUALITY, subsampling=0 if picture.layout == "anaglyph" else 2)
    about = {"corner": [left, top], "background": picture.frame[0, 0].tolist()}
    return about | {"format": "image/png" if is_exact else "image/jpeg"}, contents.getvalue()


def _filled_part(frame: Frame) -> tuple[int, int, int, int]:
    """At least one pixel."""
    pixels = np.ascontiguousarray(frame).view(np.uint32)[..., 0]
    differs = pixels != pixels[0, 0]
    rows, columns = (np.flatnonzero(differs.any(axis)).tolist() or [0] for axis in (1, 0))
    return rows[0], rows[-1] + 1, columns[0], columns[-1] + 1
