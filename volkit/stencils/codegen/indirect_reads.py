"""Writes the functions that read at computed places, lane by lane: in a field, or in a table.

NAME_sample(ARGUMENTS, z, y, x, dz, dy, dx)  interpolates at any offsets from the voxels (z, y, x)
NAME_fetch(ARGUMENTS, z, y, x, dz, dy, dx)   reads at whole offsets
tableN_lookup(tableN, index)
"""

from volkit import kernels
from volkit.opencl.voxels.storage import MemoryLayout
from volkit.stencils.codegen.accessors import SCALARS, data_type
from volkit.stencils.graph.expression import Expression
from volkit.stencils.graph.specification import Operand, Specification

_PLACE = "lanes z, lanes y, lanes x, vec dz, vec dy, vec dx"


def parameters(spec: Specification, expression: Expression) -> dict[str, str]:
    """Returns the types of the kernel's variables that an expression needs for such reads, by name."""
    found: dict[str, str] = {}
    for position in expression.gathered:
        found |= field_parameters(spec, spec.fields[position])
    for table, kind in expression.tables:
        found[f"table{spec.tables.index((table, kind))}"] = f"const __global {SCALARS[kind]} *"
    return found


def field_parameters(spec: Specification, field: Operand) -> dict[str, str]:
    pair = "real2" if field.kind == "f" else "long2"
    constants = {f"{field.name}_cval{'ZYX'[axis]}": pair for axis in field.constant_axes}
    return {f"{field.name}_data": data_type(spec, field, written=False), "grid": "Grid", **constants}


def functions(spec: Specification, lanes: int) -> list[str]:
    """Returns the definitions for all fields and tables that the kernel reads so."""
    filters = spec.uses_images and spec.expression.gathered
    lines = kernels.source("stencils/hardware_interpolation.cl").splitlines() if filters else []
    for position, operations in spec.expression.gathered.items():
        lines += _field_functions(spec, spec.fields[position], operations, lanes)
    for number, (table, kind) in enumerate(spec.tables):
        vector, entries = (
            {"f": "vec", "i": "wide", "u": "uwide"}[kind],
            _by_lane(f"table{number}[at@]", lanes),
        )
        lines += _function(
            f"INLINE {vector} table{number}_lookup(const __global {SCALARS[kind]} *table{number}, vec index)",
            "// An index out of range is reported by a check of its own, or lies in a row's padding.",
            f"const lanes at = to_lanes(fmin(fmax(index, (vec)(0)), (vec)({len(table.values) - 1})));",
            f"return ({vector})({entries});",
        )
    return lines


def _field_functions(spec: Specification, field: Operand, operations: set[str], lanes: int) -> list[str]:
    name, own, held = field.name, field_parameters(spec, field), SCALARS[field.kind]
    declared, passed = ", ".join(f"{kind} {each}" for each, kind in own.items()), ", ".join(own)
    folds = (
        f"at{c} = far_fold({c.lower()}, grid.n{c.lower()}, {', '.join(rules).upper()})"
        for c, rules in zip("ZYX", field.rules, strict=True)
    )
    no_constant = "((real2)(0))" if field.kind == "f" else "((long2)(0))"
    lines = _function(
        f"NOINLINE {held} {name}_extended({declared}, int z, int y, int x)",
        f"const Fold {', '.join(folds)};",
        f"{held} value = {name}_voxel({name}_data, grid, atZ.index, atY.index, atX.index);",
        *(
            f"EXTEND(value, at{c}, {f'{name}_cval{c}' if axis in field.constant_axes else no_constant});"
            for axis, c in enumerate("ZYX")
        ),
        "return value;",
    )
    lines += [
        f"#define {name}_INSIDE(z, y, x) {name}_voxel({name}_data, grid, z, y, x)",
        f"#define {name}_ANYWHERE(z, y, x) {name}_extended({passed}, z, y, x)",
    ]
    if "gather" in operations:
        voxel = f"IS_INSIDE(z@, y@, x@) ? {name}_INSIDE(z@, y@, x@) : {name}_ANYWHERE(z@, y@, x@)"
        lines += _function(
            f"INLINE {field.vector} {name}_fetch({declared}, {_PLACE})",
            "z += whole_offset(dz), y += whole_offset(dy), x += whole_offset(dx);",
            f"return ({field.vector})({_by_lane(voxel, lanes)});",
        )
    if "sample" in operations:
        can_filter = (
            field.layout is MemoryLayout.IMAGE and field.dtype.kind == "f" and not any(field.broadcast)
        )
        lines += _function(
            f"INLINE real {name}_trilinear({declared}, int z, int y, int x, real wz, real wy, real wx)",
            *["if (CAN_FILTER(z, y, x))", f"    return filtered({name}_data, z, y, x, wz, wy, wx);"]
            * can_filter,
            "// Along a whole offset both corners are one voxel, so its neighbour may hold anything.",
            "const int z1 = z + (wz > 0), y1 = y + (wy > 0), x1 = x + (wx > 0);",
            "if (UNLIKELY(!(IS_INSIDE(z, y, x) && IS_INSIDE(z1, y1, x1))))",
            f"    return TRILINEAR({name}_ANYWHERE);",
            f"return TRILINEAR({name}_INSIDE);",
        )
        lines += _function(
            f"INLINE vec {name}_sample({declared}, {_PLACE})",
            "const vec wz = dz - floor(dz), wy = dy - floor(dy), wx = dx - floor(dx);",
            "z += whole_offset(floor(dz)), y += whole_offset(floor(dy)), x += whole_offset(floor(dx));",
            f"return (vec)({_by_lane(f'{name}_trilinear({passed}, z@, y@, x@, wz@, wy@, wx@)', lanes)});",
        )
    return lines


def _by_lane(source: str, lanes: int) -> str:
    """Repeats `source` for each lane, which it picks where it has an @."""
    return ", ".join(source.replace("@", f".s{lane}" if lanes > 1 else "") for lane in range(lanes))


def _function(head: str, *body: str) -> list[str]:
    return [head.replace("* ", "*"), "{", *(f"    {line}" for line in body), "}", ""]
