"""The dims and coordinates of an xarray array give a volume its axes and geometry."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import volkit as vk
from tests import machine

xr = pytest.importorskip("xarray")

DATA = np.random.default_rng(0).random((3, 4, 5), np.float32)
COORDS = {"z": [10.0, 12, 14], "y": [3.0, 2.5, 2, 1.5], "x": -1 + 0.25 * np.arange(5)}


def array(data=DATA, dims="zyx", **coords):
    return xr.DataArray(data, dims=list(dims), coords=COORDS | coords if dims == "zyx" else coords)


def position(volume, voxel):
    return volume.origin + volume.direction @ np.multiply(voxel, volume.spacing)


@pytest.mark.parametrize("order", list(permutations("zyx")))
def test_every_voxel_lies_at_its_coordinates(order):
    volume = vk.Volume(array().transpose(*order))
    assert (volume.spacing, volume.unit) == ((2, 0.5, 0.25), None)
    assert_array_equal(volume.read(), DATA)
    for voxel in (0, 0, 0), (2, 3, 1):
        assert_allclose(
            position(volume, voxel), [COORDS[dim][at] for dim, at in zip("zyx", voxel, strict=True)]
        )


def test_units_are_made_one_and_a_depth_points_down():
    metres, kilometres = {"units": "m"}, {"units": "km"}
    volume = vk.Volume(
        array(
            dims=("depth", "northing", "easting"),
            depth=("depth", [5, 15, 25], metres),
            northing=("northing", np.arange(4) / 10, kilometres),
            easting=("easting", np.arange(5) / 5, kilometres),
        )
    )
    assert (volume.spacing, volume.unit) == ((10, 100, 200), "m")
    assert_allclose(position(volume, (2, 1, 1)), (-25, 100, 200))


def test_degrees_are_no_lengths_and_a_notice_says_so(caplog):
    lat, lon = (
        ("lat", [40, 30, 20, 10], {"units": "degrees_north"}),
        ("lon", range(5), {"units": "degrees_east"}),
    )
    volume = vk.Volume(array(DATA.T, ("lon", "lat", "depth"), lat=lat, lon=lon))
    assert_array_equal(volume.read(), DATA)
    assert_array_equal(volume.direction, np.diag([1, -1, 1]))
    assert "'lat' in 'degrees_north'" in caplog.text


def test_times_and_channels():
    dates = np.array(["2020-01-01T00", "2020-01-01T06"], "M8[ns]")
    series = (
        array().expand_dims(dye=["DAPI", "GFP", "RFP"], when=dates).transpose("x", "dye", "z", "when", "y")
    )
    volume = vk.Volume(series * xr.DataArray([[1, 2, 3], [4, 5, 6]], dims=["when", "dye"]).astype("f4"))
    assert (volume.times, volume.time_unit) == ((0, 21600), "seconds since 2020-01-01")
    assert volume.channel_names == ("DAPI", "GFP", "RFP")
    assert_array_equal(volume.read(t=1, c=1), 5 * DATA)


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (("time", [1.5, 4], {"units": "ms"}), ((1.5, 4), "ms")),
        (("time", np.array([1, 3], "m8[m]")), ((60, 180), "s")),
        (("time", ["before", "after"]), (None, None)),
    ],
)
def test_other_kinds_of_time(times, expected):
    volume = vk.Volume(array().expand_dims(time=2).assign_coords(time=times))
    assert (volume.timepoints, (volume.times, volume.time_unit)) == (2, expected)


def test_dates_of_another_calendar():
    pytest.importorskip("cftime")
    dates = xr.date_range("2000-02-28", periods=2, calendar="noleap", use_cftime=True)
    assert vk.Volume(array().expand_dims(time=dates)).times == (0, 86400)


def test_a_selected_plane_keeps_its_height_and_time():
    volume = vk.Volume(array().expand_dims(time=[0.5, 1.5]).isel(time=1, z=2))
    assert (volume.shape, volume.origin, volume.times) == ((1, 4, 5), (14, 3, -1), (1.5,))


def test_dims_without_a_meaning_stand_in_order_and_spare_ones_are_dropped():
    for each in xr.DataArray(DATA), array(DATA[None], ("member", "k", "y", "x")):
        assert_array_equal(vk.Volume(each).read(), DATA)
    assert vk.Volume(
        array(dims="kji", z=("i", np.arange(5) * 2), y=("j", range(4)), x=("k", range(3)))
    ).shape == (5, 4, 3)


@pytest.mark.parametrize(
    ("dims", "cause"),
    [
        (("depth", "z", "y", "x"), "'depth' and 'z' each stand for z"),
        (("member", "z", "y", "x"), "nothing says what 'member' may be"),
        (("x", "a", "b"), "nothing says what 'a' and 'b' may be"),
        (("z", "x"), "none stands for y"),
        (("x",), "2 to 5, not 1"),
    ],
)
def test_ambiguous_dims_are_named(dims, cause):
    with pytest.raises(vk.VolkitError, match=f"{cause}.*axes="):
        vk.Volume(array(np.zeros((2,) * len(dims)), dims))


@pytest.mark.parametrize(
    ("z", "cause"),
    [
        ([0, 1, 5], "uneven gaps, 1 to 4"),
        ([0, 2, 1], "only rise"),
        ([1, 1, 1], "only rise"),
        ([0, np.nan, 2], "finite"),
    ],
)
def test_irregular_coordinates_need_a_spacing(z, cause):
    with pytest.raises(vk.VolkitError, match=f"'z' .*{cause}.*spacing="):
        vk.Volume(array(z=z))
    assert vk.Volume(array(z=z), spacing=3).spacing == (3, 3, 3)


def test_arguments_come_before_the_array():
    volume = vk.Volume(array().T, 2, "mm", (1, 2, 3), np.eye(3), "zyx")
    assert (volume.spacing, volume.unit, volume.origin) == ((2, 2, 2), "mm", (1, 2, 3))
    assert_array_equal(volume.direction, np.eye(3))
    assert_array_equal(volume.read(), DATA.T)


def test_a_read_is_a_copy():
    given = array(DATA.copy())
    for volume in vk.Volume(given), vk.Volume((given, given, given)):
        volume.read()[...] = 0
    assert_array_equal(given, DATA)


def test_dask_computes_only_what_is_read():
    blocks = []
    lazy = pytest.importorskip("dask.array").from_array(DATA, (1, 4, 5))
    lazy = lazy.map_blocks(lambda block: blocks.append(1) or block, meta=DATA[:0])
    volume = vk.Volume(array(lazy).T)
    assert not blocks
    assert_array_equal(volume.read(region=np.s_[1:2, :, :]), DATA[1:2])
    assert len(blocks) == 1


@pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")
def test_a_files_variable_stays_unloaded(tmp_path):
    pytest.importorskip("netCDF4")
    array().rename("density").to_netcdf(tmp_path / "a.nc")
    with xr.open_dataarray(tmp_path / "a.nc") as given:
        assert_array_equal(vk.Volume(given).read(region=np.s_[1:, ::2, :]), DATA[1:, ::2])
        assert not given._in_memory


def test_saving_keeps_the_geometry_and_a_datasets_names(tmp_path):
    vk.save(tmp_path / "one.h5", array().T)
    vk.save(tmp_path / "all.h5", xr.Dataset({"a": array(), "b": 2 * array().T}))
    for opened, factor in (vk.open(tmp_path / "one.h5"), 1), (vk.open(tmp_path / "all.h5", "b"), 2):
        assert_array_equal(opened.read(), factor * DATA)
        assert_allclose(position(opened, (2, 3, 4)), (14, 1.5, 0))


@pytest.mark.parametrize("unusable", [array(DATA + 1j), array().isel(z=slice(0)), xr.Dataset({"a": array()})])
def test_what_is_no_volume_is_refused(unusable):
    with pytest.raises(vk.VolkitError):
        vk.Volume(unusable)


def test_volkit_does_not_import_xarray():
    program = "import sys, volkit as vk; vk.Volume([[[1]]]); vk.render; sys.exit('xarray' in sys.modules)"
    assert machine.python("-c", program).returncode == 0
