import json
import os

import h5py
import numpy as np
import pytest

import volkit as vk
from tests import machine

DATA = np.random.default_rng(0).integers(0, 4000, (5, 6, 7)).astype(np.uint16)
REAL_FILES = machine.ROOT.parent / "shared" / "volumes"


def write(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update({name.replace("_", "/"): data for name, data in datasets.items()})
    return path


def test_the_scan_is_found_and_the_others_are_listed(tmp_path, caplog):
    path = write(tmp_path / "a.h5", label=DATA * 0, scan_raw=DATA, scan_dark=DATA[:2], angles=np.arange(5))
    np.testing.assert_array_equal(vk.open(path).read(), DATA)
    assert "/label" in caplog.text
    assert "/scan/dark" in caplog.text
    assert vk.open(f"{path}:/scan/dark").shape == vk.open(path, "scan/dark").shape == (2, 6, 7)


def test_element_size_um_gives_the_spacing(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("raw", data=DATA).attrs["element_size_um"] = np.float32([0.235, 0.15, 0.15])
    volume = vk.open(tmp_path / "a.h5")
    assert (volume.spacing, volume.unit) == ((0.235, 0.15, 0.15), "um")
    assert vk.open(tmp_path / "a.h5", spacing=(3, 2, 1)).spacing == (3, 2, 1)


@pytest.mark.parametrize("name", ["SCAN.H5", "scan", "my scän.hdf5"])
def test_any_file_name_opens(tmp_path, name):
    assert vk.open(f"{write(tmp_path / name, data=DATA)}:/data").shape == DATA.shape


def test_an_open_volume_holds_no_lock_and_no_voxels(tmp_path):
    volume = vk.open(write(tmp_path / "a.h5", data=DATA))
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["data"][...] = 3
    assert (volume.read() == 3).all()


@pytest.mark.parametrize("plugin", ["Blosc", "LZ4", "Bitshuffle"])
def test_compression_plugins_load_by_themselves(tmp_path, plugin):
    hdf5plugin = pytest.importorskip("hdf5plugin")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("data", data=np.full((8, 32, 32), 2, "u2"), **getattr(hdf5plugin, plugin)())
    run = machine.python("-c", "import volkit as vk; print(vk.open('a.h5').read().sum())", cwd=tmp_path)
    assert run.stdout.strip() == str(2 * 8 * 32 * 32), run.stderr


def test_an_unknown_filter_is_named(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("data", DATA.shape, "u2", compression=401, allow_unknown_filter=True)
    with pytest.raises(vk.VolkitError, match="filter 401"):
        vk.open(tmp_path / "a.h5").read()


def test_lost_sources_are_named(tmp_path):
    layout = h5py.VirtualLayout(DATA.shape, DATA.dtype)
    layout[:] = h5py.VirtualSource("source.h5", "data", DATA.shape)
    with h5py.File(tmp_path / "virtual.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    write(tmp_path / "linked.h5", data=h5py.ExternalLink("source.h5", "/data"))
    source = write(tmp_path / "source.h5", data=DATA)
    for name in ("virtual.h5", "linked.h5"):
        np.testing.assert_array_equal(vk.open(tmp_path / name).read(), DATA)
    source.unlink()
    for name in ("virtual.h5", "linked.h5"):
        with pytest.raises(FileNotFoundError, match=r"source\.h5"):
            vk.open(tmp_path / name).read()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: os.truncate(path, 2100), "truncated"),
        (lambda path: os.truncate(path, 0), "empty"),
        (lambda path: path.write_text("hello"), "not an HDF5 file"),
        (lambda path: path.unlink(), "does not exist"),
        (lambda path: write(path, picture=DATA[0]), "no volume"),
        (lambda path: write(path, waves=DATA * 1j), "complex128"),
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, damage, cause):
    damage(write(tmp_path / "a.h5", data=DATA))
    with pytest.raises(vk.VolkitError, match=cause) as caught:
        vk.open(tmp_path / "a.h5").read()
    assert "\n" not in str(caught.value)


def test_saving_keeps_voxels_and_geometry(tmp_path):
    data = np.random.default_rng(0).random((2, 70, 5, 6, 3))
    turned = [[0, 1, 0], [1, 0, 0], [0, 0, -1]]
    vk.save(tmp_path / "a.h5", vk.Volume(data, (3, 2, 1), "mm", (4, 5, 6), turned, "tzyxc"))
    volume = vk.open(tmp_path / "a.h5")
    assert (volume.spacing, volume.unit, volume.origin) == ((3, 2, 1), "mm", (4, 5, 6))
    np.testing.assert_array_equal(volume.direction, turned)
    np.testing.assert_array_equal(volume.read(t=1, c=2), data[1, ..., 2])


def test_format_1_opens_and_a_newer_one_is_refused(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("volume", data=DATA[None].repeat(2, 0)).attrs.update(
            volkit_format=1,
            axes="tzyx",
            spacing=(3.0, 2, 1),
            origin=(4.0, 5, 6),
            direction=np.eye(3),
            unit="nm",
        )
    volume = vk.open(tmp_path / "a.h5")
    assert (volume.timepoints, volume.spacing, volume.origin, volume.unit) == (2, (3, 2, 1), (4, 5, 6), "nm")
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["volume"].attrs["volkit_format"] = 99
    with pytest.raises(vk.VolkitError, match="newer volkit"):
        vk.open(tmp_path / "a.h5")


def test_saving_loses_nothing(tmp_path):
    class Failing:
        shape, dtype = DATA.shape, DATA.dtype

        def __getitem__(self, where):
            raise KeyboardInterrupt

    path = tmp_path / "a.h5"
    vk.save(path, vk.Field(DATA))
    with pytest.raises(FileExistsError, match="overwrite=True"):
        vk.save(path, DATA + 1)
    with pytest.raises(KeyboardInterrupt):
        vk.save(path, vk.Volume(Failing()), overwrite=True)
    vk.save(path, vk.open(path), overwrite=True)
    np.testing.assert_array_equal(vk.open(path).read(), DATA)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(not REAL_FILES.exists(), reason="the real scans are not beside the project")
@pytest.mark.parametrize("name", ["scans/stent.h5", "scans/head.h5", "hdf5-fiji/sample_ovule.h5"])
def test_real_scans_open_and_show_with_no_options(name):
    (facts,) = (
        each for each in json.loads((REAL_FILES / "manifest.json").read_text()) if each["file"] == name
    )
    volume = vk.open(REAL_FILES / name)
    assert list(volume.shape) == facts["shape_zyx"]
    assert volume.read().mean() == pytest.approx(facts["mean"])
    np.testing.assert_allclose(volume.spacing, facts["spacing_zyx"] or 1, rtol=1e-5)
    brightness = vk.render(volume, size=(160, 160))[..., :3].max(axis=2)
    assert 0.02 < (brightness > 60).mean() < 0.6
