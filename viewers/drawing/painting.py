"""Paints marks with Pillow, for the fronts that can only show pictures."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from volkit.rendering.overlays import lettering
from volkit.rendering.scene.stereo import Size
from volkit.viewers.drawing.marks import Mark, MarkGroup, PanePicture


def paint_marks(groups: Sequence[MarkGroup], size: Size, pixels: Size) -> Image.Image:
    """RGBA with straight alpha, of `pixels`, for a pane of that `size`."""
    whole, fineness = Image.new("RGBA", pixels), pixels[0] / size[0]
    for group in groups:
        left, top, width, height = (round(edge * fineness) for edge in group["box"])
        # Painted as it will be seen, then squeezed as the layout squeezes an eye.
        part = Image.new("RGBA", (round(width / group["scale"][0]), round(height / group["scale"][1])))
        for mark in group["marks"]:
            _paint(ImageDraw.Draw(part), mark, fineness)
        whole.paste(part.resize((width, height)), (left, top))
    return whole


def paint_pane(
    picture: PanePicture | None, groups: Sequence[MarkGroup], size: Size, pixels: Size
) -> Image.Image:
    """The marks over the picture, as RGB."""
    if picture is None:
        # Pillow does not smooth edges.
        return paint_marks(groups, size, (2 * pixels[0], 2 * pixels[1])).reduce(2).convert("RGB")
    under = Image.fromarray(picture.frame)
    if groups:
        under = under.resize(pixels, Image.Resampling.BILINEAR)
        under = Image.alpha_composite(under, paint_marks(groups, size, pixels))
    return under.convert("RGB")


def _paint(draw: ImageDraw.ImageDraw, mark: Mark, fineness: float) -> None:
    colour = tuple(mark["colour"])
    points = (np.ravel(mark.get("points") or mark["at"]) * fineness).tolist()
    if mark["kind"] == "line":
        draw.line(points, colour, max(round(mark["width"] * fineness), 1))
    elif mark["kind"] == "area":
        draw.polygon(points, colour)
    elif mark["kind"] == "dot":
        (x, y), radius = points, mark["radius"] * fineness
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), colour, tuple(mark["rim"]))
    else:
        (x, y), em = points, mark["size"] * fineness
        font = lettering.font(em)
        length = draw.textlength(mark["text"], font)
        x -= mark["anchor"] * length
        if mark["backdrop"]:
            draw.rectangle(
                (x - em / 2, y - 0.8 * em, x + length + em / 2, y + 0.8 * em), tuple(mark["backdrop"])
            )
        draw.text((x, y), mark["text"], colour, font, "lm")
