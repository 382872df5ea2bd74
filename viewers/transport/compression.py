"""Compresses frames for a network: as JPEG while things move, and as PNG at rest."""

import io

import numpy as np
from PIL import Image

from volkit.rendering.scene.stereo import INTERLACED, Frame
from volkit.viewers.drawing.marks import PanePicture

QUALITY = 85


def must_be_exact(picture: PanePicture) -> bool:
    """Returns whether a picture must be lossless: it is final, or loss would mix its interlaced eyes."""
    return picture.is_final or picture.layout in INTERLACED


def compress(picture: PanePicture) -> tuple[dict[str, object], bytes]:
    """Returns the fields that a page needs to decode and place a picture, and the encoded bytes.

    Only the box that differs from the first pixel is encoded, since an empty background would take half the
    time.
    """
    top, bottom, left, right = _filled_part(picture.frame)
    part = np.ascontiguousarray(picture.frame[top:bottom, left:right])
    image, contents = Image.frombuffer("RGBX", part.shape[1::-1], part), io.BytesIO()
    if is_exact := must_be_exact(picture):
        image.convert("RGB").save(contents, "PNG", compress_level=1)
    else:
        # An anaglyph keeps its eyes in the colour channels, so those must not be subsampled.
        image.save(contents, "JPEG", quality=QUALITY, subsampling=0 if picture.layout == "anaglyph" else 2)
    about: dict[str, object] = {"corner": [left, top], "background": picture.frame[0, 0].tolist()}
    return about | {"format": "image/png" if is_exact else "image/jpeg"}, contents.getvalue()


def _filled_part(frame: Frame) -> tuple[int, int, int, int]:
    """Returns the top, bottom, left and right of what differs from the first pixel; it is never empty."""
    pixels = np.ascontiguousarray(frame).view(np.uint32)[..., 0]
    differs = pixels != pixels[0, 0]
    rows, columns = (np.flatnonzero(differs.any(axis)).tolist() or [0] for axis in (1, 0))
    return rows[0], rows[-1] + 1, columns[0], columns[-1] + 1
