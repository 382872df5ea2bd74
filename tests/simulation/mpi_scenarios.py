"""Run by mpiexec as `mpi_scenarios.py SCENARIO FOLDER SPLIT`. Each scenario asserts on every rank.

SPLIT is "auto", or has a digit for each axis, as in 221.
"""

import gc
import logging
import sys
import tracemalloc
from pathlib import Path
from unittest import mock

import h5py
import numpy as np
import pytest
from mpi4py import MPI
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import volkit as vk
from tests import machine
from tests.simulation.waves import wave
from tests.stencils.random_programs import RandomStep
from volkit.simulation.mpi import gathering, halo_messages, shared_window
from volkit.simulation.mpi.communicator import ranks_of
from volkit.simulation.mpi.mpi_ranks import MpiRanks
from volkit.stencils.graph.boundaries import RULES

WORLD = MPI.COMM_WORLD
SHAPE = 29, 17, 19  # no number of ranks divides any axis
SPLIT = None if sys.argv[3] == "auto" else tuple(map(int, sys.argv[3]))
SHARED = {"comm": WORLD, "split": SPLIT}
halo_messages._MIN_ROWS_FOR_PARTS = 200  # so that some of these small grids send their rows' ends in parts


@vk.stencil
def drift(u, k):
    return 0.4 * u + k * (u[-1, 0, 0] + 2 * u[1, 0, 0] + u[0, 1, 0] + u[0, 0, -1])


@vk.stencil
def wide(u):
    return (u[-3, 1, 0] + 2 * u[2, 0, -1] + u) / 4


@vk.stencil
def coupled(a, b, c):
    place = vk.index(0) + 2 * vk.index(1) - vk.index(2) / vk.size(2)
    forcing = 0.01 * place + 0.001 * place[1, -1, 1] + 0.002 * vk.step_index()
    return 0.5 * (a[1, 1, 1] + b[-1, 0, -1]) + forcing, 0.3 * b[1, -1, 0] + a[-1, 0, 0] * c[-1, 1, -1]


def noise(shape=SHAPE, seed=0, dtype=np.float32):
    return np.random.default_rng(seed).random(shape).astype(dtype)


def assert_gathers(distributed, name, expected, tolerance=2e-5):
    found = distributed.gather(name)
    if WORLD.rank:
        assert found is None
    else:
        assert_allclose(found, expected, rtol=0, atol=tolerance * abs(expected).max())
    assert_allclose(
        distributed.local(name), expected[distributed.region], rtol=0, atol=tolerance * abs(expected).max()
    )


def compare(stencil, arguments, steps=(11, 1, 9), probes=list, **options):
    """Checks a distributed run against single steps on one device. `probes` makes new ones for each."""
    alone = vk.Simulation(stencil, arguments, **options | {"fuse": 1, "path": "auto", "device": None})
    distributed = vk.Simulation(stencil, arguments, **SHARED, **options)
    pairs = list(zip(probes(), probes(), strict=True))
    for first, second in pairs:
        alone.add(first)
        distributed.add(second)
    for count in steps:
        alone.step(count)
        distributed.step(count)
    for name in alone._state.evolving:
        assert_gathers(
            distributed, name, alone.gather(name), 2e-3 if alone[name].dtype == np.float16 else 2e-5
        )
    for first, second in pairs:
        if isinstance(first, vk.Receiver):
            assert_allclose(second.traces, first.traces, rtol=0, atol=2e-5 * abs(first.traces).max())
    return distributed


def gpu_like():
    return vk.Device() if vk.Device().kind == "gpu" else machine.fake_device("gpu")


def cpu_like():
    return vk.Device() if vk.Device().kind == "cpu" else machine.fake_device("cpu")


def boundaries(folder):
    for rule in RULES:
        for fuse in (1, 4):
            distributed = compare(drift, {"u": noise(), "k": 0.11}, boundary=rule, cval=0.7, fuse=fuse)
            assert distributed.fused == fuse
    weights = np.zeros((7, 3, 3))
    weights[0, 2, 1], weights[5, 1, 0], weights[3, 1, 1] = 0.25, 0.5, 0.25
    for rule in ("wrap", "mirror"):
        distributed, expected = (
            vk.Simulation(wide, {"u": noise()}, boundary=rule, fuse=2, **SHARED),
            noise(),
        )
        distributed.step(5)
        for _ in range(5):
            expected = ndimage.correlate(expected, weights, mode=rule)
        assert_gathers(distributed, "u", expected)


def mixed_fields(folder):
    arguments = {"a": noise(), "b": noise(seed=1), "c": noise((SHAPE[0], 1, 1), 2) / 2}
    for boundary in ("wrap", "antimirror", {"a": "wrap", "b": "mirror", "c": "constant"}):
        for device in (cpu_like(), gpu_like()):
            compare(coupled, arguments, boundary=boundary, cval=0.2, fuse=3, device=device)
    compare(coupled, arguments | {"c": noise((1, *SHAPE[1:])) / 2}, boundary="constant", cval=0.2)
    for shape in (1, SHAPE[1], 1), (SHAPE[0], 1, SHAPE[2]):
        profile = noise(shape) / 2
        distributed = compare(coupled, arguments | {"c": profile}, steps=(2,), boundary="wrap")
        assert distributed["c"].sum() == pytest.approx(profile.sum(), rel=1e-5)
        assert_array_equal(distributed["c"][...], profile)
        gathered = distributed.gather("c")
        assert gathered is None if WORLD.rank else np.array_equal(gathered, profile)
    compare(drift, {"u": noise(dtype=machine.widest_float()), "k": 0.1})
    compare(drift, {"u": noise(dtype=np.float16), "k": 0.1}, steps=(3,))


def programs(folder):
    tiling = machine.fake_device("cpu", cache_size=20_000)
    for seed, device, fuse in (0, tiling, 1), (1, gpu_like(), None), (5, tiling, 2), (8, cpu_like(), 1):
        step = RandomStep(seed, (61, 33, 35), "walls" if seed == 5 else None, reductions=seed == 8, length=2)
        options = {"device": device, "fuse": fuse, "check_finite": True, **step.options}
        distributed = vk.Simulation(step.stencil(), step.arguments, **SHARED, **options)
        distributed.step(5)
        for name, expected in zip("uv", step.by_numpy(5), strict=True):
            assert_gathers(distributed, name, expected)
    rk4 = vk.integrate(lambda u: vk.fd.laplacian(u))
    for boundary, device in ("wrap", tiling), ("constant", gpu_like()):
        compare(rk4, {"u": noise(), "dt": 0.1}, probes=scattered, boundary=boundary, fuse=2, device=device)


def reductions(folder):
    @vk.stencil
    def adaptive(u, t, count):
        dt = 0.1 / u.max()
        place = (vk.index(0) + vk.index(1) - vk.index(2)) / vk.size(0)
        extremes = u.min() + 1e-3 * ((u > 0.3).astype(int) + vk.index(2).astype(int)).max()
        return (
            u - 0.1 * u.mean() + 0.1 * extremes + dt * (vk.fd.laplacian(u) + place),
            t + dt,
            count + (u > 0.3).sum(),
        )

    alone, distributed = (
        vk.Simulation(adaptive, {"u": noise(), "t": 0.0, "count": 0}, **options) for options in ({}, SHARED)
    )
    for each in (alone, distributed):
        each.step(4)
    assert_gathers(distributed, "u", alone.gather("u"))
    assert (distributed["t"], distributed["count"]) == (pytest.approx(alone["t"]), alone["count"])


@vk.stencil
def stirred(velocity, psi, material, wall, back):
    pressure = vk.solve.poisson(velocity[0] - velocity[0][-1, 0, 0], boundary=vk.Dirichlet("wall"), tol=1e-7)
    carried = [vk.sample(each, *back) * np.take([0.5, 0.9], material) for each in velocity]
    noisy = carried[1] + 0.1 * vk.random.normal(seed=2)[1, 0, 0]
    return [carried[0] - pressure[1, 0, 0] + pressure, noisy], 0.5j * (psi[-1, 0, 0] + psi[1, 0, 0]) + noisy


def solver_features(folder):
    back = 7 * noise((3, *SHAPE), 3) - 3.5
    arguments = {
        "velocity": noise((2, *SHAPE)),
        "psi": 1,
        "material": noise() > 0.5,
        "wall": noise(),
        "back": back,
    }
    for boundary in (
        "wrap",
        [(vk.Neumann("wall"), vk.Robin(1, 2, 3)), "mirror", ("nearest", vk.Dirichlet(2))],
    ):
        compare(stirred, arguments, steps=(2, 1), boundary=boundary)
    distributed = vk.Simulation(stirred, arguments, **SHARED)
    assert distributed.local("velocity").shape[0] == 2
    with pytest.raises(vk.VolkitError, match="by parts"):
        distributed["psi"]
    for axis in np.flatnonzero(np.array(distributed.split) > 1):
        too_far = back.copy()
        too_far[axis, -1, 2, 3] = -4.5
        distributed["back"] = too_far
        with pytest.raises(vk.VolkitError, match=rf"4\.5 voxels along {'zyx'[axis]}, past the halo of 4"):
            distributed.step()


def constant_samples(folder):
    """No check of the offsets runs before this sample, which reads further than the kernel's fixed reads."""
    far = vk.stencil(lambda u: vk.sample(u, 3.5, -2.25, 3))
    distributed, expected = vk.Simulation(far, {"u": noise()}, boundary="wrap", **SHARED), noise()
    distributed.step(3)
    for _ in range(3):
        expected = ndimage.shift(expected, (-3.5, 2.25, -3), order=1, mode="grid-wrap")
    assert_gathers(distributed, "u", expected)


def more_models(folder):
    def elastic(**options):
        model = vk.models.Elastic(
            2 + noise((14, 5, 6)), 1, 1 + noise((14, 5, 6)), absorbing=9, free_surface="y-", **options
        )
        model.shoot((3, 2, 2), vk.models.ricker(0.2, model.dt, 60))
        return model

    def flow(**options):
        return vk.models.LatticeBoltzmann(noise() > 0.8, 0.1, (1e-3, 0, 0), **options)

    for make in (elastic, flow):
        alone, first, second = make(), make(**SHARED), make(comm=WORLD)
        alone.step(90)
        first.step(70)
        first.save(folder / f"{make.__name__}.h5")
        second.restore(folder / f"{make.__name__}.h5")
        second.step(20)
        expected, found = alone.gather("velocity"), second.gather("velocity")
        assert_allclose(
            second.local("velocity"), expected[:, *second.region], atol=1e-4 * abs(expected).max()
        )
        assert found is None if WORLD.rank else found.shape == expected.shape


def scattered():
    """Returns probes on every plane and between all planes, so also where two ranks meet."""
    depths = np.arange(0, SHAPE[0] - 0.9, 0.5)
    points = np.column_stack([depths, depths % 16, depths * 3 % 18])
    return [
        vk.Source("u", points[::3], noise((15, len(points[::3])), 3)),
        vk.Source("u", (0, 1, 1), np.ones(30)),
        vk.Receiver("u", points),
        vk.Receiver("u", (SHAPE[0] - 1, 2.5, 3)),
    ]


def probes(folder):
    arguments = {"u": noise(), "prev": noise(), "c2": noise(seed=1) / 4}
    for boundary in ("reflect", "wrap"):
        for options in (
            {"fuse": 1},
            {"fuse": 7, "device": cpu_like()},
            {"fuse": 3, "device": gpu_like()},
            {"fuse": 3, "device": gpu_like() if WORLD.rank % 2 else cpu_like()},
        ):
            compare(wave, arguments, probes=scattered, boundary=boundary, **options)
    on_prev = lambda: [vk.Source("prev", (14.5, 3, 3), np.ones(9)), *scattered()]  # noqa: E731
    compare(wave, arguments, probes=on_prev, fuse=4)
    for path in ("image", "local"):
        assert compare(wave, arguments, probes=scattered, path=path).plan.path == machine.path_taken(path)
    compare(wave, arguments, steps=(2,), probes=scattered, device=vk.Device(checked=True), boundary="wrap")


def tiles(folder):
    """The cache is so small that the interior takes many tiles."""
    device = machine.fake_device("cpu", cache_size=40_000)
    for boundary in ("mirror", "wrap"):
        arguments = {"u": noise((131, 50, 32)), "prev": 0.5, "c2": 0.2}
        assert compare(wave, arguments, (20, 9), scattered, boundary=boundary, device=device).fused > 1


def tall_parts(folder):
    """A part has more rows than a pipeline's work-group, and its rim has fewer."""
    for boundary in ("mirror", "wrap"):
        options = {"boundary": boundary, "device": gpu_like(), "fuse": 4, "check_finite": True}
        assert compare(drift, {"u": noise((9, 451, 21)), "k": 0.11}, (8,), **options).fused == 4


def fields(folder):
    distributed = vk.Simulation(wave, {"u": noise() - 0.3, "prev": 0, "c2": 0.1}, **SHARED)
    expected = noise() - 0.3
    live = distributed["u"]
    assert (live.shape, live.dtype, distributed.shape) == (SHAPE, np.float32, SHAPE)
    assert (live.min(), live.max()) == (expected.min(), expected.max())
    assert live.sum() == pytest.approx(expected.sum(dtype=float), rel=1e-6)
    assert (live.size, live.mean()) == (expected.size, pytest.approx(expected.mean(dtype=float), abs=1e-6))
    squares, turned = np.vdot(*[expected.astype(float)] * 2), (expected * (1 + 2j)).astype("c8")
    assert live.dot(live) == live.dot(expected) == pytest.approx(squares, rel=1e-5)
    assert live.dot(turned) == live.astype("c8").dot(turned) == pytest.approx(squares * (1 + 2j), rel=1e-5)
    np.testing.assert_array_equal(live.astype("f2").numpy(), expected.astype("f2"))
    assert live.norm() == pytest.approx(np.linalg.norm(expected.astype(float)), rel=1e-6)
    for index in (
        np.s_[20, 3, 4],
        np.s_[::-3, 2, ::-2],
        np.s_[5:5],
        np.s_[..., 1:3],
        np.s_[-1],
        np.s_[3, ::-1, 15:2:-4],
    ):
        assert_array_equal(live[index], expected[index])
    assert np.mean(live) == expected.mean()

    alone = vk.Simulation(wave, {"u": expected, "prev": 0, "c2": 0.1})
    kept = live.copy()
    for each in (alone, distributed):
        each.step(3)
        each["prev"] = each["u"]
        each["c2"] = noise(seed=4) / 4
        each.step(3)
        each["c2"].set(noise(seed=5) / 4)
        each.step(3)
    assert_allclose(live, alone["u"], atol=1e-5)
    assert_array_equal(kept, expected)

    seen = []
    distributed.step(
        9,
        **{"every": 3, "callback": lambda sim: seen.append(sim.steps), "progress": True}
        if WORLD.rank == 0
        else {},
    )
    assert seen == ([12, 15, 18] if WORLD.rank == 0 else [])


def shot_in(velocity, **options):
    line = vk.Receiver("u", [(10.0 * z, 40, 45) for z in range(0, SHAPE[0], 2)])
    model = vk.models.Acoustic(velocity, 10.0, accuracy=4, absorbing=9, receivers=[line], **options)
    model.shoot([(20, 40, 50), (255, 30, 60)], vk.models.ricker(30, model.dt, 80))
    return model, line


def models(folder):
    velocity = 1500 + 500 * noise()
    for options in ({}, {"free_surface": "z-", "path": "image"}):
        alone, expected = shot_in(velocity, **options)
        distributed, found = shot_in(velocity, **SHARED, **options)
        for each in (alone, distributed):
            each.step(60)
            each["velocity"] = velocity[::-1]
            each.step(30)
        assert distributed.dt == alone.dt
        assert_gathers(distributed, "u", alone.gather("u"))
        assert_allclose(found.traces, expected.traces, rtol=0, atol=2e-5 * abs(expected.traces).max())
    for make, name in (
        (lambda **options: vk.models.GrayScott((45, 40, 41), **options), "v"),
        (lambda **options: vk.models.Diffusion(noise(), noise(seed=1), **options), "u"),
    ):
        alone, distributed = make(), make(**SHARED)
        alone.step(20)
        distributed.step(20)
        assert_gathers(distributed, name, alone.gather(name))


class RecordedReads:
    """A dataset that notes which voxels are read."""

    def __init__(self, array):
        self._array, self.shape, self.dtype, self.seen = (
            array,
            array.shape,
            array.dtype,
            np.zeros(array.shape, bool),
        )

    def __getitem__(self, where):
        self.seen[where] = True
        return self._array[where]


def own_parts(folder):
    start, speeds = RecordedReads(noise((64, 26, 27))), RecordedReads(1 + noise((64, 26, 27)))
    for make, dataset, margin in (
        (lambda: vk.models.Diffusion(vk.Volume(start), 1.0, **SHARED), start, 0),
        (lambda: vk.models.Acoustic(speeds, accuracy=2, absorbing=3, **SHARED), speeds, 3),
    ):
        region = make().region
        assert dataset.seen[tuple(slice(side.start, side.stop - 2 * margin) for side in region)].all()
        dataset.seen[
            tuple(slice(max(side.start - margin - 4, 0), side.stop - margin + 4) for side in region)
        ] = False
        # A model also looks for a coefficient's range in a share of the planes.
        assert dataset.seen.sum() <= (dataset is speeds) * dataset.seen.size / WORLD.size

    gathering._CHUNK_BYTES, shape = 1 << 18, (256, 128, 128)
    for _ in range(2):  # the first run builds kernels and loads modules
        tracemalloc.stop()
        tracemalloc.start()
        model = vk.models.GrayScott(shape, fuse=1, **SHARED)
        tracemalloc.reset_peak()
        model.save(folder / "large.h5")
        assert tracemalloc.get_traced_memory()[1] < 4 * np.prod(shape) / 4


def checkpoint_written(folder):
    model, _ = shot_in(1500 + 500 * noise(), **SHARED)
    model.step(50)
    model.save(folder / "run.h5")


def checkpoint_restored(folder):
    alone, expected = shot_in(1500 + 500 * noise())
    distributed, found = shot_in(1500 + 500 * noise(), **SHARED)
    alone.step(90)
    distributed.restore(folder / "run.h5")
    distributed.step(40)
    assert_gathers(distributed, "u", alone.gather("u"))
    assert_allclose(found.traces, expected.traces, rtol=0, atol=2e-5 * abs(expected.traces).max())


def caught_errors(folder):
    """Each error is raised on every rank, after which the simulation goes on."""
    last = WORLD.rank == WORLD.size - 1

    def refused(message):
        return pytest.raises(vk.VolkitError, match=message)

    with refused("thinner than the halo of .3, 1, 1."):
        vk.Simulation(wide, {"u": noise((3 * WORLD.size - 1, 1, 1))}, **SHARED)
    with refused("thinner than the halo of 3"):
        vk.Simulation(wide, {"u": noise((3 * WORLD.size - 1, 9, 9))}, comm=WORLD, split=(WORLD.size, 1, 1))
    with refused("one part for each of the"):
        vk.Simulation(wide, {"u": noise()}, comm=WORLD, split=(WORLD.size, 1, 2))
    with refused("differ in boundary, fuse, split"):
        vk.Simulation(wide, {"u": noise()}, comm=WORLD, split=(WORLD.size, 1, 1)[:: 1 if last else -1])
    with refused("differ in the fields' shapes"):
        vk.Simulation(wide, {"u": noise((20 + last, 4, 4))}, **SHARED)
    with refused("Unknown boundary"):
        vk.Simulation(wide, {"u": noise()}, boundary="warp" if last else "wrap", **SHARED)
    with refused("mpi4py communicator"):
        vk.Simulation(wide, {"u": noise()}, comm="world")
    bad = noise()
    bad[-1, 0, 0] = -1
    with refused("diffusivity must be finite and not negative"):
        vk.models.Diffusion(noise(), bad, **SHARED)

    with refused("absorbing is a number of cells"):
        vk.models.Acoustic(1 + noise(), absorbing=-1 if last else 2, **SHARED)
    with refused("differ in the numbers"):
        vk.Simulation(drift, {"u": noise(), "k": 0.1 + last}, **SHARED)
    with refused("differ in cval"):
        vk.Simulation(wide, {"u": noise()}, boundary="constant", cval=float(last), **SHARED)

    distributed = vk.Simulation(drift, {"u": noise(), "k": 0.1}, check_finite=True, **SHARED)
    other = vk.Simulation(drift, {"u": noise(), "k": noise()}, check_finite=True, **SHARED)
    with refused("must make the same calls"):
        (other if last else distributed).step(2)
    with refused("must make the same calls"):
        other["k" if last else "u"].max()
    with refused("differ in the kind or value of 'k'"):
        distributed["k"] = 0.1 + last
    seen = []
    other.step(4, every=2, callback=(lambda sim: seen.append(sim.steps)) if last else None)
    assert seen == [2, 4] * last
    with refused("must make the same calls"):
        distributed.step(2) if last else distributed.gather("u")
    with refused("must make the same calls"):
        distributed.step(2 + last)
    with pytest.raises(ZeroDivisionError if last else vk.VolkitError, match="division by zero"):
        distributed.step(4, every=2, callback=lambda sim: 1 / (not last))
    with refused("does not exist"):
        distributed.save(folder / "nowhere" / "run.h5")

    distributed.save(folder / "run.h5")
    if WORLD.rank == 0:
        with h5py.File(folder / "run.h5") as file:
            offset = file["values/u"].id.get_chunk_info(0).byte_offset
        with (folder / "run.h5").open("r+b") as file:
            file.seek(offset)
            file.write(b"damage")
    distributed.step(1)
    with refused("run.h5"):
        distributed.restore(folder / "run.h5")
    alone = vk.Simulation(drift, {"u": noise(), "k": 0.1})
    alone.step(3)
    assert_gathers(distributed, "u", alone.gather("u"))

    bad[-1, 0, 0] = np.inf
    distributed["u"] = bad
    with refused("u became NaN or overflowed in step 4"):
        distributed.step(2)


def many_communicators(folder):
    """Uses more communicators than MPICH has at a time. A simulation outlasts the one that it was given."""
    kept = vk.Simulation(drift, {"u": noise(), "k": 0.1}, comm=(comm := WORLD.Dup()))
    comm.Free()
    for _ in range(2100):
        ranks_of(comm := WORLD.Dup())
        comm.Free()
    kept.step(1)
    assert_gathers(kept, "u", np.asarray(drift(noise(), 0.1)))


def corners(folder):
    """A full box of weights reads every edge and corner."""
    weights = noise((3, 3, 3), 1)
    weights /= weights.sum()
    box = vk.stencil(lambda u: sum(w * u[z - 1, y - 1, x - 1] for (z, y, x), w in np.ndenumerate(weights)))
    for rule, fuse, device in ("wrap", 1, None), ("wrap", 3, gpu_like()), ("mirror", 2, cpu_like()):
        distributed, expected = (
            vk.Simulation(box, {"u": noise()}, boundary=rule, fuse=fuse, device=device, **SHARED),
            noise(),
        )
        distributed.step(4)
        for _ in range(4):
            expected = ndimage.correlate(expected, weights, mode=rule)
        assert_gathers(distributed, "u", expected)
    assert distributed.split == (SPLIT or (2, 2, 2))


def fewer_axes(folder):
    for shape, point in ((37, 41), (18.5, 20.2)), ((97,), (48.5,)):
        star = vk.stencil(lambda u, k: u + k * vk.fd.laplacian(u) + 0.01 * vk.index(0) / vk.size(0))
        probes = lambda: [vk.Source("u", point, np.ones(9)), vk.Receiver("u", point)]  # noqa: B023, E731
        arguments = {"u": noise(shape), "k": noise(shape[-1:], 1) / 5}
        for rule, device in ("wrap", cpu_like()), ("mirror", gpu_like()):
            options = {"boundary": rule, "device": device, "fuse": 3, "check_finite": True}
            distributed = compare(star, arguments, probes=probes, **options)
        assert distributed.split == ((2, 2), (4,))[len(shape) == 1]
        distributed["u"].set(expected := noise(shape, 2))
        live = distributed["u"]
        assert (live.shape, live.max(), live[..., 5].tolist()) == (
            shape,
            expected.max(),
            expected[..., 5].tolist(),
        )
        distributed.save(folder / "flat.h5")
        distributed["u"] = distributed["k"]
        distributed.restore(folder / "flat.h5")
        assert_array_equal(live, expected)

    @vk.stencil
    def sound(u, prev, velocity):
        return 2 * u - prev + velocity**2 * vk.fd.laplacian(u, 4), u

    arguments = {"u": noise((37, 41)), "prev": noise((37, 41)), "velocity": 0.3}
    layers = lambda: [vk.AbsorbingLayer(face, 6) for face in ("y-", "y+", "x+")]  # noqa: E731
    compare(sound, arguments, probes=layers, boundary="constant")
    carried = vk.stencil(lambda u, back: vk.sample(u, back, -back, reach=6))
    compare(carried, {"u": noise((37, 41)), "back": 12 * noise((37, 41), 1) - 6}, steps=(3,), boundary="wrap")


def bad_ghosts(folder):
    """Ghosts that no step needs may overflow, but only a rank's own voxels count."""
    level = vk.stencil(lambda u: u + 1e30 * (1e30 * (u[0, 0, 1] - u - 1) * (vk.index(2) < vk.size(2) - 1)))
    ramp = np.broadcast_to(np.arange(SHAPE[2], dtype=np.float32), SHAPE).copy()
    distributed = vk.Simulation(level, {"u": ramp}, check_finite=True, fuse=1, **SHARED)
    distributed.step(3)
    assert_gathers(distributed, "u", ramp)
    for voxel in (0, 0, 0), (14, 8, 9), (28, 16, 18):
        distributed["u"] = ramp + np.isin(np.arange(ramp.size), np.ravel_multi_index(voxel, SHAPE)).reshape(
            SHAPE
        )
        with pytest.raises(vk.VolkitError, match="u became NaN or overflowed"):
            distributed.step(2)


def two_nodes(folder):
    """Some neighbours share a window, and the others get messages."""
    node = WORLD.Split(WORLD.rank // 2)
    with mock.patch.object(MpiRanks, "node", return_value=(node, node.allgather(WORLD.rank))):
        corners(folder)


def no_room_for_a_window(folder):
    full = mock.patch.object(shared_window, "_MAX_SHARE", 1e-12 if WORLD.rank else 0.5)
    with full, mock.patch.object(logging.getLogger("volkit"), "warning") as warn:
        compare(drift, {"u": noise(), "k": 0.1})
    assert warn.call_count == (WORLD.rank == 0)


def many_windows(folder):
    """Each rank drops its simulations at another time, and none is freed while one still has it."""
    kept = []
    for _ in range(6):
        kept = [*kept[-1:] * WORLD.rank, vk.Simulation(drift, {"u": noise(), "k": 0.1}, **SHARED)]
        kept[-1].step(1)
        gc.collect()
        assert len(shared_window._dropped) <= 2
    assert_gathers(kept[-1], "u", np.asarray(drift(noise(), 0.1)))


def own_finalize(folder):
    """The program ends MPI by itself, while a simulation and its window are alive."""
    alive = vk.Simulation(drift, {"u": noise(), "k": 0.1}, device=gpu_like(), **SHARED)
    alive.step()
    MPI.Finalize()
    assert_allclose(alive.local("u"), drift(noise(), 0.1)[alive.region], atol=1e-6)


def unseeded(folder):
    with mock.patch.object(logging.getLogger("volkit"), "warning") as warn:
        vk.Simulation(drift, {"u": noise(), "k": noise(seed=WORLD.rank)}, **SHARED)
    assert [call.args[1:] for call in warn.call_args_list] == [(WORLD.rank, "k")] * (WORLD.rank > 0)


def local_ranks(folder):
    assert ranks_of(WORLD.Split(WORLD.rank // 2)).local_rank == WORLD.rank


def fatal_error(folder, how):
    if how == "before" and WORLD.rank == 1:
        vk.open(folder / "missing.h5")
    distributed = vk.Simulation(drift, {"u": noise(), "k": 0.1}, **SHARED)
    vk.Simulation(drift, {"u": noise(), "k": 0.1}, comm=WORLD.Dup())  # on which the others do not wait
    if WORLD.rank == 1 and how == "exchange":
        distributed._loop.stepper.domain.exchange.finish = lambda *_: 1 / 0
    elif WORLD.rank == 1:
        {"raise": lambda: 1 / 0, "exit": sys.exit, "finalize": lambda: sys.exit(MPI.Finalize())}[how]()
    distributed.step(10)


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[4:])
    sys.stdout.write("passed\n")
