"""Run by mpiexec as `mpi_scenarios.py SCENARIO FOLDER`. Each scenario asserts on every rank."""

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
from volkit.simulation.mpi import gathering
from volkit.simulation.mpi.communicator import ranks_of
from volkit.stencils.graph.boundaries import RULES

WORLD = MPI.COMM_WORLD
SHAPE = 29, 10, 13  # no number of ranks divides it


@vk.stencil
def drift(u, k):
    return 0.4 * u + k * (u[-1, 0, 0] + 2 * u[1, 0, 0] + u[0, 1, 0] + u[0, 0, -1])


@vk.stencil
def wide(u):
    return (u[-3, 1, 0] + 2 * u[2, 0, -1] + u) / 4


@vk.stencil
def coupled(a, b, c):
    place = vk.index(0)
    forcing = 0.01 * place + 0.001 * place[1, 0, 0] + 0.002 * vk.step_index()
    return 0.5 * (a[1, 0, 0] + b[-1, 0, 0]) + forcing, 0.3 * b[1, 0, 0] + a[-1, 0, 0] * c[-1, 0, 0]


def noise(shape=SHAPE, seed=0, dtype=np.float32):
    return np.random.default_rng(seed).random(shape).astype(dtype)


def assert_gathers(distributed, name, expected, tolerance=2e-5):
    found = distributed.gather(name)
    if WORLD.rank:
        assert found is None
    else:
        assert_allclose(found, expected, rtol=0, atol=tolerance * abs(expected).max())
    assert_allclose(
        distributed.local(name), expected[distributed.planes], rtol=0, atol=tolerance * abs(expected).max()
    )


def compare(stencil, arguments, steps=(11, 1, 9), probes=list, **options):
    """Checks a distributed run against single steps on one device. `probes` makes new ones for each."""
    alone = vk.Simulation(stencil, arguments, **options | {"fuse": 1, "path": "auto", "device": None})
    distributed = vk.Simulation(stencil, arguments, comm=WORLD, **options)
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
            vk.Simulation(wide, {"u": noise()}, boundary=rule, fuse=2, comm=WORLD),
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
    compare(drift, {"u": noise(dtype=machine.widest_float()), "k": 0.1})
    compare(drift, {"u": noise(dtype=np.float16), "k": 0.1}, steps=(3,))


def programs(folder):
    tiling = machine.fake_device("cpu", cache_size=20_000)
    for seed, device, fuse in (0, tiling, 1), (1, gpu_like(), None), (5, tiling, 2), (8, cpu_like(), 1):
        step = RandomStep(seed, (61, 9, 13), reductions=seed == 8, length=2)
        options = {"device": device, "fuse": fuse, "check_finite": True, **step.options}
        distributed = vk.Simulation(step.stencil(), step.arguments, comm=WORLD, **options)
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
        place = vk.index(0) / vk.size(0)
        return u - 0.1 * u.mean() + dt * (vk.fd.laplacian(u) + place), t + dt, count + (u > 0.3).sum()

    alone, distributed = (
        vk.Simulation(adaptive, {"u": noise(), "t": 0.0, "count": 0}, comm=comm) for comm in (None, WORLD)
    )
    for each in (alone, distributed):
        each.step(4)
    assert_gathers(distributed, "u", alone.gather("u"))
    assert (distributed["t"], distributed["count"]) == (pytest.approx(alone["t"]), alone["count"])
    with pytest.raises(vk.VolkitError, match="three axes"):
        vk.Simulation(adaptive, {"u": noise()[0], "t": 0.0, "count": 0}, comm=WORLD)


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
    for boundary in ("wrap", [(vk.Neumann("wall"), vk.Robin(1, 2, 3)), "mirror", "wrap"]):
        compare(stirred, arguments, steps=(2, 1), boundary=boundary)
    distributed = vk.Simulation(stirred, arguments, comm=WORLD)
    assert distributed.local("velocity").shape[0] == 2
    with pytest.raises(vk.VolkitError, match="by parts"):
        distributed["psi"]
    back[0, -1, 2, 3] = -4.5
    distributed["back"] = back
    with pytest.raises(vk.VolkitError, match=r"offset of 4\.5 planes along z, past the halo of 4"):
        distributed.step()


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
        alone, first, second = make(), make(comm=WORLD), make(comm=WORLD)
        alone.step(90)
        first.step(70)
        first.save(folder / f"{make.__name__}.h5")
        second.restore(folder / f"{make.__name__}.h5")
        second.step(20)
        expected, found = alone.gather("velocity"), second.gather("velocity")
        assert_allclose(second.local("velocity"), expected[:, second.planes], atol=1e-4 * abs(expected).max())
        assert found is None if WORLD.rank else found.shape == expected.shape


def scattered():
    """Returns probes on every plane and between all planes, so also where two ranks meet."""
    depths = np.arange(0, SHAPE[0] - 0.9, 0.5)
    points = np.column_stack([depths, depths % 9, depths % 11.5])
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
        arguments = {"u": noise((131, 20, 16)), "prev": 0.5, "c2": 0.2}
        assert compare(wave, arguments, (20, 9), scattered, boundary=boundary, device=device).fused > 1


def fields(folder):
    distributed = vk.Simulation(wave, {"u": noise() - 0.3, "prev": 0, "c2": 0.1}, comm=WORLD)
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
    for index in (np.s_[20, 3, 4], np.s_[::-3, 2, ::-2], np.s_[5:5], np.s_[..., 1:3], np.s_[-1]):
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
        distributed, found = shot_in(velocity, comm=WORLD, **options)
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
        alone, distributed = make(), make(comm=WORLD)
        alone.step(20)
        distributed.step(20)
        assert_gathers(distributed, name, alone.gather(name))


class RecordedReads:
    """A dataset that notes which planes are read."""

    def __init__(self, array):
        self._array, self.shape, self.dtype, self.seen = array, array.shape, array.dtype, set()

    def __getitem__(self, where):
        self.seen.update(range(self.shape[0])[where[0]])
        return self._array[where]


def own_parts(folder):
    start, speeds = RecordedReads(noise((64, 6, 7))), RecordedReads(1 + noise((64, 6, 7)))
    for make, dataset, margin in (
        (lambda: vk.models.Diffusion(vk.Volume(start), 1.0, comm=WORLD), start, 0),
        (lambda: vk.models.Acoustic(speeds, accuracy=2, absorbing=3, comm=WORLD), speeds, 3),
    ):
        planes = make().planes
        assert set(range(planes.start, planes.stop - 2 * margin)) <= dataset.seen
        assert dataset.seen <= set(range(planes.start - margin - 4, planes.stop - margin + 4))

    gathering._CHUNK_BYTES, shape = 1 << 18, (256, 128, 128)
    for _ in range(2):  # the first run builds kernels and loads modules
        tracemalloc.stop()
        tracemalloc.start()
        model = vk.models.GrayScott(shape, fuse=1, comm=WORLD)
        tracemalloc.reset_peak()
        model.save(folder / "large.h5")
        assert tracemalloc.get_traced_memory()[1] < 4 * np.prod(shape) / 4


def checkpoint_written(folder):
    model, _ = shot_in(1500 + 500 * noise(), comm=WORLD)
    model.step(50)
    model.save(folder / "run.h5")


def checkpoint_restored(folder):
    alone, expected = shot_in(1500 + 500 * noise())
    distributed, found = shot_in(1500 + 500 * noise(), comm=WORLD)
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

    with refused("thinner than the halo of 3"):
        vk.Simulation(wide, {"u": noise((3 * WORLD.size - 1, 4, 4))}, comm=WORLD)
    with refused("differ in the fields' shapes"):
        vk.Simulation(wide, {"u": noise((20 + last, 4, 4))}, comm=WORLD)
    with refused("Unknown boundary"):
        vk.Simulation(wide, {"u": noise()}, boundary="warp" if last else "wrap", comm=WORLD)
    with refused("mpi4py communicator"):
        vk.Simulation(wide, {"u": noise()}, comm="world")
    bad = noise()
    bad[-1, 0, 0] = -1
    with refused("diffusivity must be finite and not negative"):
        vk.models.Diffusion(noise(), bad, comm=WORLD)

    with refused("absorbing is a number of cells"):
        vk.models.Acoustic(1 + noise(), absorbing=-1 if last else 2, comm=WORLD)
    with refused("differ in the numbers"):
        vk.Simulation(drift, {"u": noise(), "k": 0.1 + last}, comm=WORLD)
    with refused("differ in cval"):
        vk.Simulation(wide, {"u": noise()}, boundary="constant", cval=float(last), comm=WORLD)

    distributed = vk.Simulation(drift, {"u": noise(), "k": 0.1}, check_finite=True, comm=WORLD)
    other = vk.Simulation(drift, {"u": noise(), "k": noise()}, check_finite=True, comm=WORLD)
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


def unseeded(folder):
    with mock.patch.object(logging.getLogger("volkit"), "warning") as warn:
        vk.Simulation(drift, {"u": noise(), "k": noise(seed=WORLD.rank)}, comm=WORLD)
    assert [call.args[1:] for call in warn.call_args_list] == [(WORLD.rank, "k")] * (WORLD.rank > 0)


def local_ranks(folder):
    assert ranks_of(WORLD.Split(WORLD.rank // 2)).local_rank == WORLD.rank


def fatal_error(folder, how):
    if how == "before" and WORLD.rank == 1:
        vk.open(folder / "missing.h5")
    distributed = vk.Simulation(drift, {"u": noise(), "k": 0.1}, comm=WORLD)
    vk.Simulation(drift, {"u": noise(), "k": 0.1}, comm=WORLD.Dup())  # on which the others do not wait
    if WORLD.rank == 1 and how == "exchange":
        distributed._loop.stepper.domain.exchange.finish = lambda *_: 1 / 0
    elif WORLD.rank == 1:
        {"raise": lambda: 1 / 0, "exit": sys.exit, "finalize": lambda: sys.exit(MPI.Finalize())}[how]()
    distributed.step(10)


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
    sys.stdout.write("passed\n")
