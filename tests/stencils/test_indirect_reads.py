"""Samples equal SciPy's interpolation, tables NumPy's, and random numbers a plain Philox."""

import numpy as np
import pytest
from scipy import ndimage, stats

import volkit as vk
from tests import machine
from tests.stencils.reference import PATHS, RULES, extended, noise

SHAPE, FAR = (4, 6, 21), 14
advect = vk.stencil(lambda u, offsets: vk.sample(u, *offsets))


def interpolated(wide, offsets, margin=FAR):
    return ndimage.map_coordinates(
        wide, np.indices(offsets.shape[1:]) + offsets.astype(float) + margin, order=1
    )


@pytest.mark.parametrize("offsets", [(0.5, -0.25, 0), (-2, 1, 1.75), (0.5, -7.25, 0)])
def test_constant_offsets_give_what_computed_ones_do(offsets):
    u, fixed = noise(SHAPE), vk.stencil(lambda u: vk.sample(u, *offsets))
    expected = interpolated(
        extended(u, FAR, "constant", [(2, 2)] * 3), np.reshape(offsets, (3, 1, 1, 1)) + np.zeros(SHAPE)
    )
    np.testing.assert_allclose(fixed(u, boundary="constant", cval=2), expected, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("rule", RULES)
def test_a_sample_follows_the_rule_at_any_distance(rule, either_kind):
    u, offsets = noise(SHAPE), (FAR - 1) * noise((3, *SHAPE), seed=1) ** 3
    result = advect(u, offsets, boundary=rule, cval=2, device=either_kind)
    np.testing.assert_allclose(result, interpolated(extended(u, FAR, rule, [(2, 2)] * 3), offsets), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [*({"path": each} for each in PATHS), {"restrict": "legacy"}, {"checked": True}]
)
def test_samples_of_stages_results_and_expressions(options):
    @vk.stencil
    def step(u, v, back):
        u = u + v[0, 0, 1]
        return u, vk.sample(u, *back) + vk.sample(v * v[0, 1, 0] + vk.index(2), *back) + vk.sample(
            v, 0, 0.5, 0
        )[0, 0, 1]

    options = options if "path" in options else {"device": vk.Device(**options)}
    u, v, back = noise(SHAPE), noise(SHAPE, seed=1), 3 * noise((3, *SHAPE), seed=2)
    simulation = vk.Simulation(
        step, {"u": u, "v": v, "back": back}, boundary={"u": "antireflect", "v": "mirror"}, **options
    )
    simulation.step()
    wide = extended(v, FAR, "mirror")
    inside = (slice(FAR, -FAR),) * 3
    expected = interpolated(extended(u + np.roll(wide, -1, 2)[inside], FAR, "antireflect"), back)
    expected += interpolated(wide * np.roll(wide, -1, 1) + np.arange(-FAR, SHAPE[2] + FAR), back)
    expected += np.roll(wide + np.roll(wide, -1, 1), -1, 2)[inside] / 2
    np.testing.assert_allclose(
        simulation.gather("v"), expected, atol=0.03 if options.get("path") == "image" else 2e-5
    )


def test_odd_offsets_and_two_dimensions():
    u = np.float32([[1, np.nan, 3], [4, 5, 6]])
    np.testing.assert_array_equal(advect(u, [1.0, 3e8], boundary="wrap"), u[::-1])
    assert np.isnan(advect(u, [np.full((2, 3), np.nan, "f4"), np.inf])).all()
    labels = np.int32([[10, 20, 40]])
    assert advect(labels, [0, 0.5], boundary="nearest").tolist() == [[15, 30, 40]]
    assert vk.stencil(lambda u: vk.sample(u == 20, 0, 0.25))(labels).tolist() == [[0.25, 0.75, 0]]
    with pytest.raises(vk.VolkitError, match="that many offsets"):
        advect(u, [1, 2, 3])


LOSSES = np.array([0.5, 0.25, 0.125, 2.0])


@pytest.mark.parametrize("path", PATHS)
def test_take(path):
    labels, ids = np.random.default_rng(0).integers(-4, 4, SHAPE, np.int8), np.array([2**40 + 1, 7, -3, 0])

    def looked_up(index, k):
        return (
            np.take(LOSSES, index) * np.take(LOSSES, k),
            np.take([1j, 2], 3 * index, mode="wrap") + np.take([True, False], index, mode="clip"),
        )

    for result, expected in zip(
        vk.stencil(looked_up)(labels, -1, path=path), looked_up(labels, -1), strict=True
    ):
        np.testing.assert_array_equal(result, expected)
    np.testing.assert_array_equal(
        vk.stencil(lambda index: np.take(ids, index))(labels, path=path), ids[labels]
    )
    chosen = vk.stencil(lambda index, v: np.take(v, index))(labels, [1.0, 2.0, labels, 4.0], path=path)
    np.testing.assert_array_equal(chosen, np.choose(labels % 4, [1, 2, labels, 4]))


def test_an_index_out_of_range_is_reported(either_kind):
    decay = vk.stencil(lambda u, material: u * np.take(LOSSES, material))
    u, material = np.ones(SHAPE, "f4"), np.zeros(SHAPE, "u1")
    simulation = vk.Simulation(decay, {"u": u, "material": material}, device=either_kind)
    simulation.step(3)
    material[3, 5, 20] = 9
    simulation["material"] = material
    with pytest.raises(IndexError, match=r"By step 4: np\.take got the index 9, for a table of 4"):
        simulation.step()
    simulation["material"] = 0 * material
    simulation.step()
    assert simulation["u"][0, 0, 0] == 0.5**5
    with pytest.raises(vk.VolkitError, match="the index 9"):
        decay(u, material, device=either_kind)
    with pytest.raises(vk.VolkitError, match="the index 7"):
        vk.stencil(lambda m: np.take(LOSSES, m)[0, 0, 1])(0 * material, boundary="constant", cval=7)
    with pytest.raises(vk.VolkitError, match="must be an integer"):
        decay(u, u)
    with pytest.raises(vk.VolkitError, match=r"np\.take\(table, index\)"):
        vk.stencil(lambda m: LOSSES[m])(material)


def test_a_table_of_every_sixteen_bit_value_and_one_that_changes():
    table, scan = noise(2**16), np.random.default_rng(0).integers(0, 2**16, SHAPE, np.uint16)
    windowed = vk.stencil(lambda scan: np.take(table, scan))
    assert len(windowed.plan(scan).stages) == 1
    for _ in range(2):
        np.testing.assert_array_equal(windowed(scan), table[scan])
        table *= 2


def test_interp_select_sinc_and_nan_to_num():
    knots, values = np.sort(noise(37, "f8")), noise(37, "f8", 1)

    def functions(u):
        return (
            np.interp(u, knots, values),
            np.interp(u, np.linspace(-0.5, 0.5, 37), values, left=7, right=-7),
            np.interp(u, [0.1, 0.9, 0.4], [1, 2, 4], period=0.6),
            np.interp(u, [0.0], [3.0]) + 0 * u + np.interp(u.min(), [-2, 0], [1, 1]),
            np.select([u < -0.5, u < 0.2], [u, 2], default=-u),
            np.sinc(u),
        )

    u = 1.2 * noise(SHAPE)
    u[0, 0, :3] = 0, knots[0], knots[-1]
    for result, expected in zip(vk.stencil(functions)(u), functions(u), strict=True):
        np.testing.assert_allclose(result, expected, atol=2e-4)
    odd = np.float32([np.nan, np.inf, -np.inf, 2])
    for function in (
        np.nan_to_num,
        lambda u: np.nan_to_num(u, nan=1, neginf=-5),
        lambda u: np.interp(u, knots, values),
    ):
        np.testing.assert_allclose(
            vk.stencil(lambda u, f=function, *, g=function: g(u), static="f")(odd), function(odd), rtol=1e-6
        )
    with pytest.raises(vk.VolkitError, match="increasing order"):
        vk.stencil(lambda u: np.interp(u, [1, 0], [0, 1]))(u)


def philox(counter, key):
    (a, b, c, d), (k, m) = map(np.uint64, counter), key
    for _ in range(10):
        p, q = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = q >> 32 ^ b ^ k, q & 0xFFFFFFFF, p >> 32 ^ d ^ m, p & 0xFFFFFFFF
        k, m = (k + 0x9E3779B9) % 2**32, (m + 0xBB67AE85) % 2**32
    return a, b, c, d


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [*({"path": each} for each in PATHS), {"fuse": 3}, {"restrict": "legacy"}]
)
def test_random_numbers_are_philoxs_everywhere(options, either_kind, tmp_path):
    # This answer is published with Random123.
    known = philox((0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344), (0xA4093822, 0x299F31D0))
    assert known == (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1)
    options = (
        {"device": vk.Device(**options)} if "restrict" in options else {"device": either_kind, **options}
    )
    step = vk.stencil(lambda u, seed: np.maximum(u, vk.random.uniform(seed=seed)))
    start = {"u": np.zeros(SHAPE, "f4"), "seed": 5 * 2**32 + 7}
    first, second = (vk.Simulation(step, start, **options) for _ in range(2))
    first.step(2)
    first.save(tmp_path / "run.h5")
    second.restore(tmp_path / "run.h5")
    second.step(4)
    z, y, x = np.indices(SHAPE)
    draws = [(philox((x, y, z, 0 * x + step), (7, 5))[0] >> 8) / 2**24 for step in range(6)]
    np.testing.assert_array_equal(second.gather("u"), np.max(draws, axis=0))


def test_normal_numbers_are_normal_independent_and_periodic():
    def draws(u):
        flux = vk.random.normal()
        return (
            vk.random.normal(1, 2, seed=3),
            vk.random.uniform(seed=3),
            flux,
            vk.random.normal(),
            flux[0, 1] - flux,
        )

    *values, change = vk.stencil(draws)(np.zeros((300, 300), machine.widest_float()), boundary="wrap")
    assert stats.kstest(values[0].ravel(), stats.norm(1, 2).cdf).pvalue > 0.01
    assert abs(np.corrcoef([each.ravel() for each in values]) - np.eye(4)).max() < 0.015
    np.testing.assert_allclose(change, np.roll(values[2], -1, 1) - values[2], atol=1e-5)


@pytest.mark.parametrize("method", ["euler", "heun", "rk4"])
def test_an_integrators_stages_draw_the_same_noise(method):
    step = vk.integrate(lambda u, v: (vk.random.normal(), vk.random.normal()), method)
    u, v = step(*np.zeros((2, 32, 32, 32), "f4"), 1.0)
    np.testing.assert_allclose(np.cov(u.ravel(), v.ravel()), np.eye(2), atol=0.03)
