"""NIfTI, NRRD, MetaImage and DICOM: a patient's left stays left."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import volkit as vk
from tests.datasets import specimens
from tests.datasets.specimens import DATA
from tests.rendering.shapes import FRONT, centroid

nibabel = pytest.importorskip("nibabel")
equal = np.testing.assert_array_equal
OBLIQUE = Rotation.from_euler("xyz", (20, -35, 110), degrees=True).as_matrix()


@pytest.mark.parametrize("name", ["a.nii", "a.hdr", "a.img.gz", "a.nrrd", "a.mha", "a.h5", "dicom"])
@pytest.mark.parametrize("hand", [1, -1])
def test_every_voxel_lies_where_itk_puts_it(tmp_path, name, hand):
    direction = OBLIQUE * (1, 1, hand)
    path = (
        specimens.dicom(tmp_path, direction)
        if name == "dicom"
        else specimens.by_itk(tmp_path / name, False, direction)
    )
    volume, image = vk.open(path), specimens.itk_image(direction)
    voxels = volume.read()
    for index in np.ndindex(DATA.shape):
        point = volume.origin + volume.direction @ np.multiply(index, volume.spacing)
        place = np.array(image.TransformPhysicalPointToContinuousIndex(point[::-1].tolist()))[::-1]
        np.testing.assert_allclose(place, place.round(), atol=1e-4)
        assert voxels[index] == DATA[tuple(place.round().astype(int))]


@pytest.mark.parametrize("codes", ["RAS", "LAS", "LPI", "PSR"])
@pytest.mark.parametrize("suffix", [".nii", ".nrrd"])
def test_the_patients_left_is_on_the_pictures_right(tmp_path, codes, suffix):
    marked = np.zeros((30, 10, 16), np.uint8)
    marked[2:5, 4:6, 11:14] = 200  # left and superior, as x runs to the right
    turn = nibabel.orientations.axcodes2ornt
    image = nibabel.Nifti1Image(marked, np.eye(4))
    image = image.as_reoriented(nibabel.orientations.ornt_transform(turn("RAS"), turn(codes)))
    if suffix == ".nii":
        image.to_filename(tmp_path / "a.nii")
    else:
        header = {"space": "right-anterior-superior", "space directions": image.affine[:3, :3].T}
        pytest.importorskip("nrrd").write(str(tmp_path / "a.nrrd"), np.asarray(image.dataobj), header)
    x, y = centroid(vk.render(tmp_path / f"a{suffix}", size=(71, 71), mode="mip", camera=FRONT)[..., 0])
    np.testing.assert_allclose((x, y), (23, 9), atol=1)


@pytest.mark.parametrize("kind", ["Nifti1Image", "Nifti2Image", "Nifti2Pair"])
def test_nifti_values_equal_nibabels(tmp_path, kind):
    image = getattr(nibabel, kind)(
        np.random.default_rng(0).normal(50, 9, (7, 6, 5, 2, 3)), np.eye(4), dtype="i2"
    )
    image.header.set_xyzt_units("micron", "msec")
    image.header["pixdim"][4] = 40
    nibabel.save(image, path := tmp_path / ("a.img" if "Pair" in kind else "a.nii.gz"))
    volume = vk.open(path)
    np.testing.assert_allclose(volume.read(1, 2), nibabel.load(path).get_fdata()[..., 1, 2].T, rtol=1e-6)
    assert (volume.dtype, volume.unit, volume.times, volume.time_unit) == (np.float32, "um", (0, 40), "ms")


def test_nifti_colours_are_not_scaled(tmp_path):
    colours = np.stack([DATA.T % 256] * 3, -1).astype("u1", order="C")
    image = nibabel.Nifti1Image(colours.view([(each, "u1") for each in "RGB"])[..., 0], np.eye(4))
    image.to_filename(path := tmp_path / "a.nii")
    with path.open("r+b") as file:
        file.seek(112)
        file.write(np.float32([2, 5]).tobytes())
    equal(vk.open(path).read(c=1), DATA % 256)


def test_an_unstated_orientation_is_reported(tmp_path, caplog):
    nibabel.save(nibabel.AnalyzeImage(DATA.T.astype("i2"), np.eye(4)), tmp_path / "a.img")
    equal(vk.open(tmp_path / "a.hdr").read(), DATA)
    assert "left and right" in caplog.text


@pytest.mark.parametrize("mode", ["dvr", "mip", "iso"])
def test_scaled_voxels_reach_the_device_as_stored(tmp_path, mode):
    stored = (2000 * np.exp(-np.square(np.indices((36, 32, 32)) - 14.0).sum(0) / 40)).astype("i2")
    image = nibabel.Nifti1Image(stored.T, np.diag([-1, -1, 1, 1]))
    image.header.set_slope_inter(0.25, -1000)
    image.to_filename(tmp_path / "a.nii")
    settings = {"size": (64, 64), "mode": mode, "clim": (-900, -600), "iso": -800, "cmap": "gray"}
    settings["opacity"] = [(-900, 0), (-600, 0.5)]
    # Too small a device for float32.
    picture = vk.render(tmp_path / "a.nii", device=vk.Device(max_alloc=2 * stored.size + 100), **settings)
    expected = vk.render(np.float32(stored * 0.25 - 1000), **settings)
    assert expected[..., :3].max() > 100
    assert np.quantile(np.abs(picture.astype(int) - expected), 0.999) <= 3


def test_a_zarr_axis_may_say_how_the_patient_lies(tmp_path):
    group = pytest.importorskip("zarr").open_group(tmp_path / "a.zarr", mode="w")
    group.create_array("0", data=DATA)
    ways = "inferior-to-superior", "anterior-to-posterior", "left-to-right"
    described = [{"name": name, "orientation": {"value": way}} for name, way in zip("zyx", ways, strict=True)]
    steps = [{"type": "sequence", "transformations": [{"type": "scale", "scale": [3, 2, 1]}]}]
    image = {
        "coordinateSystems": [{"axes": described}],
        "datasets": [{"path": "0", "coordinateTransformations": steps}],
    }
    group.attrs["ome"] = {"version": "0.6", "multiscales": [image]}
    volume = vk.open(tmp_path / "a.zarr")
    equal(volume.direction * volume.spacing, np.diag([3, 2, -1]))
