"""Writes an expression as the OpenCL function `update`, which every schedule calls."""

import math
import textwrap
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from volkit.stencils.graph import operations
from volkit.stencils.graph.expression import STEP, Node, Read
from volkit.stencils.graph.specification import Specification, offset_name, plus

_LONGEST_INLINED = 72  # in characters; a longer subexpression gets a variable
_ATOM, _UNARY, _PRODUCT, _SUM, _LOOSE = range(5)


class _Code(NamedTuple):
    """The source of a subexpression."""

    text: str
    looseness: int = _ATOM  # how loosely its outermost operator binds

    def bracketed(self, looseness: int) -> str:
        """Returns the text, in brackets if its operator binds more loosely than `looseness`."""
        return self.text if self.looseness <= looseness else f"({self.text})"


def update_function(spec: Specification) -> list[str]:
    """Returns the definition of `update`, after those of the helper functions that it calls."""
    expression = spec.expression
    lines = [
        f"INLINE vec np_{name}({parameters}) {{ {body} }}"
        for name, (parameters, body) in operations.HELPERS.items()
        if expression.operation_counts[name]
    ]
    parameters = [
        *(f"vec {_read_name(spec, read)}" for read in expression.reads),
        *(f"vec sum{number}" for number in range(len(expression.sums))),
        *(f"vec {spec.names[position]}_value" for position in expression.numbers),
        *(f"vec index{'ZYX'[axis]}" for axis in expression.index_axes),
        *(f"vec *{output.name}" for output in spec.outputs),
    ]
    lines += ["// The stencil. u_0_m1_p2 is u[0, -1, 2].", *_call("INLINE void update", parameters, ""), "{"]
    return [*lines, *(f"    {line}" for line in _statements(spec)), "}"]


def update_call(spec: Specification, value_of: Callable[[Read], str], y: str = "y") -> list[str]:
    """Returns statements that compute and write the vector at (z, `y`, x). `value_of` spells each read."""
    return [
        f"vec {', '.join(output.name for output in spec.outputs)};",
        *evaluation(spec, value_of, ["(vec)(z)", f"(vec)({y})", "to_vec(x + LANE_OFFSETS)"]),
        *writes(spec, "z", y),
    ]


def evaluation(
    spec: Specification,
    value_of: Callable[[Read], str],
    indices: list[str],
    result: str = "{}",
    step_offset: str = "",
) -> list[str]:
    """Returns the call of `update`.

    `indices` are the sources of the voxel's z, y and x. `result` is a format that turns an output's name into
    its variable, and `step_offset` is source that is appended to the step number.
    """
    expression = spec.expression
    arguments = [
        *map(value_of, expression.reads),
        *(f"sum{number}[row]" for number in range(len(expression.sums))),
        *(
            f"(vec)({spec.names[position]}_value{step_offset * (position == STEP)})"
            for position in expression.numbers
        ),
        *(indices[axis] for axis in expression.index_axes),
        *(f"&{result.format(output.name)}" for output in spec.outputs),
    ]
    return _call("update", arguments, ";")


def writes(spec: Specification, z: str, y: str, result: str = "{}") -> list[str]:
    """Returns statements that store each output, and that run the finite check on it if that is on."""
    lines, in_place = [], dict(spec.in_place)
    for number, output in enumerate(spec.outputs):
        destination = spec.names[in_place[number]] if number in in_place else output.name
        value = result.format(output.name)
        lines.append(f"{output.name}_write({destination}_data, grid, {z}, {y}, x, {value});")
        lines += [
            f"check_finite({value}, nx - x, first_bad_steps, {number}, step_number);"
        ] * spec.check_finite
    return lines


def _call(head: str, arguments: list[str], end: str) -> list[str]:
    """Formats a call or a function's head, wrapped into lines."""
    # Lines break between arguments only.
    text = ", ".join(argument.replace(" ", "\0") for argument in arguments)
    lines = textwrap.wrap(
        f"{head}({text}){end}", 100, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    return [line.replace("\0", " ") for line in lines]


def _read_name(spec: Specification, read: Read) -> str:
    return "_".join([spec.names[read.argument], *map(offset_name, read.offset)])


def _statements(spec: Specification) -> list[str]:
    """Returns the body of `update`. A subexpression that is long or used twice gets a variable."""
    expression = spec.expression
    uses = Counter(
        [*expression.outputs, *(operand for each in expression.nodes for operand in each.operands)]
    )
    code: dict[Node, _Code] = {}
    lines: list[str] = []
    for each in expression.nodes:
        code[each] = _operation(spec, each, code) if each.operands else _leaf(spec, each)
        # A product stays in its sum, since compilers fuse the two only within one expression.
        longest = _LONGEST_INLINED * (2 if each.operation == "multiply" else 1)
        if each.operands and (uses[each] > 1 or len(code[each].text) > longest):
            name = f"t{len(lines)}"
            lines.append(
                f"const {'mask' if each.operation in operations.MASKS else 'vec'} {name} = {code[each].text};"
            )
            code[each] = _Code(name)
    results = zip(spec.outputs, expression.outputs, strict=True)
    return lines + [f"*{output.name} = {code[result].text};" for output, result in results]


def _leaf(spec: Specification, leaf: Node) -> _Code:
    if leaf.operation == "read":
        return _Code(_read_name(spec, leaf.detail))
    if leaf.operation == "sum":
        return _Code(f"sum{spec.expression.sums.index(leaf.detail)}")
    if leaf.operation == "number":
        return _Code(f"{spec.names[leaf.detail]}_value")
    if leaf.operation == "index":
        axis, offset = leaf.detail
        return _Code(plus(f"index{'ZYX'[axis]}", offset), _SUM if offset else _ATOM)
    return _Code(f"(vec)({literal(spec, float.fromhex(leaf.detail))})")


def literal(spec: Specification, number: float) -> str:
    """Spells a number in the stencil's precision."""
    with np.errstate(over="ignore"):
        value = spec.real.type(number)
    if not math.isfinite(value):
        return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
    return str(value) + ("f" if spec.real == np.float32 else "")


def _operation(spec: Specification, each: Node, code: dict[Node, _Code]) -> _Code:
    name = each.operation
    operands = [code[operand] for operand in each.operands]
    if symbol := operations.ARITHMETIC.get(name) or operations.COMPARISONS.get(name):
        # Beside a vector, one constant can stand as a plain number.
        for position, operand in enumerate(each.operands):
            if operand.operation == "constant":
                operands[position] = _Code(literal(spec, float.fromhex(operand.detail)))
                break
        left, right = operands
        if name in operations.COMPARISONS:
            return _Code(f"{left.bracketed(_SUM)} {symbol} {right.bracketed(_SUM)}", _LOOSE)
        looseness = _SUM if symbol in "+-" else _PRODUCT
        return _Code(f"{left.bracketed(looseness)} {symbol} {right.bracketed(looseness - 1)}", looseness)
    if name in operations.LOGIC:
        return _Code(f" {operations.LOGIC[name]} ".join(side.bracketed(_UNARY) for side in operands), _LOOSE)
    if name in ("negative", "logical_not"):
        return _Code(("-" if name == "negative" else "~") + operands[0].bracketed(_ATOM), _UNARY)
    if name == "where":
        return _Code(f"select({', '.join(operand.text for operand in reversed(operands))})")
    function = f"np_{name}" if name in operations.HELPERS else operations.BUILTINS.get(name, name)
    return _Code(f"{function}({', '.join(operand.text for operand in operands)})")
