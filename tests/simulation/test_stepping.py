import gc
import signal
import weakref

import numpy as np
import pytest
from scipy import ndimage

import volkit as vk
from tests import machine
from tests.simulation.waves import C2, SHAPE, U0, heat, wave, waved, waves
from tests.stencils.reference import PATHS, noise
from volkit.opencl.devices.runtime import BoundLaunch
from volkit.opencl.memory.allocator import Allocator, Block
from volkit.opencl.voxels.storage import Storage


@pytest.mark.parametrize("restrict", [None, "no-image-writes", "legacy"])
@pytest.mark.parametrize("path", PATHS)
def test_every_path_and_restriction_steps_as_numpy_does(path, restrict):
    simulation = waves(boundary="constant", path=path, device=vk.Device(restrict=restrict))
    u = simulation["u"]
    for count in (1, 0, 4, 2):
        simulation.step(count)
        np.testing.assert_allclose(u.numpy(), waved(simulation.steps, "constant"), atol=1e-5)
    assert simulation.steps == 7
    np.testing.assert_allclose(simulation.gather("prev"), waved(6, "constant"), atol=1e-5)


def test_steps_cut_into_many_launches_on_the_other_kind_of_device(other_kind):
    simulation = waves(
        boundary="wrap", device=machine.fake_device(other_kind.kind, operations_per_second=1e3)
    )
    simulation.step(3)
    np.testing.assert_allclose(simulation.gather("u"), waved(3, "wrap"), atol=1e-5)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, c, shift: (b, c, a),
        lambda a, b, c, shift: (a, a, shift(b) + c),
        lambda a, b, c, shift: (b + c, a - c, shift(c)),
        lambda a, b, c, shift: (c, shift(a)),
        lambda a, b, c, shift: (shift(b), 2 * b),
    ],
)
@pytest.mark.parametrize("path", ["buffer", "image"])
def test_outputs_replace_the_first_arguments_however_they_are_wired(function, path):
    values = [noise(SHAPE, seed=seed) for seed in range(3)]
    traced = vk.stencil(lambda a, b, c: function(a, b, c, lambda u: u[1, 0, 1]))
    simulation = vk.Simulation(traced, dict(zip("abc", values, strict=True)), boundary="wrap", path=path)
    simulation.step(5)
    for _ in range(5):
        outputs = function(*values, lambda u: np.roll(u, (-1, -1), (0, 2)))
        values[: len(outputs)] = outputs
    np.testing.assert_allclose([simulation.gather(name) for name in "abc"], values, atol=1e-5)


@pytest.mark.parametrize("path", ["buffer", "local", "image"])
def test_a_wave_holds_three_grids_and_steps_neither_allocate_nor_copy(path, monkeypatch):
    grids = 3 + (machine.path_taken(path) == "image")
    zeros = np.zeros((11, 13, 24), np.float32)
    simulation = vk.Simulation(wave, {"u": zeros, "prev": 0, "c2": zeros}, path=path)
    simulation.step(3)
    gc.collect()
    assert sum(isinstance(each, Block) and each.nbytes == zeros.nbytes for each in gc.get_objects()) == grids
    for owner, name in ((Allocator, "_get_block"), (Storage, "fill_from"), (BoundLaunch, "__init__")):
        monkeypatch.setattr(owner, name, None)
    simulation.step(10)


def test_arguments_change_between_steps():
    simulation, answer = vk.Simulation(heat, {"u": U0}), U0.astype(float)
    for alpha in (0.1, 0.05, C2, 0.5 * C2, C2[0, 0], 0.02):
        simulation["alpha"] = alpha
        simulation.step(3)
        for _ in range(3):
            answer += alpha * ndimage.laplace(answer)
    np.testing.assert_allclose(simulation.gather("u"), answer, atol=1e-6)


def test_the_live_field_may_be_set_used_and_shared():
    simulation = waves()
    u = simulation["u"]
    simulation.step(3)
    u.set(2 * U0)
    simulation["prev"] = 2 * U0
    heat(u, path="image")
    simulation.step(2)
    theirs = u.to_pyopencl()
    simulation.step(3)
    np.testing.assert_allclose(theirs.get(), 2 * waved(5), atol=2e-5)


def test_inputs_are_copied():
    field = vk.Field(U0)
    vk.Simulation(wave, {"u": field, "prev": field, "c2": vk.Volume(C2)}).step(3)
    np.testing.assert_array_equal(field.numpy(), U0)


@pytest.mark.parametrize(
    ("given", "held", "tolerance"), [("f2", "f2", 2e-3), ("i2", "f4", 1e-6), ("f8", "f8", 1e-14)]
)
def test_types(given, held, tolerance):
    machine.needs_float64(given == "f8")
    start = (2 * U0).astype(given)
    simulation = vk.Simulation(heat, {"u": start})
    simulation.step()
    assert simulation["u"].dtype == (held if machine.capabilities().narrow_stores else "f4")
    np.testing.assert_allclose(
        simulation.gather("u"), start + 0.1 * ndimage.laplace(start.astype(float)), atol=tolerance
    )


def test_step_index_counts_from_zero():
    simulation = vk.Simulation(
        vk.stencil(lambda u, step: u + step * vk.step_index()), {"u": 0 * U0, "step": 2}
    )
    simulation.step(3)
    simulation.step(2)
    np.testing.assert_array_equal(simulation.gather("u"), 2 * sum(range(5)))


def test_callbacks_see_whole_steps_and_progress_goes_to_standard_error(capsys):
    simulation, seen = waves(), {}
    for count in (4, 6):
        simulation.step(
            count, every=3, callback=lambda now: seen.update({now.steps: now.gather("u")}), progress=True
        )
    assert list(seen) == [3, 6, 9]
    np.testing.assert_allclose(seen[6], waved(6), atol=1e-5)
    output, errors = capsys.readouterr()
    assert (output, "100%" in errors) == ("", True)


INTERRUPTED = """
import signal, numpy as np
from tests import machine
from tests.simulation.waves import waved, waves
from volkit.opencl.devices.runtime import BoundLaunch
simulation = waves(device=machine.fake_device(operations_per_second=1e5), fuse=1)
launches, enqueue = [], BoundLaunch.enqueue
def interrupting(launch):
    launches.append(enqueue(launch))
    if len(launches) == 7:
        signal.raise_signal(signal.SIGINT)
BoundLaunch.enqueue = interrupting
try:
    simulation.step(1000)
except KeyboardInterrupt:
    assert len(launches) > 7 > simulation.steps > 0
    np.testing.assert_allclose(simulation.gather("u"), waved(simulation.steps), atol=1e-5)
    print(signal.getsignal(signal.SIGINT).__name__)
"""


def test_ctrl_c_in_the_middle_of_a_step_leaves_a_whole_one():
    run = machine.python("-c", INTERRUPTED)
    assert run.stdout.strip() == signal.default_int_handler.__name__, run.stderr


@pytest.mark.parametrize("path", PATHS)
def test_overflow_is_reported_with_field_and_step(path):
    start = np.zeros(SHAPE, np.float32)
    start[-1, -1, -1] = 1
    growth = vk.stencil(lambda calm, wild: (calm + 1, 1e10 * wild))
    simulation = vk.Simulation(growth, {"calm": 0, "wild": start}, path=path, check_finite=True)
    simulation.step(3)
    with pytest.raises(FloatingPointError, match="wild became NaN or overflowed in step 4"):
        simulation.step(5)


def test_a_rows_padding_passes_the_finite_check():
    edge = vk.stencil(lambda u: u + 1 / np.maximum(SHAPE[2] - vk.index(2), 0))
    simulation = vk.Simulation(edge, {"u": U0}, check_finite=True)
    simulation.step(2)
    assert np.isfinite(simulation.gather("u")).all()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: vk.Simulation(lambda u: u, {"u": U0}), "@vk.stencil"),
        (lambda: vk.Simulation(wave, [U0]), "dict by name"),
        (lambda: vk.Simulation(wave, {"u": U0, "prev": U0}), "needs a value for 'c2'"),
        (lambda: vk.Simulation(heat, {"u": U0, "beta": 1}), "no argument 'beta'"),
        (lambda: vk.Simulation(vk.stencil(lambda u: (u, u)), {"u": U0}), "2 output"),
        (lambda: waves()["v"], "It has: u, prev, c2"),
        (lambda: waves().__setitem__("u", np.zeros((2, 3, 4))), "the grid is"),
        (lambda: waves().step(-1), "backwards"),
        (lambda: waves().step(5, every=2), "needs a callback"),
    ],
)
def test_mistakes_are_explained(attempt, message):
    with pytest.raises(vk.VolkitError, match=message):
        attempt()


def test_a_deleted_simulation_frees_its_grids_at_once():
    simulation = vk.Simulation(vk.stencil(lambda u: u[0, 0, 1]), {"u": np.ones((4, 4, 8), "f4")}, fuse=1)
    simulation.step(2)
    spare = weakref.ref(simulation._loop.stepper._grids.spares[0].block)
    gc.disable()
    try:
        del simulation
        assert spare() is None
    finally:
        gc.enable()
