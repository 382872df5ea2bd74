"""Makes antialiased lines and captions as lists of pixels, so that a long line costs only its length.

Both are bright on a dark rim or plate, and so can be read on any background.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from volkit.rendering.overlays.lettering import font
from volkit.rendering.scene.stereo import Frame

_DARK = 200  # the alpha of rims and plates
_DOT = 2.6  # a dot's radius, in those of a line
_FINER = 4  # a caption is drawn this much larger, to be placed to a fraction of a pixel
_LEVELS = 256  # of the distance from a stroke's edge


class Sprite(NamedTuple):
    """Pixels, each with four bytes of sRGB and straight alpha. If one comes twice, the later counts."""

    x: NDArray[np.intp]
    y: NDArray[np.intp]
    colours: NDArray[np.uint32]


class Pen(NamedTuple):
    """A colour, the text's height, and half of a line's width, in pixels."""

    colour: tuple[int, int, int]
    em: float
    radius: float

    @property
    def rim(self) -> float:
        """The width of the dark rim around a stroke."""
        return max(0.8 * self.radius, 1.0)


def composite(frame: Frame, sprite: Sprite, channels: Sequence[int]) -> None:
    """Lays a sprite that lies within a frame over it, and changes only these of its four channels."""
    if not len(sprite.colours):
        return
    pixels = frame.view(np.uint32)[..., 0]
    below = pixels[sprite.y, sprite.x]
    rows = (Image.fromarray(each.view(np.uint8).reshape(1, -1, 4)) for each in (below, sprite.colours))
    mixed = np.asarray(Image.alpha_composite(*rows)).view(np.uint32).ravel()
    mask = np.array([255 * (each in channels) for each in range(4)], np.uint8).view(np.uint32)
    pixels[sprite.y, sprite.x] = mixed & mask | below & ~mask


def strokes(lines: NDArray[np.float64], dots: NDArray[np.float64], pen: Pen) -> Sprite:
    """Returns lines, each given by the (x, y) of its ends, and dots, all within one rim."""
    parts = _near(lines, pen.radius, pen.rim), _near(np.stack([dots, dots], 1), _DOT * pen.radius, pen.rim)
    x, y, levels = map(np.concatenate, zip(*parts, strict=True))
    # Where strokes meet, the one that covers a pixel most comes last.
    order = np.argsort(levels, kind="stable")
    return Sprite(x[order], y[order], _palette(pen)[levels[order]])


def _near(lines: NDArray[np.float64], radius: float, rim: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the x and y of the pixels that lines touch, and each one's level in `_palette`.

    As in Wu's algorithm, a line is walked along its longer axis, with a few pixels across at each step.
    """
    reach = radius + rim + 0.5
    is_steep = np.less(*abs(lines[:, 1] - lines[:, 0]).T)
    start, end = np.where(is_steep[:, None, None], lines[..., ::-1], lines).transpose(1, 2, 0)
    middles, (run, rise) = (start + end) / 2, end - start
    slopes = np.divide(rise, run, out=np.zeros_like(run), where=run != 0)
    counts = np.ceil(abs(run) + 2 * reach).astype(int) + 1
    firsts = np.floor(middles[0] - abs(run) / 2 - reach).astype(int)
    line = np.repeat(np.arange(len(lines)), counts)
    major = np.arange(len(line)) + (firsts - counts.cumsum() + counts)[line]
    ahead, slope, secant = major + 0.5 - middles[0, line], slopes[line], np.hypot(1, slopes)[line]
    centre, half = middles[1, line] + slope * ahead, math.ceil(reach * secant.max(initial=1))
    minor = np.floor(centre).astype(int) - half
    # The rest has a row for each pixel across, and is done in float32, which is faster.
    across, along, sine, cosine, length = np.array(
        [minor + 0.5 - centre, ahead * secant, slope / secant, 1 / secant, abs(run)[line] * secant],
        np.float32,
    )
    aside = across + np.arange(2 * half + 1, dtype=np.float32)[:, None]
    beyond = np.maximum(abs(along + aside * sine) - length / 2, 0)
    depth = reach - np.sqrt(np.square(aside * cosine) + np.square(beyond))
    is_touched = depth > 0
    rows, steps = np.nonzero(is_touched)
    levels = np.minimum(depth[is_touched] * (_LEVELS / (rim + 1)), _LEVELS - 1).astype(np.uint8)
    major, minor, is_steep = major[steps], minor[steps] + rows, is_steep[line][steps]
    return np.where(is_steep, minor, major), np.where(is_steep, major, minor), levels


@lru_cache(8)
def _palette(pen: Pen) -> NDArray[np.uint32]:
    """Returns a stroke's colours, from the outside of its rim to where it covers a whole pixel."""
    depth = np.linspace(0, pen.rim + 1, _LEVELS)[:, None]
    bright, dark = (depth - pen.rim).clip(0, 1), depth.clip(0, 1) * _DARK / 255
    alpha = bright + dark * (1 - bright)
    colours = np.hstack([bright / np.maximum(alpha, 1e-9) * pen.colour, 255 * alpha])
    return np.asarray(np.rint(colours), np.uint8).view(np.uint32).ravel()


@lru_cache(256)
def caption_size(text: str, em: float) -> tuple[int, int]:
    """Returns the width and the height of a caption's plate, before any squeezing."""
    return math.ceil(font(_FINER * em).getlength(text) / _FINER + 0.7 * em), math.ceil(1.35 * em)


def caption(text: str, corner: NDArray[np.float64], squeeze: NDArray[np.float64], pen: Pen) -> Sprite:
    """Returns text on a plate with its top left at `corner`, squeezed as a layout squeezes an eye."""
    left, phase = divmod(round(corner[0] * _FINER), _FINER)
    colours = _caption_pixels(text, phase, (float(squeeze[0]), float(squeeze[1])), pen)
    y, x = np.indices(colours.shape).reshape(2, -1)
    return Sprite(x + left, y + round(corner[1]), colours.ravel())


@lru_cache(1024)
def _caption_pixels(text: str, phase: int, squeeze: tuple[float, float], pen: Pen) -> NDArray[np.uint32]:
    """Draws a caption that is moved to the right by `phase` fractions of a pixel."""
    plate = np.multiply(caption_size(text, pen.em), _FINER)
    size = np.ceil(plate * squeeze / _FINER).astype(int) + np.array([1, 0])
    picture = Image.new("RGBA", tuple(np.rint(_FINER * size / squeeze).astype(int).tolist()))
    draw, (width, height), left = ImageDraw.Draw(picture), plate.tolist(), round(phase / squeeze[0])
    draw.rounded_rectangle((left, 0, left + width - 1, height - 1), height // 4, (0, 0, 0, _DARK))
    draw.text((left + width / 2, 0.77 * height), text, pen.colour, font(_FINER * pen.em), "ms")
    return np.asarray(picture.resize(tuple(size.tolist()), Image.Resampling.BOX)).view(np.uint32)[..., 0]
