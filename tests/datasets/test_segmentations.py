"""Segmentations: DICOM SEG as labels, and the names of labels from reading to saving."""

import re

import numpy as np
import pytest

import volkit as vk
from tests.datasets import specimens
from tests.datasets.specimens import DATA, dicom_seg
from volkit.datasets.volume_internals import hints_of

pydicom = pytest.importorskip("pydicom")
equal = np.testing.assert_array_equal
# A frame has 42 pixels, so most begin within a byte.
IDS = np.random.default_rng(0).choice([0, 1, 2, 7], DATA.shape) * np.reshape([1, 1, 0, 1, 1], (5, 1, 1))
NAMES = {1: "Liver", 2: 'Läsion "a", b', 7: "Vein"}
MASKS = {number: number == IDS for number in NAMES}
UTF8 = {"SpecificCharacterSet": "ISO_IR 192"}


def names_of(volume):
    return dict(hints_of(volume).label_names)


@pytest.mark.parametrize("syntax", ["ExplicitVRLittleEndian", "DeflatedExplicitVRLittleEndian"])
@pytest.mark.parametrize("repeats", [1, 9])  # pydicom defers reading only the larger
def test_segments_are_one_volume_of_their_numbers(tmp_path, syntax, repeats, caplog):
    ids = np.tile(IDS, (1, repeats, repeats))
    path = dicom_seg(tmp_path / "a.dcm", {each: ids == each for each in NAMES}, NAMES, **UTF8)
    file = pydicom.dcmread(path)
    file.file_meta.TransferSyntaxUID, file.FrameOfReferenceUID = getattr(pydicom.uid, syntax), "1.5"
    file.save_as(path)
    volume = vk.open(path)
    equal(volume.read(), ids)
    equal(volume.read(region=np.s_[1::2, 2:, ::3]), ids[1::2, 2:, ::3])
    assert (volume.spacing, volume.origin, caplog.text) == ((3, 2, 1), (30, -20, 10), "")
    assert (names_of(volume), hints_of(volume).frame_of_reference) == (NAMES, "1.5")


@pytest.mark.parametrize("name", ["segment 300", "9 (segment 300)"])
def test_a_chosen_segment_keeps_its_number_and_the_extent_of_all(tmp_path, name):
    small = MASKS[2] & (np.arange(5) == 3)[:, None, None]
    path = dicom_seg(tmp_path / "a.dcm", {1: MASKS[1], 300: small}, {1: "a", 300: "b"})
    equal((volume := vk.open(f"{path}:/{name}")).read(), 300 * small)
    assert names_of(volume) == {300: "b"}
    equal(vk.open(path).read(), MASKS[1] + 300 * small)


def test_segments_of_one_slice_are_joined(tmp_path):
    path = dicom_seg(tmp_path / "a.dcm", {number: mask[:1] for number, mask in MASKS.items()}, {})
    equal(vk.open(path).read(), IDS[:1])


def test_segments_that_share_a_voxel_stay_apart_whatever_the_file_claims(tmp_path, caplog):
    second = MASKS[2].copy()
    second[*np.argwhere(MASKS[1])[-1]] = True
    path = dicom_seg(tmp_path / "a.dcm", {1: MASKS[1], 2: second}, {1: "a", 2: "b"}, SegmentsOverlap="NO")
    equal(vk.open(path).read(), MASKS[1])
    equal(vk.open(re.search('overlap.* as "(.*)"', caplog.text)[1]).read(), 2 * second)


def test_a_label_map_has_its_names(tmp_path):
    path = dicom_seg(tmp_path / "a.dcm", {0: IDS}, {0: "Background", **NAMES}, "LABELMAP", **UTF8)
    equal(vk.open(path).read(), IDS)
    assert names_of(vk.open(path)) == NAMES


def test_fractions_are_no_labels(tmp_path):
    path = dicom_seg(tmp_path / "seg.dcm", {3: IDS}, {3: "a"}, "FRACTIONAL", MaximumFractionalValue=7)
    equal((volume := vk.open(path)).read(), np.float32(IDS / 7))
    assert not hints_of(volume).is_labels
    with pytest.raises(vk.VolkitError, match="whole numbers"):
        vk.save(tmp_path / "a.h5", volume, labels=True)
    with pytest.raises(vk.VolkitError, match="whole numbers"):
        vk.render(DATA, labels=volume, size=(8, 8))


def test_a_folder_opens_as_its_scan_though_the_segments_have_more_frames(tmp_path):
    dicom_seg(specimens.dicom(tmp_path) / "a.dcm", MASKS, {})
    equal(vk.open(tmp_path).read(), DATA)
    equal(vk.open(tmp_path, "9").read(), IDS)


def test_a_named_segmentation_needs_nothing_else_of_its_folder(tmp_path):
    (tmp_path / "other.dcm").write_bytes(b"broken")
    equal(vk.open(dicom_seg(tmp_path / "a.dcm", {1: MASKS[1][:1]}, {})).read(), MASKS[1][:1])


def test_a_structure_set_is_named_with_a_way_to_convert_it(tmp_path):
    file = pydicom.dcmread(path := specimens.dicom_file(tmp_path / "a.dcm", DATA[0]))
    del file.PixelData
    file.SOPClassUID = pydicom.uid.RTStructureSetStorage
    file.save_as(path, enforce_file_format=True)
    for each in (path, tmp_path):
        with pytest.raises(vk.VolkitError, match=r"RTSTRUCT.*plastimatch convert --input \S*a\.dcm"):
            vk.open(each)


@pytest.mark.parametrize("suffix", [".h5", ".vtkhdf", ".nii.gz", ".nrrd", ".mrc", ".ome.tif", ".ome.zarr"])
def test_names_are_saved(tmp_path, suffix):
    pytest.importorskip("zarr" if suffix.endswith("zarr") else "h5py")
    masks = {number: np.tile(mask, (1, 6, 6)) for number, mask in MASKS.items()}
    volume = vk.open(dicom_seg(tmp_path / "a.dcm", masks, NAMES, **UTF8))
    vk.save(tmp_path / f"a{suffix}", volume)
    assert all(names_of(level) == NAMES for level in vk.open(tmp_path / f"a{suffix}").levels)
    vk.save(tmp_path / f"b{suffix}", volume, labels=False)
    assert not names_of(vk.open(tmp_path / f"b{suffix}"))


def test_names_last_as_long_as_the_ids(tmp_path):
    volume = vk.open(dicom_seg(tmp_path / "a.dcm", MASKS, NAMES, **UTF8))
    assert names_of(volume.select(t=0, c=0).crop([(33, 40), None, None]).resample(1.0)) == NAMES
    assert not names_of(volume.resample(1.0, order=1))
    assert not names_of(volume.with_data(IDS + 1))


def slicer_file(path, voxels, segments):
    header = {"kinds": ["list"] * (voxels.ndim - 3) + ["domain"] * 3}
    for at, fields in enumerate(segments):
        header |= {f"Segment{at}_{key}": str(value) for key, value in fields.items()}
    pytest.importorskip("nrrd").write(str(path), np.uint8(voxels), header, index_order="C")
    return vk.open(path)


def test_slicer_names_its_segments(tmp_path):
    segments = [
        {"Name": "Left: Lung", "LabelValue": 7, "Layer": 0},
        {"Name": "b", "LabelValue": 2, "Layer": 0},
    ]
    volume = slicer_file(tmp_path / "a.nrrd", IDS, segments)
    assert (hints_of(volume).is_labels, hints_of(volume).label_names) == (True, ((2, "b"), (7, "Left: Lung")))


def test_each_of_slicers_layers_has_its_own_names(tmp_path):
    places = {"a": (0, 1), "b": (0, 2), "c": (1, 1)}
    segments = [{"Name": name, "Layer": at, "LabelValue": value} for name, (at, value) in places.items()]
    volume = slicer_file(tmp_path / "a.nrrd", np.stack([IDS % 7, MASKS[2]], axis=-1), segments)
    equal(volume.read(c=1), MASKS[2])
    found = [names_of(each) for each in (volume, volume.select(c=0), volume.select(c=[1, 0]).select(c=0))]
    assert found == [{2: "b"}, {1: "a", 2: "b"}, {1: "c"}]


def test_ome_zarr_names_its_labels(tmp_path):
    zarr = pytest.importorskip("zarr")
    vk.save(path := tmp_path / "a.zarr", IDS, labels=True)
    group = zarr.open_group(path)
    properties = [{"label-value": 2, "class": "cell"}, {"label-value": 1, "name": "a"}, {"label-value": 7}, 3]
    group.attrs["ome"] = group.attrs["ome"] | {"image-label": {"properties": properties}}
    assert names_of(vk.open(path)) == {1: "a", 2: "cell"}
