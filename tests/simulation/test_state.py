"""What evolves as a number, an integer or a float, and what a coefficient is beyond the faces."""

import numpy as np
import pytest
from scipy import ndimage

import volkit as vk
from tests import machine
from tests.simulation.waves import SHAPE, U0, heat, wave
from tests.stencils.reference import PATHS, noise


def test_time_evolves_as_a_number_in_double_precision():
    step = vk.stencil(lambda u, t, n, dt: (u + np.cos(t), t + dt, n + 1))
    simulation = vk.Simulation(step, {"u": U0, "t": 1000, "n": 2**60, "dt": 1e-5})
    simulation.step(50)
    assert (simulation["t"], simulation["n"]) == (pytest.approx(1000.0005, abs=1e-10), 2**60 + 50)
    np.testing.assert_allclose(simulation["u"], U0 + np.cos(1000 + 1e-5 * np.arange(50)).sum(), atol=1e-4)


@pytest.mark.parametrize("path", PATHS)
def test_a_time_step_from_a_reduction_stays_on_the_device(path, monkeypatch):
    @vk.stencil
    def adaptive(u, t, dt):
        return u + dt * vk.fd.laplacian(u), t + dt, 0.1 / (1 + abs(u).max())

    simulation = vk.Simulation(adaptive, {"u": U0, "t": 0, "dt": 0.01}, path=machine.path_taken(path))
    u, t, dt = U0.astype(float), 0, 0.01
    for count, given in (3, None), (2, 0.02), (4, None):
        if given:
            simulation["dt"] = dt = given
        with monkeypatch.context() as patched:
            patched.setattr("volkit.opencl.devices.runtime.Runtime.download", None)
            simulation.step(count)
            simulation.step()
        for _ in range(count + 1):
            u, t, dt = u + dt * ndimage.laplace(u), t + dt, 0.1 / (1 + abs(u).max())
    np.testing.assert_allclose([simulation["t"], simulation["dt"]], [t, dt], rtol=1e-5)
    np.testing.assert_allclose(simulation["u"], u, atol=1e-5)


def test_numbers_on_the_device_outlast_a_new_plan():
    step = vk.stencil(lambda u, total, k: (k * u, total + u.sum()))
    simulation = vk.Simulation(step, {"u": np.ones(8, "f4"), "total": 0.0, "k": 2.0})
    simulation.step(2)
    simulation["k"] = np.full(8, 0.5, "f4")
    simulation.step(2)
    assert simulation["total"] == 8 * (1 + 2 + 4 + 2)


def test_a_number_that_feels_its_boundary_becomes_a_field():
    step = vk.stencil(lambda u, grid: u + 0.25 * vk.fd.laplacian(u))
    simulation = vk.Simulation(step, {"u": 0, "grid": np.zeros(3, "f4")}, boundary="constant", cval=4)
    simulation.step()
    assert simulation.gather("u").tolist() == [1, 0, 1]


def test_a_source_makes_a_field_of_a_number():
    simulation = vk.Simulation(vk.stencil(lambda u, grid: u / 2), {"u": 0, "grid": np.zeros(3, "f4")})
    simulation.add(vk.Source("u", [1], [8]))
    simulation.step(2)
    assert simulation.gather("u").tolist() == [0, 4, 0]


@vk.stencil
def life(alive):
    neighbours = sum(alive[y, x] for y in (-1, 0, 1) for x in (-1, 0, 1)) - alive
    return (neighbours == 3) | ((alive == 1) & (neighbours == 2))


@pytest.mark.parametrize(
    ("dtype", "path", "restrict"), [(bool, "auto", None), ("u1", "image", None), ("i2", "auto", "legacy")]
)
def test_the_game_of_life_keeps_its_type(dtype, path, restrict):
    cells, line = noise((20, 27)) > 0, vk.Receiver("alive", [(3, 4), (10, 26)])
    options = {
        "path": path if path == "auto" else machine.path_taken(path),
        "device": vk.Device(restrict=restrict),
    }
    simulation = vk.Simulation(
        life, {"alive": cells.astype(dtype)}, boundary="wrap", receivers=line, **options
    )
    simulation.step(9)
    for _ in range(9):
        neighbours = ndimage.correlate(cells.astype(int), np.ones((3, 3), int), mode="wrap") - cells
        cells = (neighbours == 3) | (cells & (neighbours == 2))
    np.testing.assert_array_equal(simulation.gather("alive"), cells.astype(dtype), strict=True)
    assert line.traces[-1].tolist() == [cells[3, 4], cells[10, 26]]


def test_labels_spread_without_rounding(either_kind):
    labels = (2**62 + np.arange(np.prod(SHAPE))).reshape(SHAPE)
    spread = vk.stencil(lambda u, before: (np.maximum(u, u[0, 0, 1]), u))
    simulation = vk.Simulation(spread, {"u": labels, "before": 0}, boundary="nearest", device=either_kind)
    simulation.step(3)
    for name, count in ("u", 3), ("before", 2):
        np.testing.assert_array_equal(
            simulation.gather(name), labels[..., np.arange(count, 19 + count).clip(max=18)], strict=True
        )


def test_integers_that_would_be_changed_become_floats():
    small = np.full(4, 200, "u1")
    doubled = vk.Simulation(vk.stencil(lambda u: u + u), {"u": small})
    doubled.step()
    np.testing.assert_array_equal(doubled.gather("u"), np.full(4, 400, "f4"), strict=True)
    counter = vk.Simulation(vk.stencil(lambda u, k: u + k), {"u": small.astype("i4"), "k": 1})
    live = counter["u"]
    counter["u"] = 7.0
    counter.step()
    assert (live.dtype, live.max()) == (np.int32, 8)
    counter["k"] = 0.5
    counter.step()
    assert (live.dtype, live.max()) == (np.float32, 8.5)
    shifted = vk.Simulation(vk.stencil(lambda u: u[1]), {"u": small})
    shifted["u"] = np.full(4, -0.5)
    assert shifted["u"].max() == -0.5


def test_the_step_index_is_exact_however_large():
    simulation = vk.Simulation(vk.stencil(lambda u: u + vk.step_index() % 2), {"u": np.zeros(4, "f4")})
    simulation._loop.steps = 2**40
    simulation.step(100)
    assert simulation["u"].max() == 50


@vk.stencil
def conduction(u, k):
    return u + 0.1 * sum((k + k[0, 0, side]) / 2 * (u[0, 0, side] - u) for side in (-1, 1))


def test_a_uniform_coefficient_is_as_a_number():
    runs = [
        vk.Simulation(conduction, {"u": U0, "k": k}, boundary="constant", cval=300)
        for k in (1.0, np.ones_like(U0))
    ]
    for run in runs:
        run.step(3)
    np.testing.assert_allclose(*(run["u"] for run in runs), rtol=1e-5, atol=1e-6)


def test_a_periodic_axis_is_periodic_for_every_field():
    arguments = {"u": U0, "k": 1 + noise(SHAPE, seed=1)}
    simulation = vk.Simulation(conduction, arguments, boundary={"u": ("mirror", "mirror", "wrap")})
    simulation.step(100)
    assert simulation["u"].sum() == pytest.approx(U0.sum(), abs=1e-3)


def test_a_captured_value_is_followed_at_the_next_step():
    weights = np.ones(2)
    simulation = vk.Simulation(vk.stencil(lambda u: weights[0] * u), {"u": np.ones(4, "f4")})
    simulation.step(3, callback=lambda _: weights.__iadd__(1))
    simulation.step()
    assert simulation["u"].max() == 1 * 2 * 3 * 4


@pytest.mark.parametrize("path", ["auto", "local", "image"])
def test_a_plane_is_a_problem_of_two_axes(path, either_kind):
    u, line = noise((23, 37)), vk.Receiver("u", (13, 6))
    options = {
        "spacing": (2, 0.5),
        "origin": (1, 1),
        "sources": vk.Source("u", (5, 2), [1]),
        "receivers": line,
    }
    path = path if path == "auto" else machine.path_taken(path)
    simulation = vk.Simulation(
        heat, {"u": u}, boundary=("constant", "wrap"), path=path, device=either_kind, **options
    )
    simulation.step(4)
    for step in range(4):
        u = u + 0.1 * sum(
            ndimage.correlate1d(u, [1, -2, 1], axis, mode=mode)
            for axis, mode in enumerate(("constant", "wrap"))
        )
        u[2, 2] += step == 0
    assert (simulation.shape, simulation.spacing, simulation["u"].shape) == (u.shape, (2, 0.5), u.shape)
    np.testing.assert_allclose(simulation.gather("u"), u, atol=1e-6)
    np.testing.assert_allclose(line.traces[-1], u[6, 10], atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"boundary": ("wrap",) * 3}, "each of the 2 axes"),
        ({"spacing": (1, 1, 1)}, "2 axes, so spacing"),
        ({"sources": vk.Source("u", (0, 1, 1), [1])}, r"a point is \(y, x\)"),
    ],
)
def test_three_entries_for_two_axes_are_refused(options, message):
    with pytest.raises(vk.VolkitError, match=message):
        vk.Simulation(wave, {"u": U0[0], "prev": 0, "c2": 0.1}, **options)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda u, t: (u + 1, np.sqrt(t - 1)), "t became NaN or overflowed in step 3"),
        (lambda u, t: (u + 1, 1 / (vk.step_index() - 2.0)), "t became NaN or overflowed in step 3"),
        (lambda u, t: (u + 1, np.sqrt(t - u.max())), "t became NaN or overflowed by step 5"),
    ],
)
def test_the_finite_check_covers_numbers(function, message):
    simulation = vk.Simulation(vk.stencil(function), {"u": np.ones(4, "f4"), "t": 3.0}, check_finite=True)
    with pytest.raises(FloatingPointError, match=message):
        simulation.step(5)
    assert simulation["u"].max() == 6


@pytest.mark.parametrize(
    ("number", "message"), [(2**63, "64 bits with a sign"), (10**400, "too large")], ids=["int", "float"]
)
def test_a_number_that_nothing_holds_is_refused(number, message):
    step = vk.stencil(lambda u, n: (u, n + 1))
    with pytest.raises(vk.VolkitError, match=message):
        vk.Simulation(step, {"u": U0, "n": number})
    simulation = vk.Simulation(step, {"u": U0, "n": 1})
    with pytest.raises(vk.VolkitError, match=message):
        simulation["n"] = number
    simulation.step()
    assert simulation["n"] == 2


def test_an_integer_that_outgrows_a_checkpoint_leaves_the_earlier_one(tmp_path):
    simulation, path = (
        vk.Simulation(vk.stencil(lambda u, n: (u, 2 * n)), {"u": U0, "n": 1}),
        tmp_path / "run.h5",
    )
    simulation.step(62)
    simulation.save(path)
    simulation.step()
    assert simulation["n"] == 2**63
    with pytest.raises(vk.VolkitError, match="64 bits with a sign"):
        simulation.save(path)
    simulation.restore(path)
    assert simulation["n"] == 2**62
