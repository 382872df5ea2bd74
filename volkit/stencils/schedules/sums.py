"""Looped weighted sums (sums.cl): every path, for a stencil that has large tables of weights."""

import textwrap
from functools import partial

from volkit.checks import Shape
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.rounding import divide_up
from volkit.stencils.codegen import loads
from volkit.stencils.codegen.footprint import Footprint
from volkit.stencils.codegen.loads import Coordinate, Fetch
from volkit.stencils.codegen.point_update import literal, update_call
from volkit.stencils.graph.expression import Read, WeightedSum
from volkit.stencils.graph.specification import Specification, offset_name, plus
from volkit.stencils.schedules.schedule import (
    Choices,
    Launch,
    Schedule,
    Tuning,
    direct_fetches,
    fitted_group,
    program,
    tile_fits,
)

_GROUPS = (8, 16), (16, 8), (32, 4), (8, 8), (16, 16), (4, 4)


class SumsFamily:
    """The schedule family of sums.cl. With `tiled` it reads through local memory, and else directly."""

    def __init__(self, tiled: bool) -> None:
        self._tiled = tiled

    def default_tuning(self, spec: Specification, capabilities: Capabilities) -> Tuning | None:
        # Tiles and images cost more to read, so more rows share each read.
        most_rows = 8 if self._tiled or spec.uses_images else 4
        tunings = (Tuning(rows, group) for group in _GROUPS for rows in (8, 4, 2) if rows <= most_rows)
        return next((each for each in tunings if self.fits(spec, capabilities, each)), None)

    def choices(self, spec: Specification, capabilities: Capabilities) -> Choices:
        return {"rows": (1, 2, 4, 8), "group": _GROUPS}

    def fits(self, spec: Specification, capabilities: Capabilities, tuning: Tuning) -> bool:
        if not self._tiled:
            return True
        lanes = self._lanes(spec, capabilities)
        tiles = (_tile_shape(each, lanes, tuning) for each in spec.expression.sums)
        needed = sum(width * height for width, height in tiles) * lanes * spec.real.itemsize
        return tile_fits(needed, tuning.group, capabilities)

    def schedule(self, spec: Specification, capabilities: Capabilities, tuning: Tuning) -> Schedule:
        lanes, sums = self._lanes(spec, capabilities), spec.expression.sums
        setup = ["if (idle)", "    return;"]
        if self._tiled:
            shapes = (_tile_shape(each, lanes, tuning) for each in sums)
            setup = [
                "const int own_x = get_local_id(0), own_y = get_local_id(1);",
                *(f"__local vec tile{n}[{height}][{width}];" for n, (width, height) in enumerate(shapes)),
            ]
        loops = partial(_loops, spec, lanes, tuning if self._tiled else None)
        source = program(
            spec,
            "sums",
            lanes,
            {"ROWS": tuning.rows},
            table=_table(spec),
            setup=setup,
            sums=[line for number, each in enumerate(sums) for line in loops(number, each)],
            update=_update(spec, lanes),
        )
        return Schedule(source, partial(self._launch, tuning, lanes, capabilities))

    def _lanes(self, spec: Specification, capabilities: Capabilities) -> int:
        """Returns the vectors' width. Wide vectors make more use of each weight that is loaded."""
        return 4 if spec.uses_images or (spec.real.itemsize == 8 and not capabilities.is_cpu) else 8

    def _launch(
        self, tuning: Tuning, lanes: int, capabilities: Capabilities, shape: Shape, max_group: int
    ) -> Launch:
        group = tuning.group if self._tiled else fitted_group(tuning.group, capabilities, max_group)
        return Launch(
            (divide_up(shape[2], lanes), divide_up(shape[1], tuning.rows), shape[0]), (*group, 1), (1,)
        )


DIRECT, TILED = SumsFamily(tiled=False), SumsFamily(tiled=True)


def _vectors(weighted_sum: WeightedSum, lanes: int) -> range:
    """Returns the vectors of a row that the sum's taps touch, counted from the item's own."""
    return range(weighted_sum.box[2][0] // lanes, (weighted_sum.box[2][-1] + lanes - 1) // lanes + 1)


def _tile_shape(weighted_sum: WeightedSum, lanes: int, tuning: Tuning) -> tuple[int, int]:
    """Returns the width in vectors and the height in rows of a group's tile, halo included."""
    width, height = tuning.group
    return width + len(_vectors(weighted_sum, lanes)) - 1, height * tuning.rows + len(weighted_sum.box[1]) - 1


def _table(spec: Specification) -> list[str]:
    """Returns the source of all sums' weights, one sum after another."""
    joined = (weight for weighted_sum in spec.expression.sums for weight in weighted_sum.weights)
    weights = ", ".join("GAP" if weight is None else literal(spec, weight) for weight in joined)
    return textwrap.wrap(weights, 104, break_long_words=False, break_on_hyphens=False)


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _block(head: str, body: list[str]) -> list[str]:
    return [f"{head} {{", *_indented(body), "}"]


def _loops(
    spec: Specification, lanes: int, tiled: Tuning | None, number: int, weighted_sum: WeightedSum
) -> list[str]:
    """Returns the loops that leave each row's total of sum number N in `sumN`."""
    field, (planes, rows, taps), vectors = (
        spec.inputs[weighted_sum.argument],
        weighted_sum.box,
        _vectors(weighted_sum, lanes),
    )

    def vector(vx: int) -> str:
        return f"v{offset_name(vx)}"

    if tiled:
        width, height = _tile_shape(weighted_sum, lanes, tiled)
        cell = Fetch("value", field, (Coordinate("plane"), Coordinate("cellY"), Coordinate("cellX")))
        first, items = f"own_y * {tiled.group[0]} + own_x", tiled.group[0] * tiled.group[1]
        copy = [
            f"const int cellX = x + ({plus(f'cell % {width} - own_x', vectors[0])}) * LANES;",
            f"const int cellY = {plus(f'y_top + cell / {width} - own_y * ROWS', rows[0])};",
            *loads.declarations([cell], 0, 1, 2),
            f"tile{number}[cell / {width}][cell % {width}] = value;",
        ]
        each_plane = [
            "barrier(CLK_LOCAL_MEM_FENCE);",
            *_block(f"for (int cell = {first}; cell < {width * height}; cell += {items})", copy),
            "barrier(CLK_LOCAL_MEM_FENCE);",
        ]
        each_row = [
            f"const vec {vector(vx)} = tile{number}[own_y * ROWS + j][{plus('own_x', vx - vectors[0])}];"
            for vx in vectors
        ]
    else:
        fetches = [
            Fetch(
                vector(vx),
                field,
                (Coordinate("plane"), Coordinate("line"), Coordinate("x", vx * lanes, vx == 0)),
                lanes=lanes,
            )
            for vx in vectors
        ]
        each_plane = loads.coordinates(fetches, 0, 2)
        each_row = [f"const int line = {plus('y_top + j', rows[0])};", *loads.declarations(fetches, 1)]

    footprint, products = Footprint(spec, lanes), []
    table = plus("weights", sum(len(each.weights) for each in spec.expression.sums[:number]))
    for position, dx in enumerate(taps):
        value = footprint.value(Read(weighted_sum.argument, (0, 0, dx)), lambda column, _: vector(column.vx))
        product = f"w[{position}] * {value}"
        has_gaps = None in weighted_sum.weights[position :: len(taps)]
        product = f"UNLESS_GAP(w[{position}], {product})" if has_gaps else product
        products.append(f"total += {product};" if position else f"vec total = {product};")
    each_row += [
        "#pragma unroll",
        "for (int row = 0; row < ROWS; row++)",
        *_indented(
            _block(
                f"if ((uint)(j - row) < {len(rows)})",
                [
                    f"__constant real *w = {table} + (k * {len(rows)} + j - row) * {len(taps)};",
                    *products,
                    f"sum{number}[row] += total;",
                ],
            )
        ),
    ]
    each_plane += ["#pragma unroll 1", *_block(f"for (int j = 0; j < ROWS + {len(rows) - 1}; j++)", each_row)]
    return [
        f"vec sum{number}[ROWS] = {{0}};",
        "#pragma unroll 1",
        *_block(
            f"for (int k = 0; k < {len(planes)}; k++)",
            [f"const int plane = {plus('z + k', planes[0])};", *each_plane],
        ),
    ]


def _update(spec: Specification, lanes: int) -> list[str]:
    """Returns the point update. What the stencil reads outside its sums comes straight from memory."""
    fetches, value_of = direct_fetches(spec, Footprint(spec, lanes), lanes)
    return loads.declarations(fetches, 0, 1, 2) + update_call(spec, value_of)
