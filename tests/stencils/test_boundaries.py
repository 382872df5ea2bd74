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
