"""The named directions from which a camera can look."""

from typing import NamedTuple


class Direction(NamedTuple):
    """A camera's angles, in degrees."""

    azimuth: float
    elevation: float
    roll: float = 0


# Each looks from that end of its axis.
AXIS_VIEWS = {
    "-z": Direction(0, -90),
    "+z": Direction(0, 90),
    "-y": Direction(0, 0),
    "+y": Direction(180, 0),
    "-x": Direction(-90, 0),
    "+x": Direction(90, 0),
}
# A radiologist looks from the feet, from the front and from the patient's left.
_PLANES = {"axial": AXIS_VIEWS["-z"], "coronal": AXIS_VIEWS["-y"], "sagittal": AXIS_VIEWS["+x"]}
# Each side is given for a patient, and for a stack, whose top is its first image with the first row up.
_SIDES = {
    "top": (Direction(180, 90), AXIS_VIEWS["-z"]),
    "bottom": (AXIS_VIEWS["-z"], AXIS_VIEWS["+z"]),
    "front": (AXIS_VIEWS["-y"], Direction(180, 0, 180)),
    "back": (AXIS_VIEWS["+y"], Direction(0, 0, 180)),
    "left": (AXIS_VIEWS["+x"], Direction(-90, 0, 180)),
    "right": (AXIS_VIEWS["-x"], Direction(90, 0, 180)),
}
NAMES = *_PLANES, *_SIDES, *AXIS_VIEWS


def direction_of(name: str, is_patient: bool) -> Direction:
    """Returns one of `NAMES`. A patient lies in LPS coordinates."""
    return _SIDES[name][not is_patient] if name in _SIDES else (_PLANES | AXIS_VIEWS)[name]
