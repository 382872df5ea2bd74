"""ilastik's `axistags`: VIGRA's description of each axis, as JSON."""

import json

from volkit.datasets.metadata import attributes
from volkit.datasets.metadata.attributes import Attributes
from volkit.datasets.metadata.axes import Axis
from volkit.datasets.metadata.scan import Scan


def add_axes(scan: Scan, attrs: Attributes) -> None:
    """Replaces the scan's axes with those of the attribute `axistags`, if there is one that fits."""
    if "axistags" not in attrs:
        return
    try:
        tags = json.loads(attributes.text(attrs["axistags"]))["axes"]
        keys = [tag["key"].lower() for tag in tags]
        # A resolution of 0 stands for none.
        steps = [float(tag.get("resolution") or 0) or None for tag in tags]
    except (ValueError, KeyError, TypeError, AttributeError):
        keys = []
    if len(keys) != len(scan.axes):
        scan.guesses.append("The attribute 'axistags' does not fit the data, and was left out.")
        return
    units = _units(attrs)
    if not any(units.values()) and set(steps) <= {None, 1}:
        steps = [None] * len(steps)
    scan.format = "ilastik HDF5"
    scan.axes = [
        Axis(key, key if key in tuple("tczyx") else "", step, str(units.get(key, "")))
        for key, step in zip(keys, steps, strict=True)
    ]


def _units(attrs: Attributes) -> dict[str, object]:
    try:
        return dict(json.loads(attributes.text(attrs.get("axis_units"))))
    except (ValueError, TypeError):
        return {}
