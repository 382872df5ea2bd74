import numpy as np
import pytest
from scipy import ndimage

import volkit as vk
from tests import machine
from tests.stencils.reference import PATHS, RULES, SCIPY_RULES, correlate, extended, interior, noise

# Lopsided, with corners, and reaching 4 each way, so that a swapped or mirrored axis shows.
TAPS = [
    (0, 0, 0),
    (4, 0, 0),
    (-3, 0, 0),
    (0, 4, 0),
    (0, -2, 0),
    (0, 0, -4),
    (0, 0, 3),
    (1, -4, 1),
    (-1, 1, -2),
]
WEIGHTS = np.zeros((9, 9, 9))
WEIGHTS[tuple((np.array(TAPS) + 4).T)] = np.linspace(0.3, 1.1, len(TAPS))

SHAPES = [
    (1, 1, 1),
    (3, 3, 3),
    (2, 5, 1),
    (5, 1, 2),
    (1, 2, 5),
    (3, 10, 30),
    (13, 21, 35),
    (3, 5, 393),
    (71, 9, 16),
    (4, 3, 64),
    (2, 3, 8),
]


def expected(data, rules, constants=((0, 0),) * 3):
    return interior(ndimage.correlate(extended(data.astype(float), 4, rules, constants), WEIGHTS), 4)


def check_every_shape(rule, **options):
    for shape in SHAPES:
        data = noise(shape)
        if rule in SCIPY_RULES:
            answer = ndimage.correlate(data.astype(float), WEIGHTS, mode=rule, cval=0.7)
        else:
            answer = expected(data, rule)
        result = correlate(data, WEIGHTS, boundary=rule, cval=0.7, **options)
        np.testing.assert_allclose(result, answer, atol=3e-6, err_msg=str(shape))


@pytest.mark.parametrize("restrict", [None, "no-image-writes", "no-images", "legacy"])
@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("rule", RULES)
def test_every_path_rule_and_restriction(rule, path, restrict):
    device = vk.Device(restrict=restrict)
    runs = "local" if path == "image" and restrict else machine.path_taken(path)
    assert correlate.plan(noise((3, 4, 5)), WEIGHTS, path=path, device=device).path == runs
    check_every_shape(rule, path=path, device=device)


@pytest.mark.parametrize("rule", RULES)
def test_the_other_kind_of_buffer_schedule(rule, other_kind):
    check_every_shape(rule, path="buffer", device=other_kind)


@pytest.mark.parametrize("rule", SCIPY_RULES)
def test_the_reference_extends_as_scipy_does(rule):
    data = noise((2, 3, 7), float)
    answer = ndimage.correlate(data, WEIGHTS, mode=rule, cval=0.5)
    np.testing.assert_allclose(expected(data, rule, ((0.5, 0.5),) * 3), answer)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    "rules",
    [
        (("constant", "reflect"), ("nearest", "antimirror"), ("antireflect", "constant")),
        (("mirror", "antireflect"), ("constant", "constant"), ("antimirror", "reflect")),
    ],
)
def test_a_rule_and_a_constant_for_each_face(rules, path):
    constants = (1, 2), (3, 4), (5, 6)
    for shape in SHAPES:
        data = noise(shape)
        result = correlate(data, WEIGHTS, boundary=rules, cval=constants, path=path)
        np.testing.assert_allclose(result, expected(data, rules, constants), atol=1e-5, err_msg=str(shape))


@pytest.mark.parametrize("path", PATHS)
def test_each_field_is_extended_by_its_own_rule(path):
    ratio = vk.stencil(lambda u, k: (u / k)[0, 1, 1])
    u, k = noise((3, 6, 11)), 2 + noise((3, 6, 11), seed=1)
    result = ratio(u, k, boundary={"u": "constant"}, cval={"u": 3}, path=path)
    answer = np.pad(u, 1, constant_values=3) / np.pad(k, 1, "symmetric")
    np.testing.assert_allclose(result, answer[1:-1, 2:, 2:], rtol=1e-6)


@pytest.mark.parametrize("path", PATHS)
def test_the_widest_reach(path):
    data = noise((5, 7, 45))
    result = vk.stencil(lambda u: u[32, 0, 0] + u[0, -32, 0] + u[0, 0, 31])(
        data, boundary="mirror", path=path
    )
    wide = np.pad(data, 32, "reflect")
    answer = np.roll(wide, -32, 0) + np.roll(wide, 32, 1) + np.roll(wide, -31, 2)
    np.testing.assert_allclose(result, interior(answer, 32), atol=1e-6)


def test_a_nan_spreads_no_farther_than_the_stencil(either_kind):
    data = noise((5, 6, 13))
    data[2, 3, 12] = np.nan
    result = correlate(data, WEIGHTS, boundary="constant", cval=0.7, device=either_kind)
    np.testing.assert_allclose(result, ndimage.correlate(data, WEIGHTS, mode="constant", cval=0.7), atol=3e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"boundary": "reflekt"}, "Did you mean 'reflect'"),
        ({"boundary": ("wrap", "wrap")}, "each of the 3 axes"),
        ({"boundary": (("wrap", "reflect"), "wrap", "wrap")}, "for both"),
        ({"boundary": {"v": "wrap"}}, "fields are: u"),
        ({"cval": "zero"}, "must be a number"),
    ],
)
def test_bad_boundaries_are_refused(options, message):
    with pytest.raises(vk.VolkitError, match=message):
        correlate(noise((3, 4, 5)), WEIGHTS, **options)


def test_wide_rows_have_their_own_padding(either_kind):
    u = vk.Field(noise((2, 3, 517)), either_kind)
    for path in PATHS:
        result = vk.stencil(lambda u: u[1, -2, 3])(u, boundary="wrap", path=path)
        np.testing.assert_array_equal(result, np.roll(u, (-1, 2, -3), (0, 1, 2)))
    np.testing.assert_array_equal(vk.ndimage.median_filter(u, 3), ndimage.median_filter(u.numpy(), 3))


@vk.stencil
def yee(e, h):
    h = h + 0.5 * (e[1] - e)
    return e + 0.5 * (h - h[-1]), h


@pytest.mark.parametrize("boundary", ["constant", {"e": "constant", "h": "constant"}], ids=["one", "dict"])
@pytest.mark.parametrize(("e", "h"), [(noise(9), 0.25), (0.5, noise(9))], ids=["h", "e"])
def test_a_number_with_a_new_value_follows_its_rule(e, h, boundary, either_kind):
    new_h = h + 0.5 * np.diff(e + np.zeros(9), append=2)
    found = yee(e, h, boundary=boundary, cval=2, device=either_kind)
    np.testing.assert_allclose(found, (e + 0.5 * np.diff(new_h, prepend=2), new_h), atol=1e-6)


def test_a_uniform_new_value_follows_its_rule_only_where_it_is_indexed():
    u, options = np.float32([1, 2, 3]), {"boundary": "constant", "cval": 7}
    indexed = vk.stencil(lambda u, h: (u + (h + 1)[1], h + 1))
    assert indexed(u, 1.0, **options)[0].tolist() == [3, 4, 10]
    simulation = vk.Simulation(indexed, {"u": u, "h": 1.0}, **options)
    simulation.step()
    assert simulation.gather("u").tolist() == [3, 4, 10]
    found, t = vk.stencil(lambda u, t, dt: (((t + dt) * u)[1], t + dt))(u, 1.0, 1.0, **options)
    assert (found.tolist(), t) == ([4, 6, 14], 2)


@pytest.mark.parametrize("k", [2.0, np.full(9, 2, "f4")], ids=["number", "field"])
@pytest.mark.parametrize(
    ("options", "beyond"),
    [
        ({"boundary": {"u": "constant"}, "cval": 5}, 2),
        ({"boundary": {"u": "constant", "k": "constant"}, "cval": 5}, 5),
        ({"boundary": {"u": "constant", "k": "antireflect"}, "cval": 5}, -2),
        ({"boundary": "constant", "cval": {"u": 5, "k": 3}}, 3),
    ],
)
def test_a_coefficient_is_the_same_as_a_number_and_as_a_field(k, options, beyond):
    step, u = vk.stencil(lambda u, k: (k + k[1]) * (u[1] - u) + (k * u)[1]), noise(9)
    next_k, next_u = np.append(np.full(8, 2), beyond), np.append(u[1:], 5)
    simulation = vk.Simulation(step, {"u": u, "k": k}, **options)
    simulation.step()
    for found in step(u, k, **options), simulation.gather("u"):
        np.testing.assert_allclose(found, (2 + next_k) * (next_u - u) + next_k * next_u, atol=1e-5)


def test_an_axis_that_is_periodic_for_a_coefficient_is_so_for_the_fields_left_out():
    step, (u, k, m) = vk.stencil(lambda u, k, m: (u * k * m)[1]), noise((3, 9))
    simulation = vk.Simulation(step, {"u": u, "k": k, "m": m}, boundary={"k": "wrap"})
    simulation.step()
    np.testing.assert_allclose(simulation.gather("u"), np.roll(u * k * m, -1), atol=1e-6)


@pytest.mark.parametrize("boundary", ["reflect", {"u": "constant"}], ids=["one", "dict"])
def test_a_cval_without_its_rule_is_refused(boundary):
    step, u = vk.stencil(lambda u, k: (u * k)[1]), noise(9)
    with pytest.raises(vk.VolkitError, match=r"cval names 'k'.*'constant'"):
        vk.Simulation(step, {"u": u, "k": u}, boundary=boundary, cval={"k": 3})


def test_a_returned_copy_leaves_a_value_on_the_extended_fields():
    @vk.stencil
    def old_yee(e, h):
        h = h + 0.5 * (e[1] - e)
        return e + 0.5 * (h - h[-1]), 1 * h

    e, h = noise((2, 9))
    wide_h = np.pad(h, (1, 0)) + 0.5 * np.diff(np.pad(e, 1))
    simulation = vk.Simulation(old_yee, {"e": e, "h": h}, boundary="constant")
    simulation.step()
    for found in old_yee(e, h, boundary="constant"), [*map(simulation.gather, "eh")]:
        np.testing.assert_allclose(found, (e + 0.5 * np.diff(wide_h), wide_h[1:]), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"fuse": 2}, {"path": "local"}, {"path": "image"}], ids=str)
def test_a_named_number_follows_its_rule_in_every_step(options, either_kind):
    step = vk.stencil(lambda u, t, k: ((k * u)[1, 0, 0] / 4 + (k > 2)[0, -1, 1] + t, t + k))
    u, wide = noise((5, 6, 11)), np.pad(np.full((5, 6, 11), 2), 1, constant_values=3)
    faces = {"boundary": {"k": "constant"}, "cval": 3}
    simulation = vk.Simulation(step, {"u": u, "t": 0, "k": 2}, device=either_kind, **faces, **options)
    simulation.step(4)
    for t in range(0, 8, 2):
        u = (wide * np.pad(u, 1, "symmetric"))[2:, 1:-1, 1:-1] / 4 + (wide > 2)[1:-1, :-2, 2:] + t
    np.testing.assert_allclose(simulation.gather("u"), u, atol=1e-5)
    assert simulation["t"] == 8
