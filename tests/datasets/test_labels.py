"""Ids are never averaged by pyramids, resampling or `vk.ndimage`, and measurements are."""

import h5py
import numpy as np
import pytest
from scipy import ndimage, stats

import volkit as vk
from tests import machine
from tests.datasets.specimens import hdf5
from volkit.datasets.volume_internals import hints_of
from volkit.rendering.volumes import inputs

IDS = np.random.default_rng(0).choice(np.uint8([0, 10, 200]), (4, 260, 260), p=(0.1, 0.2, 0.7))
NOISE = ndimage.gaussian_filter(np.random.default_rng(0).random((20, 70, 66)), 2)
CELLS = (10 * ndimage.label(NOISE > 0.515)[0]).astype(np.uint16)


def check_modes(path):
    full, coarser, *_ = vk.open(path).levels
    factors = np.divide(coarser.spacing, full.spacing).astype(int)
    blocks = IDS.reshape(np.column_stack([coarser.shape, factors]).ravel()).transpose(0, 2, 4, 1, 3, 5)
    blocks = blocks.reshape(*coarser.shape, -1)
    found = (blocks == coarser.read()[..., None]).sum(axis=-1)
    np.testing.assert_array_equal(found, stats.mode(blocks, axis=-1).count)


@pytest.mark.parametrize(("name", "options"), [("a.h5", {"labels": True}), ("mask.h5", {})])
def test_saved_labels_get_the_most_frequent_id(tmp_path, name, options):
    vk.save(tmp_path / name, IDS, pyramid=True, **options)
    check_modes(tmp_path / name)
    vk.save(tmp_path / "copy.h5", vk.open(tmp_path / name), pyramid=True)
    check_modes(tmp_path / "copy.h5")


@pytest.mark.parametrize(("dataset", "options"), [("data", ["--as-labels"]), ("segmentation", [])])
def test_converted_labels_get_the_most_frequent_id(tmp_path, dataset, options):
    hdf5(tmp_path / "a.h5", {dataset: IDS})
    done = machine.python("-m", "volkit", "convert", "a.h5", "b.h5", "--pyramid", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    check_modes(tmp_path / "b.h5")


def test_stored_means_are_never_shown_or_saved_as_labels(tmp_path):
    vk.save(path := tmp_path / "a.h5", IDS, pyramid=True)
    with h5py.File(path) as file:
        assert "labels" not in file["volume"].attrs
    means = vk.open(path).levels[1]
    assert len(np.unique(means.read())) > 3
    for given in (inputs.gather(means, means), inputs.gather(means, True)):
        shown = given.aligned(vk.Device(), 1 << 30).labels
        assert (shown.shape, set(np.unique(shown.read()))) == (means.shape, {0, 10, 200})
    with pytest.raises(vk.VolkitError, match="means"):
        vk.save(tmp_path / "b.h5", means, labels=True)


def test_ids_stay_ids_on_their_way_to_another_file(tmp_path):
    with h5py.File(hdf5(tmp_path / "a.h5", {"labels": IDS.astype("f4")})) as file:
        vk.save(tmp_path / "b.h5", file["labels"])
    vk.save(tmp_path / "c.h5", vk.open(tmp_path / "b.h5").with_data(IDS))
    command = "filter", "median", "c.h5", "d.h5", "--size", 1, "--dtype", "uint16"
    assert machine.python("-m", "volkit", *command, cwd=tmp_path).returncode == 0
    for name in "bcd":
        check_modes(tmp_path / f"{name}.h5")


@pytest.mark.parametrize(("name", "offset"), [("mask_probability.h5", 0.5), ("b.h5", 0)])
def test_measurements_get_means_whatever_their_files_are_called(tmp_path, name, offset):
    source = hdf5(tmp_path / "labels_and_raw.h5", {"raw": IDS + offset})
    vk.save(tmp_path / name, vk.open(source))
    assert vk.open(tmp_path / name).levels[1].read().mean() == pytest.approx(IDS.mean() + offset, abs=0.5)


def test_a_crop_of_means_is_not_saved_as_labels(tmp_path):
    vk.save(tmp_path / "seg.h5", IDS, labels=False)
    means = vk.open(tmp_path / "seg.h5").levels[1].crop([None, (10, 200), None])
    vk.save(tmp_path / "part.h5", means)
    with h5py.File(tmp_path / "part.h5") as file:
        assert len(np.unique(file["volume"])) > 3
        assert "labels" not in file["volume"].attrs


def has_only_ids(volume):
    return np.isin(volume.read(), CELLS).all()


@pytest.mark.parametrize("put", [np.asarray, vk.Field])
def test_label_and_watershed_give_labels(tmp_path, put):
    scan = vk.Volume(put(np.float32(NOISE)))
    for result in (vk.ndimage.label(scan.with_data(put(CELLS)))[0], vk.ndimage.watershed(scan, CELLS)):
        np.testing.assert_array_equal(result.resample(0.8).read(), result.resample(0.8, order=0).read())
        vk.save(tmp_path / "a.h5", result, overwrite=True)
        assert hints_of(vk.open(tmp_path / "a.h5")).is_labels


def test_floats_that_are_named_as_labels_are_not_interpolated_if_they_are_whole(tmp_path):
    for name, data in (("seg.h5", CELLS), ("seg_probability.h5", NOISE)):
        vk.save(tmp_path / name, np.float32(data), labels=False)
    assert has_only_ids(vk.open(tmp_path / "seg.h5").resample(0.8))
    smooth = vk.open(tmp_path / "seg_probability.h5")
    np.testing.assert_array_equal(smooth.resample(0.8).read(), smooth.resample(0.8, order=1).read())


@pytest.mark.parametrize("name", ["cells.h5", "cells.ome.zarr"])
def test_a_pyramid_spares_what_looks_like_ids(tmp_path, name):
    pytest.importorskip("zarr" if name.endswith("zarr") else "h5py")
    vk.save(tmp_path / name, CELLS)
    saved = vk.open(tmp_path / name)
    assert (len(saved.levels), hints_of(saved).is_labels) == (3, False)
    assert all(map(has_only_ids, saved.levels))
    vk.save(tmp_path / name, CELLS, labels=False, overwrite=True)
    assert not has_only_ids(vk.open(tmp_path / name).levels[1])


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_measurements_of_a_small_mask_are_no_labels(tmp_path, dtype):
    mask = np.zeros((60, 20, 20), dtype)
    mask[4:10, 4:12, 4:12] = 1
    vk.save(tmp_path / "mask.h5", mask)
    opened = vk.open(tmp_path / "mask.h5")
    assert hints_of(opened).is_labels
    for result in (vk.ndimage.distance_transform_edt(opened), vk.ndimage.uniform_filter(opened, 3, "f4")):
        vk.save(tmp_path / "a.h5", result, overwrite=True)
        assert not hints_of(vk.open(tmp_path / "a.h5")).is_labels
