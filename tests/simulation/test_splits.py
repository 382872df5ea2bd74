"""The choice of a split, and the packing of halos. Neither needs MPI."""

import itertools
import math

import numpy as np
import pytest

import volkit as vk
from tests import machine
from volkit.opencl import field as fields
from volkit.opencl.devices.device import runtime_of
from volkit.opencl.voxels import halo_staging
from volkit.opencl.voxels.storage import MemoryLayout, image_obstacle
from volkit.simulation.mpi.splits import best_split

OPEN, STAR = (False,) * 3, (1, 1, 1)


def faces_between_parts(shape, split, wraps):
    """Labels each voxel with its part, and counts the neighbours whose labels differ."""
    along = [np.arange(size) * count // size for size, count in zip(shape, split, strict=True)]
    labels = np.ravel_multi_index(np.meshgrid(*along, indexing="ij"), split)
    return sum(
        np.count_nonzero(np.diff(labels, axis=axis, append=labels.take([0 if wraps[axis] else -1], axis)))
        for axis in range(3)
    )


@pytest.mark.parametrize("shape", [(12, 12, 12), (40, 12, 13), (1, 24, 30), (12, 13, 50)])
@pytest.mark.parametrize("wraps", [OPEN, (True, False, True)])
def test_the_chosen_split_has_the_least_surface(shape, wraps):
    for ranks in (2, 3, 4, 6, 8, 12):
        counts = (range(1, min(ranks, size) + 1) for size in shape)
        others = (each for each in itertools.product(*counts) if math.prod(each) == ranks)
        least = min(faces_between_parts(shape, each, wraps) for each in others)
        assert faces_between_parts(shape, best_split(shape, ranks, wraps, STAR), wraps) == least


def test_a_tie_cuts_z_before_y_and_y_before_x():
    found = [best_split((64,) * 3, ranks, OPEN, STAR) for ranks in (2, 4, 8, 16, 32, 64)]
    assert found == [(2, 1, 1), (2, 2, 1), (2, 2, 2), (4, 2, 2), (4, 4, 2), (4, 4, 4)]


def test_no_part_is_thinner_than_the_reach():
    assert best_split((30, 20, 20), 2, OPEN, (16, 1, 1)) == (1, 2, 1)
    with pytest.raises(vk.VolkitError, match=r"Use 4 rank"):
        best_split((8, 8, 7), 5, OPEN, (4, 4, 4))


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ((2, 1), "one part for each of the 1 rank"),
        ((-1, -1), "one part"),
        ((1, 1, 1), "each of the 2 axes"),
        (1, "axes"),
    ],
)
def test_a_split_must_suit_the_axes_and_the_ranks(split, message):
    with pytest.raises(vk.VolkitError, match=message):
        vk.Simulation(vk.stencil(lambda u: u / 2), {"u": np.ones((3, 4), "f4")}, split=split)


def test_without_mpi_the_region_is_the_whole_grid():
    simulation = vk.Simulation(vk.stencil(lambda u: u / 2), {"u": np.ones((3, 4), "f4")}, split=(1, 1))
    assert (simulation.region, simulation.split) == (np.s_[0:3, 0:4], (1, 1))


@pytest.mark.parametrize("kind", ["cpu", "gpu"])
@pytest.mark.parametrize("layout", [MemoryLayout.PADDED, MemoryLayout.IMAGE])
@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8"])
def test_a_box_travels_through_the_host_and_changes_nothing_around_it(kind, layout, dtype):
    runtime, dtype = runtime_of(machine.fake_device(kind)), np.dtype(dtype)
    values = np.random.default_rng(0).integers(0, 200, (4, 5, 19)).astype(dtype)
    if layout is MemoryLayout.IMAGE and image_obstacle(runtime, values.shape, dtype):
        layout = MemoryLayout.DENSE
    grid, host = fields.upload(runtime, values, dtype).to(layout), np.zeros(16 + 18 * dtype.itemsize, "u1")
    staging = halo_staging.HaloStaging(runtime, halo_staging.copy_streams(runtime), host.size, host.size)
    with halo_staging.pinned(runtime, host):
        staging.pack([halo_staging.PackedBox(grid, (range(1, 3), range(2, 5), range(3, 6)), 16)], host)
        staging.wait()
        np.testing.assert_array_equal(host[16:].view(dtype), values[1:3, 2:5, 3:6].ravel())
        staging.unpack([halo_staging.PackedBox(grid, (range(2, 4), range(3), range(15, 18)), 16)], host)
        staging.wait()
    values[2:4, :3, 15:18] = values[1:3, 2:5, 3:6]
    fields.download(grid, found := np.empty_like(values))
    np.testing.assert_array_equal(found, values)
