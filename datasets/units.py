"""Units of length."""

from volkit import checks

MICROMETRES = {"m": 1e6, "cm": 1e4, "mm": 1e3, "um": 1.0, "nm": 1e-3, "angstrom": 1e-4}

_PREFIXES = {"": "m", "centi": "cm", "milli": "mm", "micro": "um", "nano": "nm"}
_SPELLINGS = {
    **{prefix + metre: unit for prefix, unit in _PREFIXES.items() for metre in ("meter", "metre")},
    "micron": "um",
    "\N{GREEK SMALL LETTER MU}m": "um",
    "\N{LATIN SMALL LETTER A WITH RING ABOVE}": "angstrom",
    "angstrom": "angstrom",
}


def canonical(unit: object) -> str:
    # Case folding also unites the two code points each for micro and for angstrom.
    spelled = _SPELLINGS.get(unit.strip().casefold().removesuffix("s")) if isinstance(unit, str) else None
    return spelled or checks.choice("unit", unit, MICROMETRES)
