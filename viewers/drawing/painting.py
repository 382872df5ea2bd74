"""Paints marks with Pillow, for the frontends that can show only pictures."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from volkit.rendering.overlays import lettering
from volkit.rendering.scene.stereo import Size
from volkit.viewers.drawing.marks import Mark, MarkGroup, PanePicture


def paint_marks(groups: Sequence[MarkGroup], size: Size, pixels: Size) -> Image.Image:
    """Returns the marks of a pane of `size`, as an RGBA image of `pixels` with straight alpha."""
    whole, pixel_ratio = Image.new("RGBA", pixels), pixels[0] / size[0]
    for group in groups:
        left, top, width, height = (round(edge * pixel_ratio) for edge in group["box"])
        # A group is painted as it will be seen, and then squeezed as the stereo layout squeezes an eye.
        part = Image.new("RGBA", (round(width / group["scale"][0]), round(height / group["scale"][1])))
        for mark in group["marks"]:
            _paint(ImageDraw.Draw(part), mark, pixel_ratio)
        whole.paste(part.resize((width, height)), (left, top))
    return whole


def paint_pane(
    picture: PanePicture | None, groups: Sequence[MarkGroup], size: Size, pixels: Size
) -> Image.Image:
    """Returns the picture with the marks painted over it, as an RGB image."""
    if picture is None:
        # Pillow does not antialias, so the marks are painted at twice the size and reduced.
        return paint_marks(groups, size, (2 * pixels[0], 2 * pixels[1])).reduce(2).convert("RGB")
    under = Image.fromarray(picture.frame)
    if groups:
        under = under.resize(pixels, Image.Resampling.BILINEAR)
        under = Image.alpha_composite(under, paint_marks(groups, size, pixels))
    return under.convert("RGB")


def _paint(draw: ImageDraw.ImageDraw, mark: Mark, pixel_ratio: float) -> None:
    colour = tuple(mark["colour"])
    points = (np.ravel(mark.get("points") or mark["at"]) * pixel_ratio).tolist()
    if mark["kind"] == "line":
        draw.line(points, colour, max(round(mark["width"] * pixel_ratio), 1))
    elif mark["kind"] == "area":
        draw.polygon(points, colour)
    elif mark["kind"] == "dot":
        (x, y), radius = points, mark["radius"] * pixel_ratio
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), colour, tuple(mark["rim"]))
    else:
        (x, y), em = points, mark["size"] * pixel_ratio
        font = lettering.font(em)
        length = draw.textlength(mark["text"], font)
        x -= mark["anchor"] * length
        if mark["backdrop"]:
            draw.rectangle(
                (x - em / 2, y - 0.8 * em, x + length + em / 2, y + 0.8 * em), tuple(mark["backdrop"])
            )
        draw.text((x, y), mark["text"], colour, font, "lm")
