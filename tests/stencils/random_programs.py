"""Seeded random steps of several stages, and their results by NumPy, which pads each stage."""

import operator
from functools import cache
from types import SimpleNamespace

import numpy as np

import volkit as vk
from tests.stencils.reference import RULES, extended, noise

_PADDING = 10
WALLS = tuple(rule for rule in RULES if rule != "wrap")


class Grid:
    """A value that NumPy can give at any offset, beyond the faces too."""

    def __init__(self, at, faces=None):
        self.at, self.faces = cache(at), faces

    @classmethod
    def padded(cls, array, faces):
        wide = extended(array, _PADDING, *faces)
        return cls(
            lambda offset: wide[
                tuple(slice(_PADDING + d, _PADDING + d + n) for d, n in zip(offset, array.shape, strict=True))
            ],
            faces,
        )

    @property
    def inside(self):
        return self.at((0, 0, 0))

    def __getitem__(self, by):
        return Grid(lambda offset: self.at(tuple(map(operator.add, offset, by))))

    def __array_ufunc__(self, ufunc, method, *operands):
        return Grid(
            lambda offset: ufunc(*(each.at(offset) if isinstance(each, Grid) else each for each in operands))
        )

    def mean(self):
        return self.inside.mean()

    def max(self):
        return self.inside.max()


def _numpy_tools(shape):
    def stage(value, like=None, boundary=None, cval=None):
        return Grid.padded(value.inside, like.faces if like else (boundary, cval))

    def index(axis):
        return Grid(lambda offset: np.indices(shape)[axis] + offset[axis])

    return SimpleNamespace(stage=stage, returned=stage, index=index)


_VOLKIT_TOOLS = SimpleNamespace(stage=vk.stage, returned=lambda value, like: value, index=vk.index)


def random_faces(random, periodic=(False,) * 3):
    """Returns a rule and a constant for each face."""
    rules = tuple(
        ("wrap", "wrap") if wraps else tuple(map(str, random.choice(WALLS, 2))) for wraps in periodic
    )
    return rules, random.uniform(-1, 1, (3, 2)).round(2).tolist()


class RandomStep:
    """A step of the evolving fields u and v, the coefficient k and the number a.

    With a `rule`, every face has it. Otherwise each face has its own, and some axes wrap. With the rule
    "walls", most of those that do not wrap have a value at the wall.
    """

    def __init__(self, seed, shape, rule=None, reductions=False, length=4):
        self._seed, self._shape, self._rule, self._reductions, self._length = (
            seed,
            shape,
            rule,
            reductions,
            length,
        )
        random = np.random.default_rng([seed, 1])
        self._periodic = random.random(3) < 0.3
        self.faces = {name: self._faces(random) for name in "uvk"}
        profile = tuple(1 if random.random() < 0.2 else size for size in shape)
        self.arguments = {
            "u": noise(shape, seed=1),
            "v": noise(shape, seed=2),
            "k": noise(profile, seed=3),
            "a": 0.3,
        }
        self.options = {
            option: {name: each[part] for name, each in self.faces.items()}
            for part, option in enumerate(("boundary", "cval"))
        }

    def _faces(self, random):
        # Now and then, only some of the values wrap.
        rules, constants = random_faces(random, self._periodic ^ (random.random(3) < 0.05))
        if self._rule == "walls":

            def wall(rule):
                return (
                    rule if rule == "wrap" or random.random() < 0.3 else vk.Dirichlet(random.uniform(-1, 1))
                )

            return tuple(tuple(map(wall, pair)) for pair in rules), constants
        return ((self._rule,) * 2,) * 3 if self._rule else rules, constants

    def stencil(self):
        return vk.stencil(lambda u, v, k, a: self._step(_VOLKIT_TOOLS, u, v, k, a))

    def by_numpy(self, steps=1):
        """Returns u and v after some steps."""
        arrays = {name: np.broadcast_to(self.arguments[name], self._shape).astype(float) for name in "uvk"}
        for _ in range(steps):
            grids = (Grid.padded(arrays[name], self.faces[name]) for name in "uvk")
            new = self._step(_numpy_tools(self._shape), *grids, self.arguments["a"])
            arrays |= {name: each.inside for name, each in zip("uv", new, strict=True)}
        return arrays["u"], arrays["v"]

    def _step(self, tools, u, v, k, a):
        random, pool = np.random.default_rng([self._seed, 2]), [k, v, u]

        def neighbour(value):
            offset = np.where(random.random(3) < 0.4, random.choice([-2, -1, -1, 1, 1, 2], 3), 0)
            return value[tuple(offset.tolist())]

        def mixed():
            last, other = pool[-1], pool[random.integers(len(pool))]
            function = (np.add, np.multiply, np.maximum, np.subtract)[random.integers(4)]
            value = np.add(
                np.multiply(a, np.subtract(neighbour(last), neighbour(last))),
                np.multiply(0.4, function(last, neighbour(other))),
            )
            if random.random() < 0.15:
                value = np.add(value, np.multiply(0.01, tools.index(int(random.integers(3)))))
            if self._reductions and random.random() < 0.5:
                value = np.subtract(
                    value, value.mean() if random.random() < 0.5 else 0.2 * np.absolute(other).max()
                )
            return value

        returned_at = random.integers(self._length)
        for number in range(self._length):
            value, kind = mixed(), random.random()
            if number == returned_at:
                value = new_v = tools.returned(value, like=v)
            elif kind < 0.3:
                value = tools.stage(value, like=u)
            elif kind < 0.45:
                rules, constants = self._faces(random)
                value = tools.stage(value, boundary=rules, cval=constants)
            pool.append(value)
        return mixed(), new_v
