"""Elastic waves travel at their known speeds, and leave through the layers."""

import numpy as np
import pytest
from scipy import optimize, signal

import volkit as vk

pytestmark = pytest.mark.slow
VP, VS = 3000.0, 1700.0


def delay(traces, dt):
    """Returns how long after the first trace the second one comes."""
    fine = signal.resample(traces, 16 * len(traces))
    return (signal.correlate(fine[:, 1], fine[:, 0]).argmax() - len(fine) + 1) * dt / 16


def test_p_and_s_waves_arrive_on_time():
    points = [(350, 50, 50), (550, 50, 50), (50, 50, 350), (50, 50, 550)]
    line = vk.Receiver("velocity[0]", points)
    model = vk.models.Elastic(np.full((60, 10, 60), VP, "f4"), VS, 2200, 10.0, absorbing=10, receivers=line)
    model.add(vk.Source("velocity[0]", (50, 50, 50), vk.models.ricker(18, model.dt, 150)))
    model.step(300)
    # Along the force there is only the P wave, and across it only the S wave.
    assert delay(line.traces[:200, :2], model.dt) == pytest.approx(200 / VP, rel=0.02)
    assert delay(line.traces[:, 2:], model.dt) == pytest.approx(200 / VS, rel=0.02)


@pytest.mark.parametrize("face", ["z-", "z+"])
def test_a_free_surface_carries_rayleighs_wave(face):
    depth = 0 if face == "z-" else 78
    line = vk.Receiver("velocity[0]", [(depth, 0, 400), (depth, 0, 700)])
    vp = np.full((40, 1, 400), VP, "f4")
    model = vk.models.Elastic(vp, VS, 2200, 2.0, free_surface=face, receivers=line)
    model.add(vk.Source("velocity[0]", (depth, 0, 20), vk.models.ricker(30, model.dt, 500)))
    model.step(int(0.6 / model.dt))
    ratio = optimize.brentq(
        lambda r: (2 - r * r) ** 2 - 4 * np.sqrt((1 - r * r) * (1 - (r * VS / VP) ** 2)), 0.5, 0.99
    )
    assert 300 / delay(line.traces, model.dt) == pytest.approx(ratio * VS, rel=0.01)
    peak = abs(line.traces).max()
    model.step(8000)
    assert abs(model.gather("velocity")).max() < 1e-3 * peak


def echo(wavelength, free=(), top=(2, 1, 1)):
    """Returns the worst echo by two faces and a corner. The first 16 planes have the medium `top`."""

    def traces(margin):
        above, below = (0 if face in free else margin for face in ("z-", "z+"))
        medium = np.float32([2, 1, 1])[:, None, None, None] * np.ones((41 + above + below, 1, 1), "f4")
        medium[:, : above + 16] = np.float32(top)[:, None, None, None]
        line = vk.Receiver("velocity[2]", [(2, 0, 20), (38, 0, 38), (20, 0, 1)])
        model = vk.models.Elastic(
            *medium.repeat(41 + 2 * margin, 3),
            absorbing=0 if margin else 20, free_surface=free, origin=(-above, 0, -margin), receivers=line,
        )  # fmt: skip
        wavelet = vk.models.ricker(2 / wavelength, model.dt, steps)
        model.shoot((12, 0, 15), wavelet)
        model.add(vk.Source("velocity[0]", (22, 0, 25), wavelet * model.dt))
        model.step(steps)
        return line.traces

    # A long wave's echo comes late. No wave crosses the margin twice in this time.
    steps = max(900, 16 * wavelength)
    endless = traces(steps * 22 // 100)
    return (abs(traces(0) - endless).max(0) / abs(endless).max(0)).max()


@pytest.mark.parametrize("free", [(), "z-"])
@pytest.mark.parametrize(("wavelength", "most"), [(10, 1.2e-2), (20, 2e-4), (100, 1e-4)])
def test_a_uniform_medium_hardly_echoes(wavelength, most, free):
    assert echo(wavelength, free) < most


@pytest.mark.parametrize(
    "top",
    [(1.76, 0.88, 1), (1.4, 0.7, 0.8), (1, 0, 0.45), (0.8, 0.25, 0.8)],
    ids=["faint", "mild", "water", "soil"],
)
def test_strata_echo_less_than_one_percent(top):
    assert echo(100, "z-", top) < 1e-2


@pytest.mark.parametrize("wavelength", [20, 50, 200])
def test_a_plate_echoes_less_than_one_percent(wavelength):
    assert echo(wavelength, ("z-", "z+")) < 1e-2


def test_water_and_air_over_rock_stay_stable():
    def layered(*values):
        return np.repeat(np.float32(values), 8)[:, None, None]

    vp = layered(340, 1500, 4000) * np.ones((1, 12, 14), "f4")
    model = vk.models.Elastic(
        vp, layered(0, 0, 2300), layered(1.2, 1000, 2700), 10.0, absorbing=6, free_surface=("x-", "y+")
    )
    assert model.supergrid
    model.shoot((120, 50, 60), 1e12 * vk.models.ricker(20, model.dt, 200))
    model.step(300)
    early = model["stress"][0].norm()
    model.step(1500)
    assert 0 < model["stress"][0].norm() < early
    assert not model.gather("stress")[3:, :22].any()
    with pytest.raises(vk.VolkitError, match="vs below vp"):
        vk.models.Elastic(vp, 5000, 1)


@pytest.mark.parametrize(
    ("outside", "stratum", "planes", "free"),
    [
        ((3000, 1700, 2200), (1200, 400, 1800), slice(8), "z-"),
        ((3000, 1700, 2200), (6000, 3400, 7800), slice(3, 12), ()),
        ((6000, 3100, 2700), (6000, 3100, 2700), slice(None), ("z-", "z+")),
        ((1500, 0, 1000), (6000, 3100, 7800), slice(3, 22), ()),
        ((2840, 1800, 2000), (2290, 1010, 2000), slice(3, 6), "z-"),
    ],
    ids=["soil on rock", "a hard stratum", "a plate", "a plate in water", "a mild stratum"],
)
def test_guided_waves_do_not_grow_in_the_layers(outside, stratum, planes, free):
    medium = np.float32(outside)[:, None, None, None] * np.ones((30, 1, 40), "f4")
    medium[:, planes] = np.float32(stratum)[:, None, None, None]
    model, time = vk.models.Elastic(*medium, 10.0, free_surface=free), np.arange(-60, 60)
    model.shoot((50, 0, 100), time * np.exp(-((time / 12) ** 2)))
    model.step(150)
    first = abs(model.gather("velocity")).max()
    model.step(12000)
    assert abs(model.gather("velocity")).max() < first


@pytest.mark.parametrize("contrast", [1.14, 1.5, 1.79])
def test_slow_shear_waves_in_thin_strata_do_not_grow_in_thick_layers(contrast):
    powers = np.float32([(0.42, 1), (1, 0.25), (1, 1), (1, 0), (0, 0.6)]).repeat((3, 3, 3, 3, 18), 0)
    vp, vs = (contrast**powers * np.float32([1, 1 / 3.5])).T[..., None, None] * np.ones((1, 8), "f4")
    model = vk.models.Elastic(vp, vs, 1, absorbing=28, free_surface="z-")
    assert model.supergrid == (contrast > 1.15)
    model["velocity"] = np.float32(np.random.default_rng(0).normal(size=(3, *vp.shape)))
    model.step(8000)
    assert abs(model.gather("velocity")).max() < 1


@pytest.mark.parametrize(
    ("cells", "spacing", "share"), [(20, 10, 0.85), (20, (10, 10, 40), 1), (2, 10, 1)], ids=str
)
def test_a_cave_over_mud_gains_no_energy_in_a_supergrid(cells, spacing, share):
    strata = np.float32([(1200, 400, 1800), (340, 0, 1.2), (500, 100, 1600)]).repeat((11, 12, 7), 0)
    medium = strata.T[..., None, None] * np.ones((1, 20), "f4")
    dt = vk.models.Elastic(*medium, spacing, absorbing=0).dt / 0.85 * share
    model = vk.models.Elastic(*medium, spacing, dt, absorbing=cells, free_surface="z-")
    density = model.gather("density")
    model["velocity"] = np.float32(np.random.default_rng(0).normal(size=(3, *model.shape)) / density**0.5)

    def kinetic_energy():
        return sum(model.step(97) or (density * model.gather("velocity") ** 2).sum() for _ in range(10))

    first = kinetic_energy()
    model.step(10000)
    assert kinetic_energy() < first


@pytest.mark.parametrize(("supergrid", "soft"), [(False, 0.9), (True, 0.2)])
def test_the_layers_follow_a_medium_that_is_assigned_or_restored(tmp_path, supergrid, soft):
    def made(vp, vs):
        model = vk.models.Elastic(vp, vs, 1, dt=0.2, absorbing=10, free_surface="z-", supergrid=supergrid)
        model.shoot((4, 0, 5), vk.models.ricker(0.1, model.dt, 100))
        return model

    rock = np.ones((12, 1, 14), "f4")
    strata = rock.copy()
    strata[:3] = soft
    given, assigned, restored = made(2.2 * rock, strata), made(2 * rock, rock), made(2 * rock, rock)
    assigned["vs"], assigned["vp"] = strata, 2.2 * rock
    given.save(tmp_path / "start.h5")
    restored.restore(tmp_path / "start.h5")
    for model in (given, assigned, restored):
        model.step(200)
        assert model.supergrid == supergrid
        np.testing.assert_array_equal(model.gather("velocity"), given.gather("velocity"))


def test_a_medium_that_would_grow_in_a_pml_is_refused():
    rock = np.ones((12, 1, 14), "f4")
    model, strata, body = vk.models.Elastic(2 * rock, rock, 1, absorbing=10), rock.copy(), rock.copy()
    strata[3:6] = body[3:6, :, 5:9] = 0.2
    model["vs"] = body
    with pytest.raises(vk.VolkitError, match="supergrid=True"):
        model["vs"] = strata
    np.testing.assert_array_equal(model.gather("vs")[model.interior], body)


def test_a_profile_is_assigned_without_the_layers_and_a_fault_is_named():
    model, profile = (
        vk.models.Elastic(np.full((3, 1, 4), 2, "f4"), 1, 1),
        np.float32([[[1]], [[0.95]], [[0.9]]]),
    )
    model["vs"] = profile
    np.testing.assert_array_equal(model.gather("vs")[:, 0, 0], np.pad(profile.ravel(), 20, "edge"))
    for value, fault in (np.inf * profile, "finite"), (profile[:2], "shape"):
        with pytest.raises(vk.VolkitError, match=fault):
            model["vs"] = value


def test_shear_waves_must_be_slower_at_every_voxel():
    vp = np.float32([[[2, 4, 6]]])
    with pytest.raises(vk.VolkitError, match="vs must be below vp"):
        vk.models.Elastic(vp, np.float32([[[1, 5, 3]]]), 1, absorbing=0)
    model = vk.models.Elastic(vp, 1, 1, absorbing=0)
    with pytest.raises(vk.VolkitError, match="vs must be below vp"):
        model["vs"] = np.float32([[[1, 5, 3]]])
    assert model["vs"] == 1
