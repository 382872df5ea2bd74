"""Tests that no Ctrl-C is lost while a file is written, even one that arrives in a finaliser."""

import signal

import h5py
import numpy as np
import pytest

import volkit as vk


class InterruptsWhenFreed:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
        sum(range(9))


VOXELS = np.ones((3, 4, 5), "f4")
WRITES = {
    "save": lambda path: vk.save(path, VOXELS),
    "append": lambda path: vk.SeriesWriter(path).append(VOXELS),
    "checkpoint": lambda path: vk.models.Diffusion(VOXELS, 1).save(path),
}


@pytest.mark.parametrize("name", WRITES)
@pytest.mark.parametrize("method", ["__init__", "close"])
def test_ctrl_c_in_a_finaliser_ends_the_write(tmp_path, name, method, monkeypatch):
    real, pending = getattr(h5py.File, method), [InterruptsWhenFreed]

    def interrupted(*given, **more):
        real(*given, **more)
        if pending:
            pending.pop()()

    monkeypatch.setattr(h5py.File, method, interrupted)
    with pytest.raises(KeyboardInterrupt):
        WRITES[name](tmp_path / "a.h5")
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    WRITES[name](tmp_path / "b.h5")
