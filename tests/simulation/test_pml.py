"""Perfectly matched layers on a user's own stencil, outside the ready-made models."""

import h5py
import numpy as np
import pytest
from scipy import ndimage

import volkit as vk
from tests.simulation.waves import waves


def test_a_users_own_wave_takes_absorbing_layers():
    own = vk.stencil(lambda u, prev, c: (2 * u - prev + (0.2 * c) ** 2 * vk.fd.laplacian(u, 4), u))
    start = np.zeros((22, 22, 24), "f4")
    start[10:12, 10:12, 10:13] = 1
    start = ndimage.gaussian_filter(start, 1.5)
    walled, open_sided = (
        vk.Simulation(own, {"u": start, "prev": start, "c": 2}, boundary="constant") for _ in range(2)
    )
    for face in ("z-", "z+", "y-", "y+", "x-", "x+"):
        open_sided.add(vk.AbsorbingLayer(face, 6, dt=0.2, velocity="c", accuracy=4))
    open_sided["c"] = 1.9
    for simulation in (walled, open_sided):
        simulation.step(150)
    assert open_sided["u"].norm() < 0.01 * walled["u"].norm()
    for simulation, cells, velocity, message in (
        (walled, 6, "velocity", "has no 'velocity'"),
        (walled, 24, "c", "fewer cells"),
        (open_sided, 6, "c", "already has a layer"),
        (waves(), 6, "c2", "boundary='constant'"),
    ):
        with pytest.raises(vk.VolkitError, match=message):
            simulation.add(vk.AbsorbingLayer("x-", cells, dt=0.2, velocity=velocity))


def test_a_checkpoint_holds_nothing_from_the_padding_of_rows(tmp_path):
    # The allocator hands these blocks on to the model's grids, whose rows are padded to the same length.
    earlier = [vk.Field(np.full((9, 9, 16), np.nan, np.float32)) for _ in range(8)]
    del earlier
    model = vk.models.Acoustic(np.ones((5, 5, 9), np.float32), absorbing=2, accuracy=4, path="buffer")
    model.shoot((2, 2, 4), [1, 2])
    model.step(3)
    model.save(tmp_path / "run.h5")
    with h5py.File(tmp_path / "run.h5") as file:
        assert [np.isfinite(layer[:]).all() for layer in file["layers"].values()] == [True] * 6
