"""Writes each field's access functions, which hide its type and layout from the schedules.

NAME_read(data, grid, z, y, x)     the vector that starts at x, inside the grid
NAME_gather(data, grid, z, y, xs)  one voxel for each lane, inside the grid
NAME_write(data, grid, z, y, x, value)
"""

from collections.abc import Sequence

import numpy as np

from volkit.opencl.voxels.storage import (
    C_TYPES,
    ROUND_PITCH,
    ROW_MULTIPLE,
    WIDE_ROW,
    WIDE_ROW_MULTIPLE,
    MemoryLayout,
)
from volkit.stencils.graph.specification import Operand, Specification

# These expressions for a row's padded length must agree with `pitch_of`.
_CPU_PITCH = (
    f"(ROUNDED(nx, {ROW_MULTIPLE}) + (ROUNDED(nx, {ROW_MULTIPLE}) % {ROUND_PITCH} ? 0 : {ROW_MULTIPLE}))"
)
_GPU_PITCH = f"ROUNDED(nx, (nx) > {WIDE_ROW} ? {WIDE_ROW_MULTIPLE} : {ROW_MULTIPLE})"


def type_definitions(spec: Specification, lanes: int) -> list[str]:
    """Returns the macros and typedefs for the stencil's precision and for vectors of `lanes` voxels."""
    double = spec.real == np.float64
    real, mask = ("double", "long") if double else ("float", "int")
    return [
        f"#define LANES {lanes}",
        f"#define LANE_OFFSETS (lanes)({', '.join(map(str, range(lanes)))})",
        f"#define PADDED(nx) {_CPU_PITCH if spec.cpu_pitch else _GPU_PITCH}",
        f"#define to_vec(value) CONVERT({real}{lanes}, value)",
        f"#define to_mask(value) CONVERT({mask}{lanes}, value)",
        f"#define LANES_OF(type) type##{lanes}",
        f"typedef {real} real;",
        f"typedef {real}2 real2;",
        f"typedef {real}{lanes} vec;",
        f"typedef {mask}{lanes} mask;",
        f"typedef int{lanes} lanes;",
        f"typedef {'long' if spec.wide_offsets else 'uint'} offset_t;",
    ]


def parameters(spec: Specification) -> list[str]:
    """Declares the kernel's own parameters, in the order in which a launch passes them."""
    overwritten, swapped = {argument for _, argument in spec.in_place}, dict(spec.buffer_swaps)

    def declared(operand: Operand, written: bool) -> str:
        is_swapped = operand.name in swapped
        data_type = _data_type(operand, written or is_swapped, "" if is_swapped else " restrict")
        return f"{data_type} {operand.name}_data,"

    lines = []
    for argument, field in spec.fields:
        constants = "".join(f" real2 {field.name}_cval{'ZYX'[axis]}," for axis in field.constant_axes)
        lines.append(declared(field, argument in overwritten) + constants)
    lines += [
        declared(each, True) for number, each in enumerate(spec.outputs) if number not in dict(spec.in_place)
    ]
    lines += [f"real {spec.names[position]}_value," for position in spec.expression.numbers]
    return lines + ["__global uint *restrict first_bad_steps, uint step_number,"] * spec.check_finite


def access_functions(spec: Specification, lanes: int, unaligned: bool) -> list[str]:
    """Returns the functions of all operands. With `unaligned`, a read may start at any voxel."""
    lines = []
    if spec.uses_images:
        lines += ["__constant sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;", ""]
    for field in spec.inputs.values():
        if field.layout is MemoryLayout.IMAGE:
            voxel, vector = _image_reads(field)
        else:
            voxel, vector = _buffer_reads(field, lanes, unaligned)
        gathered = ", ".join(f"{field.name}_voxel(data, grid, z, y, x.s{lane})" for lane in range(lanes))
        gather = _function("vec", field, "gather", "lanes x", [f"return (vec)({gathered});"])
        if field.broadcast[2]:
            vector = [f"return (vec)({field.name}_voxel(data, grid, z, y, 0));"]
        lines += _function("real", field, "voxel", "int x", voxel) + gather
        lines += _function("vec", field, "read", "int x", vector)
    for output in spec.outputs:
        lines += _function("void", output, "write", "int x, vec value", _write(output, lanes))
    return lines


def prefetch(field: Operand, z: str, y: str, x: str = "x") -> str:
    """Returns a statement that prefetches the vector at (z, y, x). On a CPU it may lie outside the buffer."""
    return f"PREFETCH_AT({field.name}_data, {_offset(field, (z, y, x))});"


def _data_type(field: Operand, written: bool, qualifier: str = "") -> str:
    if field.layout is MemoryLayout.IMAGE:
        return f"{'__write_only' if written else '__read_only'} image3d_t"
    return f"{'' if written else 'const '}__global {C_TYPES[field.dtype.name]} *{qualifier}"


def _function(result: str, field: Operand, verb: str, last: str, body: list[str]) -> list[str]:
    """Writes the function NAME_`verb`. `last` declares its parameters after y."""
    data = _data_type(field, written=verb == "write")
    head = f"INLINE {result} {field.name}_{verb}({data} data, Grid grid, int z, int y, {last})"
    return [head.replace("* data", "*data"), "{", *(f"    {line}" for line in body), "}", ""]


def _coordinates(field: Operand, names: Sequence[str] = "zyx") -> list[str]:
    return ["0" if flat else name for name, flat in zip(names, field.broadcast, strict=True)]


def _offset(field: Operand, names: Sequence[str] = "zyx") -> str:
    """Returns the source of a voxel's offset in the field's buffer."""
    height = "1" if field.broadcast[1] else "grid.ny"
    width = "1" if field.broadcast[2] else "grid.nx"
    pitch = width if field.layout is MemoryLayout.DENSE else f"PADDED({width})"
    return f"AT({', '.join(_coordinates(field, names))}, {height}, {pitch})"


def _image_reads(field: Operand) -> tuple[list[str], list[str]]:
    """Returns the bodies of the functions that read a voxel and a vector from an image."""
    z, y, x = _coordinates(field)
    suffix = {"f": "f", "i": "i"}.get(field.dtype.kind, "ui")
    texel = f"to_vec(read_image{suffix}(data, exact, (int4)({x} >> 2, {y}, {z}, 0)))"
    pick = f"return {x} & 2 ? ({x} & 1 ? texel.w : texel.z) : ({x} & 1 ? texel.y : texel.x);"
    return [f"const vec texel = {texel};", pick], [f"return {texel};"]


def _buffer_reads(field: Operand, lanes: int, unaligned: bool) -> tuple[list[str], list[str]]:
    """Returns the bodies of the functions that read a voxel and a vector from a buffer."""
    offset, element = _offset(field), C_TYPES[field.dtype.name]
    aligned = field.layout is MemoryLayout.PADDED and not unaligned
    if element == "half":
        voxel = f"vload_half(0, SPAN(data, {offset}, 1))"
        vector = f"vload{'a' * aligned}_half{lanes}(0, SPAN(data, {offset}, LANES))"
    else:
        voxel = f"data[{offset}]"
        pointer = f"SPAN(data, {offset}, LANES)"
        vector = f"*(const __global {element}{lanes} *){pointer}"
        vector = vector if aligned else f"LOAD_UNALIGNED({element}, {lanes}, {pointer})"
    ragged = [
        "if (x + LANES > grid.nx)",
        f"    return {field.name}_gather(data, grid, z, y, min(x + LANE_OFFSETS, (lanes)(grid.nx - 1)));",
    ]
    return [f"return {voxel};"], [*ragged * (field.layout is MemoryLayout.DENSE), f"return to_vec({vector});"]


def _write(output: Operand, lanes: int) -> list[str]:
    """Returns the body of the function that writes a vector."""
    if output.layout is MemoryLayout.IMAGE:
        return ["write_imagef(data, (int4)(x >> 2, y, z, 0), convert_float4(value));"]
    element, target = C_TYPES[output.dtype.name], f"SPAN(data, {_offset(output)}, LANES)"
    converted = f"CONVERT({element}{lanes}, value)"
    if output.layout is MemoryLayout.PADDED:
        if element == "half":
            return [f"vstorea_half{lanes}(value, 0, {target});"]
        return [f"*(__global {element}{lanes} *){target} = {converted};"]
    whole, one = f"vstore{lanes}({converted}, 0, {target});", f"data[{_offset(output)} + i] = voxels[i];"
    if element == "half":
        whole = f"vstore_half{lanes}(value, 0, {target});"
        one = f"vstore_half(voxels[i], 0, SPAN(data, {_offset(output)} + i, 1));"
    return [
        "if (x + LANES <= grid.nx) {",
        f"    {whole}",
        "    return;",
        "}",
        "real voxels[LANES];",
        f"vstore{lanes}(value, 0, voxels);",
        "for (int i = 0; x + i < grid.nx; i++)",
        f"    {one}",
    ]
