"""`vk.SeriesWriter`: killed runs, renamed series, rival writers and symbolic links."""

import shutil
import signal

import numpy as np
import pytest

import volkit as vk
from tests import machine

KILLED = """
import signal, sys, h5py, numpy as np, volkit as vk
series = vk.SeriesWriter(sys.argv[2])
for time in range(3):
    if time == 2:
        make = getattr(h5py.Group, sys.argv[1])
        setattr(h5py.Group, sys.argv[1], lambda *a, **k: (make(*a, **k), signal.raise_signal(9)))
    series.append(vk.Volume(np.full((2, 3, 4), time + 1)), time)
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="no SIGKILL here")
@pytest.mark.parametrize("method", ["create_dataset", "create_virtual_dataset"])
@pytest.mark.parametrize("name", ["run.h5", "run.vtkhdf"])
def test_a_kill_during_a_snapshot_leaves_the_earlier_ones(tmp_path, method, name):
    assert machine.python("-c", KILLED, method, name, cwd=tmp_path).returncode == -signal.SIGKILL
    series = vk.open(tmp_path / name)
    assert [series.read(t).mean() for t in range(series.timepoints)] == [1, 2]


def test_a_series_keeps_its_first_geometry_and_refuses_what_is_unlike(tmp_path):
    voxels, series = np.arange(24, dtype="f4").reshape(2, 3, 4), vk.SeriesWriter(tmp_path / "run.h5")
    series.append(vk.Volume(voxels, (2, 1, 1), "mm"))
    for unlike, time in (voxels[1:], 1), (voxels.astype("f8"), 1), (voxels, np.nan), (None, 1):
        with pytest.raises(vk.VolkitError):
            series.append(unlike, time)
    series.append(vk.Field(2 * voxels), 0.5)
    opened = vk.open(tmp_path / "run.h5")
    assert (opened.spacing, opened.unit, list(opened.times)) == ((2, 1, 1), "mm", [0, 0.5])
    np.testing.assert_array_equal([opened.read(0), opened.read(1)], [voxels, 2 * voxels])
    with pytest.raises(FileExistsError):
        vk.SeriesWriter(tmp_path / "run.h5")


def run(path, *values, **options):
    series = vk.SeriesWriter(path, **options)
    for value in values:
        series.append(np.full((2, 3, 4), value))
    return series


def values_of(series):
    volume = series if isinstance(series, vk.Volume) else vk.open(series)
    return [volume.read(t).mean() for t in range(volume.timepoints)]


@pytest.mark.parametrize("version", ["released", "current"])
@pytest.mark.parametrize("way", ["rename", "copy"])
def test_a_series_under_another_name_reads_its_own_snapshots(tmp_path, version, way):
    if version == "released":
        shutil.copytree(machine.ROOT / "tests/release/version_1", tmp_path, dirs_exist_ok=True)
    else:
        run(tmp_path / "series.h5", 1, 2)
    expected = values_of(tmp_path / "series.h5")
    for suffix, copy in (("h5", shutil.copy), ("h5.frames", shutil.copytree)):
        (copy if way == "copy" else shutil.move)(tmp_path / f"series.{suffix}", tmp_path / f"kept.{suffix}")
    assert values_of(tmp_path / "kept.h5") == expected
    run(tmp_path / "series.h5", 7, 8, 9, overwrite=True)
    assert (values_of(tmp_path / "kept.h5"), values_of(tmp_path / "series.h5")) == (expected, [7, 8, 9])


@pytest.mark.parametrize("name", ["run.h5", "run.vtkhdf"])
def test_an_open_series_may_grow_but_not_be_run_again(tmp_path, name):
    writer, opened = run(path := tmp_path / name, 1, 2), vk.open(path)
    writer.append(np.full((2, 3, 4), 3))
    assert values_of(opened) == [1, 2]
    run(path, 7, 8, overwrite=True)
    with pytest.raises(vk.VolkitError, match="has changed"):
        opened.read()


@pytest.mark.parametrize("overwrite", [False, True])
def test_of_two_writers_one_is_refused(tmp_path, overwrite):
    first, second = (run(tmp_path / "run.h5", overwrite=overwrite) for _ in range(2))
    first.append(np.ones((2, 3, 4)))
    with pytest.raises(vk.VolkitError, match="nother writer"):
        second.append(np.zeros((2, 3, 4)))
    first.append(np.ones((2, 3, 4)))
    assert values_of(tmp_path / "run.h5") == [1, 1]


@pytest.mark.parametrize("name", ["run.h5", "run.vtkhdf"])
def test_the_old_series_stays_until_the_new_one_has_a_snapshot(tmp_path, name):
    old, new = run(path := tmp_path / name, 1, 2), run(path, overwrite=True)
    with pytest.raises(vk.VolkitError):
        new.append(None)
    assert values_of(path) == [1, 2]
    new.append(np.full((2, 3, 4), 7))
    with pytest.raises(vk.VolkitError, match="another writer has replaced it"):
        old.append(np.full((2, 3, 4), 3))
    assert values_of(path) == [7]
    assert len(list(tmp_path.glob(f"{name}.frames/0*"))) == 1


def test_writing_to_a_symbolic_link_writes_its_target(tmp_path):
    (store := tmp_path / "store").mkdir()
    for name in ("run.h5", "one.h5"):
        (tmp_path / name).symlink_to(store / name)
    for value in (1, 2):
        run(tmp_path / "run.h5", value, 5, overwrite=True)
        vk.save(tmp_path / "one.h5", np.full((2, 3, 4), value), overwrite=True)
        for folder in (store, tmp_path):
            assert (values_of(folder / "run.h5"), values_of(folder / "one.h5")) == ([value, 5], [value])
    assert all(each.is_symlink() for each in tmp_path.glob("*.h5*"))


def test_a_series_whose_file_lies_in_a_store_finds_its_snapshots_beside_the_link(tmp_path):
    run(path := tmp_path / "run.h5", 1, 2)
    (tmp_path / "store").mkdir()
    path.symlink_to(path.rename(tmp_path / "store" / "abc"))
    assert values_of(path) == [1, 2]
