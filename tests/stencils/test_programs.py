"""However a step is cut into passes, it gives the result of NumPy that pads each stage."""

from dataclasses import replace
from functools import reduce
from itertools import combinations

import numpy as np
import pytest
import scipy.ndimage

import volkit as vk
from tests import machine
from tests.stencils.random_programs import RandomStep
from tests.stencils.reference import RULES, extended, noise
from volkit.bench.cases.solvers.catalogue import SOLVERS
from volkit.opencl.devices.device import runtime_of
from volkit.simulation.simulation import stepper_of
from volkit.stencils.execution import kernel_plans, planning
from volkit.stencils.program import cutting, stage_graph
from volkit.stencils.program.grid_slots import GridSlots
from volkit.stencils.schedules.pipelines import pipeline
from volkit.stencils.schedules.schedule import Tuning

SHAPE = 7, 13, 22


@pytest.fixture
def forced(monkeypatch):
    """Lets a test replace a choice of the planner's, of which no plan may be remembered."""

    def forget():
        for cached in (planning.single_program, pipeline.default_tuning, kernel_plans._default_tuning):
            cached.cache_clear()

    def force(module, name, replacement):
        monkeypatch.setattr(module, name, replacement)
        forget()

    yield force
    forget()


def assert_call_is_right(step, **options):
    stencil, arguments = step.stencil(), step.arguments.values()
    for result, expected in zip(stencil(*arguments, **step.options, **options), step.by_numpy(), strict=True):
        np.testing.assert_allclose(result, expected, atol=2e-5)
    return stencil.plan(*arguments, **step.options, **options)


def assert_steps_are_right(step, count=3, **options):
    simulation = vk.Simulation(step.stencil(), step.arguments, **step.options, **options)
    simulation.step(count)
    for name, expected in zip("uv", step.by_numpy(count), strict=True):
        np.testing.assert_allclose(simulation.gather(name), expected, atol=5e-5)
    return simulation


@pytest.fixture
def sharing_everything(forced):
    """Makes a level of each value that is read at several offsets, however cheap it is."""
    forced(stage_graph, "is_worth_sharing", lambda *_: True)


@pytest.fixture(scope="module", params=["gpu", "cpu"])
def small_cache(request):
    return machine.fake_device(request.param, cache_size=6000)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "rule"), list(enumerate([*RULES, None, None, "walls"])))
def test_every_choice_of_cuts_under_every_rule(seed, rule, forced, sharing_everything):
    step, device, counts = RandomStep(seed, SHAPE, rule, length=2), machine.fake_device("gpu"), set()
    for cuts in (frozenset(each) for count in range(3) for each in combinations((1, 2), count)):
        forced(
            cutting,
            "choose_cuts",
            lambda levels, _, time_of, cuts=cuts: cuts & levels if time_of(cuts & levels) else levels,
        )
        counts.add(len(assert_steps_are_right(step, device=device).plan.stages))
    assert len(counts) > 1


@pytest.mark.slow
@pytest.mark.parametrize("reads", [False, True])
@pytest.mark.parametrize("seed", range(10, 13))
def test_storing_and_computing_again_agree(seed, reads, forced, sharing_everything):
    forced(stage_graph, "reading_is_cheaper", lambda *_: reads)
    forced(cutting, "choose_cuts", lambda levels, *_: levels)
    device = machine.fake_device("cpu", cache_size=6000)
    assert_steps_are_right(RandomStep(seed, (20, 21, 24), length=3), device=device, fuse=1 + seed % 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "shape"), list(enumerate([(1, 30, 41), (1, 1, 50), (3, 2, 5), (9, 1, 24), (6, 7, 1)], 20))
)
def test_flat_and_tiny_grids(seed, shape, small_cache, sharing_everything):
    assert_call_is_right(
        RandomStep(seed, shape, "constant" if seed % 2 else None, length=3), device=small_cache
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "restrict"), [("local", None), ("image", None), ("image", "no-image-writes"), ("auto", "legacy")]
)
def test_every_path_and_restriction(path, restrict, sharing_everything):
    step, device = RandomStep(30, SHAPE, reductions=True, length=3), vk.Device(restrict=restrict)
    assert len(assert_steps_are_right(step, path=path, device=device, check_finite=True).plan.stages) > 2


@pytest.mark.slow
@pytest.mark.parametrize(("exchanges", "unroll"), [(False, 1), (True, 1), (True, 3)])
@pytest.mark.parametrize(
    ("seed", "rule"), [(40, "constant"), (41, "wrap"), (42, "antimirror"), (43, "walls")]
)
def test_each_kind_of_pipeline_on_several_groups(seed, rule, exchanges, unroll, forced, sharing_everything):
    offered = pipeline._tunings
    forced(
        pipeline,
        "_tunings",
        lambda *given: [
            replace(each, unroll=unroll) for each in offered(*given) if each.exchanges == exchanges
        ],
    )
    forced(cutting, "choose_cuts", lambda *_: frozenset())
    step = RandomStep(seed, (9, 71, 70 + seed), rule, length=1)
    (kernel,) = stepper_of(assert_steps_are_right(step, device=machine.fake_device("gpu"))).plan.kernels
    assert (bool(kernel.spec.stages), kernel.tuning.exchanges) == (True, exchanges)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["constant", "nearest", "antireflect", "mirror"])
def test_fused_steps_that_read_to_one_side(rule, forced):
    """Such reads spoil only one rim of a group, unless the rule at a face turns them back."""

    forced(pipeline, "_tunings", lambda *_: [Tuning(2, (16, 8), 8, lanes=2, exchanges=True)])
    u = expected = noise((3, 29, 53))
    step = vk.stencil(lambda u: 0.4 * u + 0.3 * u[0, 2, 0] + 0.3 * u[0, 0, 2])
    simulation = vk.Simulation(step, {"u": u}, boundary=rule, fuse=2, device=machine.fake_device("gpu"))
    simulation.step(2)
    for _ in range(2):
        wide = extended(expected, 2, rule)[2:-2, 2:, 2:]
        expected = 0.4 * expected + 0.3 * wide[:, 2:, :-2] + 0.3 * wide[:, :-2, 2:]
    assert simulation.fused == 2
    np.testing.assert_allclose(simulation.gather("u"), expected, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "cval"),
    [("mirror", 0), ("antireflect", 0), ("constant", 0.5), ("constant", [(1, 2), (3, 4), (5, 6)])],
)
@pytest.mark.parametrize("rows", [13, 29])
def test_fused_steps_of_a_box_at_edges_and_corners(rule, cval, rows, forced):
    forced(pipeline, "_tunings", lambda *_: [Tuning(2, (16, 8), 4, lanes=2, exchanges=True)])
    u = expected = noise((9, rows, 37))
    weights = noise((3, 3, 3)) / 9
    step = vk.stencil(lambda u: sum(w * u[z - 1, y - 1, x - 1] for (z, y, x), w in np.ndenumerate(weights)))
    options = {"boundary": rule, "cval": cval, "device": machine.fake_device("gpu")}
    simulation = vk.Simulation(step, {"u": u}, fuse=2, **options)
    simulation.step(2)
    for _ in range(2):
        wide = extended(expected, 1, rule, np.broadcast_to(cval, (3, 2)))
        expected = scipy.ndimage.correlate(wide, weights)[1:-1, 1:-1, 1:-1]
    assert simulation.fused == 2
    np.testing.assert_allclose(simulation.gather("u"), expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "cval"),
    [("reflect", 0), ("antireflect", 0), ("constant", 0.5), ("constant", [(1, 2), (3, 4), (5, 6)])],
)
def test_a_pipeline_whose_stages_are_computed_beyond_the_faces(rule, cval, forced, sharing_everything):
    def smooth(u):
        return (u[1, 0, 0] + u[-1, 0, 0] + u[0, 1, 0] + u[0, -1, 0] + u[0, 0, 1] + 2 * u[0, 0, -1]) / 7

    forced(pipeline, "_tunings", lambda *_: [Tuning(2, (16, 8), 4, lanes=4, exchanges=True)])
    forced(cutting, "choose_cuts", lambda *_: frozenset())
    forced(cutting, "_MAX_INLINED_NODES", 0)
    u, step = noise((9, 21, 72)), vk.stencil(lambda u: smooth(smooth(smooth(u))))
    options = {"boundary": rule, "cval": cval, "device": machine.fake_device("gpu")}
    expected = extended(u, 3, rule, np.broadcast_to(cval, (3, 2)))
    for _ in range(3):
        expected = (
            sum(np.roll(expected, side, axis) for axis in range(3) for side in (-1, 1))
            + np.roll(expected, 1, 2)
        ) / 7
    assert "registers" in step.plan(u, **options).stages[0]
    np.testing.assert_allclose(step(u, **options), expected[3:-3, 3:-3, 3:-3], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["wrap", "reflect"])
def test_a_chain_that_reaches_further_than_one_kernel_can(rule, either_kind, device):
    if (device.kind, either_kind.kind) == ("gpu", "cpu"):
        pytest.skip("a CPU's kernels for this chain take minutes on a GPU's driver")
    u = noise((2, 3, 50))
    chain = vk.stencil(lambda u: reduce(lambda v, _: np.sin(v[0, 0, 1] + v), range(40), u))
    wide = extended(u, 40, rule)[40:-40, 40:-40, 40:]
    expected = reduce(lambda v, _: np.sin(v[..., 1:] + v[..., :-1]), range(40), wide)
    np.testing.assert_allclose(chain(u, boundary=rule, device=either_kind), expected, atol=1e-3)


@pytest.mark.slow
def test_a_mirror_along_z_whose_sources_are_read_in_no_other_way(forced, sharing_everything):
    forced(cutting, "choose_cuts", lambda *_: frozenset())
    forced(pipeline, "_tunings", lambda *_: [Tuning(2, (16, 16), 8, lanes=2, exchanges=True)])
    device = machine.fake_device("gpu", limits_registers=True)
    assert_steps_are_right(RandomStep(142, (12, 20, 24), "mirror", length=2), device=device)


def test_a_returned_value_follows_its_fields_rule(either_kind):
    @vk.stencil
    def yee(e, h):
        h = h + 0.5 * (e[1] - e)
        return e + 0.5 * (h - h[-1]), h

    e, h = noise((2, 30))
    new_h = h + 0.5 * np.diff(e, append=0)
    found = yee(e, h, boundary="constant", device=either_kind)
    np.testing.assert_allclose(found, (e + 0.5 * np.diff(new_h, prepend=0), new_h), atol=1e-6)


def solver_simulation(name, device):
    solver, grid = SOLVERS[name], np.broadcast_to(np.float32(0.5), (128,) * 3)
    return vk.Simulation(
        vk.stencil(solver.function), dict.fromkeys(solver.names, grid), boundary="constant", device=device
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gpu", "cpu"])
def test_elastic_waves_need_little_more_than_their_fields(kind, monkeypatch):
    device, sizes = machine.fake_device(kind), []
    allocator = runtime_of(device).allocator
    monkeypatch.setattr(
        allocator, "buffer", lambda size, real=allocator.buffer: sizes.append(size) or real(size)
    )
    simulation = solver_simulation("elastic", device)
    simulation.step(2)
    assert 12 * max(sizes) <= sum(sizes) <= 1.25 * 12 * max(sizes)
    assert "in place" in simulation.plan.stages[0]


def test_elastic_waves_stay_in_place_where_a_pipeline_would_fit():
    problem = stepper_of(solver_simulation("elastic", machine.fake_device("gpu"))).plan.program.problem
    hopper = replace(
        machine.capabilities(), kind="gpu", compute_units=132, limits_registers=True, warp_shuffles=True
    )
    for edge in (128, 384, 768):
        program = planning.single_program(replace(problem, shape=(edge,) * 3), hopper, "buffer", True)
        assert not GridSlots(program, 12, overwrites=True).spares


def test_the_plan_tells_the_stages_and_why():
    step = vk.integrate(lambda u: vk.fd.laplacian(u) - u.mean(), "heun")
    stages = step.plan(noise((4, 5, 6)), 0.1).stages
    assert [each.split(".")[0] for each in stages[:2]] == [
        "Reads u, and finds the sum over the grid",
        "Reads u, and writes 1 scratch grid",
    ]
    assert "since a reduction needs its values" in stages[1]


def test_a_flux_is_computed_once_for_both_of_its_voxels():
    def flux(left, right):
        return np.exp(left) / (1 + np.exp(right - left))

    step = vk.stencil(lambda u: u - flux(u, u[0, 0, 1]) + flux(u[0, 0, -1], u))
    u, device = noise((64,) * 3), machine.fake_device("cpu", compute_units=2)
    assert step.plan(u, device=device).source.count("exp(") == 2
    wide = np.pad(u, 1, "symmetric")[1:-1, 1:-1]
    np.testing.assert_allclose(
        step(u, device=device), u - np.diff(flux(wide[..., :-1], wide[..., 1:])), atol=1e-5
    )
