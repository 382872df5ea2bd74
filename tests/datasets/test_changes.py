"""A file that changes after `vk.open` never gives new voxels under the old facts."""

import shutil

import h5py
import numpy as np
import pytest

import volkit as vk
from tests.datasets.specimens import DATA, WRITERS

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
def test_new_voxels_and_a_new_scale_in_place_are_told(tmp_path, maxshape):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_dataset("data", data=DATA, maxshape=maxshape).attrs["element_size_um"] = 1, 1, 1
    volume = vk.open(path)
    volume.read()
    with h5py.File(path, "r+") as file:
        file["data"][...], file["data"].attrs["element_size_um"] = DATA + 1, (2, 2, 2)
    with pytest.raises(vk.VolkitError, match="has changed"):
        volume.read()
    equal(vk.open(path).read(), DATA + 1)


def test_a_dataset_that_only_grows_is_read_on(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_dataset("data", data=DATA, maxshape=(None, 6, 7))
    volume = vk.open(path)
    with h5py.File(path, "r+") as file:
        file["data"].resize(8, 0)
        file["data"][5:] = 1
    equal(volume.read(), DATA)


def test_a_zarr_that_only_grows_is_read_on(tmp_path):
    array = pytest.importorskip("zarr").create_array(tmp_path / "a.zarr", data=DATA, chunks=(1, 6, 7))
    volume = vk.open(tmp_path / "a.zarr")
    array.append(DATA)
    equal(volume.read(), DATA)
    array[0] = 1
    with pytest.raises(vk.VolkitError, match="has changed"):
        volume.read()
