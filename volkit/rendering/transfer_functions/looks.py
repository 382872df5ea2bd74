"""The transfer function for each kind of data, fitted to the landmarks of its histogram.

Surfaces are lit, and read on black and on white alike. A glow turns into ink on a light background.
"""

import math

import numpy as np

from volkit.rendering.scene.colours import Stops
from volkit.rendering.transfer_functions.landmarks import Landmarks, SoftTissue
from volkit.rendering.transfer_functions.presets import RelativeCurves, blend

_OPAQUE = 1e5  # an optical depth over the volume's width that makes a surface

# These are in Hounsfield units. Nothing is red, since thin bone has the values of a filled vessel.
_CT_COLOURS = (
    (-1000, "#b07860"),
    (-450, "#d8a088"),
    (100, "#b86848"),
    (270, "#d4946c"),
    (450, "#ecd8b4"),
    (800, "#f0e2c6"),
    (1600, "#fffaf0"),
)
_CT_DENSITIES = (280, 25), (500, 70), (800, 280)
GLASS = (0.0, "#b4b8c0"), (1.0, "#b4b8c0")  # it is grey, so that the colours inside it stay true
_GLASSY_BONE = 7
_GREEN_GLOW = "#02202c", "#087044", "#38d048", "#f4ffc0"
_GREEN_INK = "#a0e090", "#38b058", "#087040", "#00281c"
_WHITE_MATTER = "#fffdf8"
_HOT_GLOW = "#401060", "#c03040", "#f89020", "#fff0a0"
_WARM, _COLD = ("#f04018", "#ff9818", "#ffe838"), ("#2868f0", "#30a8f8", "#50e8f0")


def ct(landmarks: Landmarks, scale: SoftTissue, voxel: float, is_backdrop: bool) -> RelativeCurves:
    """Shows bone, and filled vessels, in a skin of glass. `voxel` is a share of the volume's width.

    In a backdrop the bone is glass too, so that the layers inside it show.
    """
    unit = (scale.water - scale.air) / 1000

    def level(hounsfield: float) -> float:
        return scale.water + unit * hounsfield

    start = min(max(90, 50 + 3 * scale.noise / unit), 250)
    colours = tuple((level(at), colour) for at, colour in _CT_COLOURS)
    if landmarks.share(level(280), 1) < 0.003 * landmarks.share(level(-500), 1):
        if is_backdrop:
            return RelativeCurves(GLASS, ((level(-740), 0), (level(-500), 5), (level(0), 0.8)), level(-500))
        return _solid(colours, level(-550), level(-450))  # Without bone, glass would be all that shows.
    skin = (-740, 0), (-500, 0.15 / voxel), (-260, 0), (start, 0)
    bone = ((280, 0.3 * _GLASSY_BONE), (500, _GLASSY_BONE)) if is_backdrop else _CT_DENSITIES
    return RelativeCurves(
        GLASS if is_backdrop else _within_range(colours),
        tuple((level(at), density) for at, density in (*skin, *bone)),
        level(300),
    )


def dry_bone(landmarks: Landmarks, is_backdrop: bool) -> RelativeCurves:
    """Shows all matter as bone. A thin wall has low values, so any other colour for those would mark it."""
    # This lies above the specimen's mount and the noise, and below its thinnest walls.
    surface = max(landmarks.split, 0.4 * landmarks.matter_median)
    if is_backdrop:
        return RelativeCurves(GLASS, ((0.9 * surface, 0), (1.1 * surface, _GLASSY_BONE)), surface)
    colours = (surface, "#f0dec0"), (1.0, "#fcf4e4")
    return _solid(colours, 0.9 * surface, 1.1 * surface)


def mri(landmarks: Landmarks, is_backdrop: bool) -> RelativeCurves:
    """Shows an opaque body whose cuts are grey, with most of the contrast between its tissues.

    A backdrop is glass instead, so that the layers inside it show.
    """
    median = landmarks.matter_median
    white = float(np.clip(landmarks.quantile(0.95, landmarks.split), 1.2 * median, 1.55 * median))
    # A head has noise around it, or fat that is far brighter than its brain.
    if median > 0.5 and landmarks.background_top < 0.03:
        surface, skin, dark = 0.68 * median, 0.74 * median, 0.82 * median  # This opens a bare brain's sulci.
    else:
        # The noise of air follows Rayleigh's distribution, and all but ends at four times its median.
        noise = landmarks.quantile(0.5 * landmarks.share(0, landmarks.split))
        surface = float(np.clip(4 * noise, 0.3 * median, 0.45 * median))
        skin, dark = surface + 0.17 * median, surface + 0.34 * median
    if is_backdrop:
        glass = (0.7 * surface, 0), (surface, 5), (median, 0.8)
        return RelativeCurves(GLASS, glass, surface)
    if landmarks.share(0, 0.3 * median) < 0.05:
        # This is a block from inside the body, and has no skin.
        block = _solid(((0.35 * median, "#181614"), (white, _WHITE_MATTER)), 0.0, 0.1 * median)
        return block._replace(iso=median)
    colours = (surface, "#e0c8b6"), (skin, "#d4bcac"), (dark, "#7c746e"), (white, _WHITE_MATTER)
    return _solid(colours, 0.95 * surface, 1.05 * surface)


def fluorescence(landmarks: Landmarks, tint: str | None, has_light_background: bool) -> RelativeCurves:
    """Makes matter glow and absorb little, so that what is bright shows through what is dim."""
    if not tint:
        return _glow(landmarks, _GREEN_INK if has_light_background else _GREEN_GLOW)
    if has_light_background:
        return _glow(landmarks, tuple(blend(tint, 0, share) for share in (0.1, 0.25, 0.45, 0.65)))
    return _glow(landmarks, (blend(tint, 0, 0.7), blend(tint, 0, 0.35), tint, blend(tint, 255, 0.5)))


def pet(landmarks: Landmarks, has_light_background: bool) -> RelativeCurves:
    """Makes uptake glow in the colours of heat."""
    return _glow(landmarks, _HOT_GLOW[:: -1 if has_light_background else 1])


def _glow(landmarks: Landmarks, palette: tuple[str, ...]) -> RelativeCurves:
    foot = max(0.6 * landmarks.split, min(landmarks.background_top, landmarks.quantile(0.6)))
    foot = min(foot, 0.9)
    top = max(landmarks.quantile(0.995, foot), foot + 0.05)
    steps = np.linspace(0, 1, 9)
    levels, weights = foot + steps * (top - foot), steps**2.5
    # The fewer the objects, the denser they are, so that a ray through them has about the same depth.
    shares = [landmarks.share(at - (top - foot) / 16, at + (top - foot) / 16) for at in levels]
    filled = max(landmarks.share(foot, 1), 1e-4)
    depth = (1.8 + 6 * filled) * math.sqrt(filled) / max(float(np.dot(shares, weights)), 1e-3 * filled)
    stops = zip((foot + share * (top - foot) for share in (0, 0.33, 0.66, 1)), palette, strict=True)
    densities = tuple(zip(levels.tolist(), (depth * weights).tolist(), strict=True))
    return RelativeCurves(_within_range(tuple(stops)), densities, landmarks.quantile(0.5, foot), is_lit=False)


def cryo_em(landmarks: Landmarks, tint: str | None) -> RelativeCurves:
    """Shows a density map as a surface, at about a third of its peaks' height and clear of its noise."""
    lower, solvent, peak = map(landmarks.quantile, (0.16, 0.5, 0.99995))
    # Only noise lies below the solvent, so that side gives its deviation.
    level = solvent + float(np.clip(5 * (solvent - lower), 0.28 * (peak - solvent), 0.4 * (peak - solvent)))
    edge, colour = 0.03 * (level - solvent) + 1e-3, tint or "#7fb2e0"
    colours = (level, colour), (1.0, blend(colour, 255, 0.6))
    return _solid(colours, level - edge, level + edge)


def statistic(threshold: float, clim: tuple[float, float]) -> RelativeCurves:
    """Shows what lies beyond a threshold: in warm colours above zero, and in cold ones below."""
    low, high = clim
    colours, densities = [(0.0, "#242424")], [(0.0, 0.0)]
    for end, grey, palette in ((low, "#000000", _COLD), (high, "#585858", _WARM)):
        if abs(end) > threshold:
            edge = math.copysign(threshold, end)
            colours += [(0.96 * edge, grey), (0.98 * edge, palette[0])]
            colours += zip((edge, (edge + end) / 2, end), palette, strict=True)
            densities += (0.99 * edge, 0.0), (1.01 * edge, _OPAQUE)
    return RelativeCurves(
        _within_range(tuple(((at - low) / (high - low), colour) for at, colour in sorted(colours))),
        tuple(((at - low) / (high - low), density) for at, density in sorted(densities)),
        ((threshold if high > threshold else -threshold) - low) / (high - low),
    )


def _solid(colours: Stops, clear: float, opaque: float) -> RelativeCurves:
    """Returns the curves of matter that begins with a hard surface between two levels."""
    densities = (clear, 0.0), (opaque, _OPAQUE)
    return RelativeCurves(_within_range(colours), densities, (clear + opaque) / 2, most_alpha=0.9999)


def _within_range(stops: Stops) -> Stops:
    """Drops the stops outside the range. The nearest of those moves to its end."""
    below = [(0.0, colour) for at, colour in stops if at <= 0][-1:]
    above = [(1.0, colour) for at, colour in stops if at >= 1][:1]
    return *below, *(stop for stop in stops if 0 < stop[0] < 1), *above
