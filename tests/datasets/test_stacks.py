"""TIFF stacks, image sequences and Zarr."""

import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

import volkit as vk
from tests.datasets import specimens
from tests.datasets.specimens import DATA, SPACING

equal = np.testing.assert_array_equal


@pytest.mark.parametrize(
    "options",
    [
        {"metadata": None},
        {"compression": "lzw", "predictor": True},
        {"tile": (16, 16)},
        {"imagej": True},
        {"imagej": True, "truncate": True, "metadata": {"axes": "ZYX"}},
        {"ome": True},
    ],
    ids=str,
)
def test_a_stack_opens_however_it_is_stored(tmp_path, options):
    if "compression" in options:
        pytest.importorskip("imagecodecs")
    tifffile.imwrite(tmp_path / "A.TIF", DATA, **options)
    volume = vk.open(tmp_path / "A.TIF")
    equal(volume.read(), DATA)
    assert (volume.spacing, volume.unit) == ((1, 1, 1), None)


def test_pages_that_were_appended_are_one_stack(tmp_path):
    for plane in DATA:
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True)
    equal(vk.open(tmp_path / "a.tif").read(), DATA)


def test_a_thin_stack_is_not_taken_for_colours(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DATA[:3], photometric="rgb", planarconfig="separate")
    equal(vk.open(tmp_path / "a.tif").read(), DATA[:3])


def test_colours_are_channels(tmp_path):
    colours = np.stack([DATA, DATA + 1, DATA + 2], -1).astype("u1")
    tifffile.imwrite(tmp_path / "a.tif", colours, photometric="rgb", compression="zlib")
    equal(vk.open(tmp_path / "a.tif").read(c=2), colours[..., 2])


def test_imagej_calibrates_values_and_time(tmp_path):
    assert vk.open(specimens.imagej(tmp_path)).times == (0, 2.5)
    tifffile.imwrite(
        tmp_path / "a.tif", DATA, imagej=True, metadata={"axes": "ZYX", "cf": 0, "c0": -32768, "c1": 1}
    )
    equal(vk.open(tmp_path / "a.tif").read(), DATA - 32768.0)


@pytest.mark.parametrize("has_companion", [False, True])
def test_ome_tiff_in_several_files(tmp_path, has_companion):
    planes = "".join(
        f'<TiffData FirstZ="{z}" PlaneCount="1"><UUID FileName="z{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(5)
    )
    for z, plane in enumerate(DATA):
        description = f"""<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"
            UUID="urn:uuid:{z}"><Image ID="Image:0"><Pixels DimensionOrder="XYZCT" Type="uint16"
            SizeX="7" SizeY="6" SizeZ="5" SizeC="1" SizeT="1"
            PhysicalSizeX="1" PhysicalSizeY="2" PhysicalSizeZ="3">
            <Channel ID="Channel:0:0" Name="DAPI" SamplesPerPixel="1"/>{planes}</Pixels></Image></OME>"""
        if has_companion:
            (tmp_path / "a.companion.ome").write_text(description)
            pointer = '<BinaryOnly MetadataFile="a.companion.ome"/></OME>'
            description = description[: description.index("<Image")] + pointer
        tifffile.imwrite(tmp_path / f"z{z}.ome.tif", plane, description=description, metadata=None)
    for path in (tmp_path, tmp_path / "z2.ome.tif", *tmp_path.glob("*.ome")):
        volume = vk.open(path)
        equal(volume.read(), DATA)
        assert (volume.spacing, volume.unit, volume.channel_names) == (SPACING, "um", ("DAPI",))
    (tmp_path / "z3.ome.tif").unlink()
    with pytest.raises(vk.VolkitError, match=r"z3\.ome\.tif"):
        vk.open(tmp_path / "z0.ome.tif").read()


def test_a_folder_leaves_out_previews_and_reports_gaps(tmp_path, caplog):
    for number, plane in zip((1, 2, 3, 10, 11), DATA, strict=True):
        tifffile.imwrite(
            tmp_path / f"rec{number}.TIF", plane, resolution=(1e4, 5e3), resolutionunit="centimeter"
        )
    Image.new("RGB", (9, 9)).save(tmp_path / "rec_spr.bmp")
    for name in ("._rec1.TIF", "rec.log"):
        (tmp_path / name).write_text("no image")
    volume = vk.open(tmp_path)
    equal(volume.read(), DATA)
    assert (volume.spacing[1:], volume.unit) == ((2e-4, 1e-4), "cm")
    assert "rec_spr.bmp" in caplog.text
    assert "from 'rec3.TIF' to 'rec10.TIF'" in caplog.text


@pytest.mark.parametrize("pattern", ["a_z{z}_ch{c}_t{t}.png", "T{t}C{c}_{z}.tif"])
def test_names_may_place_slices_in_time_and_channel(tmp_path, pattern):
    for t, c, z in np.ndindex(2, 3, 5):
        Image.fromarray(DATA[z] + 10 * t + c).save(tmp_path / pattern.format(t=t, c=c, z=z + 8))
    equal(vk.open(tmp_path).read(1, 2), DATA + 12)


def test_a_folder_of_stacks_is_a_time_series(tmp_path):
    for t in range(3):
        tifffile.imwrite(tmp_path / f"stack{t}.tif", DATA + t)
    equal(vk.open(tmp_path).read(t=2), DATA + 2)


def test_an_odd_slice_is_named_and_one_picture_is_no_volume(tmp_path):
    Image.fromarray(DATA[0, 1:]).save(specimens.slices(tmp_path) / "slice10.png")
    with pytest.raises(vk.VolkitError, match=r"slice10\.png holds \(5, 7\)"):
        vk.open(tmp_path).read()
    with pytest.raises(vk.VolkitError, match="Open its folder"):
        vk.open(tmp_path / "slice9.png")


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_by_any_of_its_names(tmp_path, version):
    path = specimens.ome_zarr(tmp_path, version)
    mark = path / (".zattrs" if version == 2 else "zarr.json")
    for name in (path, f"{path}/", path / "s0", mark, shutil.make_archive(tmp_path / "b", "zip", path)):
        volume = vk.open(name)
        equal(volume.read(1, 1), DATA + 11)
        assert (volume.spacing, volume.origin, volume.times) == (SPACING, (10, 0, 0), (0, 2.5))
        assert volume.channel_names == ("DAPI", "GFP")
    assert vk.open(path, "s1").spacing == vk.open(path / "s1").spacing == (3, 4, 2)


def test_an_image_is_found_below_the_root_and_before_its_labels(tmp_path, caplog):
    root = pytest.importorskip("zarr").open_group(tmp_path / "plate", mode="w", zarr_format=2)
    for name, data in (("A/1/0/labels/cells", DATA * 0), ("A/1/0", DATA)):
        root.require_group(name).attrs["multiscales"] = [{"version": "0.1", "datasets": [{"path": "0"}]}]
        root.create_array(f"{name}/0", data=data[None, None])
    equal(vk.open(tmp_path / "plate").read(), DATA)
    assert "labels/cells" in caplog.text
    equal(vk.open(tmp_path / "plate", "A/1/0/labels/cells").read(), 0)


def test_zarr_dimensions_name_axes_and_coordinates(tmp_path):
    root = pytest.importorskip("zarr").open_group(tmp_path / "a.zarr", mode="w")
    root.create_array("density", data=DATA.T, dimension_names=list("xyz"), shards=(4, 6, 5), chunks=(2, 3, 5))
    for name, size, step in zip("zyx", DATA.shape, SPACING, strict=True):
        root.create_array(name, data=step * np.arange(size), attributes={"units": "nm"})
    volume = vk.open(tmp_path / "a.zarr")
    equal(volume.read(), DATA)
    assert (volume.spacing, volume.unit) == (SPACING, "nm")


@pytest.mark.parametrize(
    ("version", "given"),
    [(2, {"_ARRAY_DIMENSIONS": list("zyx")}), (3, {"_FillValue": "AAAAAICHw8A="})],  # -9999
)
def test_xarrays_missing_values_are_nan(tmp_path, version, given):
    data = np.where(DATA > 2000, -9999.0, DATA)
    pytest.importorskip("zarr").create_array(
        tmp_path / "a", data=data, fill_value=-9999, attributes=given, zarr_format=version
    )
    equal(vk.open(tmp_path / "a").read(), np.where(DATA > 2000, np.nan, DATA))


def test_slices_of_16_bit_colours_keep_every_bit(tmp_path):
    colours = np.stack([DATA, DATA + 1, DATA + 2], -1)
    for z, plane in enumerate(colours):
        (tmp_path / f"{z}.png").write_bytes(pytest.importorskip("imagecodecs").png_encode(plane))
    equal(vk.open(tmp_path).read(c=2), DATA + 2)
