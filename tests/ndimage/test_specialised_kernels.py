"""The kernels that are specialised for one window on large grids agree with SciPy, here on small grids."""

from itertools import product

import numpy as np
import pytest

from tests import machine
from tests.ndimage.cases import ScipyCase, voxels
from volkit.ndimage.execution import executor
from volkit.ndimage.execution.selection_networks import Network

SHAPES = (1, 1, 1), (3, 2, 5), (21, 35, 44), (70, 9, 37)


@pytest.fixture(autouse=True)
def specialise_on_any_grid(monkeypatch):
    monkeypatch.setattr(executor, "MIN_VOXELS_TO_SPECIALISE", 0)


@pytest.fixture(scope="module")
def gpu():
    return machine.fake_device("gpu")


@pytest.mark.parametrize(("first", "second"), [(1, 1), (2, 5), (9, 9), (7, 3), (25, 50)])
def test_networks_merge_and_select_all_lists_of_zeros_and_ones(first, second):
    """By the zero-one principle, that proves them for all values."""
    network, lists = Network("t"), ([f"a{k}" for k in range(first)], [f"b{k}" for k in range(second)])
    results = network.merge(*lists) + [network.select(*lists, rank) for rank in range(first + second)]
    zeros = np.array(list(product(range(first + 1), range(second + 1)))).T
    values = {
        name: k >= count for names, count in zip(lists, zeros, strict=True) for k, name in enumerate(names)
    }
    for statement in network.statements(results):
        exec(statement.removeprefix("const vec "), {"LOW": np.minimum, "HIGH": np.maximum}, values)
    expected = [rank >= zeros.sum(axis=0) for rank in range(first + second)]
    np.testing.assert_array_equal([values[name] for name in results], expected * 2)


@pytest.mark.parametrize(
    ("dtype", "rank", "keywords"),
    [
        ("f4", 13, {"size": 3}),
        ("u1", 9, {"size": (4, 2, 3), "origin": (1, -1, 0), "mode": "wrap"}),
        ("f8", 2, {"footprint": voxels((2, 3, 3), bool), "mode": "constant", "cval": 9}),
    ],
)
def test_selection_networks_give_scipys_ranks(dtype, rank, keywords, either_kind):
    for shape in SHAPES:
        ScipyCase("rank_filter", voxels(shape, dtype), (rank,), keywords).check(device=either_kind)


@pytest.mark.parametrize(
    ("name", "dtype", "argument", "keywords", "passes"),
    [
        ("gaussian_filter", "f4", 2, {}, 3),
        ("gaussian_filter", "f8", 0.7, {"mode": ("mirror", "wrap", "constant"), "cval": 3, "order": 1}, 3),
        (
            "uniform_filter",
            "u2",
            (3, 4, 6),
            {"mode": ("constant", "nearest", "mirror"), "origin": (1, -2, 2)},
            0,
        ),
        ("maximum_filter", "i1", (2, 5, 3), {"mode": ("wrap", "constant", "wrap"), "cval": 99}, 0),
        ("sobel", "i2", 2, {"mode": "constant", "cval": 7}, 0),
        ("sobel", "u2", 2, {"mode": ("wrap", "constant", "mirror")}, 0),
        ("sobel", "f4", 1, {"mode": "nearest"}, 3),
        ("gaussian_filter", "u2", 1, {"mode": "mirror"}, 3),
        ("gaussian_filter", "f4", 10, {"mode": ("constant", "reflect", "nearest"), "cval": 3}, 3),
        ("correlate", "f4", voxels((3, 3, 3), "f8", 0, 0.1), {"mode": "constant", "cval": 5}, 1),
    ],
)
def test_fused_lines_and_unrolled_sums_on_a_gpu_agree_with_scipy(
    name, dtype, argument, keywords, passes, gpu
):
    # The last shape fills the larger tiles.
    for shape in (*SHAPES, (32, 32, 126)):
        ScipyCase(name, voxels(shape, dtype), (argument,), keywords, passes).check(device=gpu)


@pytest.mark.parametrize(
    ("mode", "cval"), [("reflect", 0), ("mirror", 0), ("wrap", 0), ("constant", 0), ("constant", 3)]
)
def test_sobels_difference_along_x_is_exact_on_a_large_offset(mode, cval, gpu):
    for shape in SHAPES:
        data = (2**24 - 64 + voxels(shape, "u1", largest=63).astype(int)).astype("f4")
        case = ScipyCase("sobel", data, (2,), {"mode": mode, "cval": cval}, 3)
        case.check(device=gpu)
        inner = np.s_[..., 1:-1] if mode == "constant" else np.s_[...]
        np.testing.assert_array_equal(case.run(device=gpu)[inner], case.expected()[inner])


@pytest.mark.parametrize("width", [1, 31, 32, 33, 64, 100, 530])
@pytest.mark.parametrize("border", [0, 1])
def test_masks_in_bits_carry_across_words_and_end_with_the_row(width, border, gpu):
    structure = np.zeros((3, 2, 71), bool)
    structure[(0, 1, 1, 2, 1), (0, 1, 1, 0, 1), (0, 3, 35, 36, 70)] = True
    for name, keywords in product(
        ("binary_opening", "binary_closing"), ({"iterations": 2}, {"structure": structure})
    ):
        data = np.random.default_rng(width).random((5, 6, width)) < (0.95 if "open" in name else 0.05)
        keywords = keywords | {"border_value": border, "brute_force": True}
        ScipyCase(name, data, (), keywords).check(device=gpu)
