"""Draws help and messages for a window: once for each eye, at zero disparity."""

import numpy as np
from PIL import Image, ImageDraw

from volkit.rendering.overlays import lettering
from volkit.rendering.stereo import Frame, Size, Stereo, arrange
from volkit.viewers.controls import HELP

_PANEL = 16, 16, 20, 200
_TEXT, _KEYS = (235, 235, 235, 255), (170, 170, 170, 255)  # greys, which an anaglyph shows to both eyes


def caption_layer(size: Size, stereo: Stereo | None, message: str, shows_help: bool) -> Frame:
    """RGBA with straight alpha, to lay over a frame of this size."""
    eyes = arrange(stereo, size)
    # Drawn as the viewer will see it, then squeezed as the layout squeezes an eye.
    caption = _draw(eyes.seen_size, message, shows_help).resize(eyes.eye_size)
    layer = Image.new("RGBA", size)
    for corner in eyes.corners:
        layer.paste(caption, corner)
    return np.asarray(layer)


def _draw(size: Size, message: str, shows_help: bool) -> Image.Image:
    picture = Image.new("RGBA", size)
    draw = ImageDraw.Draw(picture)
    em = max(min(size[1] // 48, size[0] // 28), 9)
    font, line = lettering.font(em), round(1.45 * em)
    if shows_help:
        draw.rounded_rectangle((em, em, 26 * em, 2.2 * em + line * len(HELP)), em // 2, _PANEL)
        for row, (keys, effect) in enumerate(HELP):
            draw.text((2 * em, 1.5 * em + row * line), keys, _KEYS, font)
            draw.text((12 * em, 1.5 * em + row * line), effect, _TEXT, font)
    if message:
        top = size[1] - 3 * em
        draw.rounded_rectangle(
            (em, top, 3 * em + draw.textlength(message, font), top + 2 * em), em // 2, _PANEL
        )
        draw.text((2 * em, top + 0.3 * em), message, _TEXT, font)
    return picture
