import inspect
import logging
import multiprocessing
import pickle
import pydoc
import re
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pyopencl.array
import pytest
from scipy import ndimage

import volkit as vk
from tests import machine
from tests.stencils.reference import PATHS, heat, noise
from volkit.opencl.field import storage_of
from volkit.opencl.voxels.storage import MemoryLayout
from volkit.stencils.stencil import _OPTIONS

SHAPE = 5, 7, 19


def heated(u, alpha=0.1):
    return u.astype(float) + alpha * ndimage.laplace(u.astype(float))


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("f2", 1e-3), ("f4", 1e-6), ("f8", 1e-14)])
def test_floats_keep_their_type(dtype, tolerance, path):
    machine.needs_float64(dtype == "f8")
    u = noise(SHAPE, dtype)
    result = heat(u, 0.1, path=path)
    assert result.dtype == dtype
    np.testing.assert_allclose(result, heated(u), atol=tolerance, rtol=0)


@pytest.mark.parametrize("path", ["buffer", "image"])
def test_narrow_integers_give_float32_and_wide_ones_keep_their_type(path):
    whole = np.random.default_rng(0).integers(-100, 100, SHAPE)
    wide = ["i8", "u8"] if path == "buffer" else []
    fields = [whole > 0, *(whole.astype(dtype) for dtype in ["u1", "i1", "u2", ">i2", "i4", "u4", *wide])]
    results = vk.stencil(lambda *fields: [each[0, 0, 1] for each in fields])(
        *fields, boundary="wrap", path=path
    )
    for result, field in zip(results, fields, strict=True):
        assert result.dtype == (np.float32 if field.itemsize < 4 else field.dtype)
        np.testing.assert_array_equal(result, np.roll(field, -1, 2))


def test_a_legacy_device_stores_halves_and_refuses_doubles():
    legacy, u = vk.Device(restrict="legacy"), noise(SHAPE, "f2")
    np.testing.assert_array_equal(heat(u, 0.1, device=legacy), heat(u, 0.1))
    with pytest.raises(vk.VolkitError, match=r"astype\(np.float32\)"):
        heat(u.astype(float), 0.1, device=legacy)


@pytest.mark.parametrize("dtype", ["U1", [("a", "f4")], object])
def test_other_types_are_refused(dtype):
    with pytest.raises(vk.VolkitError, match="must be numbers"):
        heat(np.zeros(SHAPE, dtype), 0.1)


def test_any_layout_in_memory_gives_the_same_bits(tmp_path, either_kind):
    u = noise(SHAPE)
    np.save(tmp_path / "u.npy", u)
    layouts = [
        np.asfortranarray(u),
        u.astype(">f4"),
        np.repeat(u, 2, 2)[..., ::2],
        u[::-1, :, ::-1].copy()[::-1, :, ::-1],
        np.load(tmp_path / "u.npy", "r"),
    ]
    for layout in layouts:
        np.testing.assert_array_equal(heat(layout, 0.1, device=either_kind), heat(u, 0.1, device=either_kind))
        np.testing.assert_array_equal(layout, u)


@pytest.mark.parametrize("path", PATHS)
def test_a_time_loop_in_place(path):
    answer = noise(SHAPE)
    field = vk.Field(answer)
    for alpha in (0.05, 0.1, 0.15):
        assert heat(field, alpha, path=path, out=field) is field
        assert (storage_of(field).layout is MemoryLayout.IMAGE) == (machine.path_taken(path) == "image")
        answer = heated(answer, alpha)
    np.testing.assert_allclose(field.numpy(), answer, atol=1e-6)


def test_a_field_follows_from_path_to_path():
    u = noise(SHAPE)
    start = field = vk.Field(u)
    for path in ("image", "buffer", "image", "local"):
        field = heat(field, 0.1, path=path)
    np.testing.assert_allclose(field.numpy(), heated(heated(heated(heated(u)))), atol=1e-6)
    np.testing.assert_array_equal(start.numpy(), u)


def test_outputs_may_be_each_others_inputs():
    a, b = noise(SHAPE), noise(SHAPE, seed=1)
    u, v = vk.Field(a), vk.Field(b)
    vk.stencil(lambda u, v: (v[1, 0, 0], u[0, 1, 0]))(u, v, boundary="wrap", out=(u, v))
    np.testing.assert_array_equal(u.numpy(), np.roll(b, -1, 0))
    np.testing.assert_array_equal(v.numpy(), np.roll(a, -1, 1))


def test_out_may_be_a_strided_array():
    u, room = noise(SHAPE), np.zeros((*SHAPE, 2), np.float32)
    heat(u, 0.1, out=room[..., 1])
    np.testing.assert_allclose(room[..., 1], heated(u), atol=1e-6)
    assert not room[..., 0].any()


@pytest.mark.parametrize("path", PATHS)
def test_a_shared_buffer_is_always_the_truth(path):
    u = noise(SHAPE)
    theirs = pyopencl.array.to_device(vk.Field(u).to_pyopencl().queue, u)
    field = vk.Field(theirs)
    heat(field, 0.1, path=path, out=field)
    np.testing.assert_allclose(theirs.get(), heated(u), atol=1e-6)
    theirs.set(2 * u)
    np.testing.assert_allclose(heat(field, 0.1, path=path).numpy(), heated(2 * u), atol=2e-6)


def test_a_fallback_is_announced_once(caplog):
    copy, u = vk.stencil(lambda u: u), noise(SHAPE)
    device = vk.Device(restrict="no-image-writes")
    with caplog.at_level(logging.WARNING, "volkit"):
        for _ in range(2):
            np.testing.assert_array_equal(copy(u, path="image", device=device), u)
    assert len(caplog.records) == 1
    assert "cl_khr_3d_image_writes" in caplog.text


def test_an_axis_past_the_image_limit_works_at_full_extent():
    device, u = machine.fake_device(max_image_shape=(8, 8, 8)), noise((9, 3, 5))
    assert heat.plan(u, 0.1, path="image", device=device).path == "local"
    np.testing.assert_allclose(heat(u, 0.1, path="image", device=device), heated(u), atol=1e-6)


def test_a_tile_too_large_for_local_memory_runs_on_buffers():
    far = vk.stencil(lambda u: u[20, 20, 20] + u[-20, -20, -20])
    plan = far.plan(noise(SHAPE), path="local", device=vk.Device(restrict="legacy"))
    assert plan.path == "buffer"
    assert "16384 bytes" in plan.reason


@pytest.mark.parametrize("path", PATHS)
def test_work_cut_into_many_launches_gives_the_same_bits(path):
    u = noise(SHAPE)
    for speed in (1e5, 1e3):
        slow = machine.fake_device(operations_per_second=speed)
        np.testing.assert_array_equal(heat(u, 0.1, path=path, device=slow), heat(u, 0.1, path=path))


def test_more_than_one_allocation_holds_is_refused_and_the_next_call_works():
    device, u = vk.Device(max_alloc=4096), noise(SHAPE)
    with pytest.raises(vk.VolkitError, match=r"needs 31744 bytes.*allows 4096"):
        heat(np.zeros((8, 31, 32), np.float32), 0.1, device=device)
    np.testing.assert_allclose(heat(u, 0.1, device=device), heated(u), atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((np.zeros((2, 0, 3)), 0.1), {}, "empty axis"),
        ((np.zeros((2, 3, 4, 5)), 0.1), {}, "one component at a time"),
        ((np.zeros((2, 2, 3, 4, 5)), 0.1), {}, "three axes"),
        ((np.zeros((2, 3, 4)), np.zeros((2, 3, 5))), {}, r"u is \(2, 3, 4\), alpha is \(2, 3, 5\)"),
        ((1.0, 0.1), {}, "at least one array"),
        ((np.zeros(SHAPE),), {}, "needs a value for 'alpha'"),
        ((np.zeros(SHAPE), 0.1, "wrap"), {}, "options by keyword"),
        ((np.zeros(SHAPE), 0.1), {"alpha": 0.2}, "both by position and by keyword"),
        ((np.zeros(SHAPE), "0.1"), {}, "a number or a list"),
        ((np.zeros(SHAPE), 0.1), {"mode": "wrap"}, "no argument or option"),
        ((np.zeros(SHAPE), 0.1), {"boundary": "Periodic"}, "Use 'wrap'"),
        ((np.zeros(SHAPE), 0.1), {"path": "texture"}, "Choose from"),
        ((np.zeros(SHAPE), 0.1), {"out": np.zeros((2, 3, 4))}, "out has shape"),
        ((np.zeros(SHAPE), 0.1), {"out": np.zeros(SHAPE, int)}, "must hold floats"),
        ((np.zeros(SHAPE), 0.1), {"out": np.broadcast_to(0.0, SHAPE)}, "read-only"),
    ],
)
def test_bad_calls_are_explained(arguments, options, message):
    with pytest.raises(vk.VolkitError, match=message):
        heat(*arguments, **options)


def test_fields_on_two_devices_are_refused():
    here, there = vk.Field(noise(SHAPE)), vk.Field(noise(SHAPE), vk.Device(max_alloc=1 << 24))
    with pytest.raises(vk.VolkitError, match="Copy it there"):
        heat(here, there)


def test_help_shows_the_functions_own_text_and_the_options_of_a_call():
    def smooth(u, weight=0.5):
        """Mixes each voxel with the next.

        The weight is that of the neighbour.
        """

    marked = vk.stencil(smooth)
    for stencil, own in (
        (marked, ["smooth(u, weight=0.5)", "Mixes each voxel with the next.", "that of the neighbour."]),
        (vk.stencil(lambda u, *more: u), ["<lambda>(u, *more)"]),
    ):
        shown = pydoc.render_doc(stencil, renderer=pydoc.plaintext)
        assert [text for text in own if text not in shown] == []
        for name, default in _OPTIONS.items():
            assert re.search(rf"{name} : .*, default {default!r}\n", shown)
    assert (marked.__name__, inspect.signature(marked)) == ("smooth", inspect.signature(smooth))


def test_arguments_may_be_given_by_name():
    u = noise(SHAPE)
    expected = heat(u, 0.1, boundary="wrap")
    np.testing.assert_array_equal(heat(alpha=0.1, boundary="wrap", u=u), expected)
    inner = vk.stencil(lambda v, *, rate: heat(v, alpha=rate))
    np.testing.assert_array_equal(inner(u, rate=0.1, boundary="wrap"), expected)


def decay(u, rate=2.0):
    return -rate * u


def test_a_stencil_that_has_run_can_go_to_a_worker_process():
    u, stencils = noise(SHAPE), (heat, vk.stencil(decay), vk.integrate(decay, "heun"))
    expected = [each(u, 0.1) for each in stencils]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        np.testing.assert_array_equal([pool.submit(each, u, 0.1).result() for each in stencils], expected)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(heat))))(u, 0.1), expected[0]
    )


def test_a_keyword_only_default_may_be_replaced():
    def weighted(u, *, by=1, weight=2.0):
        return weight * u[by]

    u, plain, moving = np.float32([1, 2, 3]), vk.stencil(weighted), vk.stencil(weighted, static="by")
    assert [plain(u).tolist(), plain(u, weight=3).tolist()] == [[4, 6, 6], [6, 9, 9]]
    assert [moving(u).tolist(), moving(u, by=-1, weight=u).tolist()] == [[4, 6, 6], [1, 2, 6]]
    assert vk.stencil(lambda u: plain(u, weight=u))(u).tolist() == [2, 6, 9]
    simulation = vk.Simulation(plain, {"u": u, "weight": 1.0})
    simulation["weight"] = 10.0
    simulation.step()
    assert simulation.gather("u").tolist() == [20, 30, 30]
    with pytest.raises(vk.VolkitError, match="takes: u, by, weight"):
        plain(u, wieght=3)


def test_results_belong_to_variadic_arguments_before_keyword_only_ones():
    step = vk.stencil(lambda *f, k: (k * f[0], (k * f[0])[1]))
    u = np.float32([1, 2, 3])
    assert step(u, u, k=2, boundary={"f0": "constant"}, cval=5)[1].tolist() == [4, 6, 5]


@pytest.mark.parametrize(
    ("shapes", "message"), [([(0, 4)] * 2, r"\(0, 4\)"), ([(2, 4), (3, 4)], r"u is \(2, 4\)")]
)
def test_errors_show_shapes_as_they_were_given(shapes, message):
    arguments = {"u": np.zeros(shapes[0], "f4"), "alpha": np.zeros(shapes[1], "f4")}
    for attempt in (lambda: heat(**arguments), lambda: vk.Simulation(heat, arguments)):
        with pytest.raises(vk.VolkitError, match=message):
            attempt()
