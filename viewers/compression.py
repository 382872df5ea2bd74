"""Frames for a link: lossy while things move, and exact at rest."""

import io

from PIL import Image

from volkit.rendering.stereo import INTERLACED
from volkit.viewers.marks import Picture

QUALITY = 85


def must_be_exact(picture: Picture) -> bool:
    """Loss would mix interlaced eyes."""
    return picture.is_final or picture.layout in INTERLACED


def compressed(picture: Picture) -> tuple[str, bytes]:
    """Its media type, and its bytes."""
    height, width = picture.frame.shape[:2]
    image, contents = Image.frombuffer("RGBX", (width, height), picture.frame), io.BytesIO()
    if must_be_exact(picture):
        image.convert("RGB").save(contents, "PNG", compress_level=1)
        return "image/png", contents.getvalue()
    # An anaglyph's eyes are its colours, which JPEG would halve.
    image.save(contents, "JPEG", quality=QUALITY, subsampling=0 if picture.layout == "anaglyph" else 2)
    return "image/jpeg", contents.getvalue()
