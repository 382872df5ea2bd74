"""A file's convention for a patient's coordinates: who states one, and that it gives the file's numbers."""

import os
from pathlib import Path

import numpy as np
import pytest

import volkit as vk
from tests.datasets import specimens
from tests.datasets.specimens import DATA
from volkit.datasets.volume_internals import hints_of
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.renderer import make_engine

nibabel, nrrd, pydicom = map(pytest.importorskip, ("nibabel", "nrrd", "pydicom"))
MNI = np.array([[-2, 0, 0, 90], [0, 2, 0, -126], [0, 0, 2, -72], [0, 0, 0, 1.0]])


def in_file(path, index):
    """Returns a file's convention, and the (x, y, z) of the voxel (i, j, k) in it."""
    volume = vk.open(path)
    placement = Placement(volume)
    point = volume.origin + volume.direction @ np.multiply(index[::-1], volume.spacing)
    return placement.convention, pytest.approx((placement.file_signs * point)[::-1].tolist(), abs=1e-3)


def real(name):
    path = Path(os.environ.get("VOLKIT_TEST_VOLUMES", "nowhere"), name)
    return path if path.exists() else pytest.skip("VOLKIT_TEST_VOLUMES does not have the file")


@pytest.fixture
def mni(tmp_path):
    nibabel.Nifti1Image(np.zeros((40, 60, 70), np.uint8), MNI).to_filename(tmp_path / "mni.nii")
    return tmp_path / "mni.nii"


def test_mni_coordinates_come_out_as_they_are(mni):
    assert in_file(mni, (30, 54, 40)) == ("RAS", [30, -18, 8])


@pytest.mark.parametrize(
    "name", ["nifti/anatomical.nii", "nifti/example4d.nii.gz", "nifti/resampled_anat_moved.nii"]
)
def test_nifti_agrees_with_nibabel(name):
    assert in_file(real(name), (3, 5, 2)) == (
        "RAS",
        (nibabel.load(real(name)).affine @ (3, 5, 2, 1))[:3].tolist(),
    )


def test_minc_agrees_with_nibabel():
    path = real("hdf5-minc2/small.mnc")
    assert in_file(path, (3, 5, 2)) == ("RAS", (nibabel.load(path).affine @ (2, 5, 3, 1))[:3].tolist())


def test_dicom_agrees_with_pydicom():
    folder = real("dicom/CT5N")
    lowest = min(
        (list(map(float, pydicom.dcmread(each).ImagePositionPatient)) for each in folder.iterdir()),
        key=lambda at: at[2],
    )
    assert in_file(folder, (0, 0, 0)) == ("LPS", lowest)


def test_a_real_nrrd_agrees_with_pynrrd():
    header = nrrd.read_header(str(path := real("nrrd/BallBinary30x30x30.nhdr")))
    assert in_file(path, (3, 5, 2)) == (
        "LPS",
        (header["space origin"] + (3, 5, 2) @ header["space directions"]).tolist(),
    )


@pytest.mark.parametrize(
    ("space", "convention"),
    [
        ("right-anterior-superior", "RAS"),
        ("LAS", "LAS"),
        ("left-posterior-superior", "LPS"),
        ("scanner-xyz", None),
    ],
)
def test_nrrd_goes_by_its_space(tmp_path, space, convention):
    header = {"space": space, "space directions": MNI[:3, :3], "space origin": MNI[:3, 3]}
    nrrd.write(str(tmp_path / "a.nrrd"), DATA, header)
    assert in_file(tmp_path / "a.nrrd", (1, 2, 3)) == (convention, [88, -122, -66])


@pytest.mark.parametrize(
    ("lines", "convention"),
    [
        ("", None),
        ("AnatomicalOrientation = ???", None),
        ("AnatomicalOrientation = RAI", None),
        ("AnatomicalOrientation = RAI\nModality = MET_MOD_CT", "LPS"),
        ("AnatomicalOrientation = ASL\nModality = MET_MOD_CT", None),
        ("AnatomicalOrientation = ASL\nTransformMatrix = 0 1 0 0 0 -1 -1 0 0", "LPS"),
    ],
)
def test_metaimage_must_really_state_anatomy(tmp_path, lines, convention):
    header = f"NDims = 3\nDimSize = 2 2 2\n{lines}\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n"
    (tmp_path / "a.mha").write_bytes(header.encode() + bytes(8))
    assert hints_of(vk.open(tmp_path / "a.mha")).convention == convention


def test_only_a_stated_orientation_counts(tmp_path):
    voxels = DATA.astype("i2")
    nibabel.Nifti1Image(voxels, None).to_filename(tmp_path / "bare.nii")
    nibabel.AnalyzeImage(voxels, MNI).to_filename(tmp_path / "bare.img")
    nibabel.Spm2AnalyzeImage(voxels, MNI).to_filename(tmp_path / "spm.img")
    for volume in *map(vk.open, (tmp_path / "bare.nii", tmp_path / "bare.img")), vk.Volume(voxels):
        assert (Placement(volume).convention, Placement(volume).file_signs.tolist()) == (None, [1, 1, 1])
    assert in_file(tmp_path / "spm.img", (1, 2, 3)) == ("RAS", [88, -122, -66])
    (tmp_path / "series").mkdir()
    assert hints_of(vk.open(specimens.dicom(tmp_path / "series", np.eye(3)))).convention == "LPS"


@pytest.mark.parametrize("name", ["a.h5", "a.vtkhdf"])
def test_it_is_kept(mni, tmp_path, name):
    volume = vk.open(mni)
    vk.save(tmp_path / name, volume.select(t=0, c=0).with_data(volume.read() > 0))
    assert in_file(tmp_path / name, (30, 54, 40)) == ("RAS", [30, -18, 8])
    assert {hints_of(each).convention for each in vk.open(tmp_path / name).levels} == {"RAS"}
    assert make_engine(tmp_path / name, labels=True).placement.convention == "RAS"
