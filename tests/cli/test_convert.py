"""How `volkit convert` crops, resamples and casts."""

import numpy as np
import pytest
from scipy import ndimage

import volkit as vk

DATA = np.random.default_rng(0).integers(-50, 400, (8, 10, 12)).astype("i2")
IDS = np.kron(np.random.default_rng(1).choice([0, 3, 70, 900], (4, 4, 4)), np.ones((8, 8, 8), int)).astype(
    "u2"
)


@pytest.fixture(autouse=True)
def scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vk.save("in.h5", vk.Volume(DATA, (2, 1, 1), "mm", (10, 0, 0)))


def test_it_crops_then_resamples_then_casts(volkit):
    changes = "--crop", "12:18,:,4:", "--resample", "1000,500,1000um", "--dtype", "float64"
    assert volkit("convert", "in.h5", "out.h5", *changes)[0] == 0
    result = vk.open("out.h5")
    expected = ndimage.zoom(DATA[1:5, :, 4:], (2, 2, 1), float, 1, "nearest", grid_mode=True)
    np.testing.assert_allclose(result.read(), expected, strict=True)
    assert (result.spacing, result.origin) == ((1, 0.5, 1), (11.5, -0.25, 4))


def test_what_does_not_fit_is_refused_or_saturated(volkit, tmp_path):
    status, _, errors = volkit("convert", "in.h5", "out.h5", "--dtype", "uint8")
    assert status != 0
    assert "does not fit in uint8" in errors
    assert not (tmp_path / "out.h5").exists()
    assert volkit("convert", "in.h5", "out.h5", "--dtype", "uint8", "--saturate")[0] == 0
    np.testing.assert_array_equal(vk.open("out.h5").read(), DATA.clip(0, 255).astype("u1"), strict=True)


@pytest.mark.parametrize(
    ("value", "dtype", "saturated"),
    [(np.nan, "int16", 0), (2.0**63, "int64", 2**63 - 1), (-0.6, "uint8", 0), (1e5, "float16", 65504)],
)
def test_floats_that_do_not_fit(volkit, value, dtype, saturated):
    vk.save("floats.h5", np.array([[[1.75, value]]]))
    assert volkit("convert", "floats.h5", "out.h5", "--dtype", dtype)[0] != 0
    assert volkit("convert", "floats.h5", "out.h5", "--dtype", dtype, "--saturate")[0] == 0
    assert vk.open("out.h5").read().ravel().tolist() == [1.75 if dtype == "float16" else 2, saturated]


@pytest.mark.parametrize(("name", "more"), [("a.npy", ("--as-labels",)), ("mask.npy", ()), ("a.npy", ())])
def test_labels_get_no_new_ids(volkit, name, more):
    np.save(name, IDS)
    assert volkit("convert", name, "out.h5", "--resample", "0.7", *more)[0] == 0
    assert set(vk.open("out.h5").read().ravel()) == set(IDS.ravel())


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (("--resample", "1", "--order", "1", "--as-labels"), "new ids"),
        (("--dtype", "uint8", "--saturate", "--as-labels"), "would change"),
        (("--resample", "1parsec"), "no unit of length"),
        (("--resample", "1,2"), "not like"),
        (("--order", "3"), "is for --resample"),
        (("--crop", "0:5,:,:"), "holds no voxel"),
        (("--dtype", "real"), "no type"),
    ],
)
def test_mistakes_are_named(volkit, more, message):
    status, _, errors = volkit("convert", "in.h5", "out.h5", *more)
    assert status != 0
    assert message in " ".join(errors.split())


@pytest.mark.parametrize(
    ("extension", "library"),
    [("ome.tif", "tifffile"), ("nii", "nibabel"), ("nrrd", "nrrd"), ("mrc", "mrcfile"), ("zarr", "zarr")],
)
def test_the_progress_bar_reaches_its_end(volkit, extension, library):
    pytest.importorskip(library)
    status, _, errors = volkit("convert", "scan.h5", f"a.{extension}")
    assert (status, "100%" in errors) == (0, True)
