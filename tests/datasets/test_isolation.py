"""Files that would crash, hang or exhaust a reader, which isolation and the size limits must contain."""

import faulthandler
import gzip
import json
import os
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import pytest

import volkit as vk
from tests import machine
from tests.datasets import specimens
from tests.datasets.specimens import DATA, hdf5
from volkit.datasets import size_limits
from volkit.datasets.isolation import isolated_array, worker_pool

equal = np.testing.assert_array_equal
TERABYTES = (20_000, 20_000, 20_000)


def test_a_crash_is_an_error_and_the_next_call_works(tmp_path):
    with pytest.raises(vk.VolkitError, match=r"a\.h5.*crashed"):
        worker_pool.call(Path("a.h5"), faulthandler._sigsegv)
    equal(vk.open(specimens.own(tmp_path)).read(), DATA)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="no limit of processor time")
def test_a_reader_that_loops_for_ever_is_stopped(tmp_path):
    # HDF5 never gets past a heap entry of no size.
    content = hdf5(tmp_path / "a.h5", {"data": (DATA, {"axes": "zyx"})}).read_bytes()
    start = re.search(b"GCOL", content).end() + 12
    (tmp_path / "a.h5").write_bytes(content[:start] + bytes(16) + content[start + 16 :])
    with pytest.raises(vk.VolkitError, match="got stuck"):
        vk.open(tmp_path / "a.h5")


def test_large_reads_are_shared_among_workers_and_threads(tmp_path, monkeypatch):
    data = np.random.default_rng(0).integers(0, 999, (23, 30, 41), "u2")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("chunked", data=data, chunks=(4, 7, 9))
        file["plain"] = data
    monkeypatch.setattr(isolated_array, "_TILE_BYTES", 2000)
    regions = np.s_[:, :, :], np.s_[3:20:2, 5:, ::-5], np.s_[::9, 6:8, 8:10]
    for name in ("chunked", "plain"):
        volume = vk.open(tmp_path / "a.h5", name)
        with ThreadPoolExecutor(3) as pool:
            for region, voxels in zip(regions, pool.map(volume.read, [0] * 3, [0] * 3, regions), strict=True):
                equal(voxels, data[region])


FORKING = """
import multiprocessing, volkit as vk
volume = vk.open("a.h5")
def total(z):
    return int(volume.read()[z].sum())
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(sum(pool.map(total, range(5))), sum(map(total, range(5))))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_forked_children_have_workers_of_their_own(tmp_path):
    specimens.own(tmp_path)
    run = machine.python("-c", FORKING, cwd=tmp_path)
    assert run.stdout.split() == [str(DATA.sum())] * 2, run.stderr


ORPHANING = """
import os, pathlib, threading, time, timeit
from volkit.datasets.isolation import worker_pool
print(worker_pool.call(pathlib.Path(), os.getpid), flush=True)
threading.Timer(0.3, os._exit, [0]).start()
worker_pool.call(pathlib.Path(), timeit.timeit, "pass", "pass", time.perf_counter, 10**11)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="no limit of processor time")
def test_a_busy_worker_ends_with_its_parent():
    psutil, pid = pytest.importorskip("psutil"), int(machine.python("-c", ORPHANING).stdout)
    with suppress(psutil.NoSuchProcess):
        worker, deadline = psutil.Process(pid), time.monotonic() + 30
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline, worker.kill()
            time.sleep(0.05)


def test_files_open_where_no_worker_can_start(tmp_path, monkeypatch):
    monkeypatch.setattr(worker_pool, "_pools", {})
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    worker_pool.start_ahead()
    equal(vk.open(specimens.own(tmp_path)).read(), DATA)


@pytest.mark.parametrize("dies", [False, True])
def test_a_worker_that_was_started_ahead_serves_the_next_call(dies, monkeypatch):
    monkeypatch.setattr(worker_pool, "_pools", {})
    worker_pool.start_ahead()
    worker_pool.start_ahead()
    (ahead,) = (idle := worker_pool._pools[os.getpid()].idle)
    if dies:
        ahead.stop()
    assert worker_pool.call(Path(), os.getppid) == os.getpid()
    (used,) = idle
    used.stop()
    assert (used is ahead) != dies


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    path = specimens.nifti(tmp_path)
    monkeypatch.setitem(sys.modules, "nibabel", None)
    with pytest.raises(vk.VolkitError, match=r"pip install 'volkit\[formats\]'"):
        vk.open(path)


@pytest.mark.parametrize("kind", ["hdf5", "zarr"])
def test_a_tiny_file_that_declares_terabytes(tmp_path, kind):
    path = tmp_path / "hollow"
    if kind == "zarr":
        pytest.importorskip("zarr").create_array(path, shape=TERABYTES, dtype="u2", chunks=(64, 64, 64))
    else:
        with h5py.File(path, "w") as file:
            file.create_dataset("data", TERABYTES, "u2", chunks=(64, 64, 64))
    volume = vk.open(path)
    equal(volume.read(region=np.s_[-2:, -2:, -2:]), 0)
    for work, cause in (
        (volume.read, "16,000,000,000,000 bytes"),
        (lambda: vk.render(volume), "declares 16.0 TB"),
        (lambda: vk.save(tmp_path / "out.h5", volume), "declares 16.0 TB"),
    ):
        with pytest.raises(vk.VolkitError, match=cause):
            work()


@pytest.mark.parametrize("name", ["nifti", "nifti_gz", "mrc"])
def test_a_header_that_declares_more_than_its_file_holds(tmp_path, name):
    path = specimens.WRITERS[name](tmp_path)
    content = bytearray(gzip.decompress(path.read_bytes()) if "gz" in name else path.read_bytes())
    place, sizes = (0, np.int32(TERABYTES)) if name == "mrc" else (42, np.int16(TERABYTES))
    content[place : place + sizes.nbytes] = sizes.tobytes()
    path.write_bytes(gzip.compress(content) if "gz" in name else content)
    with pytest.raises(vk.VolkitError, match="truncated"):
        vk.open(path)


def test_millions_of_tiny_chunks_are_refused(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("data", (200, 200, 200), "u1", chunks=(1, 1, 1))
    with pytest.raises(vk.VolkitError, match="8,000,000 chunks"):
        vk.open(tmp_path / "a.h5").read()


def test_cycles_of_links_end(tmp_path):
    cycles = {
        "soft": h5py.SoftLink("/other"),
        "other": h5py.SoftLink("/soft"),
        "g/out": h5py.ExternalLink("b.h5", "/"),
    }
    hdf5(
        tmp_path / "b.h5",
        {"back": h5py.ExternalLink("a.h5", "/"), "self": h5py.ExternalLink("b.h5", "/self")},
    )
    with h5py.File(hdf5(tmp_path / "a.h5", cycles | {"g/h/scan": DATA}), "r+") as file:
        file["g/h/up"] = file["g"]
        layout = h5py.VirtualLayout(DATA.shape, DATA.dtype)
        layout[:] = h5py.VirtualSource(".", "mask", DATA.shape)
        file.create_virtual_dataset("mask", layout)
    equal(vk.open(tmp_path / "a.h5").read(), DATA)
    for name in ("soft", "mask", "g/out/self"):
        with pytest.raises(vk.VolkitError, match=r"no volume|circle|leads nowhere"):
            vk.open(tmp_path / "a.h5", name).read()


def test_a_file_with_too_many_groups_is_not_searched_to_its_end(tmp_path, caplog):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        empty = file.create_group("a")
        for number in range(3 * size_limits.MAX_ENTRIES):
            file.id.links.create_hard(b"g%d" % number, empty.id, b".")
        file["z/deep"] = DATA
    with pytest.raises(vk.VolkitError, match=r"too many entries.*--dataset"):
        vk.open(tmp_path / "a.h5")
    equal(vk.open(tmp_path / "a.h5", "z/deep").read(), DATA)
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["volume"] = DATA
    equal(vk.open(tmp_path / "a.h5").read(), DATA)
    assert "too many entries" in caplog.text


def test_zarr_metadata_cannot_lead_out_of_its_store(tmp_path):
    specimens.zarr2(tmp_path)
    (inner := tmp_path / "b.zarr").mkdir()
    (inner / ".zgroup").write_text('{"zarr_format": 2}')
    (inner / ".zattrs").write_text(
        json.dumps({"multiscales": [{"datasets": [{"path": "../a.zarr/em/raw"}]}]})
    )
    with pytest.raises(vk.VolkitError, match=r"names the array .*missing"):
        vk.open(inner).read()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (os.devnull, "not a regular file"),
        ("https://example.org/a.zarr", "local files"),
        ("a\0b", "no file's name"),
    ],
)
def test_what_is_no_file_is_not_opened(name, cause):
    with pytest.raises(vk.VolkitError, match=cause):
        vk.open(name)


def test_nexus_entries_that_lead_to_each_other_are_visited_once(tmp_path):
    with h5py.File(
        hdf5(tmp_path / "a.h5", {"e": {"NX_class": "NXentry", "default": "0"}, "v": DATA}), "r+"
    ) as file:
        for number in range(100):
            file[f"e/{number}"] = file["e"]
    equal(vk.open(tmp_path / "a.h5").read(), DATA)
