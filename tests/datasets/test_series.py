import signal

import numpy as np
import pytest

import volkit as vk
from tests import machine

KILLED = """
import signal, sys, h5py, numpy as np, volkit as vk
series = vk.SeriesWriter("run.h5")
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


def test_a_series_keeps_its_first_geometry_and_refuses_what_is_unlike(tmp_path):
    voxels, series = np.arange(24, dtype="f4").reshape(2, 3, 4), vk.SeriesWriter(tmp_path / "run.h5")
    series.append(vk.Volume(voxels, (2, 1, 1), "mm"))
    for unlike, time in (voxels[1:], 1), (voxels.astype("f8"), 1), (voxels, np.nan), (None, 1):
        with pytest.raises(vk.VolkitError):
            series.append(unlike, time)
    series.append(vk.Field(2 * voxels), 0.5)
    opened = vk.open(tmp_path / "run.h5")
    assert (opened.spacing, opened.unit, list(opened.times)) == ((2, 1, 1), "mm", [0, 0.5])
    np.testing.assert_array_equal([opened.read(0), opened.read(1)], [voxels, 2 * voxels])
    with pytest.raises(FileExistsError):
        vk.SeriesWriter(tmp_path / "run.h5")
