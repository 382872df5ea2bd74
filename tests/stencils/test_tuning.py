"""The tuner, with a stopwatch that the tests control."""

import json
import logging
import operator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy import ndimage

import volkit as vk
from tests import machine
from tests.stencils.reference import noise
from volkit.opencl.devices.device import runtime_of
from volkit.opencl.programs import disk_cache
from volkit.simulation.simulation import stepper_of
from volkit.simulation.stepping import online_tuning
from volkit.stencils.execution import kernel_plans
from volkit.stencils.schedules import columns, rows, tiles
from volkit.stencils.schedules.pipelines import pipeline
from volkit.stencils.stencil import program_plan_of
from volkit.stencils.tuning import search, trial

SHAPE = 12, 20, 40


def new_heat():
    """Returns the stencil as another process would have it, with no calls remembered."""
    return vk.stencil(lambda u, alpha: u + alpha * vk.fd.laplacian(u))


def kernel_plan_of(*arguments, **options):
    (only,) = program_plan_of(*arguments, **options).kernels
    return only


def stored():
    return sorted(disk_cache.TUNINGS.folder.iterdir())


@pytest.fixture(autouse=True)
def tuning_is_on(own_tunings, monkeypatch):
    monkeypatch.delenv("VOLKIT_TUNING", raising=False)


@pytest.fixture
def few_choices(monkeypatch):
    """Limits the search to tunings that need no new build."""
    for family in (columns, tiles, pipeline):
        monkeypatch.setattr(family, "choices", lambda *_: {"depth": (3, 5)})
    monkeypatch.setattr(rows, "choices", lambda *_: {"depth": (3, 5), "cache_kib": (1,)})


@pytest.fixture
def tuned(few_choices, monkeypatch):
    """The plan after tuning with a stopwatch by which a depth of 5 and the local path are fastest."""

    def stopwatch(_, plan):
        return lambda: (
            (1 if plan.tuning.depth == 5 else 1.5) * {"buffer": 1, "local": 0.9, "image": 9}[plan.path]
        )

    monkeypatch.setattr(trial.Trial, "stopwatch", stopwatch)
    heat = new_heat()
    public = heat.tune(noise(SHAPE), 0.1)
    assert public == heat.plan(noise(SHAPE), 0.1)
    return kernel_plan_of(heat, noise(SHAPE), 0.1)


def test_the_winner_is_stored_and_used(tuned):
    u = noise(SHAPE)
    for plan in (tuned, kernel_plan_of(new_heat(), u[:, 1:, 4:], 0.3)):
        assert (plan.path, plan.tuned, plan.tuning.depth) == ("local", True, 5)
    assert "measured" in new_heat().plan(u, 0.1).reason
    assert kernel_plan_of(new_heat(), u, 0.1, path="buffer").tuning.depth == 5
    assert new_heat().plan(u, 0.1, path="image").tuned == (machine.path_taken("image") == "local")
    np.testing.assert_allclose(new_heat()(u, 0.1), u + 0.1 * ndimage.laplace(u), atol=1e-6)


def test_a_tuning_applies_to_no_other_shape_rule_or_device(tuned, monkeypatch):
    u = noise(SHAPE)
    plans = [
        new_heat().plan(noise((12, 20, 400)), 0.1),
        new_heat().plan(u, 0.1, boundary="wrap"),
        new_heat().plan(
            u, 0.1, device=vk.Device(restrict="legacy" if machine.capabilities().fp64 else "no-images")
        ),
    ]
    monkeypatch.setenv("VOLKIT_TUNING", "off")
    plans.append(new_heat().plan(u, 0.1))
    assert [(plan.path, plan.tuned) for plan in plans] == [("buffer", False)] * 4
    with pytest.raises(vk.VolkitError, match="VOLKIT_TUNING"):
        new_heat().tune(u, 0.1)


def test_a_first_call_searches_nothing(monkeypatch):
    monkeypatch.setattr(search, "TuningSearch", None)
    new_heat()(noise(SHAPE), 0.1)
    assert not disk_cache.TUNINGS.folder.exists()


def test_a_damaged_entry_is_passed_over(tuned):
    hostile = asdict(tuned.tuning) | {"rows": "1; }"}
    for content in (b"", b"[1]", b"\xff", json.dumps({"tuning": hostile, "path": ["x"]}).encode(), None):
        for entry in stored():
            if content is None:
                entry.write_bytes(entry.read_bytes()[:-3])
            else:
                disk_cache.TUNINGS.store(entry.name, content)
        plan = new_heat().plan(noise(SHAPE), 0.1)
        assert (plan.path, plan.tuned) == ("buffer", False)


def test_without_a_writable_cache_it_lasts_for_the_run(request, caplog):
    disk_cache.TUNINGS.folder.write_text("in the way")
    with caplog.at_level(logging.WARNING, "volkit"):
        request.getfixturevalue("tuned")
    assert new_heat().plan(noise(SHAPE), 0.1).tuned
    assert caplog.text.count("cannot be written") == 1


def test_concurrent_writers_leave_a_whole_entry(tuned, device):
    record = kernel_plans.tuning_record(runtime_of(device), tuned)
    seen = set()

    def write_and_read(depth):
        for _ in range(30):
            record.write(tuning=asdict(replace(tuned.tuning, depth=depth)))
            seen.add(record.read()["tuning"]["depth"])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_and_read, (3, 5, 3, 5)))
    assert seen == {3, 5}
    assert not [entry for entry in stored() if entry.suffix]


@pytest.mark.parametrize("width", [40, 41])
def test_a_candidate_with_other_bits_is_never_timed(width, few_choices, either_kind, monkeypatch):
    real = search.fingerprint
    monkeypatch.setattr(
        search, "fingerprint", lambda runtime, plan: real(runtime, plan) * (plan.tuning.depth != 3)
    )
    wide = vk.stencil(lambda u: vk.fd.laplacian(u, accuracy=4))
    plan = kernel_plan_of(wide, noise((12, 20, width)), device=either_kind)
    depths = {each.tuning.depth for each in search.TuningSearch(runtime_of(either_kind), plan).candidates()}
    assert 5 in depths
    assert 3 not in depths


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [([1.1] * 7, True), ([1.1] * 6, None), ([1.01] * 7, False), ([0.5], False), ([2, 0.9, 2, 0.9], False)],
)
def test_noise_wins_nothing(gains, verdict):
    assert search.candidate_wins([(gain, 1) for gain in gains]) is verdict


def test_other_tunings_give_the_right_answer(either_kind):
    u, runtime = noise((9, 21, 44)), runtime_of(either_kind)
    for path in ("buffer", "local"):
        plan = kernel_plan_of(new_heat(), u, 0.1, path=path, device=either_kind)
        choices = plan.family.choices(plan.spec, runtime.capabilities)
        tuning = replace(plan.tuning, **{name: values[-2] for name, values in choices.items()})
        kernel_plans.tuning_record(runtime, plan).write(tuning=asdict(tuning))
        assert kernel_plan_of(new_heat(), u, 0.1, path=path, device=either_kind).tuning == tuning
        result = new_heat()(u, 0.1, path=path, device=either_kind)
        np.testing.assert_allclose(result, u + 0.1 * ndimage.laplace(u), atol=1e-6)


def test_the_real_stopwatch(few_choices):
    assert new_heat().tune(vk.Field(noise(SHAPE)), 0.1, path="buffer").tuned


@pytest.mark.slow
def test_every_kernel_of_a_program_is_tuned(few_choices, either_kind):
    step = vk.integrate(lambda u: vk.fd.laplacian(u) / (1 + abs(u).max()), "heun")
    u, options = noise(SHAPE), {"boundary": "constant", "path": "buffer", "device": either_kind}
    before = step(u, 0.1, **options)
    step.tune(u, 0.1, **options)
    assert [each.tuned for each in program_plan_of(step, u, 0.1, **options).kernels] == [True] * 4
    np.testing.assert_array_equal(step(u, 0.1, **options), before)


@pytest.mark.slow
@pytest.mark.parametrize(("fuse", "method"), [(1, "euler"), (2, "euler"), (1, "heun")])
def test_a_long_simulation_tunes_itself_and_keeps_its_bits(fuse, method, few_choices, monkeypatch):
    # A CPU with this many cores has too few rows for split tiling, which is not tuned.
    device = machine.fake_device(cache_size=1 << 14, compute_units=16)

    def simulation():
        return vk.Simulation(
            vk.integrate(lambda u: vk.fd.laplacian(u), method),
            {"u": noise(SHAPE), "dt": 0.1},
            fuse=fuse,
            device=device,
        )

    plain = simulation()
    plain.step(200)
    assert not disk_cache.TUNINGS.folder.exists()

    for name, value in (("LONG_SECONDS", 0), ("_SHORTEST_SECONDS", 0), ("_MAX_OVERHEAD", np.inf)):
        monkeypatch.setattr(online_tuning, name, value)
    monkeypatch.setattr(online_tuning, "candidate_wins", lambda times: True if times else None)
    long = simulation()
    for _ in range(50):
        long.step(4)
    np.testing.assert_array_equal(long["u"], plain["u"])
    assert (long.plan.tuned, long.fused, long.plan.reason) == (True, fuse, plain.plan.reason)
    later, tuned, untuned = (
        [each.tuning for each in stepper_of(run).plan.kernels] for run in (simulation(), long, plain)
    )
    assert later == tuned
    assert all(map(operator.ne, tuned, untuned))
