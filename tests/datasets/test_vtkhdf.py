"""What volkit writes as VTKHDF, as VTK's own reader sees it."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import volkit as vk
from tests.datasets.vtk_reader import read_by_vtk, values

P, W, V, U = np.random.default_rng(0).random((4, 3, 4, 5), np.float32)
TURNED = Rotation.from_rotvec([0.2, 0.4, 0.9]).as_matrix()


def test_vtk_puts_a_voxel_where_volkit_does(tmp_path):
    vk.save(path := tmp_path / "a.VTKHDF", vk.Volume(P, (3, 2, 0.5), "um", (7, 8, 9), TURNED))
    image, opened, point = read_by_vtk(path)[None], vk.open(path), [0.0] * 3
    assert_array_equal(values(image), P)
    assert (image.GetSpacing(), image.GetOrigin()) == ((0.5, 2, 3), (9, 8, 7))
    image.TransformIndexToPhysicalPoint(4, 1, 2, point)
    assert_allclose(point[::-1], (7, 8, 9) + TURNED @ (2 * 3, 1 * 2, 4 * 0.5))
    assert (opened.spacing, opened.unit, opened.origin, opened.times) == ((3, 2, 0.5), "um", (7, 8, 9), None)
    assert_array_equal(opened.direction, TURNED)


@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "i4", "u8", "f2", "f8"])
def test_types(tmp_path, dtype):
    vk.save(path := tmp_path / "a.vtkhdf", voxels := (100 * P.round(1)).astype(dtype))
    assert_array_equal(values(read_by_vtk(path)[None]), voxels)
    assert_array_equal(vk.open(path).read(), voxels)


@pytest.mark.parametrize(
    "shape", [(1, 4, 5), (3, 1, 5), (3, 4, 1), (1, 1, 5), (3, 1, 1), (1, 1, 1), (2, 70, 131)]
)
def test_thin_grids_and_grids_of_several_chunks(tmp_path, shape):
    w, v, u = parts = np.random.default_rng(0).random((3, *shape), np.float32)
    vk.save(path := tmp_path / "a.vtkhdf", {"p": vk.Volume(w, (3, 2, 1)), "v": parts})
    image, opened = read_by_vtk(path)[None], vk.open(path, "v")
    assert_array_equal(values(image, "p"), w)
    assert_array_equal(values(image, "v"), np.stack([u, v, w], -1))
    assert_array_equal([opened.read(c=c) for c in range(3)], parts)
    assert opened.spacing == (3, 2, 1)


def test_time_points_and_channels(tmp_path):
    voxels = np.random.default_rng(0).random((2, 3, 3, 4, 5))
    described = {"channel_names": ("a", "b", "c"), "times": (0.5, 2), "time_unit": "ms"}
    vk.save(path := tmp_path / "a.vtkhdf", vk.Volume(voxels, axes="tczyx", **described))
    images, opened = read_by_vtk(path), vk.open(path)
    assert_array_equal([values(images[time]) for time in (0.5, 2)], np.moveaxis(voxels, 1, -1))
    assert {name: getattr(opened, name) for name in described} == described
    assert_array_equal(opened.read(1, 2), voxels[1, 2])


def test_vtk_reads_a_series_at_every_length(tmp_path):
    series, times = vk.SeriesWriter(path := tmp_path / "100%.vtkhdf"), [0.25, 1, 7]
    for count, time in enumerate(times, 1):
        series.append({"é %": vk.Volume(time * P, (3, 2, 1)), "velocity": (W, V, time * U)}, time)
        images = read_by_vtk(path)
        assert list(images) == (times[:count] if count > 1 else [None])
        for shown, image in zip(times, images.values(), strict=False):
            assert_array_equal(values(image, "é %"), shown * P)
            assert_array_equal(values(image, "velocity"), np.stack([shown * U, V, W], -1))
    points = image.GetPointData()
    assert (points.GetScalars().GetName(), points.GetVectors().GetName()) == ("é %", "velocity")
    assert image.GetSpacing() == (1, 2, 3)


def test_a_vector_in_a_plane_gets_a_third_component(tmp_path):
    series = vk.SeriesWriter(path := tmp_path / "a.vtkhdf")
    for _ in range(2):
        series.append({"velocity": (V[0], U[0])})
    assert_array_equal(values(read_by_vtk(path)[1], "velocity")[0], np.stack([U[0], V[0], 0 * U[0]], -1))


def test_a_lost_snapshot_is_no_data(tmp_path):
    series = vk.SeriesWriter(path := tmp_path / "a.vtkhdf")
    for _ in range(2):
        series.append(P)
    next(tmp_path.glob("*.frames/000001.*")).unlink()
    assert np.isnan(values(read_by_vtk(path)[1])).all()
    with pytest.raises(vk.VolkitError, match="missing"):
        vk.open(path).read(t=1)


def test_what_vtk_would_misread_is_refused(tmp_path):
    series = vk.SeriesWriter(path := tmp_path / "a.vtkhdf")
    with pytest.raises(vk.VolkitError, match=r"Rename 'p\.old'"):
        series.append({"p.old": P})
    series.append(P, 1)
    with pytest.raises(vk.VolkitError, match="times that rise"):
        series.append(P, 1)
    with pytest.raises(vk.VolkitError, match="times that rise"):
        vk.save(path, vk.Volume([P, P], axes="tzyx", times=[2, 1]), overwrite=True)
    assert vk.open(path).times == (1,)


def test_another_programs_vector_keeps_its_order(tmp_path):
    vk.save(path := tmp_path / "a.vtkhdf", (W, V, U))
    with h5py.File(path, "r+") as file:
        del file["VTKHDF/PointData/volume"].attrs["volkit_format"]
    assert vk.open(path).channel_names == ("x", "y", "z")
    vk.save(tmp_path / "b.h5", vk.open(path))
    vk.save(tmp_path / "c.vtkhdf", vk.open(tmp_path / "b.h5"))
    assert_array_equal(values(read_by_vtk(tmp_path / "c.vtkhdf")[None]), np.stack([U, V, W], -1))


def test_components_that_xarray_labels_keep_their_axes(tmp_path):
    xr = pytest.importorskip("xarray")
    vector = xr.DataArray([U, V, W], {"component": list("uvw")}, ["component", *"zyx"])
    vk.save(path := tmp_path / "a.vtkhdf", vector)
    assert_array_equal(values(read_by_vtk(path)[None]), np.stack([U, V, W], -1))
