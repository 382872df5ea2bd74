"""Tests several threads on one device, and several processes on one cache."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import volkit as vk
from tests import machine
from tests.faults import jobs
from tests.rendering.shapes import blobs

pytestmark = pytest.mark.slow

THREADS = 6


@pytest.fixture
def at_once():
    """Runs `work(number)` in threads that start together, and take turns far more often than usual."""
    interval, start = sys.getswitchinterval(), threading.Barrier(THREADS)
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(THREADS) as pool:
        yield lambda work: list(pool.map(lambda number: (start.wait(), work(number))[1], range(THREADS)))
    sys.setswitchinterval(interval)


def test_threads_do_every_job_on_one_device(at_once, either_kind):
    def work(number):
        for turn in range(24):
            jobs.ALL[(number // 2 + turn) % len(jobs.ALL)](jobs.noise(100 * number + turn), either_kind)

    at_once(work)


def test_threads_read_one_field_by_different_paths(at_once):
    u = jobs.noise(0)
    field, answer = vk.Field(u), jobs.heated(u, 1)

    def work(number):
        for turn in range(40):
            path = ("image", "buffer", "local")[(number + turn) % 3]
            np.testing.assert_allclose(jobs.heat(field, 0.1, path=path), answer, atol=1e-5)
            np.testing.assert_array_equal(field, u)

    at_once(work)


def test_threads_share_one_renderer(at_once):
    scenes = [
        vk.Scene(mode=("dvr", "mip")[number % 2], clim=(0, 1 + number), camera=vk.Camera(50 * number))
        for number in range(THREADS)
    ]
    alone, renderer = [vk.render(blobs(), scene, (48, 40)) for scene in scenes], vk.Renderer(blobs())

    def work(number):
        for _ in range(10):
            np.testing.assert_array_equal(renderer.render(scenes[number], (48, 40)), alone[number])

    at_once(work)


def test_processes_fill_one_cold_cache(tmp_path):
    def run(_=None):
        script = "import logging; logging.basicConfig(); logging.getLogger('volkit').setLevel('DEBUG')"
        script += "; from tests.faults import jobs; jobs.stencil(jobs.noise(0)); jobs.filters(jobs.noise(0))"
        done = machine.python("-c", script, VOLKIT_CACHE_DIR=tmp_path / "new" / "cache")
        assert done.returncode == 0, done.stderr
        return done.stderr.count("Building a kernel")

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(run, range(4))) > 0
    assert not list(tmp_path.rglob("*.partial"))
    assert run() == 0
