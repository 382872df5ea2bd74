import signal

import pytest

import volkit as vk
from tests import machine

KILLED = """
import os, signal, sys, pathlib, h5py, numpy as np, volkit as vk
from volkit.datasets.writing.series import SeriesWriter
series = SeriesWriter(pathlib.Path("run.h5"), overwrite=False)
for time in range(3):
    if time == 2:
        make = getattr(h5py.Group, sys.argv[1])
        setattr(h5py.Group, sys.argv[1], lambda *a, **k: (make(*a, **k), signal.raise_signal(9)))
    series.append(vk.Volume(np.full((2, 3, 4), time + 1)), time)
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="no SIGKILL here")
@pytest.mark.parametrize("moment", ["create_dataset", "create_virtual_dataset"])
def test_a_kill_during_a_snapshot_leaves_the_earlier_ones(tmp_path, moment):
    assert machine.python("-c", KILLED, moment, cwd=tmp_path).returncode == -signal.SIGKILL
    series = vk.open(tmp_path / "run.h5")
    assert [series.read(t).mean() for t in range(series.timepoints)] == [1, 2]
