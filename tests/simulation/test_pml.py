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


@vk.stencil
def sound(u, prev, velocity, dt, h=1.0):
    return 2 * u - prev + (velocity * dt) ** 2 * vk.fd.laplacian(u, 4, h), u


# This has no constant part, which no layer absorbs.
PULSE = np.diff(np.exp(-(np.linspace(-12, 12, 122, dtype=np.float32) ** 2)), 2) / 0.08


def open_line(stencil=sound, **arguments):
    simulation = vk.Simulation(
        stencil, {"u": PULSE, "prev": PULSE, "velocity": 1.0, **arguments}, boundary="constant"
    )
    for face in ("x-", "x+"):
        simulation.add(vk.AbsorbingLayer(face))
    return simulation


@pytest.mark.parametrize("change", [{}, {"dt": 0.25}, {"h": 2.0}, {"velocity": 0.5}], ids=str)
def test_a_layer_follows_the_stencils_numbers(change):
    simulation = open_line(dt=0.5)
    for name, value in change.items():
        simulation[name] = value
    simulation.step(400)
    assert abs(simulation.gather("u")).max() < 1e-3


def test_a_layer_follows_a_captured_time_step():
    settings = {"dt": 0.5}
    simulation = open_line(vk.stencil(lambda u, prev, velocity: sound(u, prev, velocity, settings["dt"])))
    settings["dt"] = 0.25
    simulation.step(400)
    assert abs(simulation.gather("u")).max() < 1e-3


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda u, prev, velocity: (2 * u - prev + velocity * vk.fd.laplacian(u) / 4, u), "velocity squared"),
        (
            lambda u, prev, velocity: (1.9 * u - 0.9 * prev + velocity**2 * vk.fd.laplacian(u), u),
            "2 . u - prev",
        ),
        (lambda u, prev, velocity: (2 * u - prev + velocity**2 * vk.fd.laplacian(u * u), u), "not linear"),
        (lambda u, prev, velocity: (2 * u - prev + velocity**2 * (u[1] - u), u), "central second difference"),
        (lambda u, prev, velocity: (sound(u, prev, velocity, 0.5)[0], prev), "second result"),
        (lambda u, prev, velocity: sound(u, prev, velocity, 0.5 / abs(u).max()), "not linear"),
    ],
)
def test_a_layer_refuses_another_equation(function, message):
    with pytest.raises(vk.VolkitError, match=message):
        open_line(vk.stencil(function))


@pytest.mark.parametrize(
    ("expected", "message"), [({"dt": 0.4}, "dt / spacing"), ({"accuracy": 8}, "accuracy")]
)
def test_a_layer_checks_what_it_is_told_to_expect(expected, message):
    simulation = vk.Simulation(
        sound, {"u": PULSE, "prev": PULSE, "velocity": 1, "dt": 0.5}, boundary="constant"
    )
    with pytest.raises(vk.VolkitError, match=message):
        simulation.add(vk.AbsorbingLayer("x-", **expected))


def leapfrog(u, prev, factor):
    return 2 * u - prev + factor * vk.fd.laplacian(u, 4)


MASK = np.arange(PULSE.size) < 100
MISFITS = {
    "mask": lambda u, prev, v, mask, t: np.where(mask, leapfrog(u, prev, v * v / 4), 0),
    "masked factor": lambda u, prev, v, mask, t: leapfrog(u, prev, np.where(mask, 0.25, 0.1) * v * v),
    "index": lambda u, prev, v, mask, t: leapfrog(u, prev, np.where(vk.index(0) > 90, 0.1, 0.25) * v * v),
    "step": lambda u, prev, v, mask, t: leapfrog(u, prev, np.where(vk.step_index() > 90, 0.1, 0.25) * v * v),
    "slow part": lambda u, prev, v, mask, t: leapfrog(u, prev, np.maximum(v, 0.5) ** 2 / 4),
    "neighbour": lambda u, prev, v, mask, t: leapfrog(u, prev, v * v[1] / 4),
    "reduced factor": lambda u, prev, v, mask, t: leapfrog(u, prev, (t * v / v.max()) ** 2),
    "reduced wave": lambda u, prev, v, mask, t: leapfrog(u, prev, (t * v) ** 2) - u.mean(),
    "clipped": lambda u, prev, v, mask, t: np.clip(leapfrog(u, prev, v * v / 4), -1e3, 1e3),
    "other rule": lambda u, prev, v, mask, t: leapfrog(vk.stage(u, boundary="wrap"), prev, v * v / 4),
}


@pytest.mark.parametrize("name", MISFITS)
def test_a_layer_refuses_weights_that_differ_anywhere_or_at_any_time(name):
    step = vk.stencil(lambda u, prev, velocity, mask, t: (MISFITS[name](u, prev, velocity, mask, t), u))
    with pytest.raises(vk.VolkitError, match="does not fit"):
        open_line(step, mask=MASK, t=0.5)


def test_a_layer_takes_any_spelling_and_terms_without_the_waves():
    @vk.stencil
    def step(u, prev, energy, velocity, force, dt, damped):
        c2 = velocity * dt * dt * velocity
        new = (2 - 2 * c2) * u - prev + c2 * sum((u[1], u[-1]), np.zeros_like(u))
        new = np.where(damped, np.tanh(new), np.where(force > 0, new + force.sum(), new))
        return new + dt * force.max(), u, (u * u).sum()

    simulation = open_line(step, energy=0.0, force=0 * PULSE, dt=0.5, damped=False)
    simulation.step()
    assert simulation["energy"] == pytest.approx((PULSE**2).sum())
    simulation.step(400)
    assert abs(simulation.gather("u")).max() < 1e-3


def test_a_layer_needs_a_face_of_the_problem():
    with pytest.raises(vk.VolkitError, match=r"no face z-\. Its faces are: x-, x\+"):
        open_line(dt=0.5).add(vk.AbsorbingLayer("z-"))


def staggered(p, v, dt):
    v = [each - dt * vk.fd.derivative(p, axis, accuracy=4, stagger=1) for axis, each in enumerate(v)]
    return p - dt * sum(
        vk.fd.derivative(each, axis, accuracy=4, stagger=-1) for axis, each in enumerate(v)
    ), v


def by_hand(p, v, dt):
    v = [v[0] - dt * (p - p[-1, 0]), v[1] - dt * (p - p[0, -1])]
    return p - dt * ((v[0][1, 0] - v[0]) + (v[1][0, 1] - v[1])), v


def rates(p, v):
    return -sum(vk.fd.derivative(each, axis) for axis, each in enumerate(v)), [
        -each for each in vk.fd.gradient(p)
    ]


def open_square(step, dt, margin=0, faces=("y-", "y+", "x-", "x+"), **options):
    """Returns a pulse of sound in a square of 30 voxels, within layers or a `margin` that hides the walls."""
    y, x = np.indices((70 + 2 * margin,) * 2, np.float32) - margin
    line = vk.Receiver("p", [(21, 21), (48, 35), (35, 48)])
    start = {"p": np.exp(-((y - 30) ** 2 + (x - 33) ** 2) / 18), "v": [0, 0], "dt": dt}
    simulation = vk.Simulation(step, start, origin=(-margin, -margin), receivers=line, **options)
    for face in () if margin else faces:
        simulation.add(vk.AbsorbingLayer(face))
    return simulation, line


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "dt"),
    [
        (vk.stencil(staggered), 0.5),
        (vk.stencil(staggered), 0.1),
        (vk.stencil(by_hand), 0.6),
        (vk.integrate(rates, "ssp-rk3"), 1.0),
    ],
)
def test_a_users_first_order_system_echoes_a_tenth_of_one_percent_at_most(step, dt, either_kind):
    (near, line), (far, endless) = open_square(step, dt, device=either_kind), open_square(step, dt, 50)
    for simulation in (near, far):
        simulation.step(int(120 / dt))
    assert abs(line.traces - endless.traces).max() < 1e-3 * abs(endless.traces).max()
    near.step(5000)
    assert abs(near.gather("p")).max() < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"path": "image"}, {"path": "local"}, {"fuse": 4}, {"restrict": "legacy"}, {"checked": True}],
    ids=str,
)
def test_a_systems_layers_on_every_path_through_a_checkpoint_and_added_late(options, tmp_path):
    options = options if options.keys() & {"path", "fuse"} else {"device": vk.Device(**options)}
    step, faces = vk.stencil(staggered), ("x-", "y+")
    (plain, _), (first, _), (second, _) = (
        open_square(step, 0.5, faces=faces, **each) for each in ({}, options, options)
    )
    for simulation in (plain, first):
        simulation.step(60)
    before = first.gather("p")
    for simulation in (plain, first, second):
        simulation.add(vk.AbsorbingLayer("x+"))
    first.save(tmp_path / "run.h5")
    second.restore(tmp_path / "run.h5")
    np.testing.assert_array_equal(second.gather("p"), before)
    alone, _ = open_square(step, 0.5, faces=faces)
    alone.step(70)
    for simulation in (plain, second):
        simulation.step(10)
    np.testing.assert_allclose(second.gather("p"), plain.gather("p"), atol=1e-6)
    np.testing.assert_allclose(second.gather("p")[:, :30], alone.gather("p")[:, :30], atol=1e-6)


@pytest.mark.parametrize(
    ("function", "boundary", "message"),
    [
        (lambda p, v: (p - v[1] + v, v), "reflect", "other than in a difference"),
        (lambda p, v: (p + v * (p[1] - p) - v * v * (p - p[-1]), v), "reflect", "on both faces"),
        (lambda p, v: (p + vk.fd.laplacian(p), v), "reflect", "no first derivative"),
        (lambda p, v: (p + (v[1] - v), v + (p - p[-1])), "wrap", "nothing can leave"),
    ],
)
def test_a_layer_refuses_a_system_whose_derivatives_it_cannot_tell(function, boundary, message):
    simulation = vk.Simulation(vk.stencil(function), {"p": PULSE, "v": PULSE}, boundary=boundary)
    with pytest.raises(vk.VolkitError, match=message):
        simulation.add(vk.AbsorbingLayer("x-"))
