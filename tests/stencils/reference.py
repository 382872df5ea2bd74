"""Independent answers, from SciPy and NumPy."""

import numpy as np

import volkit as vk

SCIPY_RULES = ("reflect", "mirror", "nearest", "wrap", "constant")
RULES = (*SCIPY_RULES, "antireflect", "antimirror")
PATHS = ("buffer", "local", "image")


def noise(shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(dtype)


@vk.stencil(static=("weights",))
def correlate(u, weights):
    centre = np.array(weights.shape) // 2
    return sum(weights[tuple(tap)] * u[tuple(tap - centre)] for tap in np.argwhere(weights))


def _extended_entry(line, i, rules, constants):
    """Returns entry `i` of the first axis, by each rule's definition."""
    n = len(line)
    if 0 <= i < n:
        return line[i]
    side = int(i >= n)
    rule = rules[side]
    if rule == "constant":
        return np.full_like(line[0], constants[side])
    if rule == "nearest":
        return line[-side]
    if rule == "wrap":
        return line[i % n]
    if not isinstance(rule, str):
        image = 2 * n * side - 1 - i
        value = _extended_entry(line, image, rules, constants)
        return (
            2 * rule.value - value if isinstance(rule, vk.Dirichlet) else value + abs(i - image) * rule.value
        )
    beyond = 0 if rule.endswith("mirror") and n > 1 else 0.5
    face = n - 1 + beyond if side else -beyond
    value = _extended_entry(line, round(2 * face - i), rules, constants)
    return -value if rule.startswith("anti") else value


def extended(array, radius, rules, constants=((0, 0),) * 3):
    """Pads `array` by `radius` voxels on every side. `rules` is one name, or a pair for each axis."""
    rules = ((rules, rules),) * 3 if isinstance(rules, str) else rules
    for axis in range(3):
        line = np.moveaxis(array, axis, 0)
        span = range(-radius, len(line) + radius)
        array = np.stack([_extended_entry(line, i, rules[axis], constants[axis]) for i in span], axis)
    return array


def interior(array, radius):
    return array[radius:-radius, radius:-radius, radius:-radius]


@vk.stencil
def heat(u, alpha):
    return u + alpha * vk.fd.laplacian(u)
