"""Lays measurements and legends over a finished frame.

Legends are alike in both eyes, so that they lie in the screen's plane. In VR180 they lie on a panel ahead.
"""

import logging
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from PIL import Image

from volkit.rendering.geometry import viewpoints, vr180
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.overlays import label_legend, legends, orientation, rulers, vr180_panel
from volkit.rendering.overlays.label_legend import LabelLegend
from volkit.rendering.overlays.lettering import round_below, round_length_text, text_height
from volkit.rendering.raycasting.prepared_scene import PreparedScene
from volkit.rendering.scene.camera import basis
from volkit.rendering.scene.colours import ink_on, to_linear, to_srgb
from volkit.rendering.scene.scene import Scene, marched_mode
from volkit.rendering.scene.stereo import EyeLayout, Frame, Size, arrange, is_vr180
from volkit.rendering.transfer_functions import looks

_log = logging.getLogger("volkit")

Placed = tuple[Image.Image, float, float]  # a legend and its top left corner, as the viewer will see it

_LONGEST_SCALE_BAR = 0.28  # of the picture's width
_LONGEST_TITLE = 24
# The sum of Dubois's two matrices gives what an anaglyph makes of a colour that both eyes see.
_ANAGLYPH = np.array([[0.426, 0.417, 0.157], [0.315, 0.699, -0.015], [-0.074, -0.143, 1.217]])


def annotated(
    frame: Frame,
    scene: Scene,
    prepared: PreparedScene,
    names: Sequence[str | None],
    labels: LabelLegend,
    screen_position: Size,
) -> Frame:
    """Draws the scene's rulers, angles and legends on `frame`, in place, and returns it."""
    rulers.draw(frame, scene, prepared.placement, screen_position)
    if scene.overlays in ((), ("box",)) and not scene.caption:
        return frame
    eyes = arrange(scene.stereo, (frame.shape[1], frame.shape[0]))
    if scene.stereo and is_vr180(scene.stereo):
        central = scene.replace(camera=vr180.central_camera(prepared.placement, scene.camera))
        panel = Image.new("RGBA", vr180.central_size(eyes.eye_size))
        for legend, left, top in _legends(central, prepared, names, labels, panel.size, is_anaglyph=False):
            panel.alpha_composite(legend, (round(left), round(top)))
        vr180_panel.composite(frame, eyes, panel, scene.stereo.depth)
        return frame
    is_anaglyph = scene.stereo is not None and scene.stereo.layout == "anaglyph"
    for legend, left, top in _legends(scene, prepared, names, labels, eyes.seen_size, is_anaglyph):
        _composite(frame, eyes, _through_glasses(legend) if is_anaglyph else legend, left, top)
    return frame


def _legends(
    scene: Scene,
    prepared: PreparedScene,
    names: Sequence[str | None],
    labels: LabelLegend,
    size: tuple[int, int],
    is_anaglyph: bool,
) -> Iterator[Placed]:
    """Yields each legend of the scene with its place in an eye's picture."""
    (width, height), placement = size, prepared.placement
    em, ink = text_height(scene, size), round(255 * ink_on(scene.background))
    seen = viewpoints.height_at_target(placement, scene.camera, width / height) * placement.unit
    if "scale-bar" in scene.overlays and 1e-300 < seen < 1e300:
        usual = round_below(_LONGEST_SCALE_BAR * seen * width / height)
        bar = scale_bar(scene, placement, height / seen, usual, width - 2.5 * em, em)
        yield bar, width - em - bar.width, height - em - bar.height
    if "axes" in scene.overlays:
        axes = legends.axes(basis(scene.camera), em, ink, in_colour=not is_anaglyph)
        yield axes, 0.3 * em, height - 0.3 * em - axes.height
    if scene.caption:
        yield legends.words(scene.caption, em, ink), 0.75 * em, 0.6 * em
    if labels.total:
        # It ends above the letter on the left, or else above the axes.
        top = (2.2 if scene.caption else 0.6) * em
        end = height / 2 - em if "orientation" in scene.overlays and placement.convention else height - 7 * em
        yield label_legend.drawn(labels, (0, end - top), em, ink), 0.75 * em, top
    top, taken = em, 0.0
    length = min(0.4 * height, (height - 5 * em) / max(len(prepared.shown), 1) - 3 * em)
    for bar in colour_bars(scene, prepared, names, length, em):
        yield bar, width - em - bar.width, top
        # The letter on the right gives way to the part of a colour bar that is level with it.
        if beside := bar.crop(
            (0, round(height / 2 - em - top), bar.width, round(height / 2 + em - top))
        ).getbbox():
            taken = max(taken, bar.width - beside[0] + em)
        top += bar.height
    if "orientation" in scene.overlays:
        yield from _letters(placement, scene, (width - taken, height), width / 2, em, ink)


def scale_bar(
    scene: Scene, placement: Placement, scale: float, usual: float, room: float, em: float
) -> Image.Image:
    """Draws the scene's scale bar, at `scale` pixels for each physical unit.

    It has the `usual` length unless the scene asks for one that fits in `room` pixels.
    """
    length = usual
    if (wanted := scene.scale_bar_length) and 1 <= wanted * scale <= room:
        length = wanted
    elif wanted:
        _warn_once(f"A scale bar of {round_length_text(wanted, placement)} does not suit the picture.")
    ink = round(255 * ink_on(scene.background))
    return legends.scale_bar(length * scale, round_length_text(length, placement), em, ink)


def colour_bars(
    scene: Scene,
    prepared: PreparedScene,
    names: Sequence[str | None],
    length: float,
    em: float,
    longest_title: int = _LONGEST_TITLE,
) -> list[Image.Image]:
    """Draws a bar of that length for each shown channel, if the scene has that overlay."""
    if "colour-bar" not in scene.overlays:
        return []
    ink, pixels, bars = round(255 * ink_on(scene.background)), max(round(length), 2), []
    for shown, lies_over in zip(prepared.shown, prepared.lies_over, strict=True):
        number, function = shown.number, shown.transfer_function
        title = legends.shortened(names[number] or f"channel {number}" * (len(names) > 1), longest_title)
        if function.unit:
            title = f"{title} ({function.unit})" if title else function.unit
        # A slice shows values more plainly than the matter around it.
        cmap = function.slice_cmap if prepared.features.slices else function.legend_cmap or function.cmap
        # Glass has one colour, so only its opacity tells the values apart.
        is_glass = cmap == looks.GLASS and marched_mode(scene) == "dvr"
        opacity = function.opacity if lies_over or is_glass else None
        # A scene of version 1 keeps its picture, in which a short bar has the ends of its range.
        has_round_ends = scene.look == "auto" or scene.text_size is not None
        bars.append(legends.colour_bar(cmap, function.clim, title, pixels, em, ink, opacity, has_round_ends))
    return bars


def _letters(
    placement: Placement, scene: Scene, size: tuple[float, float], middle: float, em: float, ink: int
) -> Iterator[Placed]:
    """Yields a patient's directions at the four edges. Any other volume has none."""
    if not placement.convention:
        return
    (right, up, _), (width, height) = basis(scene.camera), size
    for towards, x, y in ((-right, 0, 0.5), (right, 1, 0.5), (up, 0.5, 0), (-up, 0.5, 1)):
        text = legends.words(orientation.letters(towards), em, ink)
        left = middle - text.width / 2 if x == 0.5 else 0.3 * em + x * (width - 0.6 * em - text.width)
        yield text, left, 0.2 * em + y * (height - 0.4 * em - text.height)


@lru_cache(16)
def _warn_once(notice: str) -> None:
    _log.warning("%s It has a round length instead.", notice)


def _through_glasses(legend: Image.Image) -> Image.Image:
    """Returns a legend in the colours that an anaglyph gives it."""
    pixels = np.array(legend)
    pixels[..., :3] = np.rint(255 * to_srgb(to_linear(pixels[..., :3] / 255) @ _ANAGLYPH.T))
    return Image.fromarray(pixels)


def _composite(frame: Frame, eyes: EyeLayout, legend: Image.Image, left: float, top: float) -> None:
    """Composites a legend into each eye's picture, squeezed as the layout squeezes an eye."""
    squeeze = np.divide(eyes.eye_size, eyes.seen_size)
    legend = legend.resize(tuple(np.ceil(legend.size * squeeze).astype(int).tolist()), Image.Resampling.BOX)
    start = np.rint(squeeze * (left, top)).astype(int)
    first, end = np.maximum(start, 0), np.minimum(start + legend.size, eyes.eye_size)
    if (end <= first).any():
        return
    legend = legend.crop((*(first - start).tolist(), *(end - start).tolist()))
    for x, y in set(eyes.corners):
        region = frame[y + first[1] : y + end[1], x + first[0] : x + end[0]]
        region[:] = np.asarray(Image.alpha_composite(Image.fromarray(region), legend))
