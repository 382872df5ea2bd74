"""The words for the scene's choices, which the panel and the keys' messages share."""

from volkit.rendering.scene.layer import PRESETS
from volkit.rendering.scene.scene import LABEL_STYLES, MODES

MODE_NAMES = dict(
    zip(
        MODES, ("volume", "maximum", "minimum", "mean", "surface", "slice planes", "path traced"), strict=True
    )
)
PRESET_NAMES = {None: "automatic"} | dict(
    zip(
        PRESETS,
        (
            *("CT bone", "CT soft tissue", "CT vessels", "MRI", "fluorescence", "X-ray", "wave"),
            *("CT", "PET", "cryo-EM map", "statistical map"),
        ),
        strict=True,
    )
)
LABEL_STYLE_NAMES = dict(
    zip(LABEL_STYLES, ("tinted", "outlined", "tinted and outlined", "opaque"), strict=True)
)
LAYOUT_NAMES = {
    None: "off",
    "sbs": "side by side",
    "cross": "side by side, cross-eyed",
    "anaglyph": "red and cyan glasses",
    "sbs-half": "side by side, half width",
    "tb": "top and bottom",
    "tb-half": "top and bottom, half height",
    "rows": "interlaced rows",
    "columns": "interlaced columns",
    "checker": "checkerboard",
    "quad": "quad buffer",
}
