"""NIfTI, NRRD, MetaImage and DICOM: a patient's left stays left."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import volkit as vk
from tests.datasets import specimens
from tests.datasets.specimens import DATA, dicom_file
from tests.rendering.shapes import FRONT, centroid

nibabel = pytest.importorskip("nibabel")
pydicom = pytest.importorskip("pydicom")
equal = np.testing.assert_array_equal
OBLIQUE = Rotation.from_euler("xyz", (20, -35, 110), degrees=True).as_matrix()


@pytest.mark.parametrize("name", ["a.nii", "a.hdr", "a.img.gz", "a.nrrd", "a.mha", "dicom"])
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


def test_an_unstated_orientation_is_said(tmp_path, caplog):
    nibabel.save(nibabel.AnalyzeImage(DATA.T.astype("i2"), np.eye(4)), tmp_path / "a.img")
    equal(vk.open(tmp_path / "a.hdr").read(), DATA)
    assert "left and right" in caplog.text


@pytest.mark.parametrize("mode", ["dvr", "mip", "iso"])
def test_scaled_voxels_reach_the_device_as_stored(tmp_path, mode):
    stored = (2000 * np.exp(-np.square(np.indices((36, 32, 32)) - 14.0).sum(0) / 40)).astype("i2")
    image = nibabel.Nifti1Image(stored.T, np.diag([-1, -1, 1, 1]))
    image.header.set_slope_inter(0.25, -1000)
    image.to_filename(tmp_path / "a.nii")
    look = {"size": (64, 64), "mode": mode, "clim": (-900, -600), "iso": -800, "cmap": "gray"}
    look["opacity"] = [(-900, 0), (-600, 0.5)]
    # Too small a device for float32.
    picture = vk.render(tmp_path / "a.nii", device=vk.Device(max_alloc=2 * stored.size + 100), **look)
    expected = vk.render(np.float32(stored * 0.25 - 1000), **look)
    assert expected[..., :3].max() > 100
    assert np.quantile(np.abs(picture.astype(int) - expected), 0.999) <= 3


def test_each_slice_has_its_own_scale(tmp_path):
    volume = vk.open(specimens.dicom(tmp_path, RescaleSlope=lambda z: z + 1, RescaleIntercept=-1024))
    equal(volume.read(), DATA * np.arange(1.0, 6)[:, None, None] - 1024)


def test_uneven_gaps_are_reported(tmp_path, caplog):
    assert vk.open(specimens.dicom(tmp_path, heights=(0, 3, 6, 12, 15))).spacing == (3, 2, 1)
    assert "uneven, 3 to 6 mm" in caplog.text


def test_a_tilted_gantry_shears_the_volume(tmp_path):
    volume = vk.open(specimens.dicom(tmp_path, [[1, 0, 0], [0, 0.8, 0], [0, 0.6, 1]]))
    np.testing.assert_allclose(volume.direction, [[1, 0.6, 0], [0, 0.8, 0], [0, 0, 1]])
    assert volume.spacing == (3, 2, 1)


def test_the_largest_series_opens_and_the_others_are_named(tmp_path, caplog):
    (below := tmp_path / "patient" / "study").mkdir(parents=True)
    (tmp_path / "README.txt").write_text("hello")
    specimens.dicom(below)
    specimens.dicom(
        below, heights=(0, 1), prefix="S", SeriesInstanceUID="1.9", SeriesNumber=1, SeriesDescription="Scout"
    )
    (below / "copy").write_bytes((below / "IM7").read_bytes())
    equal(vk.open(tmp_path).read(), DATA)
    assert "'1 Scout'" in caplog.text
    assert (
        vk.open(tmp_path, "1 Scout").shape
        == vk.open(tmp_path, "1.9").shape
        == vk.open(below / "S9").shape
        == (2, 6, 7)
    )
    assert vk.open(below / "IM7").timepoints == 1


def test_slices_at_one_place_are_time_points(tmp_path):
    specimens.dicom(tmp_path, prefix="A", TemporalPositionIdentifier=2, RescaleSlope=1, RescaleIntercept=5)
    volume = vk.open(specimens.dicom(tmp_path, prefix="B", TemporalPositionIdentifier=1))
    equal([volume.read(0), volume.read(1)], [DATA, DATA + 5])


def item(**tags):
    dataset = pydicom.Dataset()
    dataset.update(tags)
    return [dataset]


def test_an_enhanced_file_is_ordered_by_position(tmp_path):
    order = [3, 0, 4, 1, 2]
    shared = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
        PixelMeasuresSequence=item(PixelSpacing=[2, 1], SliceThickness=9),
        PixelValueTransformationSequence=item(RescaleSlope=2, RescaleIntercept=-5),
    )
    each = [item(PlanePositionSequence=item(ImagePositionPatient=[1, 2, 3 * z]))[0] for z in order]
    groups = {"SharedFunctionalGroupsSequence": shared, "PerFrameFunctionalGroupsSequence": each}
    volume = vk.open(dicom_file(tmp_path / "a.dcm", DATA[order], **groups))
    equal(volume.read(), 2.0 * DATA - 5)
    assert (volume.spacing, volume.origin) == ((3, 2, 1), (0, 2, 1))


def test_a_dose_grid_is_spaced_by_its_offsets(tmp_path):
    place = {
        "ImagePositionPatient": [0, 0, 20],
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": [2, 1],
    }
    path = dicom_file(
        tmp_path / "a.dcm", DATA, GridFrameOffsetVector=[0, -3, -6, -9, -12], DoseGridScaling=0.5, **place
    )
    equal(vk.open(path).read(), DATA[::-1] / 2)
    assert (vk.open(path).spacing, vk.open(path).origin) == ((3, 2, 1), (8, 0, 0))


@pytest.mark.parametrize(
    ("syntax", "codec"),
    [("JPEGLosslessSV1", "ljpeg"), ("JPEGLSLossless", "jpegls"), ("JPEG2000Lossless", "jpeg2k")],
)
def test_compressed_dicom_opens(tmp_path, syntax, codec):
    encode = getattr(pytest.importorskip("imagecodecs"), f"{codec}_encode")
    for path in specimens.dicom(tmp_path).iterdir():
        file = pydicom.dcmread(path)
        file.PixelData = pydicom.encaps.encapsulate([bytes(encode(file.pixel_array))])
        file.file_meta.TransferSyntaxUID = getattr(pydicom.uid, syntax)
        file.save_as(path)
    equal(vk.open(tmp_path).read(), DATA)


def test_a_time_point_that_lacks_a_slice_is_left_out(tmp_path, caplog):
    for t in range(3):
        specimens.dicom(tmp_path, prefix=f"T{t}.", TemporalPositionIdentifier=t + 1, RescaleSlope=t + 1)
    (tmp_path / "T0.7").unlink()
    volume = vk.open(tmp_path)
    equal([volume.read(t) for t in range(volume.timepoints)], [2 * DATA, 3 * DATA])
    assert "Left out 1 of 3" in caplog.text


def test_previews_and_strays_do_not_hide_or_spoil_a_series(tmp_path):
    specimens.dicom(tmp_path)
    for number in range(25):
        (tmp_path / f"IM{number}.jpg").write_bytes(b"\xff\xd8\xff")
    (tmp_path / "LOCKFILE").touch()
    dicom_file(tmp_path / "no-position", DATA[0])
    other = dicom_file(tmp_path / "other.dcm", DATA[0], SeriesInstanceUID="1.9")
    other.write_bytes(other.read_bytes()[:-96])
    equal(vk.open(tmp_path).read(), DATA)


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


def test_time_points_may_pass_midnight_and_spacings_may_be_rounded(tmp_path):
    specimens.dicom(
        tmp_path, prefix="A", AcquisitionDate="20200102", AcquisitionTime="000001", RescaleSlope=2
    )
    specimens.dicom(tmp_path, prefix="B", AcquisitionDate="20200101", AcquisitionTime="235959")
    for number, path in enumerate(sorted(tmp_path.iterdir())):
        file = pydicom.dcmread(path)
        file.PixelSpacing, file.SOPInstanceUID = [0.6875, (0.6875, 0.687499)[number % 2]], "1.2.3.4"
        file.save_as(path)
    volume = vk.open(tmp_path)
    equal([volume.read(t) for t in range(volume.timepoints)], [DATA, 2 * DATA])
