"""Writes each field's access functions, which hide its type and layout from the schedules.

NAME_read(data, grid, z, y, x)     the vector that starts at x, inside the grid
NAME_gather(data, grid, z, y, xs)  one voxel for each lane, inside the grid
NAME_write(data, grid, z, y, x, value)
"""

from collections.abc import Sequence

import numpy as np

from volkit.opencl.voxels.storage import (
    C_TYPES,
    ROUND_HEIGHT,
    ROUND_PITCH,
    ROW_MULTIPLE,
    WIDE_ROW,
    WIDE_ROW_MULTIPLE,
    MemoryLayout,
)
from volkit.stencils.graph.nodes import CENTRE
from volkit.stencils.graph.specification import Operand, Specification, gap_unit, plus

SCALARS = {"f": "real", "i": "long", "u": "ulong"}  # the C type of a number of each kind

# These expressions for a row's padded length and a plane's padded height must agree with `stored_plane`.
_CPU_PITCH = (
    f"(ROUNDED(nx, {ROW_MULTIPLE}) + (ROUNDED(nx, {ROW_MULTIPLE}) % {ROUND_PITCH} ? 0 : {ROW_MULTIPLE}))"
)
_CPU_HEIGHT = f"((ny) + ((ny) % {ROUND_HEIGHT} == 0))"
_GPU_PITCH = f"ROUNDED(nx, (nx) > {WIDE_ROW} ? {WIDE_ROW_MULTIPLE} : {ROW_MULTIPLE})"


def type_definitions(spec: Specification, lanes: int) -> list[str]:
    """Returns the macros and typedefs for the stencil's precision and for vectors of `lanes` voxels."""
    real, mask = ("double", "long") if spec.real == np.float64 else ("float", "int")
    vectors = {"vec": real, "mask": mask, "wide": "long", "uwide": "ulong", "lanes": "int", "words": "uint"}
    lines = [
        f"#define LANES {lanes}",
        f"#define PADDED(nx) {_CPU_PITCH if spec.cpu_pitch else _GPU_PITCH}",
        f"#define PADDED_HEIGHT(ny) {_CPU_HEIGHT if spec.cpu_pitch else '(ny)'}",
        *(f"#define to_{name}(value) {converted(each, lanes, 'value')}" for name, each in vectors.items()),
        *(
            f"#define saturated_{name} convert_{vector_of(vectors[name], lanes)}_sat"
            for name in ("wide", "uwide")
        ),
        *(f"typedef {vector_of(each, lanes)} {name};" for name, each in vectors.items()),
        f"typedef {real} real;",
        f"typedef {real}2 real2;",
        f"typedef {'long' if spec.wide_offsets else 'uint'} offset_t;",
    ]
    if lanes > 1:
        lines.append(f"#define LANE_OFFSETS (lanes)({', '.join(map(str, range(lanes)))})")
        lines.append(f"#define LANES_OF(type) type##{lanes}")
    if spec.total is not None:
        total, bits = ("double", "ulong") if spec.total == np.float64 else ("float", "uint")
        lines.append(f"typedef {total} total;")
        lines.append(f"#define from_slot(value) as_{total}(({bits})(value))")
        lines.append(f"#define to_slot(value) ((ulong)as_{bits}(({total})(value)))")
    return lines


def vector_of(element: str, lanes: int) -> str:
    return f"{element}{lanes if lanes > 1 else ''}"


def converted(element: str, lanes: int, value: str) -> str:
    """Returns the source of `value` as a vector of `element`s."""
    return f"CONVERT({element}{lanes}, {value})" if lanes > 1 else f"(({element})({value}))"


def parameters(spec: Specification) -> list[str]:
    """Declares the kernel's own parameters, in the order in which a launch passes them."""
    overwritten, swapped = {argument for _, argument in spec.in_place}, dict(spec.buffer_swaps)

    def declared(operand: Operand, written: bool) -> str:
        is_swapped = operand.name in swapped
        declared_type = data_type(spec, operand, written or is_swapped, "" if is_swapped else " restrict")
        return f"{declared_type} {operand.name}_data,"

    lines = [declared(field, position in overwritten) for position, field in spec.inputs.items()]
    if spec.reductions:
        lines.append("__global ulong *restrict partials,")
    else:
        lines += [declared(each, True) for n, each in enumerate(spec.outputs) if n not in dict(spec.in_place)]
    lines += [
        f"{'real2' if each.kind == 'f' else 'long2'} {each.name}_cval{'ZYX'[axis]},"
        for each in spec.values.values()
        for axis in each.constant_axes
    ]
    lines += table_parameters(spec)
    lines += ["const __global ulong *restrict numbers,"] * any(each.slot is not None for each in spec.numbers)
    lines += ["FINITE_CHECK,"] * spec.checks_finite
    return lines + number_parameters(spec)


def table_parameters(spec: Specification) -> list[str]:
    return [f"const __global {SCALARS[kind]} *restrict table{n}," for n, (_, kind) in enumerate(spec.tables)]


def number_parameters(spec: Specification) -> list[str]:
    return [f"{SCALARS[each.kind]} number{n}," for n, each in enumerate(spec.numbers) if each.slot is None]


def device_numbers(spec: Specification) -> list[str]:
    """Declares the numbers that the kernel takes from the device's slots."""
    return [
        f"const {SCALARS[kind]} number{n} = {'from_slot' * (kind == 'f')}(numbers[{slot}]);"
        for n, (kind, slot) in enumerate(spec.numbers)
        if slot is not None
    ]


def access_functions(spec: Specification, lanes: int, unaligned: bool, gathers: bool = True) -> list[str]:
    """Returns the functions of all operands. With `unaligned`, a read may start at any voxel.

    Without `gathers` there is no NAME_gather, and a read of a dense buffer must lie inside its row.
    """
    lines = []
    if spec.uses_images:
        lines += ["__constant sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;", ""]
    for field in spec.fields:
        held = _held_type(spec, field)
        vec = vector_of(held, lanes)
        if field.layout is MemoryLayout.IMAGE:
            voxel, vector = _image_reads(field, held)
        else:
            voxel, vector = _buffer_reads(field, held, lanes, unaligned)
        lines += _function(spec, held, field, "voxel", "int x", _skip_gaps(field, 1, "return 0;") + voxel)
        if gathers:
            gathered = ", ".join(f"{field.name}_voxel(data, grid, z, y, x.s{lane})" for lane in range(lanes))
            lines += _function(spec, vec, field, "gather", "lanes x", [f"return ({vec})({gathered});"])
        if gathers and field.layout is MemoryLayout.DENSE:
            inside = "min(x + LANE_OFFSETS, (lanes)(grid.nx - 1))"
            vector[:0] = (
                "if (x + LANES > grid.nx)",
                f"    return {field.name}_gather(data, grid, z, y, {inside});",
            )
        if any(field.gaps) and field.layout is not MemoryLayout.IMAGE:
            hint = [*_skip_gaps(field, lanes, "return;"), f"PREFETCH_AT(data, {_offset(field)});"]
            lines += _function(spec, "void", field, "prefetch", "int x", hint)
        if field.broadcast[2]:
            vector = [f"return ({vec})({field.name}_voxel(data, grid, z, y, 0));"]
        lines += _function(
            spec, vec, field, "read", "int x", _skip_gaps(field, lanes, "return 0;") + vector
        ) * (lanes > 1)
    for output in () if spec.reductions else spec.outputs:
        value = f"int x, {vector_of(_held_type(spec, output), lanes)} value"
        skip = [f"if ({_outside(output)})", "    return;"] * (output.margin == CENTRE != output.overhang)
        skip += _skip_gaps(output, lanes, "return;")
        lines += _function(spec, "void", output, "write", value, skip + _write(spec, output, lanes))
    return lines


def _skipped(field: Operand, axis: int) -> str:
    ends = field.gaps[axis]
    return f"SKIPPED(grid.n{'zyx'[axis]}, {ends.low}, {ends.high}, {gap_unit(axis)})" if ends else "0"


def _skip_gaps(field: Operand, lanes: int, in_gap: str) -> list[str]:
    """Returns the statements that bring coordinates past a gap into the storage.

    Stored zeros lie on both sides of it, so a vector may go by its middle.
    """
    lines = []
    for axis, (name, ends) in enumerate(zip("zyx", field.gaps, strict=True)):
        if ends:
            beyond = plus(name, lanes // 2 * (axis == 2) - ends.low)
            lines += [f"if (!UNLIKELY((uint)({beyond}) >= (uint){_skipped(field, axis)}))", f"    {in_gap}"]
            lines.append(f"{name} -= {beyond} < 0 ? 0 : {_skipped(field, axis)};")
    return lines


def _held_type(spec: Specification, field: Operand) -> str:
    return C_TYPES[spec.dtype_of(field.kind).name]


def _outside(output: Operand) -> str:
    """Returns the test for a vector that the kernel computes beyond the faces."""
    return " || ".join(
        f"(uint){c} >= (uint)grid.n{c}" for c, depth in zip("zyx", output.overhang, strict=True) if depth
    )


def packs_words(spec: Specification, output: Operand) -> bool:
    """Returns whether an output's narrow integers are stored as whole words."""
    return spec.word_stores and output.dtype.itemsize < 4 and output.layout is not MemoryLayout.IMAGE


def prefetch(field: Operand, z: str, y: str, x: str = "x") -> str:
    """Returns a statement that prefetches the vector at (z, y, x). On a CPU it may lie outside the buffer."""
    if any(field.gaps):
        return f"{field.name}_prefetch({field.name}_data, grid, {z}, {y}, {x});"
    return f"PREFETCH_AT({field.name}_data, {_offset(field, (z, y, x))});"


def data_type(spec: Specification, field: Operand, written: bool, qualifier: str = "") -> str:
    if field.layout is MemoryLayout.IMAGE:
        return f"{'__write_only' if written else '__read_only'} image3d_t"
    element = "uint" if written and packs_words(spec, field) else C_TYPES[field.dtype.name]
    return f"{'' if written else 'const '}__global {element} *{qualifier}"


def _function(
    spec: Specification, result: str, field: Operand, verb: str, last: str, body: list[str]
) -> list[str]:
    """Writes the function NAME_`verb`. `last` declares its parameters after y."""
    data = data_type(spec, field, written=verb == "write")
    head = f"INLINE {result} {field.name}_{verb}({data} data, Grid grid, int z, int y, {last})"
    return [head.replace("* data", "*data"), "{", *(f"    {line}" for line in body), "}", ""]


def _coordinates(field: Operand, names: Sequence[str] = "zyx") -> list[str]:
    """Returns the sources of a voxel's coordinates in the field's storage."""
    axes = zip(names, field.broadcast, field.margin, strict=True)
    return ["0" if flat else f"({plus(name, margin)})" if margin else name for name, flat, margin in axes]


def _offset(field: Operand, names: Sequence[str] = "zyx") -> str:
    """Returns the source of a voxel's offset in the field's buffer."""
    height = "1" if field.broadcast[1] else plus("grid.ny", 2 * field.margin[1])
    width = "1" if field.broadcast[2] else plus("grid.nx", 2 * field.margin[2])
    height, width = (
        f"{size} - {_skipped(field, axis)}" if field.gaps[axis] else size
        for axis, size in ((1, height), (2, width))
    )
    plane = (
        f"{height}, {width}"
        if field.layout is MemoryLayout.DENSE
        else f"PADDED_HEIGHT({height}), PADDED({width})"
    )
    return f"AT({', '.join(_coordinates(field, names))}, {plane})"


def _texel(field: Operand) -> tuple[str, str]:
    """Returns the suffix of an image's functions, and the source of a vector's texel."""
    z, y, x = _coordinates(field)
    return {"f": "f", "i": "i"}.get(field.dtype.kind, "ui"), f"(int4)({x} >> 2, {y}, {z}, 0)"


def _image_reads(field: Operand, held: str) -> tuple[list[str], list[str]]:
    """Returns the bodies of the functions that read a voxel and a vector from an image."""
    (suffix, place), x = _texel(field), _coordinates(field)[2]
    texel = converted(held, 4, f"read_image{suffix}(data, exact, {place})")
    pick = f"return {x} & 2 ? ({x} & 1 ? texel.w : texel.z) : ({x} & 1 ? texel.y : texel.x);"
    return [f"const {held}4 texel = {texel};", pick], [f"return {texel};"]


def _buffer_reads(field: Operand, held: str, lanes: int, unaligned: bool) -> tuple[list[str], list[str]]:
    """Returns the bodies of the functions that read a voxel and a vector from a buffer."""
    offset, element = _offset(field), C_TYPES[field.dtype.name]
    aligned, pointer = field.layout is MemoryLayout.PADDED and not unaligned, f"SPAN(data, {offset}, {lanes})"
    if element == "half":
        voxel, vector = (
            f"vload_half(0, SPAN(data, {offset}, 1))",
            f"vload{'a' * aligned}_half{lanes}(0, {pointer})",
        )
    else:
        voxel, vector = f"data[{offset}]", f"*(const __global {element}{lanes} *){pointer}"
        vector = vector if aligned else f"LOAD_UNALIGNED({element}, {lanes}, {pointer})"
    return [f"return {voxel};"], [f"return {converted(held, lanes, vector)};"]


def _write(spec: Specification, output: Operand, lanes: int) -> list[str]:
    """Returns the body of the function that writes a vector."""
    element, offset = C_TYPES[output.dtype.name], _offset(output)
    if output.layout is MemoryLayout.IMAGE:
        suffix, place = _texel(output)
        texel = {"f": "float", "i": "int", "ui": "uint"}[suffix]
        return [f"write_image{suffix}(data, {place}, convert_{texel}4(value));"]

    def store(value: str, at: str) -> str:
        return (
            f"vstore_half({value}, 0, SPAN(data, {at}, 1));"
            if element == "half"
            else f"data[{at}] = {value};"
        )

    if lanes == 1:
        return [store("value", offset)]
    target, narrowed = f"SPAN(data, {offset}, {lanes})", converted(element, lanes, "value")
    if packs_words(spec, output):
        count = lanes * output.dtype.itemsize // 4
        words, at = vector_of("uint", count), f"{offset} / {4 // output.dtype.itemsize}"
        return [f"*(__global {words} *)SPAN(data, {at}, {count}) = as_{words}({narrowed});"]
    if output.layout is MemoryLayout.PADDED:
        if element == "half":
            return [f"vstorea_half{lanes}(value, 0, {target});"]
        return [f"*(__global {element}{lanes} *){target} = {narrowed};"]
    whole = f"vstore_half{lanes}(value" if element == "half" else f"vstore{lanes}({narrowed}"
    return [
        f"if (x + {lanes} <= grid.nx) {{",
        f"    {whole}, 0, {target});",
        "    return;",
        "}",
        f"{_held_type(spec, output)} voxels[{lanes}];",
        f"vstore{lanes}(value, 0, voxels);",
        "for (int i = 0; x + i < grid.nx; i++)",
        f"    {store('voxels[i]', f'{offset} + i')}",
    ]
