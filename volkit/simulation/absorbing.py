"""`AbsorbingLayer`: a face of the grid that waves leave without an echo."""

from dataclasses import KW_ONLY, dataclass

from volkit import checks
from volkit.errors import InputError
from volkit.stencils.difference_weights import checked_accuracy

FACES = ("z-", "z+", "y-", "y+", "x-", "x+")


@dataclass(frozen=True)
class AbsorbingLayer:
    """Makes the outermost `cells` of one face a perfectly matched layer.

    It is for a stencil whose first output is 2 u - prev + (velocity dt)^2 laplacian(u, accuracy) and whose
    second is u, with zero beyond that face. `velocity` is the name of that argument.
    """

    face: str
    cells: int = 20
    _: KW_ONLY
    dt: float
    velocity: str = "velocity"
    accuracy: int = 8

    def __post_init__(self) -> None:
        object.__setattr__(self, "face", checks.choice("face", self.face, FACES))
        if checks.integer("cells", self.cells) < 1:
            raise InputError(f"A layer needs one cell or more, not {self.cells}.")
        checks.positive("dt", self.dt)
        checked_accuracy(self.accuracy)

    @property
    def _place(self) -> tuple[int, int]:
        """Its axis, and 0 or 1 for the side."""
        return divmod(FACES.index(self.face), 2)
