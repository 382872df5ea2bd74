import signal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import volkit as vk
from tests import machine
from tests.release import stored_runs
from tests.simulation.waves import C2, U0, heat, wave, waved, waves


def driven(**options):
    line = vk.Receiver("u", [(1, 2.5, 3), (2, 2, 9)])
    return waves(
        sources=[vk.Source("u", (2, 3, 4.5), np.sin(np.arange(20)))], receivers=[line], **options
    ), line


def test_a_restored_run_continues_bit_for_bit_on_the_saved_plan(tmp_path):
    (first, first_line), (second, second_line) = driven(path="local"), driven()
    first.step(3)
    first["c2"] = 0.07
    first.step(2)
    first.save(tmp_path / "run.h5")
    second.step(9)
    live = second["u"]
    second.restore(tmp_path / "run.h5")
    assert (second.steps, second["c2"], second.plan.path) == (5, 0.07, "local")
    first.step(6)
    second.step(6)
    np.testing.assert_array_equal(live.numpy(), first.gather("u"))
    np.testing.assert_array_equal(second_line.traces, first_line.traces)


@vk.stencil
def damped(u, prev, c2):
    return 1.9 * u - 0.9 * prev + c2 * vk.fd.laplacian(u), u


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: vk.Simulation(heat, {"u": U0}), "its list of arguments"),
        (lambda: vk.Simulation(damped, {"u": U0, "prev": U0, "c2": C2}), "computes something else"),
        (lambda: vk.Simulation(wave, {"u": U0[1:], "prev": 0, "c2": 0.1}), r"its grid is \[5, 7, 19\]"),
        (lambda: waves(boundary="wrap"), "its boundary"),
        (lambda: waves(spacing=2), "its spacing"),
        (lambda: driven()[0], "receivers"),
    ],
)
def test_another_simulations_checkpoint_is_refused(tmp_path, other, message):
    waves().save(tmp_path / "run.h5")
    with pytest.raises(vk.VolkitError, match=message):
        other().restore(tmp_path / "run.h5")


def test_a_damaged_checkpoint_changes_nothing(tmp_path):
    path, simulation = tmp_path / "run.h5", waves()
    simulation.save(path)
    simulation.step(2)
    path.write_bytes(path.read_bytes().replace(U0[2, 2].tobytes(), bytes(U0[2, 2].nbytes)))
    with pytest.raises(vk.VolkitError, match="may be damaged"):
        simulation.restore(path)
    np.testing.assert_allclose(simulation.gather("u"), waved(2), atol=1e-5)


def test_only_checkpoints_are_replaced_unasked(tmp_path):
    vk.save(tmp_path / "scan.h5", U0)
    with pytest.raises(FileExistsError, match="no checkpoint"):
        waves().save(tmp_path / "scan.h5")
    with pytest.raises(vk.VolkitError, match="no checkpoint"):
        waves().restore(tmp_path / "scan.h5")
    np.testing.assert_array_equal(vk.open(tmp_path / "scan.h5").read(), U0)


KILLED = """
import os, signal, h5py
from tests.simulation.waves import waves
simulation = waves()
for _ in range(2):
    simulation.step(2)
    simulation.save("run.h5")
simulation.step(2)
create = h5py.Group.create_dataset
h5py.Group.create_dataset = lambda *a, **k: (create(*a, **k), os.kill(os.getpid(), signal.SIGKILL))
simulation.save("run.h5")
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="no SIGKILL here")
def test_a_kill_during_a_save_leaves_the_last_checkpoint(tmp_path):
    assert machine.python("-c", KILLED, cwd=tmp_path).returncode == -signal.SIGKILL
    simulation = waves()
    simulation.restore(tmp_path / "run.h5")
    np.testing.assert_allclose(simulation.gather("u"), waved(4), atol=1e-5)


def test_an_equation_is_known_by_what_it_computes(tmp_path):
    def renamed(u, k):
        return k * u[0, 0, 1] + 2.0 * u

    def simulation(function, k=0.5):
        return vk.Simulation(vk.stencil(function), {"u": U0, "k": k})

    first = simulation(lambda u, k: u * 2 + k * u[0, 0, 1], C2)
    first.step(2)
    first.save(path := tmp_path / "run.h5")
    (same := simulation(renamed)).restore(path)
    np.testing.assert_array_equal(same["u"], first["u"])
    for other in (lambda u, k: u * 3 + k * u[0, 0, 1], lambda u, k: u * 2 + k * u[0, 1, 0]):
        with pytest.raises(vk.VolkitError, match="computes something else"):
            simulation(other).restore(path)


def test_numbers_integers_and_two_axes_are_restored(tmp_path):
    @vk.stencil
    def step(u, visits, t, dt):
        return u + dt * vk.fd.laplacian(u), visits + (u > 0), t + dt, 0.1 / (1 + abs(u).max())

    start = {"u": U0[0], "visits": np.full(U0[0].shape, 2**40), "t": 0, "dt": 0.01}
    first, second = (vk.Simulation(step, start) for _ in range(2))
    first.step(3)
    first.save(tmp_path / "run.h5")
    second.step(1)
    second.restore(tmp_path / "run.h5")
    for each in (first, second):
        each.step(2)
    for name in start:
        np.testing.assert_array_equal(second.gather(name), first.gather(name), strict=True)


@pytest.mark.parametrize("number", [2**70, -(2**70), Fraction(1, 4)], ids=str)
def test_a_number_that_numpy_has_no_type_for_is_saved_as_a_float(tmp_path, number):
    step = vk.stencil(lambda u, t, k: (u + t / k, t + k))
    first, second = (vk.Simulation(step, {"u": np.zeros(3, "f4"), "t": n, "k": n}) for n in (number, 1))
    first.step()
    first.save(tmp_path / "run.h5")
    second.restore(tmp_path / "run.h5")
    second.step()
    assert (second["t"], second["k"], second["u"].max()) == (3 * number, number, 3)


def test_restoring_undoes_changes_of_kind_and_type(tmp_path):
    step = vk.stencil(lambda labels, t, n, k: (labels + k, t + k, n + k))
    labels = np.full(3, 2**30 + 1, "i4")
    simulation = vk.Simulation(step, {"labels": labels, "t": 0.5, "n": 2**60, "k": 1})
    live = simulation["labels"]
    simulation.save(tmp_path / "run.h5")
    for change in 0.5, np.full(3, 0.5, "f4"):
        simulation["k"] = change
        simulation.step()
        simulation.restore(tmp_path / "run.h5")
        simulation.step()
        assert [(type(simulation[name]), simulation[name]) for name in "tn"] == [
            (float, 1.5),
            (int, 2**60 + 1),
        ]
        np.testing.assert_array_equal(live.numpy(), labels + 1, strict=True)


def test_version_1_gives_a_number_back_that_has_become_a_field():
    simulation, _ = stored_runs.plane_with_a_clock()
    simulation["t"] = np.ones(simulation.shape, "f4")
    simulation.restore(Path(stored_runs.__file__).with_name("version_1") / "plane_with_a_clock.h5")
    assert (type(simulation["t"]), simulation["t"]) == (float, 0.25 * stored_runs.CHECKPOINT_STEP)
