"""Named scalars and vectors, in both of the formats that volkit writes."""

import shutil

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import volkit as vk
from tests import machine
from volkit.checks import Components

P, W, V, U = np.random.default_rng(0).random((4, 3, 4, 5), np.float32)
VECTOR = np.stack([W, V, U])


@pytest.fixture(params=["h5", "vtkhdf"])
def path(request, tmp_path):
    return tmp_path / f"run.{request.param}"


def everything(volume):
    return np.array([[volume.read(t, c) for c in range(volume.channels)] for t in range(volume.timepoints)])


def test_fields_open_by_name_as_they_were_given(path):
    series, grid = vk.SeriesWriter(path), vk.Volume(P, (3, 2, 1), "mm", (7, 8, 9))
    forms = (W, V, U), [W, V, U], VECTOR, Components(map(vk.Field, VECTOR)), grid.with_data((W, V, U))
    for time, velocity in enumerate(forms):
        series.append(
            {"velocity": velocity, "pressure": grid.with_data(time * P), "solid": P.astype("i2")}, time / 2
        )
        opened = vk.open(path, "velocity")
        assert_array_equal(everything(opened), [VECTOR] * (time + 1))
        assert opened.times == tuple(np.arange(time + 1) / 2)
    assert (opened.spacing, opened.unit, opened.origin) == ((3, 2, 1), "mm", (7, 8, 9))
    assert vk.open(path).channel_names == ("z", "y", "x")
    assert_array_equal(vk.open(f"{path}:/pressure").read(t=3), 3 * P)
    assert vk.open(path, "solid").dtype == "i2"
    with pytest.raises(vk.VolkitError, match="pressure"):
        vk.open(path, "presure")


def test_plain_h5py_reads_a_series(tmp_path):
    series = vk.SeriesWriter(tmp_path / "run.h5")
    for time in range(2):
        series.append({"100%": time * VECTOR})
    with h5py.File(tmp_path / "run.h5") as file:
        assert_array_equal(file["fields/100%"], [0 * VECTOR, VECTOR])


@pytest.mark.parametrize("velocity", [(V[0], U[0]), VECTOR[1:, 0], "fields"])
def test_the_fields_of_a_plane(path, velocity):
    velocity = tuple(map(vk.Field, VECTOR[1:, 0])) if isinstance(velocity, str) else velocity
    vk.SeriesWriter(path).append({"p": P[0], "velocity": velocity})
    assert_array_equal(everything(opened := vk.open(path, "velocity")), [VECTOR[1:, :1]])
    assert opened.channel_names == ("y", "x")


@pytest.mark.parametrize("count", [1, 2, 3, 19])
def test_a_vector_needs_no_name_and_has_any_number_of_components(path, count):
    parts = np.arange(count)[:, None, None, None] + P
    vk.SeriesWriter(path).append(list(parts))
    assert_array_equal(everything(vk.open(path)), [parts])


def test_names_are_only_text(path):
    names = ["time", "volume", "fields", "pyramid", "<b> & 'é' ", "%b%%", "a:b", "0"]
    series = vk.SeriesWriter(path)
    for _ in range(2):
        series.append({name: P + at for at, name in enumerate(names)})
    for at, name in enumerate(names):
        assert_array_equal(vk.open(path, name).read(t=1), P + at)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "no fields"),
        ({3: P}, "must be text"),
        *(({name: P}, "cannot name a field") for name in ("", ".", "du/dx", "a\0b", "\ud800")),
        ({"psi": P + 1j}, "'psi'.*Complex"),
        ({"e": (W, V + 1j, U)}, "'e'.*Complex"),
        ({"v": VECTOR.T}, "'v'.*seem to come last"),
        ({"p": None}, "'p'"),
        ({"v": (W, V[1:], U)}, "'v'.*one shape"),
        ({"p": P, "q": P[1:]}, "one grid"),
        ({"p": P.T, "surface": P.T[0]}, "one grid"),
        ({"p": vk.Volume(P, 1), "q": vk.Volume(P, 2)}, "one grid"),
        ({"p": vk.Volume(VECTOR, axes="tzyx")}, "one time point"),
    ],
)
def test_bad_fields_are_refused_and_nothing_is_written(path, fields, message):
    with pytest.raises(vk.VolkitError, match=message):
        vk.SeriesWriter(path).append(fields)
    assert not list(path.parent.iterdir())


def test_every_time_point_has_the_same_fields(path):
    series = vk.SeriesWriter(path)
    series.append({"p": P, "v": VECTOR})
    for unlike in (
        P,
        {"p": P},
        {"p": P, "v": P},
        {"p": P, "v": VECTOR[1:]},
        {"p": P.astype("f8"), "v": VECTOR},
    ):
        with pytest.raises(vk.VolkitError, match="series has"):
            series.append(unlike)
    series.append({"v": VECTOR, "p": 2 * P})
    assert_array_equal(everything(vk.open(path))[:, 0], [P, 2 * P])


def test_each_saved_field_has_its_own_pyramid(tmp_path):
    ramp = np.broadcast_to(np.arange(40, dtype="f4"), (2, 2, 40))
    vk.save(tmp_path / "a.h5", {"v": (ramp, 2 * ramp, 3 * ramp), "mask": (ramp % 4 > 1).astype("u1") * 7})
    assert_array_equal(vk.open(tmp_path / "a.h5", "v").levels[1].read(c=2)[0, 0], 3 * np.arange(0.5, 40, 2))
    assert_array_equal(vk.open(tmp_path / "a.h5", "/pyramid/mask/1").read()[0, 0], [0, 7] * 10)


@pytest.mark.parametrize("suffix", ["xdmf", "XMF", "vti", "pvd"])
def test_paraviews_other_formats_are_refused(tmp_path, suffix):
    for write in vk.SeriesWriter, lambda path: vk.save(path, P):
        with pytest.raises(vk.VolkitError, match=r"name the file a\.vtkhdf"):
            write(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize("suffix", ["vtkhdf", "xdmf"])
@pytest.mark.parametrize("name", ["volume", "series"])
def test_volkits_layout_opens_under_any_name(tmp_path, name, suffix):
    stored = machine.ROOT / "tests/release/version_1"
    shutil.copy(stored / f"{name}.h5", tmp_path / f"a.{suffix}")
    shutil.copytree(stored / "series.h5.frames", tmp_path / f"a.{suffix}.frames")
    assert_array_equal(
        everything(vk.open(tmp_path / f"a.{suffix}")), everything(vk.open(stored / f"{name}.h5"))
    )
