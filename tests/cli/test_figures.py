"""`volkit render` writes figures: from named views, in the formats that journals take."""

import json
import re

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

import volkit as vk
from volkit.cli.main import main
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.overlays.lettering import round_length_text

FLAT = "--mode mip --fov 0 --size 60x60 --force"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Returns a function that runs a command, among a stack and a patient with one bright corner each."""
    monkeypatch.chdir(tmp_path)
    voxels = np.zeros((12, 12, 12), np.float32)
    voxels[:4, :4, :4] = 1
    vk.save("stack.h5", vk.Volume(voxels, 2.0, origin=(-5, 0, 7)))
    # NIfTI's coordinates rise to the patient's right, front and head, so the corner is left, behind and low.
    nibabel.save(nibabel.Nifti1Image(voxels, np.eye(4)), "patient.nii")

    def run(line, fails=False):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        printed = capsys.readouterr()
        assert bool(stop.value.code) == fails, printed.err
        return printed.err if fails else printed.out

    return run


def bright_corner(path):
    y, x = np.argwhere(np.array(Image.open(path))[..., 0] > 128).mean(0)
    return f"{'upper' if y < 30 else 'lower'} {'left' if x < 30 else 'right'}"


@pytest.mark.parametrize(
    ("file", "corners"),
    [
        ("patient.nii", {"axial": "lower right", "coronal": "lower right", "Sagittal": "lower right"}),
        ("patient.nii", {"top": "lower left", "back": "lower left", "right": "lower left"}),
        ("stack.h5", {"top": "upper left", "front": "upper left", "left": "upper left"}),
        ("stack.h5", {"bottom": "lower left", "back": "upper right", "right": "upper right"}),
        ("stack.h5", {"+y": "lower right", "-x": "lower right", "top --roll 180": "lower right"}),
    ],
)
def test_a_named_view_shows_a_corner_where_its_users_expect_it(run, file, corners):
    for view, corner in corners.items():
        run(f"render {file} -o a.png {FLAT} --view {view}")
        assert bright_corner("a.png") == corner, view


def test_a_movie_starts_at_the_named_view(run):
    run(f"render stack.h5 -o a-##.png {FLAT} --view top --frames 2 --dpi 254")
    assert bright_corner("a-00.png") == "upper left"
    assert Image.open("a-01.png").info["dpi"] == pytest.approx((254, 254))


def test_each_format_has_the_picture_and_its_resolution(run):
    for name in "a.png", "a.TIF", "a.jpg":
        run(f"render stack.h5 -o {name} {FLAT} --dpi 300")
        assert Image.open(name).info["dpi"] == pytest.approx((300, 300), abs=0.02)
    picture = np.array(Image.open("a.png"))[..., :3]
    np.testing.assert_array_equal(tifffile.imread("a.TIF"), picture)
    assert abs(np.array(Image.open("a.jpg"), int) - picture).mean() < 1
    run(f"render stack.h5 -o a.tiff {FLAT} --background transparent")
    assert tifffile.imread("a.tiff")[0, 0, 3] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o a.jpg --background transparent", "cannot be transparent"),
        ("-o a.png --dpi 0", "from 1 to"),
        ("-o a.gif --dpi 300", "for pictures"),
        ("-o a.png --view saggital", "sagittal"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(run, tmp_path, options, message):
    assert message in run(f"render stack.h5 {options}", fails=True)
    assert not list(tmp_path.glob("a.*"))


@pytest.mark.parametrize(
    ("file", "bounds"),
    [("stack.h5", [[-6, 18], [-1, 23], [6, 30]]), ("patient.nii", [[-0.5, 11.5], *[[-11.5, 0.5]] * 2])],
)
def test_info_prints_the_bounds_as_a_crop(run, file, bounds):
    assert json.loads(run(f"info {file} --json"))["bounds"] == bounds
    crop = re.search(r"^bounds +(\S+)", run(f"info {file}"), re.MULTILINE)[1]
    assert crop == ",".join(f"{low}:{high}" for low, high in bounds)
    run(f"render {file} -o whole.png {FLAT}")
    run(f"render {file} -o a.png {FLAT} --crop {crop}")
    assert abs(np.array(Image.open("a.png"), int) - Image.open("whole.png")).max() <= 1


@pytest.mark.parametrize(
    ("length", "unit", "text"),
    [
        (1e5, "um", "100 mm"),
        (1000, "um", "1 mm"),
        (500, "um", "500 µm"),
        (0.5, "mm", "0.5 mm"),
        (2e-5, "m", "20 µm"),
        (5000, "m", "5000 m"),
        (2000, "angstrom", "200 nm"),
        (0.05, "nm", "0.05 nm"),
        (5000, None, "5000 voxels"),
    ],
)
def test_a_scale_bar_takes_a_unit_that_suits_its_length(length, unit, text):
    assert round_length_text(length, Placement(vk.Volume(np.zeros((2, 2, 2)), unit=unit))) == text
