"""Sparse matrices of second differences, written out from each rule's definition."""

from functools import reduce

import numpy as np
from scipy import sparse

import volkit as vk


def _ghost(rule, size):
    """Returns the voxel that gives the low ghost, its weight, and the constant term."""
    if isinstance(rule, vk.Dirichlet):
        return 0, -1, 2 * rule.value
    if isinstance(rule, vk.Neumann):
        return 0, 1, rule.value
    if isinstance(rule, vk.Robin):
        return 0, (rule.b - rule.a / 2) / (rule.b + rule.a / 2), rule.g / (rule.b + rule.a / 2)
    source = {"mirror": min(1, size - 1), "wrap": size - 1}.get(rule.removeprefix("anti"), 0)
    return source, 0 if rule == "constant" else -1 if rule.startswith("anti") else 1, 0


def laplacian(shape, spacing, rules):
    """Returns the matrix and the constant term. `rules` has a pair for each axis."""
    matrix, constant = 0, np.zeros(shape)
    for axis, (size, edge, pair) in enumerate(
        zip(shape, np.broadcast_to(spacing, len(shape)), rules, strict=True)
    ):
        line, offsets = np.eye(size, k=1) + np.eye(size, k=-1) - 2 * np.eye(size), np.zeros(size)
        for order, rule in zip((1, -1), pair, strict=True):
            source, weight, offset = _ghost(rule, size)
            line[::order, ::order][0, source] += weight
            offsets[::order][0] += offset
        factors = [
            sparse.csr_array(line / edge**2) if at == axis else sparse.eye_array(n)
            for at, n in enumerate(shape)
        ]
        matrix = matrix + reduce(sparse.kron, factors)
        np.moveaxis(constant, axis, -1)[...] += offsets / edge**2
    return sparse.csc_array(matrix), constant
