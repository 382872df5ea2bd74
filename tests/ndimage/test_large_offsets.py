"""A Gaussian's derivatives on a large offset are as exact as SciPy's, whichever kernel computes them."""

import numpy as np
import pytest
from scipy import ndimage as scipy_ndimage

from tests import machine
from volkit import ndimage
from volkit.ndimage.execution import executor


@pytest.fixture(scope="module")
def devices():
    return {kind: machine.fake_device(kind) for kind in ("cpu", "gpu")}


@pytest.fixture(params=["cpu", "gpu", "gpu, large", "gpu, large, buffer"])
def options(request, devices, monkeypatch):
    """Gives options that choose, in turn: separable rows, the general window, separable tiles, stencils."""
    if "large" in request.param:
        monkeypatch.setattr(executor, "MIN_VOXELS_TO_SPECIALISE", 0)
    return {"device": devices[request.param[:3]], "path": "buffer" if "buffer" in request.param else "auto"}


def pressure(shape, slopes):
    """Returns a small ramp and ripple on top of the atmosphere's pressure in pascals."""
    phase = np.tensordot(slopes, np.indices(shape), 1)
    return (101325 + 0.2 * phase + np.sin(phase)).astype("f4")


def check(name, data, options, **keywords):
    """Asserts that volkit's error in float32 is not much greater than SciPy's."""
    exact = getattr(scipy_ndimage, name)(data.astype("f8"), **keywords)
    theirs = abs(getattr(scipy_ndimage, name)(data, output="f4", **keywords) - exact).max()
    ours = abs(getattr(ndimage, name)(data, output="f4", **keywords, **options) - exact).max()
    assert ours <= 3 * theirs + 1e-6 * np.ptp(exact)


@pytest.mark.parametrize("order", [(1, 0, 0), (0, 1, 0), (0, 0, 2), (2, 0, 1)])
def test_each_axis(order, options):
    for slopes in (np.sign(order) / 4, (0.3, 0.2, 0.25)):
        check("gaussian_filter", pressure((19, 37, 45), slopes), options, sigma=1, order=order)


@pytest.mark.parametrize("name", ["gaussian_laplace", "gaussian_gradient_magnitude"])
def test_sums_of_derivatives_of_integers(name, options):
    data = (60000 + 3 * np.sin(np.indices((9, 10, 40))[2] / 4)).astype("u2")
    check(name, data, options, sigma=2)


@pytest.mark.parametrize(("mode", "cval"), [("constant", 101325), ("wrap", 0)])
def test_at_the_faces(mode, cval, options):
    for shape in ((1, 1, 4), (3, 2, 8), (21, 18, 36)):
        data = pressure(shape, (0.3, 0.2, 0.25))
        check("gaussian_filter", data, options, sigma=(0.6, 0.3, 1), order=(0, 0, 1), mode=mode, cval=cval)


def test_an_offset_elsewhere_costs_small_values_no_digits(options):
    data = 1e-3 * np.sin(np.indices((8, 8, 64))[2] / 4, dtype="f4")
    data[..., :10] = 1e5
    exact = scipy_ndimage.gaussian_filter(data.astype("f8"), 1, (0, 0, 2))
    got = ndimage.gaussian_filter(data, 1, (0, 0, 2), **options)
    np.testing.assert_allclose(got[..., 15:], exact[..., 15:], atol=1e-9)


def test_a_single_line(options):
    check("gaussian_filter1d", pressure((30, 5, 9), (0.25, 0, 0)), options, sigma=2, axis=0, order=1)
