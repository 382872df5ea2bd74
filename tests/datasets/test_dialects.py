"""The features that are particular to each dialect of HDF5."""

import json
import re

import h5py
import numpy as np
import pytest

import volkit as vk
from tests.datasets import specimens
from tests.datasets.specimens import DATA, WRITERS, hdf5

equal = np.testing.assert_array_equal
TURNED = np.array([[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, -1]])


@pytest.mark.parametrize("name", ["fiji", "imaris", "bigdataviewer", "imagej", "ome_zarr"])
def test_time_points_and_channels_are_exposed(tmp_path, name):
    volume = vk.open(WRITERS[name](tmp_path))
    assert (volume.timepoints, volume.channels) == (11 if name == "fiji" else 2, 2)
    for t, c in np.ndindex(volume.timepoints, 2):
        equal(volume.read(t, c), DATA + 10 * t + c)
    equal(volume.select(t=1).select(c=-1).read(), DATA + 11)


@pytest.mark.parametrize("name", ["imaris", "bigdataviewer", "ome_tiff", "ome_zarr"])
def test_pyramids_are_exposed_in_place(tmp_path, name):
    full, coarse = vk.open(WRITERS[name](tmp_path)).select(c=1).levels
    equal(coarse.read(), DATA[:, ::2, ::2] + 1)
    factors = (1, 2, 2) if name in ("bigdataviewer", "ome_zarr") else (1, 2, 7 / 4)
    np.testing.assert_allclose(np.divide(coarse.spacing, full.spacing), factors)
    corners = [np.subtract(level.origin, np.divide(level.spacing, 2)) for level in (full, coarse)]
    np.testing.assert_allclose(*corners)


def test_imaris_gives_extent_names_and_times(tmp_path):
    volume = vk.open(path := specimens.imaris(tmp_path))
    assert (volume.origin, volume.channel_names, volume.times) == (
        (31.5, 21, 10.5),
        ("DAPI", "GFP"),
        (0, 60.5),
    )
    one = vk.open(path, "DataSet/ResolutionLevel 1/TimePoint 1/Channel 1/Data")
    equal(one.read(), DATA[:, ::2, ::2] + 11)
    assert (one.channels, one.timepoints, one.spacing) == (1, 1, (3, 4, 1.75))


def test_bigdataviewer_gives_unsigned_values_tiles_and_its_registration(tmp_path, caplog):
    xml = specimens.bigdataviewer(tmp_path, DATA + 60000, affine="0 -4 0 8 2 0 0 0 0 0 6 2")
    for path in (xml, tmp_path / "voxels.h5"):
        volume = vk.open(path)
        equal(volume.read(), DATA + 60000)
        assert (volume.spacing, volume.origin) == ((3, 2, 1), (1, 0, 4))
        equal(volume.direction, [[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    assert "/t00000/s02/0/cells" in caplog.text
    equal(vk.open(xml, "t00000/s02/0/cells").read(t=1), DATA + 60012)
    xml.unlink()
    assert vk.open(tmp_path / "voxels.h5").spacing == (1, 1, 1)
    assert "XML" in caplog.text


def test_a_channel_that_is_registered_elsewhere_is_a_dataset_in_its_own_place(tmp_path):
    xml = specimens.bigdataviewer(tmp_path)
    xml.write_text(re.sub(r'(setup="1">.*?<affine>1 0 0) 0', r"\1 2.5", xml.read_text(), flags=re.DOTALL))
    first, second = vk.open(xml), vk.open(xml, "t00000/s01/0/cells")
    assert (first.channels, first.origin, second.origin) == (1, (0, 0, 0), (0, 0, 2.5))
    equal(second.read(), DATA + 1)


def test_ilastik_tags_name_the_axes(tmp_path, caplog):
    equal(vk.open(specimens.ilastik(tmp_path)).read(c=1), DATA + 1)
    assert not caplog.text
    flat = hdf5(
        tmp_path / "b.h5", {"data": (DATA, {"axistags": json.dumps({"axes": [{"key": k} for k in "yxc"]})})}
    )
    assert (vk.open(flat).shape, vk.open(flat).channels) == ((1, 5, 6), 7)
    assert "no volume" in caplog.text


@pytest.mark.parametrize(
    "marks",
    [
        {"e/d": {"signal": "counts", "axes": ["energy", "y", "x"]}},
        {"e/d": {"signal": "counts", "axes": ["x", "y"], "x_indices": 2, "y_indices": 1}},
        {"e/d/counts": {"signal": "1", "axes": "energy:y:x"}},
        {"e/d/counts": {"signal": 1}, "e/d/x": {"axis": 1}, "e/d/y": {"axis": 2}, "e/d/energy": {"axis": 3}},
    ],
)
def test_nexus_signals_and_axes_old_and_new(tmp_path, marks):
    entries = {
        "e": {"NX_class": b"NXentry"},
        "e/d": {"NX_class": b"NXdata"},
        "e/d/background": np.zeros((20, 6, 7)),
        "e/d/counts": DATA,
        "e/d/energy": (900 + 10.0 * np.arange(5), {"units": "eV"}),
        "e/d/y": (4.0 * np.arange(7), {"units": "um"}),  # the edges
        "e/d/x": (2.0 * np.arange(7), {"units": "um"}),
        "e/d/counts_scaling_factor": 2.0,
        "e/d/counts_offset": 5.0,
    }
    with h5py.File(hdf5(tmp_path / "a.nxs", entries), "r+") as file:
        for name, attrs in marks.items():
            file[name].attrs.update(attrs)
    volume = vk.open(tmp_path / "a.nxs")
    equal(volume.read(), (DATA + 5) * 2)
    assert (volume.spacing, volume.unit, volume.origin) == ((2, 4, 2), "um", (0, 2, 0))


def test_a_detectors_master_file_joins_its_blocks(tmp_path):
    frames = DATA.copy()
    frames[:, 2] = 65535
    entries = {"entry": {"NX_class": "NXentry"}, "entry/data": {"NX_class": "NXdata"}}
    for number, block in enumerate((frames[:3], frames[3:]), 1):
        hdf5(tmp_path / f"block{number}.h5", {"entry/data/data": block})
        entries[f"entry/data/data_{number:06}"] = h5py.ExternalLink(f"block{number}.h5", "/entry/data/data")
    entries["entry/instrument/detector"] = {"NX_class": "NXdetector"}
    entries |= {f"entry/instrument/detector/{axis}_pixel_size": (75e-6, {"units": "m"}) for axis in "xy"}
    master = hdf5(tmp_path / "master.h5", entries | {"entry/instrument/detector/detectorSpecific": {}})
    volume = vk.open(master)
    equal(volume.read(region=np.s_[::2, :, :]), np.where(frames == 65535, np.nan, frames)[::2])
    assert volume.spacing[1:] == (75e-6, 75e-6)
    (tmp_path / "block2.h5").unlink()
    with pytest.raises(FileNotFoundError, match=r"block2\.h5"):
        vk.open(master)


def test_a_lost_nexus_signal_is_not_replaced_by_another_dataset(tmp_path):
    entries = {"e": {"NX_class": "NXentry"}, "e/d": {"NX_class": "NXdata", "signal": "data"}, "e/other": DATA}
    entries |= {"e/frames": h5py.ExternalLink("gone.h5", "/data"), "e/d/data": h5py.SoftLink("/e/frames")}
    with pytest.raises(FileNotFoundError, match=r"gone\.h5"):
        vk.open(hdf5(tmp_path / "a.nxs", entries))


def test_data_exchange_lists_white_frames_and_keeps_angles_apart(tmp_path, caplog):
    with h5py.File(specimens.data_exchange(tmp_path), "r+") as file:
        for axis in "xy":
            file[f"measurement/instrument/detector/actual_pixel_size_{axis}"] = 2e-6
    volume = vk.open(tmp_path / "a.h5")
    assert (volume.spacing, volume.unit) == ((2e-6,) * 3, "m")
    assert "/exchange/data_white" in caplog.text
    assert "'theta' in 'deg'" in caplog.text


def test_matlab_text_is_no_volume(tmp_path):
    with pytest.raises(vk.VolkitError, match="empty, text or an object"):
        vk.open(specimens.matlab(tmp_path), "A")


@pytest.mark.parametrize(
    ("dtype", "fill", "attrs"),
    [
        ("i2", -999, {"scale_factor": 0.01, "add_offset": 273.15}),
        ("i2", None, {"scale_factor": np.float32(0.5)}),
        ("f4", None, {}),
        ("f4", 1e20, {"missing_value": np.float32([DATA[1, 1, 1], DATA[2, 2, 2]])}),
        ("i2", -1, {"valid_range": np.int16([100, 3000])}),
        ("i1", -1, {"_Unsigned": "true", "scale_factor": 2.0}),
    ],
)
def test_netcdf_values_equal_its_own_librarys(tmp_path, dtype, fill, attrs):
    with specimens.new_netcdf(tmp_path / "a.nc") as file:
        for name, size in zip(("time", "depth", "lat", "lon"), (2, *DATA.shape), strict=True):
            file.createDimension(name, size)
            file.createVariable(name, "f8", name)[:] = np.arange(size) * (-2.5 if name == "lat" else 10)
        file["time"].units = "days since 2000-01-01"
        file["lat"].units = "degrees_N"
        file["lon"].units = "degrees_E"
        file["depth"].setncatts({"units": "m", "positive": "down"})
        variable = file.createVariable("v", dtype, ("time", "depth", "lat", "lon"), fill_value=fill)
        variable[1, 1:] = DATA[1:].astype(dtype)
        variable.setncatts(attrs)
        expected = variable[1].astype(float).filled(np.nan)
    volume = vk.open(tmp_path / "a.nc")
    np.testing.assert_allclose(volume.read(t=1), expected, rtol=1e-6)
    assert np.isnan(expected[0]).all()
    assert (volume.spacing, volume.unit, volume.times) == ((1, 1, 1), None, (0, 10))
    equal(volume.direction, np.diag([-1, -1, 1]))


@pytest.mark.parametrize("order", ["zyx", "xzy"])
def test_minc_values_and_places_equal_nibabels(tmp_path, order):
    nibabel = pytest.importorskip("nibabel")
    ends = np.arange(DATA.shape["zyx".index(order[0])], dtype=float)
    path = specimens.minc(tmp_path, -ends, 10 + ends**2, order, TURNED)
    image, volume = nibabel.load(path), vk.open(path)
    stored = [order.index(letter) for letter in "zyx"]
    np.testing.assert_allclose(volume.read(), image.get_fdata().transpose(stored), rtol=1e-6, atol=1e-6)
    lps = (np.diag([-1, -1, 1]) @ image.affine[:3])[::-1]
    np.testing.assert_allclose(volume.direction * volume.spacing, lps[:, stored])
    np.testing.assert_allclose(volume.origin, lps[:, 3])


def test_vtkhdf_places_points_and_cells(tmp_path):
    path = specimens.vtkhdf(tmp_path, TURNED.ravel())
    points, cells = vk.open(path), vk.open(path, "VTKHDF/CellData/cells")
    np.testing.assert_allclose(points.origin[::-1], (10, 20, 30) + TURNED @ (2, 0, 3))
    np.testing.assert_allclose(cells.origin[::-1], (10, 20, 30) + TURNED @ (2.5, 1, 4.5))
    np.testing.assert_allclose(points.direction, TURNED[::-1, ::-1])
    equal(vk.open(path, "VTKHDF/PointData/arrows").read(c=2), DATA + 2)


def test_vtkhdf_steps_are_time_points(tmp_path):
    with h5py.File(path := specimens.vtkhdf(tmp_path), "r+") as file:
        del file["VTKHDF/PointData/density"]
        file["VTKHDF/PointData/density"] = np.stack([DATA, DATA + 1])
        file["VTKHDF/Steps/Values"], file["VTKHDF/Steps/PointDataOffsets/density"] = [0.0, 0.5, 2], [0, 1, 1]
    volume = vk.open(path)
    assert volume.times == (0, 0.5, 2)
    equal(volume.read(t=2), DATA + 1)


def test_openpmd_components_are_channels_in_si_units(tmp_path):
    volume = vk.open(path := specimens.openpmd(tmp_path))
    for c, expected in enumerate((DATA + 10, 3 * DATA, 14)):
        equal(volume.read(1, c), expected)
    assert (volume.channel_names, volume.times) == (("E.x", "E.y", "E.z"), (10, 50))
    np.testing.assert_allclose(volume.origin, (0.03, 0.02, 0.0105))
    equal(vk.open(path, "data/20/fields/rho").read(t=1), DATA + 5)
    equal(vk.open(path, "data/20/fields/E/y").read(), 3 * DATA)


def test_each_time_point_of_a_moving_window_has_its_own_place(tmp_path):
    with h5py.File(path := specimens.openpmd(tmp_path), "r+") as file:
        file["data/100/fields/rho"].attrs["gridGlobalOffset"] = [10.0, 20, 530]
    vk.save(tmp_path / "saved.h5", volume := vk.open(path, "data/20/fields/rho"))
    for each in (volume, vk.open(tmp_path / "saved.h5")):
        origins = [each.select(t=t).select(t=0).origin for t in range(2)]
        np.testing.assert_allclose(origins, [(0, 0, 0), (0.53, 0.02, 0.01)])


def test_emd_1_counts_its_axes_from_0(tmp_path):
    assert vk.open(specimens.emd(tmp_path, first=0)).spacing == (3e6, 2e6, 1e6)


def test_velox_keeps_frames_last(tmp_path):
    facts = {
        "BinaryResult": {
            "PixelSize": {"width": "1e-9", "height": "2e-9"},
            "PixelUnitX": "m",
            "PixelUnitY": "m",
        }
    }
    column = np.frombuffer(json.dumps(facts).encode().ljust(600, b"\0"), "u1")
    entries = {
        "Data/Image/ab/Data": np.moveaxis(DATA, 0, 2),
        "Data/Image/ab/Metadata": column[:, None].repeat(5, 1),
    }
    volume = vk.open(hdf5(tmp_path / "a.emd", entries | {"Version": '{"format": "Velox"}'}))
    equal(volume.read(), DATA)
    assert volume.spacing[1:] == (2e-9, 1e-9)


def test_an_emd_stack_has_its_axis_first_and_its_labels_last(tmp_path):
    with h5py.File(path := specimens.emd(tmp_path, first=0), "r+") as file:
        del file["data/tomogram/data"]
        file["data/tomogram/data"], file["data/tomogram/dim3"] = np.stack([DATA.T, DATA.T + 1]), ["Fe", "O"]
    volume = vk.open(path)
    equal(volume.read(c=1), DATA + 1)
    assert (volume.spacing, volume.channel_names) == ((3e6, 2e6, 1e6), ("Fe", "O"))


@pytest.mark.parametrize(
    ("affine", "z_step"), [("1 0 0 0 0 2 4 0 0 0 3 0", (3, 4, 0)), ("1 0 0 0 0 1 0 0 0 0 1 0", (3, 0, 0))]
)
def test_a_registration_may_deskew_or_be_uncalibrated(tmp_path, affine, z_step):
    volume = vk.open(specimens.bigdataviewer(tmp_path, affine=affine))
    np.testing.assert_allclose(
        volume.direction * volume.spacing, np.transpose([z_step, (0, 2, 0), (0, 0, 1)])
    )


def test_netcdf_coordinates_may_be_auxiliary_or_longer_than_their_variable(tmp_path):
    with specimens.new_netcdf(tmp_path / "a.nc") as file:
        file.createDimension("time", None)
        for dimension, name, size, step in zip("kji", "zyx", DATA.shape, (3, -2, 1), strict=True):
            file.createDimension(dimension, size)
            file.createVariable(name, "f8", dimension)[:] = step * np.arange(size)
        file.createVariable("v", "f4", ("time", *"kji")).coordinates = "z y x"
        file["v"][:2] = [DATA, DATA]
        file.createVariable("time", "f8", "time")[:] = [0, 1, 2]
    volume = vk.open(tmp_path / "a.nc")
    assert (volume.spacing, volume.times[:2]) == ((3, 2, 1), (0, 1))
    equal(volume.direction, np.diag([1, -1, 1]))


def test_a_nexus_detector_is_found_by_class_and_a_lost_axis_is_left_out(tmp_path, caplog):
    entries = {
        "e": {"NX_class": "NXentry"},
        "e/beamline": {"NX_class": "NXinstrument"},
        "e/beamline/pilatus": {"NX_class": "NXdetector"},
        "e/beamline/pilatus/data": DATA,
        "e/beamline/pilatus/x_pixel_size": (1, {"units": "mm"}),
        "e/beamline/pilatus/y_pixel_size": (2, {"units": "mm"}),
        "e/plot": {"NX_class": "NXdata", "signal": "frames", "axes": ["sample_y", ".", "."]},
        "e/plot/frames": h5py.SoftLink("/e/beamline/pilatus/data"),
        "e/plot/sample_y": h5py.ExternalLink("gone.h5", "/y"),
    }
    volume = vk.open(hdf5(tmp_path / "a.nxs", entries))
    equal(volume.read(), DATA)
    assert volume.spacing[1:] == (2, 1)
    assert "gone.h5" in caplog.text


def test_a_missing_value_among_scaled_integers_is_transparent(tmp_path):
    path = hdf5(
        tmp_path / "a.h5", {"v": (DATA.T, {"scale_factor": 0.5, "_FillValue": DATA.max(), "axes": "xyz"})}
    )
    expected = np.where(DATA.max() == DATA, np.nan, DATA / 2).astype("f4")
    equal(*(vk.render(data, size=(40, 40), mode="mip") for data in (path, expected)))
