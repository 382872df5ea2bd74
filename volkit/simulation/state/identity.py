"""What a simulation must have in common with a checkpoint, to continue from it."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

# The traced graph covers these, so they only explain a difference. Version 1 has no graph, and goes by them.
_NAMES = ("stencil", "static arguments")


@dataclass(frozen=True)
class Identity:
    """A simulation's `entries`, which are in the user's own terms and stored as JSON, and its equation.

    `digest_for` returns the equation's digest for arguments of the kinds that it is given.
    """

    entries: dict[str, Any]
    digest_for: Callable[[Mapping[str, object]], str]
    ndim: int
    with_given_rules: Collection[str]  # the evolving arguments to which the option `boundary` applies

    def difference(
        self, stored: dict[str, Any], digest: str | None, values: Mapping[str, object]
    ) -> str | None:
        """Describes how a checkpoint differs from this, or returns None. One of version 1 has no `digest`."""
        own = json.loads(json.dumps(self.entries))
        if digest is None:
            stored, own = self._as_in_version_1(stored), self._as_in_version_1(own)
        differing = [key for key in own if stored.get(key) != own[key]]
        if digest is not None and set(differing) <= set(_NAMES):
            if digest == self.digest_for(values):
                return None
            if "static arguments" not in differing:
                return "its stencil computes something else, or with other numbers built in"
            differing = ["static arguments"]
        elif digest is not None:
            differing = [key for key in differing if key not in _NAMES]
        return _difference(differing[0], stored.get(differing[0]), own[differing[0]]) if differing else None

    def _as_in_version_1(self, entries: dict[str, Any]) -> dict[str, Any]:
        """Leaves out what only version 1 compared: default rules, a 2D problem's z, and a layer's dt."""
        axes = slice(-self.ndim, None)
        return entries | {
            "spacing": entries["spacing"][axes],
            "origin": entries["origin"][axes],
            "boundary": {
                name: {key: faces[axes] for key, faces in each.items()}
                for name, each in entries["boundary"].items()
                if name in self.with_given_rules
            },
            "list of layers": [
                {key: each[key] for key in each if key != "dt"} for each in entries["list of layers"]
            ],
        }


def _difference(what: str, stored: object, own: object) -> str:
    """Describes the first entry in which two identities differ."""
    if isinstance(stored, dict) and isinstance(own, dict) and stored.keys() == own.keys():
        key = next(key for key in own if stored[key] != own[key])
        return _difference(f"{what}[{key!r}]", stored[key], own[key])
    return f"its {what} is {stored}, not {own}"


def jsonable(value: object) -> object:
    """Converts a value for JSON. Other objects count by name, since a repr may hold an address."""
    if isinstance(value, np.ndarray | np.generic):
        return jsonable(value.tolist())
    if isinstance(value, tuple | list):
        return [jsonable(each) for each in value]
    if isinstance(value, Mapping):
        return {str(key): jsonable(each) for key, each in value.items()}
    if isinstance(value, str | int | float | None):
        return repr(value)
    return getattr(value, "__name__", type(value).__name__)
