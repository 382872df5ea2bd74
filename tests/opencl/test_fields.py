"""Tests `Field`: transfers, sharing with pyopencl, slicing, reductions and NumPy's protocols."""

import operator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import volkit as vk
from tests import machine
from volkit.opencl import field as fields
from volkit.opencl.devices.device import runtime_of
from volkit.opencl.drivers.driver import cl


def counting(shape, dtype="f4"):
    """Returns an array whose voxels count up, and start again at 251."""
    return (np.arange(np.prod(shape)) % 251).reshape(shape).astype(dtype)


def test_a_cpu_takes_a_table_while_its_queue_is_busy():
    runtime, table = runtime_of(machine.fake_device("cpu", checked=False)), counting((7, 3), "u1").T
    gate = cl.UserEvent(runtime.queue.context)
    cl.enqueue_marker(runtime.queue, wait_for=[gate])
    with ThreadPoolExecutor() as pool:
        try:
            block = pool.submit(runtime.upload, table).result(60)
        finally:
            gate.set_status(cl.command_execution_status.COMPLETE)
    np.testing.assert_array_equal(runtime.download(block, table.size, np.uint8), table.ravel())


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", ">u2", "i4", "i8", "f2", ">f4", "f8"])
def test_every_type_comes_back_as_it_went(dtype, either_kind):
    array = counting((3, 10, 30), dtype)
    field = vk.Field(array, either_kind)
    assert (field.shape, field.dtype) == (array.shape, array.dtype.newbyteorder("="))
    np.testing.assert_array_equal(np.asarray(field), array)


@pytest.mark.parametrize("shape", [(40, 3, 5), (2, 90, 7), (2, 3, 393)])
def test_transfers_in_many_pinned_chunks(shape, monkeypatch):
    device = machine.fake_device("gpu")
    monkeypatch.setattr("volkit.opencl.memory.transfers._MAX_CHUNK_BYTES", 1024)
    array = counting(shape)
    np.testing.assert_array_equal(vk.Field(array, device).numpy(), array)


def test_pooled_results_stay_intact_while_any_view_lives():
    runtime = runtime_of(machine.fake_device("gpu"))

    def fetched(value):
        return runtime.download(runtime.upload(np.full(100, value, np.int32)), 100, np.int32)

    views = [fetched(value)[10:].reshape(9, 10)[::2] for value in range(9)]
    del views[0]
    assert [fetched(value)[0] for value in (20, 21)] == [20, 21]
    assert [set(view.flat) for view in views] == [{value} for value in range(1, 9)]


def test_fields_are_independent_of_their_sources(either_kind):
    array = counting((2, 3, 5))
    field = vk.Field(array, either_kind)
    copied = field.copy()
    array += 1
    np.testing.assert_array_equal(field.numpy(), array - 1)
    field.set(array)
    np.testing.assert_array_equal(field.numpy(), array)
    np.testing.assert_array_equal(copied.numpy(), array - 1)


def test_to_pyopencl_shares_and_outlives_the_field():
    array = counting((2, 3, 5))
    field = vk.Field(array)
    shared = field.to_pyopencl()
    field.set(2 * array)
    del field
    vk.Field(0 * array).to_pyopencl()
    np.testing.assert_array_equal(shared.get(), 2 * array)


@pytest.mark.parametrize(
    ("values", "message"), [(np.zeros((2, 3, 4), "u1"), "shape"), (np.zeros((2, 3, 5)), "astype")]
)
def test_a_refused_set_changes_nothing(values, message):
    field = vk.Field(counting((2, 3, 5), "u1"))
    with pytest.raises(vk.VolkitError, match=message):
        field.set(values)
    np.testing.assert_array_equal(field.numpy(), counting((2, 3, 5)))


def as_image(array, device=None):
    """Returns a field that has been moved to the image layout, where the device allows that."""
    field = vk.Field(array, device)
    vk.stencil(lambda u: u)(field, path="image")
    return field


@pytest.mark.parametrize("dtype", ["i1", "u2", "f2", "f4", "f8"])
def test_reductions_agree_with_numpy(dtype, either_kind):
    machine.needs_float64(dtype == "f8")
    tolerance = 1e-12 if machine.capabilities().fp64 else 1e-6
    array = np.random.default_rng(0).uniform(1, 100, (7, 30, 131)).astype(dtype)
    field, exact = vk.Field(array, either_kind), array.astype(float)
    assert (field.min(), field.max()) == (array.min(), array.max())
    np.testing.assert_allclose(
        [field.sum(), field.norm()], [exact.sum(), np.linalg.norm(exact)], rtol=tolerance
    )


@pytest.mark.parametrize("shape", [(1,), (300, 1), (9, 7, 5), (3, 9001), (40, 33, 64)])
def test_reductions_take_each_voxel_once_and_no_padding(shape, either_kind):
    array = -np.random.default_rng(0).integers(1, 10**6, shape, "i4")
    field = vk.Field(array, either_kind)
    for _ in range(2):
        assert (field.min(), field.max(), field.sum()) == (array.min(), array.max(), array.sum(dtype="i8"))
        assert field.dot(field) == (array.astype("i8") ** 2).sum()
        field.to_pyopencl()  # The second time, the rows have no padding.


@pytest.mark.parametrize("dtype", ["?", "u4", "i8", "u8", "f4"])
def test_extremes_reach_the_ends_of_their_type(dtype, either_kind):
    limits = np.iinfo(dtype) if np.dtype(dtype).kind in "iu" else None
    for end in (limits.min, limits.max) if limits else (0, 1) if dtype == "?" else (-np.inf, np.inf):
        field = vk.Field(np.full((2, 3, 5), end, dtype), either_kind)
        assert field.min() == field.max() == end


def test_arithmetic_on_fields_points_to_stencils_unless_numpy_does_it():
    field = vk.Field(array := counting((2, 3, 4)))
    for attempt in (lambda: field - field, lambda: 2 * field, lambda: abs(field), lambda: field > 0):
        with pytest.raises(vk.VolkitError, match=r"vk\.stencil"):
            attempt()
    with pytest.raises(vk.VolkitError, match=r"field\.set"):
        field[0] = 1
    np.testing.assert_array_equal([field + array, array + field], [2 * array] * 2)


def test_comparing_a_field_gives_the_voxels_answer_or_an_error():
    field = vk.Field(array := counting((2, 3, 4)))
    for other in (5, 5.0, field, array.tolist()):
        for compare in (operator.eq, operator.ne):
            for pair in ((field, other), (other, field)):
                with pytest.raises(vk.VolkitError, match=r"field\.numpy"):
                    compare(*pair)
    np.testing.assert_array_equal(field == array % 2, array == array % 2)
    np.testing.assert_array_equal(field != np.float32(5), array != 5)
    assert field not in (None, "u")
    assert {field: 1}[field] == 1


def test_no_write_to_a_fields_fetched_values_is_lost_in_silence():
    field = vk.Field(array := counting((2, 3, 4)))
    with pytest.raises(ValueError, match="read-only"):
        field[1][1][1] = 5
    for attempt in (
        lambda: np.copyto(field, 0),
        lambda: np.put(a=field, ind=0, v=1),
        lambda: np.clip(array, 0, 1, out=field),
    ):
        with pytest.raises(vk.VolkitError, match=r"field\.set"):
            attempt()
    vk.Volume(field).read()[0] = 5
    np.testing.assert_array_equal(field.numpy(), array)


def test_reductions_of_images_nan_and_legacy_devices():
    array = counting((3, 10, 30)) - 300
    assert as_image(array).max() == array.max()
    assert vk.Field(array, vk.Device(restrict="legacy")).sum() == pytest.approx(array.sum(), rel=1e-6)
    array[1, 2, 3] = np.nan
    assert np.isnan([getattr(vk.Field(array), name)() for name in ("min", "max", "sum", "norm")]).all()


def test_numpys_functions_take_a_field():
    array = counting((3, 4, 5))
    np.testing.assert_array_equal(np.sum(vk.Field(array), axis=1), array.sum(axis=1))
    assert np.concatenate([vk.Field(array), array]).shape == (6, 4, 5)


@pytest.mark.parametrize("make", [vk.Field, as_image])
def test_slices_are_numpys(make):
    array = counting((7, 10, 30))
    field, s = make(array), np.s_
    for index in (
        3,
        s[:, -1],
        s[..., 29],
        s[1, 2, 3],
        s[1:5, 2:9:3, 5:27:7],
        s[::-2, ::-3, 9:2:-2],
        s[4:2],
        s[2, ..., 1:],
    ):
        np.testing.assert_array_equal(field[index], array[index], strict=True)
    for index in (7, s[0, 0, 0, 0], [1, 2], None, s[::0]):
        with pytest.raises(vk.VolkitError):
            field[index]


def test_a_plane_is_all_that_is_read(monkeypatch):
    field, sizes = vk.Field(counting((7, 10, 30))), []
    transfers = runtime_of(field.device).transfers
    download = transfers.download
    monkeypatch.setattr(transfers, "download", lambda *a: sizes.append(a[1].size) or download(*a))
    field[:, :, 4]
    assert sizes == [70]


FLAT_SHAPES = [(10, 30), (30,), (1, 30), (1,)]


@pytest.mark.parametrize("shape", FLAT_SHAPES)
def test_a_field_has_its_arrays_axes(shape, either_kind):
    array = counting(shape)[..., ::-1]
    field = vk.Field(array, either_kind)
    assert (field.shape, field.ndim) == (shape, len(shape))
    assert repr(field).startswith(f"<Field {shape} ")
    assert (field.min(), field.max(), field.sum()) == (array.min(), array.max(), array.sum())
    assert field.norm() == pytest.approx(np.linalg.norm(array))
    for each in (field, field.copy(), vk.Field(field), fields.FieldSnapshot(field).copy()):
        np.testing.assert_array_equal(np.asarray(each), array, strict=True)


@pytest.mark.parametrize("shape", FLAT_SHAPES)
def test_pyopencl_arrays_are_shared_with_their_own_axes(shape):
    array = counting(shape)
    shared = vk.Field(array).to_pyopencl()
    field = vk.Field(shared)
    assert field.shape == shape
    field.set(array + 1)
    np.testing.assert_array_equal(shared.get(), array + 1, strict=True)


@pytest.mark.parametrize("shape", [(), (1, 2, 3, 4), (0,), (3, 0)])
def test_no_field_is_empty_or_has_other_numbers_of_axes(shape):
    with pytest.raises(vk.VolkitError, match=r"three axes|empty axis"):
        vk.Field(np.zeros(shape))


@pytest.mark.parametrize("make", [vk.Field, as_image])
@pytest.mark.parametrize("shape", [(10, 30), (30,)])
def test_slices_of_fewer_axes_are_numpys(shape, make):
    array, s = counting(shape), np.s_
    field = fields.with_axes(make(np.array(array, ndmin=3)), array.ndim)
    for index in (3, -1, (), ..., s[9:2:-2], s[4:2], s[..., 5:27:7], (2,) * array.ndim):
        np.testing.assert_array_equal(field[index], array[index], strict=True)
    for index in (shape[0], (0,) * (array.ndim + 1)):
        with pytest.raises(vk.VolkitError, match=rf"shape \({shape[0]},"):
            field[index]
    field.set(array + 1)
    np.testing.assert_array_equal(field.numpy(), array + 1, strict=True)


@pytest.mark.parametrize("make", [np.asarray, vk.Field, lambda array: vk.Field(array.astype("u1"))])
def test_set_ignores_leading_axes_of_length_one(make):
    for shape, given in (((3, 5), (1, 3, 5)), ((5,), (1, 5)), ((5,), (1, 1, 5))):
        field = vk.Field(expected := np.zeros(shape, "f4"))
        field.set(make(counting(given)))
        expected[...] = counting(given)
        np.testing.assert_array_equal(field.numpy(), expected, strict=True)


@pytest.mark.parametrize("given", [(), (5,), (15,), (1, 5), (5, 3), (2, 3, 5), (3, 5, 1), (1, 1, 3, 5)])
def test_set_neither_broadcasts_nor_reshapes(given):
    with pytest.raises(vk.VolkitError, match=r"shape \(3, 5\) from"):
        vk.Field(counting((3, 5))).set(np.zeros(given, "f4"))


def test_a_view_with_other_axes_is_live():
    field = vk.Field(array := counting((3, 5)))
    view = fields.with_axes(field, 3)
    assert fields.with_axes(field, 2) is field
    assert view.shape == fields.grid_of(field) == (1, 3, 5)
    fields.adopt(field, fields.storage_of(vk.Field(array + 1)))
    np.testing.assert_array_equal(view.numpy(), array[None] + 1, strict=True)
    for ndim in (0, 1, 4):
        with pytest.raises(vk.VolkitError, match="cannot be"):
            fields.with_axes(field, ndim)


def test_setting_a_field_from_its_own_view_keeps_the_values_under_a_snapshot():
    field = vk.Field(array := counting((3, 5)))
    view = fields.with_axes(field, 3)
    snapshot = fields.FieldSnapshot(view)
    field.set(view)
    np.testing.assert_array_equal(field.numpy(), array)
    field.set(array + 1)
    np.testing.assert_array_equal(snapshot.copy().numpy(), array[None], strict=True)
