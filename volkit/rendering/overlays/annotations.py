"""Lays measurements and legends over a finished frame.

Legends are alike in both eyes, so that they lie in the screen's plane.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from volkit.rendering.geometry import viewpoints
from volkit.rendering.overlays import legends, rulers
from volkit.rendering.overlays.lettering import round_below, round_length_text
from volkit.rendering.raycasting.prepared_scene import PreparedScene
from volkit.rendering.scene.camera import basis
from volkit.rendering.scene.colours import ink_on, to_linear, to_srgb
from volkit.rendering.scene.scene import Scene
from volkit.rendering.scene.stereo import EyeLayout, Frame, Size, arrange

Placed = tuple[Image.Image, float, float]  # a legend and its top left corner, as the viewer will see it

_LONGEST_SCALE_BAR = 0.28  # of the picture's width
# The sum of Dubois's two matrices gives what an anaglyph makes of a colour that both eyes see.
_ANAGLYPH = np.array([[0.426, 0.417, 0.157], [0.315, 0.699, -0.015], [-0.074, -0.143, 1.217]])


def annotated(
    frame: Frame, scene: Scene, prepared: PreparedScene, names: Sequence[str | None], screen_position: Size
) -> Frame:
    """Draws the scene's rulers, angles and legends on `frame`, in place, and returns it."""
    rulers.draw(frame, scene, prepared.placement, screen_position)
    if scene.overlays in ((), ("box",)):
        return frame
    eyes = arrange(scene.stereo, (frame.shape[1], frame.shape[0]))
    is_anaglyph = scene.stereo is not None and scene.stereo.layout == "anaglyph"
    for legend, left, top in _legends(scene, prepared, names, eyes.seen_size, is_anaglyph):
        _composite(frame, eyes, _through_glasses(legend) if is_anaglyph else legend, left, top)
    return frame


def _legends(
    scene: Scene,
    prepared: PreparedScene,
    names: Sequence[str | None],
    size: tuple[int, int],
    is_anaglyph: bool,
) -> Iterator[Placed]:
    """Yields each legend of the scene with its place in an eye's picture."""
    (width, height), placement = size, prepared.placement
    em, ink = max(min(height / 36, width / 30), 7.0), round(255 * ink_on(scene.background))
    seen = viewpoints.height_at_target(placement, scene.camera, width / height) * placement.unit
    if "scale-bar" in scene.overlays and 1e-300 < seen < 1e300:
        length = round_below(_LONGEST_SCALE_BAR * seen * width / height)
        bar = legends.scale_bar(length / seen * height, round_length_text(length, placement), em, ink)
        yield bar, width - em - bar.width, height - em - bar.height
    if "axes" in scene.overlays:
        axes = legends.axes(basis(scene.camera), em, ink, in_colour=not is_anaglyph)
        yield axes, 0.3 * em, height - 0.3 * em - axes.height
    if "colour-bar" in scene.overlays and prepared.shown:
        top, room = em, (height - 5 * em) / len(prepared.shown)
        for number, _, _, transfer_function, _ in prepared.shown:
            title = names[number] or (f"channel {number}" if len(names) > 1 else "")
            # A slice shows values more plainly than the matter around it.
            cmap = transfer_function.slice_cmap if prepared.features.slices else transfer_function.cmap
            length = max(round(min(0.4 * height, room - 3 * em)), 2)
            bar = legends.colour_bar(cmap, transfer_function.clim, title, length, em, ink)
            yield bar, width - em - bar.width, top
            top += bar.height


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
