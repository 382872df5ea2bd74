"""What microscopes write: Micro-Manager, OME's planes and positions, and slices named by their places."""

import numpy as np
import pytest
import tifffile

import volkit as vk
from tests.datasets import micromanager
from tests.datasets.specimens import DATA

equal = np.testing.assert_array_equal


def stage(position, z):
    place = {"XPositionUm": 500.0 * position, "YPositionUm": -20.0, "ZPositionUm": 100 + 1.5 * z}
    return {"PixelSizeUm": 0.25, "PositionName": f"well {position}", **place}


def check_position(volume, position):
    equal([volume.read(c=c) for c in range(2)], [DATA + 10 * position, DATA + 10 * position + 1])
    assert (volume.spacing, volume.unit) == ((1.5, 0.25, 0.25), "um")
    assert (volume.origin, volume.timepoints) == ((100, -20, 500 * position), 1)
    assert volume.channel_names == ("DAPI", "GFP")


def test_each_stage_position_of_micro_manager_is_a_dataset(tmp_path, caplog):
    summary = {"ChNames": ["DAPI", "GFP"], "Slices": 5, "Channels": 2, "Frames": 1, "Positions": 2}
    paths = [
        micromanager.stack(
            tmp_path / f"run_MMStack_Pos{at}.ome.tif",
            summary,
            [((c, z, 0, at), DATA[z] + 10 * at + c, stage(at, z)) for z, c in np.ndindex(5, 2)],
        )
        for at in range(2)
    ]
    check_position(vk.open(tmp_path), 0)
    assert "well 1" in caplog.text
    check_position(vk.open(paths[1]), 1)
    check_position(vk.open(paths[0], "well 1"), 1)
    paths[0].unlink()
    check_position(vk.open(paths[1]), 1)


def test_ndtiff_has_its_geometry_plane_by_plane(tmp_path):
    planes = [
        ({"position": at, "channel": ("DAPI", "GFP")[c], "z": z - 2}, DATA[z] + 10 * at + c, stage(at, z))
        for at, c, z in np.ndindex(2, 2, 5)
    ]
    path = micromanager.ndtiff(tmp_path, {"PixelSize_um": 0.25}, planes)
    for name in (tmp_path, path, tmp_path / "NDTiff.index"):
        check_position(vk.open(name), 0)
    check_position(vk.open(path, "well 1"), 1)


def test_ndtiffs_index_gives_the_pixels_type(tmp_path):
    planes = [({"Z": z}, plane.astype("u1"), {}) for z, plane in enumerate(DATA)]
    equal(vk.open(micromanager.ndtiff(tmp_path, {}, planes)).read(), DATA.astype("u1"), strict=True)


def test_planes_in_an_unknown_unit_give_no_impossible_step(tmp_path, caplog):
    given = {"axes": "ZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite(
        tmp_path / "a.ome.tif", DATA, metadata=given | {"Plane": {"PositionZ": [2e-6 * z for z in range(5)]}}
    )
    assert vk.open(tmp_path / "a.ome.tif").spacing == (0.5, 0.5, 0.5)
    assert "no spacing along z" in caplog.text


def test_ome_gives_a_step_and_an_origin_by_its_planes(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for at in range(2):
            planes = {"PositionX": [500.0 * at] * 10, "PositionY": [-20.0] * 10}
            planes |= {"PositionZ": [1e5 + 1500 * z for z in range(5)] * 2, "PositionZUnit": ["nm"] * 10}
            given = {"axes": "CZYX", "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25, "Plane": planes}
            given |= {"Channel": {"Name": ["DAPI", "GFP"]}, "Name": f"well {at}"}
            file.write(np.stack([DATA, DATA + 1]) + 10 * at, metadata=given, photometric="minisblack")
    check_position(vk.open(tmp_path / "a.ome.tif"), 0)
    check_position(vk.open(tmp_path / "a.ome.tif", "well 1"), 1)


def test_imagejs_resolution_is_in_the_unit_of_its_tag(tmp_path):
    description = "ImageJ=1.53c\nimages=5\nslices=5\nunit=um\nspacing=1.5\n"
    resolution = {"resolution": (40000, 40000), "resolutionunit": "centimeter"}
    tifffile.imwrite(tmp_path / "a.tif", DATA, description=description, metadata=None, **resolution)
    volume = vk.open(tmp_path / "a.tif")
    millimetres = np.multiply(volume.spacing, {"um": 1e-3, "cm": 10}[volume.unit])
    np.testing.assert_allclose(millimetres, (1.5e-3, 2.5e-4, 2.5e-4))


def test_a_stray_resolution_unit_does_not_rescale_fine_pixels(tmp_path):
    given = {"axes": "ZYX", "unit": "um", "spacing": 5}
    tifffile.imwrite(
        tmp_path / "a.tif", DATA, imagej=True, resolution=(100, 100), resolutionunit=3, metadata=given
    )
    assert vk.open(tmp_path / "a.tif").spacing == (5, 0.01, 0.01)


@pytest.mark.parametrize(
    "names",
    [
        ("z-10", "z-2", "z0", "z+2", "z10"),
        ("s_-1.0", "s_-0.5", "s_0.0", "s_0.5", "s_1.0"),
        ("p0.5", "p0.75", "p1", "p1.25", "p1.5"),
        ("scan-8", "scan-9", "scan-10", "scan-11", "scan-12"),
        ("scan2.5", "scan2.10", "scan2.15", "scan2.20", "scan2.25"),
        ("1.2.840.7", "1.2.840.9", "1.2.840.11", "1.2.840.13", "1.2.840.15"),
        ("z_-50", "z_-40", "z_-30", "z_-20", "z_-10"),
        tuple(f"scan (2)-{z}" for z in range(1, 6)),
        tuple(f"Sample A -00{z}" for z in range(5)),
        tuple(f"r01c01f01p0{z}-ch1sk1" for z in range(5)),
        tuple(f"brain_s{z}_{1000 + 7 * z}" for z in range(5)),
        ("scan1.8", "scan1.9", "scan1.10", "scan1.11", "scan1.12"),
    ],
)
def test_slices_are_ordered_by_the_values_in_their_names(tmp_path, names):
    for name, plane in zip(names, DATA, strict=True):
        tifffile.imwrite(tmp_path / f"{name}.tif", plane)
    equal(vk.open(tmp_path).read(), DATA)


def test_a_lost_slice_does_not_shorten_the_stack(tmp_path, caplog):
    for number, plane in zip((7, 8, 11, 12, 13), DATA, strict=True):
        tifffile.imwrite(tmp_path / f"rec{number}.tif", plane)
    equal(vk.open(tmp_path, spacing=2).read(), DATA[[0, 1, 1, 2, 2, 3, 4]])
    assert "2 that are missing" in caplog.text


def test_channels_that_lack_different_slices_are_not_paired(tmp_path):
    for c, z in set(np.ndindex(2, 5)) - {(0, 1), (1, 3)}:
        tifffile.imwrite(tmp_path / f"a_c{c}_z{z}.tif", DATA[z])
    with pytest.raises(vk.VolkitError, match="cannot be paired"):
        vk.open(tmp_path)


@pytest.mark.parametrize("word", ["pos", "tile", "s"])
def test_tiles_in_a_folder_are_datasets(tmp_path, word, caplog):
    for at, z in np.ndindex(3, 5):
        tifffile.imwrite(tmp_path / f"a_{word}{at}_z{z}.tif", DATA[z] + at)
    volume = vk.open(tmp_path)
    assert (volume.timepoints, volume.channels, f"a_{word}2_z#.tif" in caplog.text) == (1, 1, True)
    equal([volume.read(), vk.open(tmp_path, f"a_{word}2_z#.tif").read()], [DATA, DATA + 2])


def test_ome_zarr_is_viewed_in_the_system_that_its_levels_name(tmp_path):
    group = pytest.importorskip("zarr").open_group(tmp_path / "a.zarr", mode="w")
    group.create_array("0", data=DATA)
    systems = [
        {"name": name, "axes": [{"name": each, "type": "space", "unit": unit} for each in letters]}
        for name, letters, unit in (("atlas", "xyz", "millimeter"), ("sample", "zyx", "micrometer"))
    ]
    own = {"type": "scale", "scale": [3, 2, 1], "input": {"path": "0"}, "output": {"name": "sample"}}
    onward = {"type": "scale", "scale": [9, 9, 9], "input": {"name": "sample"}, "output": {"name": "atlas"}}
    image = {"coordinateSystems": systems, "coordinateTransformations": [onward]}
    image["datasets"] = [{"path": "0", "coordinateTransformations": [own]}]
    group.attrs["ome"] = {"version": "0.6", "multiscales": [image]}
    volume = vk.open(tmp_path / "a.zarr")
    assert (volume.shape, volume.spacing, volume.unit) == (DATA.shape, (3, 2, 1), "um")
