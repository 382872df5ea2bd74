"""The names of the real parts of a compound argument: "velocity[0]", "psi.real" or "spinor[1].imag"."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_PART = re.compile(r"(.*?)(\[\d+\])?(\.real|\.imag)?", re.DOTALL)


class PartName(NamedTuple):
    """A name in its three pieces, of which the last two may be empty."""

    argument: str
    component: str
    half: str

    @classmethod
    def of(cls, name: str) -> "PartName":
        match = _PART.fullmatch(name)
        assert match
        return cls(*match.groups(""))

    @property
    def enclosing(self) -> tuple[str, ...]:
        """The names that cover this part, from its own to its argument's."""
        return "".join(self), self.argument + self.component, self.argument


def covering(names: Iterable[str]) -> list[str]:
    """Returns every name by which some of these parts are known."""
    return [*dict.fromkeys(each for name in names for each in reversed(PartName.of(name).enclosing))]
