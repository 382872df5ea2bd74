"""A file that changes after `vk.open` never gives new voxels under the old metadata."""

import os
import shutil

import h5py
import numpy as np
import pytest

import volkit as vk
from tests.datasets.specimens import DATA, WRITERS, hdf5

equal = np.testing.assert_array_equal


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("in_place", [True, False])
def test_a_rewritten_file_has_changed(tmp_path, name, in_place):
    volume = vk.open(WRITERS[name](tmp_path))
    for file in [each for each in tmp_path.rglob("*") if each.is_file()]:
        if in_place:
            file.write_bytes(file.read_bytes())
        else:
            shutil.copy2(file, twin := file.with_name("twin"))
            twin.replace(file)
    with pytest.raises(vk.VolkitError, match="has changed"):
        volume.read()


@pytest.mark.parametrize("maxshape", [None, (None, 6, 7)])
def test_new_voxels_and_a_new_scale_in_place_are_detected(tmp_path, maxshape):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_dataset("data", data=DATA, maxshape=maxshape).attrs["element_size_um"] = 1, 1, 1
    volume = vk.open(path)
    volume.read()
    with h5py.File(path, "r+") as file:
        file["data"][...], file["data"].attrs["element_size_um"] = DATA + 1, (2, 2, 2)
    with pytest.raises(vk.VolkitError, match="has changed"):
        volume.read()
    equal(vk.open(path).read(), DATA + 1)


def test_a_dataset_that_only_grows_stays_readable(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_dataset("data", data=DATA, maxshape=(None, 6, 7))
    volume = vk.open(path)
    with h5py.File(path, "r+") as file:
        file["data"].resize(8, 0)
        file["data"][5:], file["data"].attrs["frames"] = 1, 8
    equal(volume.read(), DATA)


def test_a_zarr_that_only_grows_stays_readable(tmp_path):
    array = pytest.importorskip("zarr").create_array(tmp_path / "a.zarr", data=DATA, chunks=(1, 6, 7))
    volume = vk.open(tmp_path / "a.zarr")
    array.append(DATA)
    equal(volume.read(), DATA)
    array[0] = 1
    with pytest.raises(vk.VolkitError, match="has changed"):
        volume.read()


@pytest.mark.parametrize("name", ["own", "nifti_gz", "tiff", "slices", "dicom"])
def test_new_permissions_or_a_backup_by_links_change_nothing(tmp_path, name):
    (folder := tmp_path / "in").mkdir()
    volume = vk.open(WRITERS[name](folder))
    for file in folder.iterdir():
        file.chmod(0o444)
        (tmp_path / file.name).hardlink_to(file)
    equal(volume.read(), DATA)


def test_a_rewrite_that_keeps_the_size_and_the_times_is_detected(tmp_path):
    np.save(path := tmp_path / "a.npy", DATA)
    volume, status = vk.open(path), path.stat()
    np.save(path, DATA + 1)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(vk.VolkitError, match="has changed"):
        volume.read()


@pytest.mark.parametrize(("edge", "value"), [(3, 1), (1, 7)])
def test_a_longer_dataset_in_its_place_is_no_growth(tmp_path, edge, value):
    def write(count, edge, value):
        with h5py.File(tmp_path / "a.h5", "w") as file:
            file.create_dataset("scan/data", (count, 6, 7), "u2", maxshape=(None, 6, 7))[2:6] = value
            file["scan"].attrs["element_size_um"] = [edge] * 3

    write(8, 1, 1)
    volume = vk.open(tmp_path / "a.h5")
    write(10, edge, value)
    with pytest.raises(vk.VolkitError, match="has changed"):
        volume.read()


@pytest.mark.parametrize("dataset", ["linked", "virtual"])
def test_a_source_that_an_older_file_replaces_is_detected(tmp_path, dataset):
    for number, name in enumerate("ab"):
        (tmp_path / name).mkdir()
        hdf5(tmp_path / name / "part.h5", {"data": DATA + number})
    with h5py.File(tmp_path / "master.h5", "w") as file:
        layout = h5py.VirtualLayout(DATA.shape, DATA.dtype)
        layout[:] = h5py.VirtualSource("a/part.h5", "data", DATA.shape)
        file.create_virtual_dataset("virtual", layout)
        file["linked"] = h5py.ExternalLink("a/part.h5", "/data")
    volume = vk.open(tmp_path / "master.h5", dataset)
    equal(volume.read(), DATA)
    (tmp_path / "a").rename(tmp_path / "old")
    (tmp_path / "b").rename(tmp_path / "a")
    with pytest.raises(vk.VolkitError, match="has changed"):
        volume.read()
