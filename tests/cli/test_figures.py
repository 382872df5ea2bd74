"""`volkit render` writes figures: from named views, in the formats that journals take."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image

import volkit as vk
from tests.rendering.test_framing import assert_filled, extent
from volkit.cli import files
from volkit.cli.main import main
from volkit.datasets.volume_internals import with_hints
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.movies import animation
from volkit.rendering.overlays import legends
from volkit.rendering.overlays.lettering import round_length_text
from volkit.rendering.renderer import make_engine

FLAT = "--mode mip --fov 0 --size 60x60 --fit volume --force"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Returns a function that runs a command, among a stack and a patient with one bright corner each."""
    monkeypatch.chdir(tmp_path)
    voxels = np.zeros((12, 12, 12), np.float32)
    voxels[:4, :4, :4] = 1
    vk.save("stack.h5", vk.Volume(voxels, 2.0, origin=(-5, 0, 7)))
    # NIfTI's coordinates rise to the patient's right, front and head, so the corner is left, behind and low.
    nibabel = pytest.importorskip("nibabel")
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
    pytest.importorskip("imagecodecs")  # tifffile needs it to read LZW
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
        ("-o a.png --fit all", "visible"),
        ("-o a.png --time-stamp", "--time-stamp needs a movie"),
        ("-o a.gif --time-stamp", "needs a time series"),
        ("-o a.gif --three-planes", "not a movie"),
        ("-o a.png --three-planes --slice z", "--target"),
        ("-o a.png --three-planes --target 99,0,0", "outside the volume"),
        ("-o a.png --with-3d --fov 30", "no perspective"),
        ("-o a.png --labels stack.h5 --labels patient.nii", "one label layer"),
        ("-o a.png --label-names Liver", "is not like 1=Liver"),
        ("-o a.png --label-colours 1=rde", "no colour"),
        ("stack.h5 -o a.png --as-labels", "one file"),
        ("stack.h5 stack.h5 stack.h5 stack.h5 -o a.png", "up to 4 layers"),
        ("absent.h5 -o a.png", "absent.h5"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(run, tmp_path, options, message):
    if ".gif" in options:
        pytest.importorskip("av")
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


def pixels(path):
    return np.array(Image.open(path))


def test_the_subject_fills_the_picture_unless_a_scene_or_an_option_says_otherwise(run):
    run("render stack.h5 -o a.png --size 90x60")
    assert_filled(pixels("a.png"))
    vk.Scene().save("plain.json")
    for name, options in {"b": "--fit volume", "c": "--scene plain.json"}.items():
        run(f"render stack.h5 -o {name}.png --size 90x60 {options}")
        np.testing.assert_array_equal(pixels(f"{name}.png"), vk.render("stack.h5", size=(90, 60)))
    vk.Scene(camera=vk.Camera(zoom=9, target=(0, 0, 0))).save("near.json")
    run("render stack.h5 -o d.png --size 90x60 --scene near.json --fit visible")
    np.testing.assert_array_equal(pixels("d.png"), pixels("a.png"))


def test_an_orbit_holds_still_and_cuts_nothing_off(run):
    rod = np.zeros((40, 40, 40), np.float32)
    rod[8:11, 4:28, 10:13] = 1
    vk.save("rod.h5", rod)
    run("render rod.h5 -o a-##.png --mode mip --fov 0 --azimuth 0 --elevation 0 --size 90x60 --frames 8")
    left, top, right, bottom = np.transpose([extent(pixels(f"a-{at:02}.png")) for at in range(8)])
    assert 0 < left.min() < 0.12 < 0.88 < right.max() < 1
    assert np.ptp(top) == np.ptp(bottom) == 0


def test_a_series_over_a_still_layer_is_framed_whole_and_stamped(run):
    series = np.zeros((3, 12, 12, 12), np.float32)
    for t in range(3):
        series[t, :4, :4, 4 * t : 4 * t + 4] = 1
    vk.save(
        "run.h5", vk.Volume(series, 2.0, origin=(-5, 0, 7), axes="tzyx", times=(0, 0.5, 1), time_unit="s")
    )
    both = "render stack.h5 run.h5 --mode mip --fov 0 --view top --size 120x90 --clim 0,1"
    run(f"{both} -o a-##.png --time-stamp")
    run(f"{both} -o b-##.png")
    assert_filled(pixels("b-02.png"))
    assert extent(pixels("b-00.png"))[0] == extent(pixels("b-02.png"))[0]
    text = vk.render("stack.h5", size=(120, 90), visible=False, caption="t = 0.5 s")
    np.testing.assert_array_equal(pixels("a-01.png")[:20], text[:20])
    run(f"{both} -o last.png --time 2 --fit volume")
    last = vk.render(
        ["stack.h5", vk.open("run.h5").select(t=2)],
        size=(120, 90),
        mode="mip",
        clim=(0, 1),
        camera=vk.Camera(0, -90, fov=0),
    )
    np.testing.assert_array_equal(pixels("last.png"), last)


def test_no_layer_is_ever_replaced(run):
    tifffile.imwrite("other.tif", np.ones((12, 12, 12), np.uint8))
    assert "holds the input" in run("render stack.h5 other.tif -o other.tif --force", fails=True)


def test_a_patient_has_the_letters_that_a_radiologist_expects(run, monkeypatch):
    written, words = [], legends.words
    monkeypatch.setattr(legends, "words", lambda text, *style: written.append(text) or words(text, *style))
    run("render patient.nii -o a.png --three-planes --overlay orientation --size 300x100")
    # Each panel names its left and its top, and a single picture its left, right, top and bottom.
    assert "".join(written) == "RA" + "RS" + "AS"
    run("render stack.h5 -o b.png --overlay orientation --size 60x60")
    run("render patient.nii -o c.png --overlay orientation --size 60x60 --view axial")
    assert "".join(written[6:]) == "RLAP"


def test_labels_get_their_names_and_colours_from_options(run, monkeypatch):
    drawn, swatch = [], legends.swatch
    monkeypatch.setattr(legends, "swatch", lambda *given: drawn.append(given[:2]) or swatch(*given))
    labels = np.zeros((12, 12, 12), np.uint8)
    labels[1, 1, 1:3] = 1, 2
    vk.save("mask.h5", labels)
    options = "--label-names 1=Area_3,4,2=007 --label-colours 1=red --label-colours 2=#0000ff"
    run(f"render stack.h5 --labels mask.h5 -o a.png --with-3d --view top --size 400x400 {options}")
    assert drawn == [("Area_3,4", (255, 0, 0)), ("007", (0, 0, 255))]


def test_info_lists_the_names_of_labels(run, monkeypatch):
    opened = files.examine("stack.h5", dict.fromkeys(files.PARAM_NAMES))
    named = replace(opened, volume=with_hints(opened.volume, label_names=((2, "Left lung"),)))
    monkeypatch.setattr(files, "examine", lambda *_: named)
    assert re.search(r"^label 2 +Left lung$", run("info stack.h5"), re.MULTILINE)
    assert json.loads(run("info stack.h5 --json"))["label_names"] == {"2": "Left lung"}


def test_a_path_blends_the_exposure():
    scenes = [vk.Scene(exposure=stops) for stops in (-1, 2)]
    path = animation.path(make_engine(np.eye(4)[None]), scenes, 3, (8, 8))
    assert [each.exposure for each in path] == [-1, 0.5, 2]
