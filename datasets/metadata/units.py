"""Units of length, as files and people spell them."""

import re

from volkit import checks

MICROMETRES = {"m": 1e6, "cm": 1e4, "mm": 1e3, "um": 1.0, "nm": 1e-3, "angstrom": 1e-4}

_PREFIXES = {"": "m", "centi": "cm", "milli": "mm", "micro": "um", "nano": "nm", "kilo": "km", "pico": "pm"}
_SPELLINGS = {
    **{prefix + metre: unit for prefix, unit in _PREFIXES.items() for metre in ("meter", "metre")},
    "micron": "um",
    "\N{GREEK SMALL LETTER MU}m": "um",
    "\N{LATIN SMALL LETTER A WITH RING ABOVE}": "angstrom",
    "\N{LATIN SMALL LETTER A WITH RING ABOVE}ngstr\N{LATIN SMALL LETTER O WITH DIAERESIS}m": "angstrom",
    "angstrom": "angstrom",
    "ang": "angstrom",
    "inche": "inch",  # "inches", less its last letter
}
# Files may use these units too. Each is given as a multiple of one of volkit's own.
_OTHERS = {
    "km": ("m", 1e3),
    "dm": ("m", 0.1),
    "pm": ("angstrom", 0.01),
    "inch": ("mm", 25.4),
    "in": ("mm", 25.4),
    "ft": ("m", 0.3048),
    "feet": ("m", 0.3048),
    "foot": ("m", 0.3048),
}
_NO_UNIT = re.compile(
    r"(1|-|none|pix|px|(pixel|voxel|unit)s?|index|unknown|undefined|arb.*|a\.?u\.?)?", re.IGNORECASE
)


def _normalised(text: str) -> str:
    """Returns the short form of a unit's spelling, such as "um" for "Microns"."""
    # Case folding also unites the two code points each for micro and for angstrom.
    folded = text.strip().casefold()
    return _SPELLINGS.get(folded.removesuffix("s"), folded)


def canonical(unit: object) -> str:
    """Returns volkit's name for a unit that the user gave, or refuses it."""
    spelled = _normalised(unit) if isinstance(unit, str) else None
    return spelled if spelled in MICROMETRES else checks.choice("unit", unit, MICROMETRES)


def length(text: str) -> tuple[str, float] | None:
    """Returns one of volkit's units and how many of it make the unit `text`, or None if that is no length."""
    spelled = _normalised(text)
    return (spelled, 1.0) if spelled in MICROMETRES else _OTHERS.get(spelled)


def micrometres(text: str) -> float | None:
    """Returns the length of the unit `text` in micrometres, or None if it is no length."""
    found = length(text)
    return found and MICROMETRES[found[0]] * found[1]


def is_unitless(text: str) -> bool:
    """Returns whether `text` says that there is no unit, as "", "pixels" and "a.u." do."""
    return bool(_NO_UNIT.fullmatch(text.strip()))
