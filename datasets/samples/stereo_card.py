"""A test card for stereo displays: words that one eye alone should see, and words in front and behind."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from volkit.datasets.volume import Volume

# The renderer knows these names, and shows the last two to one eye each.
_CHANNELS = "both eyes", "left eye", "right eye"
# Each word has a channel, and a centre as shares of the card's width, height and depth. The card faces -y.
_WORDS = (
    ("LEFT", 1, 0.25, 0.5, 0.42),
    ("RIGHT", 2, 0.73, 0.5, 0.42),
    ("NEAR", 0, 0.4, 0.16, 0.06),
    ("FAR", 0, 0.6, 0.84, 0.94),
)


def stereo_card(width: int) -> Volume:
    height, depth, thickness = max(5 * width // 8, 2), max(width // 2, 2), max(width // 48, 1)
    voxels = np.zeros((len(_CHANNELS), height, depth, width), np.uint8)

    def emboss(channel: int, away: float, sheet: Image.Image) -> None:
        """Adds a picture to a channel as a thin upright slab, at the share `away` of the card's depth."""
        front = max(round(away * depth - thickness / 2), 0)
        voxels[channel, :, front : front + thickness] |= np.asarray(sheet)[::-1, None]

    for word, channel, across, up, away in _WORDS:
        sheet = Image.new("L", (width, height))
        font, place = ImageFont.load_default(max(width / 7.5, 1)), (across * width, (1 - up) * height)
        ImageDraw.Draw(sheet).text(place, word, 255, font, "mm", stroke_width=width // 160)
        emboss(channel, away, sheet)
    # Both eyes see this border, which helps them to fuse the two pictures.
    sheet = Image.new("L", (width, height))
    box = 0.02 * width, 0.35 * height, 0.98 * width, 0.65 * height
    ImageDraw.Draw(sheet).rounded_rectangle(box, width / 32, outline=255, width=max(width // 96, 1))
    emboss(0, _WORDS[0][-1], sheet)
    return Volume(voxels, axes="czyx", channel_names=_CHANNELS)
