"""Checks that run on a specimen of every format and dialect, and on real files."""

import json
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import volkit as vk
from tests.datasets.specimens import DATA, SIZELESS, SPACING, WRITERS
from volkit.datasets.metadata.units import MICROMETRES

REAL_FILES = os.environ.get("VOLKIT_TEST_VOLUMES")
MANIFEST = json.loads(Path(REAL_FILES, "manifest.json").read_text()) if REAL_FILES else []
FACTS = "shape", "dtype", "spacing", "unit", "origin", "direction", "channel_names", "times", "time_unit"
CHECKSUMMED = "nifti_gz", "npy_gz"

every_format = pytest.mark.parametrize("name", WRITERS)


@every_format
def test_voxels_regions_and_spacing(tmp_path, name):
    volume = vk.open(WRITERS[name](tmp_path))
    np.testing.assert_array_equal(volume.read(), DATA)
    for region in (np.s_[3:0:-2, 1::2, ::-3], np.s_[4:, 2:3, 1:], np.s_[2:2, :, :]):
        np.testing.assert_array_equal(volume.read(region=region), DATA[region])
    millimetres = np.multiply(volume.spacing, MICROMETRES[volume.unit or "mm"] / 1000)
    np.testing.assert_allclose(millimetres, (1, 1, 1) if name in SIZELESS else SPACING, rtol=1e-6)
    assert np.linalg.det(volume.direction) == pytest.approx(1)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(volume)).read(), DATA)


@every_format
def test_saving_keeps_everything(tmp_path, name):
    (folder := tmp_path / "in").mkdir()
    source = vk.open(WRITERS[name](folder))
    vk.save(tmp_path / "out.h5", source)
    saved = vk.open(tmp_path / "out.h5")
    for fact in FACTS:
        np.testing.assert_equal(getattr(saved, fact), getattr(source, fact))
    for t, c in np.ndindex(source.timepoints, source.channels):
        np.testing.assert_array_equal(saved.read(t, c), source.read(t, c))


@every_format
@pytest.mark.parametrize("other", ["A SCÄN.BIN", "scan"])
def test_the_format_is_detected_by_content(tmp_path, monkeypatch, name, other):
    (folder := tmp_path / "in").mkdir()
    path = WRITERS[name](folder)
    monkeypatch.chdir(path.parent)
    volume = vk.open(path.rename(path.with_name(other)).name)
    monkeypatch.chdir(os.sep)
    np.testing.assert_array_equal(volume.read(), DATA)


def damage(content, random):
    """Truncates a file's bytes, or changes a few that are not padding. Also returns whether it truncated."""
    kind = random.integers(4)
    if kind == 0:
        return content[: random.integers(len(content))], True
    changed = bytearray(content)
    used = np.flatnonzero(np.convolve(np.frombuffer(content, "u1") > 0, np.ones(5))[: len(content)])
    for at in random.choice(used, 1 if kind == 1 else 3):
        changed[at] = random.integers(256) if kind < 3 else random.choice([0, 0x7F, 0xFF])
    return bytes(changed), False


@pytest.mark.slow
@every_format
def test_a_damaged_file_gives_data_or_an_error(tmp_path, name):
    """Only a checksum can reveal a changed voxel, but truncation must always be noticed.

    VOLKIT_TEST_DAMAGES sets how many damaged copies are tried.
    """
    path, refused = WRITERS[name](tmp_path), 0
    files = sorted(file for file in tmp_path.rglob("*") if file.is_file())
    for seed in range(int(os.environ.get("VOLKIT_TEST_DAMAGES", 25))):
        random = np.random.default_rng(seed)
        whole = (file := files[random.integers(len(files))]).read_bytes()
        content, is_cut = damage(whole, random)
        file.write_bytes(content)
        try:
            volume = vk.open(path)
            voxels = volume.read(region=np.s_[:64, :64, :64])
        except vk.VolkitError as error:
            assert "\n" not in str(error)  # noqa: PT017
            refused += 1
        else:
            if is_cut or name in CHECKSUMMED:
                np.testing.assert_array_equal(voxels, DATA, f"seed {seed}, {file.name}")
        file.write_bytes(whole)
    assert refused
    np.testing.assert_array_equal(vk.open(path).read(), DATA)


@every_format
def test_a_file_that_is_deleted_after_opening_is_named(tmp_path, name):
    (folder := tmp_path / "in").mkdir()
    volume = vk.open(WRITERS[name](folder))
    shutil.rmtree(folder)
    with pytest.raises(vk.VolkitError, match=tmp_path.name):
        volume.read()


@pytest.mark.parametrize("facts", MANIFEST, ids=lambda facts: facts["file"])
def test_real_files_give_their_listed_results(facts, caplog):
    pytest.importorskip("SimpleITK")
    path = Path(REAL_FILES, facts["file"])
    if facts["shape_zyx"] is None:
        with pytest.raises(vk.VolkitError, match="no volume"):
            vk.open(path)
        return
    volume = stored = vk.open(
        path, **{"shape": facts["shape_zyx"], "dtype": facts["dtype"]} if path.suffix == ".raw" else {}
    )
    # The list describes uneven slices as they are stored.
    if None in (facts["spacing_zyx"] or ()):
        stored = vk.open(path, spacing=volume.spacing)
        assert volume.shape[0] >= stored.shape[0]
    voxels = stored.read()
    found = {
        "shape_zyx": stored.shape,
        "channels": volume.channels,
        "timepoints": volume.timepoints,
        "min": np.nanmin(voxels),
        "max": np.nanmax(voxels),
        "mean": np.nanmean(voxels, dtype=float),
        "n_missing": np.isnan(voxels).sum(),
        "argmax_zyx": np.unravel_index(np.nanargmax(voxels), voxels.shape),
    }
    for key, value in found.items():
        np.testing.assert_allclose(value, facts[key], rtol=1e-6, atol=1e-15, err_msg=key)
    for edge, listed in zip(volume.spacing, facts["spacing_zyx"] or (1, 1, 1), strict=True):
        assert edge == pytest.approx(listed, rel=1e-6) if listed else "uneven" in caplog.text
    assert volume.unit == facts["unit"]
    assert all(name in caplog.text for name in facts["alternatives"][:2])
    assert ("no volume" in caplog.text) == (facts["expect"] == "not_a_volume")
    brightness = vk.render(stored, size=(160, 160))[..., :3].max(axis=2)
    assert 0.01 < (brightness > 60).mean() < 0.6 if facts["max"] > facts["min"] else "constant" in caplog.text
