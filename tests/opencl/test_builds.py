"""Building kernels ahead of need, and saying so when a wait is long."""

import logging
import threading
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

import volkit as vk
from tests import machine
from volkit.cli import build_notice
from volkit.host import build_notices
from volkit.opencl.devices.device import runtime_of
from volkit.opencl.programs import compiler
from volkit.opencl.programs.builds import KernelSource


@pytest.fixture(params=[True, False], ids=["in processes", "in threads"])
def runtime(request, tmp_path, monkeypatch):
    monkeypatch.setenv("VOLKIT_CACHE_DIR", str(tmp_path))
    return runtime_of(machine.fake_device(builds_serially=request.param))


def writing(number):
    return KernelSource(f"__kernel void fill(__global int *out) {{ out[0] = {number}; }}", "fill")


def written(runtime, source):
    block = runtime.allocator.buffer(4)
    runtime.launch(runtime.kernel(*source), (1,), (1,), [block])
    return runtime.download(block, 1, np.int32)[0]


def test_what_was_built_ahead_is_not_built_again(runtime, caplog):
    assert runtime.build_ahead(map(writing, (1, 2)))
    runtime.connection.builder.join()
    with caplog.at_level(logging.DEBUG, "volkit"):
        caplog.clear()
        assert [written(runtime, writing(each)) for each in (1, 2)] == [1, 2]
    assert "Building" not in caplog.text
    assert not runtime_of(machine.fake_device()).build_ahead([writing(1)])


def test_the_foreground_may_ask_at_any_time(runtime):
    runtime.build_ahead(map(writing, range(8)))
    assert [written(runtime, writing(each)) for each in reversed(range(8))] == list(reversed(range(8)))
    runtime.connection.builder.join()


def test_a_fault_in_the_background_is_reported_when_the_kernel_is_needed(runtime):
    runtime.build_ahead([broken := writing("no_such_name")])
    runtime.connection.builder.join()
    with pytest.raises(vk.VolkitError, match="could not build"):
        runtime.kernel(*broken)


def test_stopping_leaves_no_process_or_thread(runtime):
    before = set(psutil.Process().children())
    runtime.build_ahead(map(writing, range(100)))
    time.sleep(0.3)
    runtime.connection.builder.stop()
    assert set(psutil.Process().children()) <= before
    assert not compiler.is_cached(runtime.queue.device, writing(99).text, ())
    assert written(runtime, writing(0)) == 0


def test_waits_for_the_compiler_are_announced(runtime):
    waits = []

    @contextmanager
    def notice():
        waits.append(threading.current_thread())
        yield

    with build_notices.announced_by(notice):
        written(runtime, writing(3))
        count = len(waits)
        written(runtime, writing(3))
    assert len(waits) == count > 0


def test_a_command_speaks_once_when_its_waits_add_up(monkeypatch, caplog):
    monkeypatch.setattr(build_notice, "_PATIENCE_SECONDS", 0.3)
    notice = build_notice.BuildNotice()
    with caplog.at_level(logging.INFO, "volkit"):
        for _ in range(8):
            with notice.waiting():
                time.sleep(0.1)
    assert caplog.text.count("Building kernels") == 1
