"""Tests `volkit filter`."""

import json
import signal

import h5py
import numpy as np
import pytest
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.restoration import richardson_lucy

import volkit as vk
from tests import machine
from tests.ndimage.cases import voxels
from volkit.cli.filter_options import FILTERS
from volkit.ndimage.tiling import streaming

STEPS = "threshold", "binary-fill-holes", "label", "distance-transform-edt"


def test_geometry_is_kept_and_what_was_applied_is_recorded(volkit, monkeypatch):
    monkeypatch.setattr(streaming, "TILE_BYTES", 1_500_000)
    data = voxels((2, 70, 80, 150), "u2")
    vk.save("in.h5", vk.Volume(data, (2, 1, 0.5), "um", (1, 2, 3), np.diag([1, -1, 1]), "tzyx"))
    status, output, errors = volkit("filter", "median", "in.h5", "a.h5", "--size", "1,3,3", "--mode", "wrap")
    assert (status, output, "100%" in errors) == (0, "a.h5\n", True)
    assert volkit("filter", "Sobel", "a.h5", "b.h5", "--axis", "z", "--dtype", "float32")[0] == 0
    median = ndimage.median_filter(data, (1, 1, 3, 3), mode="wrap")
    with h5py.File("b.h5") as file:
        expected = [ndimage.sobel(each, 0, "f4") for each in median]
        np.testing.assert_array_equal(file["volume"], expected, strict=True)
    result = vk.open("b.h5")
    assert (result.spacing, result.unit, result.origin, result.direction[1, 1]) == (
        (2, 1, 0.5),
        "um",
        (1, 2, 3),
        -1,
    )
    history = json.loads(volkit("info", "b.h5", "--json")[1])["history"]
    assert [(each["filter"], each["arguments"], each["source"]) for each in history] == [
        ("median", {"size": [1, 3, 3], "mode": "wrap"}, "in.h5:/volume"),
        ("sobel", {"axis": 0}, "a.h5:/volume"),
    ]


@pytest.mark.parametrize("name", sorted(FILTERS.keys() - {"richardson-lucy", *STEPS}))
def test_every_filter_gives_what_its_function_does(volkit, name):
    np.save("weights.npy", np.ones((1, 2, 3)))
    values = {"sigma": 1, "rank": 2, "percentile": 30, "weights": "weights.npy"}
    needed = {key: values[key] for key in FILTERS[name].required}
    assert (
        volkit("filter", name, "scan.h5", "a.h5", *(f"--{key}={value}" for key, value in needed.items()))[0]
        == 0
    )
    needed |= {"weights": np.ones((1, 2, 3))} if "weights" in needed else FILTERS[name].defaults
    expected = getattr(vk.ndimage, FILTERS[name].function)(vk.open("scan.h5").read(), **needed)
    np.testing.assert_array_equal(vk.open("a.h5").read(), expected)


@pytest.mark.parametrize(
    ("name", "option", "in_voxels"),
    [
        ("gaussian", "--sigma=1um", (0.5, 1, 2)),
        ("gaussian", "--sigma=2x1x1e-0 \N{MICRO SIGN}m", (1, 1, 2)),
        ("gaussian", "--sigma=0,500nm,0.001mm", (0, 0.5, 2)),
        ("maximum", "--size=2.6um", (1, 3, 5)),
        ("maximum", "--size=2,4um,1um", (2, 5, 3)),
    ],
)
def test_lengths_with_units_follow_each_axis_spacing(volkit, name, option, in_voxels):
    data = voxels((6, 10, 30), "f4")
    vk.save("in.h5", vk.Volume(data, (2, 1, 0.5), "um"))
    assert volkit("filter", name, "in.h5", "a.h5", option)[0] == 0
    expected = getattr(ndimage, f"{name}_filter")(data, in_voxels)
    np.testing.assert_allclose(vk.open("a.h5").read(), expected, atol=1e-4)


def test_a_length_with_a_unit_needs_the_files(volkit):
    np.save("in.npy", data := voxels((6, 10, 30), "f4"))
    status, _, errors = volkit("filter", "gaussian", "in.npy", "a.h5", "--sigma=2mm")
    assert status
    assert "--spacing and --unit" in errors
    assert volkit("filter", "gaussian", "in.npy", "a.h5", "--sigma=2mm", "--spacing=2", "--unit=mm")[0] == 0
    np.testing.assert_allclose(vk.open("a.h5").read(), ndimage.gaussian_filter(data, 1), atol=1e-4)


def test_deconvolution_takes_a_file_or_a_gaussian_and_keeps_the_values_range(volkit):
    data, point = voxels((6, 10, 30), "u2"), np.zeros((1, 5, 9))
    point[0, 2, 4] = 1
    psf = ndimage.gaussian_filter(point, (0, 0.5, 1), mode="constant")
    vk.save("in.h5", vk.Volume(data, (20, 1, 0.5), "um"))
    vk.save("psf.h5", vk.Volume(psf, (20_000, 1000, 500), "nm"))
    for option in ("--psf=psf.h5", "--sigma=0.5um"):
        assert (
            volkit("filter", "richardson-lucy", "in.h5", "a.h5", option, "--iterations=3", "--force")[0] == 0
        )
        np.testing.assert_allclose(vk.open("a.h5").read(), richardson_lucy(data, psf, 3, False), 1e-4, 0.01)
    assert "Resample it" in volkit("filter", "richardson-lucy", "scan.h5", "b.h5", "--psf=psf.h5")[2]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("gausian scan.h5 a.h5", "Did you mean 'gaussian'"),
        ("gaussian scan.h5 a.h5", "needs --sigma"),
        ("median scan.h5 a.h5 --sigma 1", "takes no --sigma"),
        ("median scan.h5 a.h5 --cval 1", "--mode constant"),
        ("gaussian scan.h5 a.h5 --sigma -1", "negative"),
        ("gaussian scan.h5 a.h5 --sigma 2kg", "'kg' is no unit"),
        ("gaussian scan.h5 a.h5 --sigma 2,5mm", "Decimals take a point"),
        ("median scan.h5 a.h5 --size -3mm", "above zero"),
        ("median scan.h5 a.h5 --size 1.5,3mm,3mm", "is not like"),
        ("richardson-lucy scan.h5 a.h5", "either --psf or --sigma"),
        ("median scan.h5 ./scan.h5 --force", "holds the input"),
        ("median scan.h5 a.mha", ".nii.gz"),
        ("correlate scan.h5 a.h5 --weights scan.h5", "not a .npy"),
    ],
)
def test_mistakes_are_explained_and_leave_nothing(volkit, tmp_path, command, message):
    status, _, errors = volkit("filter", *command.split())
    assert status
    assert message in errors
    assert [each.name for each in tmp_path.iterdir()] == ["scan.h5"]


def test_a_file_behind_the_input_is_not_replaced(volkit):
    with h5py.File("outer.h5", "w") as file:
        file["scan"] = h5py.ExternalLink("scan.h5", "/volume")
    assert "holds the input" in volkit("filter", "median", "outer.h5", "scan.h5", "--force")[2]


def test_a_derivative_of_integers_gets_a_notice(volkit):
    assert "--dtype float32" in volkit("filter", "sobel", "scan.h5", "a.h5", "--dtype", "uint8")[2]
    vk.save("counts.h5", counts := np.arange(60, dtype="u1")[::-1].reshape(3, 4, 5))
    assert volkit("filter", "sobel", "counts.h5", "edges.h5")[0] == 0
    np.testing.assert_array_equal(vk.open("edges.h5").read(), ndimage.sobel(counts, output="f4"), strict=True)


FAULTY = """
import os, resource, signal, sys
from volkit.cli.main import main
from volkit.datasets.writing.chunk_writer import ChunkWriter
from volkit.ndimage.tiling import streaming

streaming.TILE_BYTES, write, fault = 1_500_000, ChunkWriter.__setitem__, sys.argv[1]

def write_and_fail(*arguments):
    ChunkWriter.__setitem__ = write
    write(*arguments)
    if fault == "full":
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, -1))
    else:
        os.kill(os.getpid(), getattr(signal, fault))

ChunkWriter.__setitem__ = write_and_fail
main(["filter", "maximum", "in.h5", "out.h5", "--size", "1,1,2", "--force"])
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "status"), [("full", 1), ("SIGINT", 1), ("SIGTERM", 143), ("SIGKILL", -signal.SIGKILL)]
)
def test_a_failure_harms_neither_input_nor_output(fault, status, tmp_path):
    vk.save(tmp_path / "in.h5", voxels((256, 64, 64), "f4"))
    (tmp_path / "out.h5").write_bytes(b"precious")
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    run = machine.python("-c", FAULTY, fault, cwd=tmp_path)
    assert (run.returncode, "Traceback" in run.stderr) == (status, False), run.stderr
    left = [each.name for each in tmp_path.iterdir() if each not in before]
    assert {each: each.read_bytes() for each in before} == before
    assert [name.endswith(".partial") for name in left] == [True] * (fault == "SIGKILL")
    assert fault != "full" or "File too large" in run.stderr


@pytest.mark.parametrize("depth", [1, 12])
def test_a_scan_becomes_labels_and_distances(volkit, depth):
    pytest.importorskip("nibabel")
    noise = ndimage.gaussian_filter(np.random.default_rng(0).random((2, depth, 70, 40)), (0, 0.8, 0.8, 0.8))
    data, spacing = (1000 * noise).astype("u2"), (2, 1, 0.5)
    vk.save("in.h5", vk.Volume(data, spacing, "um", axes="tzyx"))
    for line in (
        "threshold in.h5 a.h5",
        "threshold in.h5 high.h5 --above 560",
        "binary-fill-holes a.h5 b.nii",
        "label high.h5 c.h5 --connectivity 2",
        "distance-transform-edt b.nii d.h5",
    ):
        assert volkit("filter", *line.split())[0] == 0
    for t, scan in enumerate(data):
        mask = scan > threshold_otsu(scan)
        filled = ndimage.binary_fill_holes(mask.squeeze()).reshape(mask.shape)
        labels, _ = ndimage.label(scan > 560, ndimage.generate_binary_structure(3, 2))
        for name, expected in (("a.h5", mask), ("b.nii", filled), ("c.h5", labels)):
            np.testing.assert_array_equal(vk.open(name).read(t), expected)
        distances = ndimage.distance_transform_edt(filled, spacing)
        np.testing.assert_allclose(vk.open("d.h5").read(t), distances, rtol=1e-6)
    with h5py.File("c.h5") as file:
        assert file["volume"].attrs["labels"] == 1
    assert "takes no --size" in volkit("filter", "binary-fill-holes", "a.h5", "e.h5", "--size=3")[2]
