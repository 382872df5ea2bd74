"""Writes an expression as the OpenCL function `update`, which every schedule calls."""

import math
import textwrap
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from volkit.stencils.codegen import indirect_reads
from volkit.stencils.codegen.accessors import SCALARS
from volkit.stencils.graph import operations
from volkit.stencils.graph.expression import Expression, Read
from volkit.stencils.graph.nodes import Node, constant_value, topological_order
from volkit.stencils.graph.specification import Operand, Specification, offset_name, plus

TYPES = {"f": "vec", "b": "mask", "i": "wide", "u": "uwide"}  # the C type of a value of each kind
_AXES = "ZYX"

_LONGEST_INLINED = 72  # in characters; a longer subexpression gets a variable
_ATOM, _UNARY, _PRODUCT, _SUM, _LOOSE = range(5)


class _Code(NamedTuple):
    """The source of a subexpression."""

    text: str
    looseness: int = _ATOM  # how loosely its outermost operator binds

    def bracketed(self, looseness: int) -> str:
        """Returns the text, in brackets if its operator binds more loosely than `looseness`."""
        return self.text if self.looseness <= looseness else f"({self.text})"


def update_functions(spec: Specification, lanes: int) -> list[str]:
    """Returns the definition of `update`, after those of the helpers and of any inner stages."""
    used = {(each.operation, each.kind) for expression in spec.expressions for each in expression.nodes}
    lines = indirect_reads.functions(spec, lanes)
    lines += [
        f"INLINE vec np_{name}({parameters}) {{ {body} }}"
        for name, (parameters, body) in operations.HELPERS.items()
        if (name, "f") in used
    ]
    lines += [
        f"INLINE {TYPES[kind]} np_{name}_{kind}({TYPES[kind]} a, {TYPES[kind]} b) "
        f"{{ typedef {TYPES[kind]} T; {body} }}"
        for name, body in operations.INTEGER_HELPERS.items()
        for kind in "iu"
        if (name, kind) in used
    ]
    lines.append("// The stencil. u_0_m1_p2 is u[0, -1, 2].")
    for number, stage in enumerate(spec.stages):
        lines += _function(spec, f"update{number}", stage.expression, [each for _, each in stage.results])
    return lines + _function(spec, "update", spec.expression, spec.outputs)


def _function(
    spec: Specification, name: str, expression: Expression, results: Sequence[Operand]
) -> list[str]:
    parameters = [
        *(f"{spec.values[read.argument].vector} {_read_name(spec, read)}" for read in expression.reads),
        *(f"vec sum{number}" for number in range(len(expression.sums))),
        *(f"{TYPES[spec.numbers[position].kind]} number{position}" for position in expression.numbers),
        *(f"lanes index{'ZYX'[axis]}" for axis in expression.index_axes),
        *(f"{kind} {each}" for each, kind in indirect_reads.parameters(spec, expression).items()),
        *(f"{TYPES[each.kind]} *{each.name}" for each in results),
    ]
    body = _statements(spec, expression, results)
    return [*_call(f"INLINE void {name}", parameters, ""), "{", *(f"    {line}" for line in body), "}"]


def update_call(spec: Specification, value_of: Callable[[Read], str], y: str = "y") -> list[str]:
    """Returns statements that compute and write the vector at (z, `y`, x). `value_of` spells each read."""
    return [*declared_update(spec, value_of, y), *_writes(spec, y)]


def declared_update(spec: Specification, value_of: Callable[[Read], str], y: str = "y") -> list[str]:
    """Returns statements that compute the vector at (z, `y`, x), into a new variable for each output."""
    indices = ["(lanes)(z)", f"(lanes)({y})", "x + LANE_OFFSETS"]
    return [
        *(f"{TYPES[output.kind]} {output.name};" for output in spec.outputs),
        *evaluation(spec, "update", spec.expression, value_of, indices, [each.name for each in spec.outputs]),
    ]


def evaluation(
    spec: Specification,
    name: str,
    expression: Expression,
    value_of: Callable[[Read], str],
    indices: Sequence[str],
    results: Sequence[str],
) -> list[str]:
    """Returns a call of the function `name`, which computes `expression` into the variables `results`.

    `indices` are the sources of the voxel's z, y and x.
    """
    arguments = [
        *map(value_of, expression.reads),
        *(f"sum{number}[row]" for number in range(len(expression.sums))),
        *(f"({TYPES[spec.numbers[position].kind]})(number{position})" for position in expression.numbers),
        *(indices[axis] for axis in expression.index_axes),
        *indirect_reads.parameters(spec, expression),
        *(f"&{result}" for result in results),
    ]
    return _call(name, arguments, ";")


def write(spec: Specification, number: int, y: str, value: str) -> str:
    """Returns the statement that stores an output's vector at (z, `y`, x)."""
    name, overwritten = spec.outputs[number].name, dict(spec.in_place).get(number)
    target = name if overwritten is None else spec.names[overwritten]
    return f"{name}_write({target}_data, grid, z, {y}, x, {value});"


def _writes(spec: Specification, y: str) -> list[str]:
    """Returns statements that store each output, and that run the finite check on it if that is on."""
    lines = []
    for number, output in enumerate(spec.outputs):
        lines.append(write(spec, number, y, output.name))
        if output.checked_as is not None:
            lines.append(f"CHECK_FINITE({output.name}, {y}, x, {output.checked_as});")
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


def _statements(spec: Specification, expression: Expression, results: Sequence[Operand]) -> list[str]:
    """Returns the body of a function. A subexpression that is long or used twice gets a variable."""
    code: dict[Node, _Code] = {}
    lines = _definitions(spec, expression, expression.outputs, code, "t")
    for output, result in zip(results, expression.outputs, strict=True):
        # Expressions end in the kinds that fields are held in, but a reduction's total may be unsigned.
        text = (
            code[result].text
            if result.kind == output.kind
            else f"to_{TYPES[output.kind]}({code[result].text})"
        )
        lines.append(f"*{output.name} = {text};")
    return lines


def _definitions(
    spec: Specification, expression: Expression, roots: Sequence[Node], code: dict[Node, _Code], prefix: str
) -> list[str]:
    """Returns the statements that compute `roots`, and adds the source of each node to `code`.

    What only a "sparse" node needs is computed in a branch, which most voxels skip. All that have one test
    share a branch, as far as their operands are ready.
    """
    uses = Counter(
        [*expression.outputs, *(operand for each in expression.nodes for operand in each.operands)]
    )
    needed = set(roots)
    nodes = topological_order(roots, code.__contains__)
    for each in reversed(nodes):
        if each in needed and each not in code:
            needed.update(each.operands[: 1 if each.operation == "sparse" else None])
    lines: list[str] = []
    for each in (each for each in nodes if each in needed and each not in code):
        name = f"{prefix}{len(lines)}"
        if each.operation == "sparse":
            test, inner = each.operands[0], code.copy()
            group = [
                other
                for other in nodes
                if other.operation == "sparse"
                and other.operands[0] is test
                and other not in code
                and not any(
                    part in needed and part not in code and part.operands
                    for part in topological_order(other.operands[1:], code.__contains__)
                )
            ]
            names = [f"{name}_{number}" for number in range(len(group))]
            body = _definitions(spec, expression, [other.operands[1] for other in group], inner, f"{name}_t")
            body += [
                f"{own} = {inner[other.operands[1]].text};" for own, other in zip(names, group, strict=True)
            ]
            lines.append(f"vec {', '.join(f'{own} = 0' for own in names)};")
            lines += [f"if (UNLIKELY(ANY({code[test].text}))) {{", *(f"    {line}" for line in body), "}"]
            code.update(zip(group, map(_Code, names), strict=True))
            continue
        code[each] = _operation(spec, each, code) if each.operands else _leaf(spec, expression, each)
        # A product stays in its sum, since compilers fuse the two only within one expression.
        longest = _LONGEST_INLINED * (2 if each.operation == "multiply" else 1)
        if each.operands and (uses[each] > 1 or len(code[each].text) > longest):
            lines.append(f"const {TYPES[each.kind]} {name} = {code[each].text};")
            code[each] = _Code(name)
    return lines


def _leaf(spec: Specification, expression: Expression, leaf: Node) -> _Code:
    if leaf.operation == "read":
        return _Code(_read_name(spec, leaf.detail))
    if leaf.operation == "sum":
        return _Code(f"sum{expression.sums.index(leaf.detail)}")
    if leaf.operation == "number":
        return _Code(f"number{leaf.detail}")
    if leaf.operation == "index":
        axis, offset = leaf.detail
        return _Code(f"to_{TYPES[leaf.kind]}({plus(f'index{_AXES[axis]}', offset)})")
    return _Code(f"({TYPES[leaf.kind]})({_constant(spec, leaf)})")


def _constant(spec: Specification, leaf: Node) -> str:
    value = constant_value(leaf)
    assert value is not None
    if leaf.kind == "f":
        return literal(spec, value)
    return (
        f"({SCALARS[leaf.kind]}){int(value) % 2**64:#x}UL"
        if value < 0 or value >= 2**63
        else f"{value}{'U' * (leaf.kind == 'u')}L"
    )


def literal(spec: Specification, number: float) -> str:
    """Spells a number in the stencil's precision."""
    with np.errstate(over="ignore"):
        value = spec.real.type(number)
    if not math.isfinite(value):
        return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
    return str(value) + ("f" if spec.real == np.float32 else "")


def _is_power_of_two(leaf: Node) -> bool:
    """Returns whether a divisor is a constant that compilers turn into an exact factor."""
    return abs(math.frexp(constant_value(leaf) or 0)[0]) == 0.5


def _indirect(spec: Specification, each: Node, operands: list[str]) -> str:
    """Returns the call that reads at a computed place, or draws a random number."""
    if each.operation == "random":
        counter = [*(f"to_lanes({index})" for index in operands[:3]), *operands[3:]]
        return f"random_fraction({', '.join(counter)}, {each.detail})"
    if each.operation == "lookup":
        table = f"table{spec.tables.index((each.detail, each.kind))}"
        return f"{table}_lookup({table}, {operands[0]})"
    field = spec.fields[each.detail.argument]
    place = (plus(f"index{axis}", offset) for axis, offset in zip(_AXES, each.detail.offset, strict=True))
    arguments = [*indirect_reads.field_parameters(spec, field), *place, *operands]
    return f"{field.name}_{'fetch' if each.operation == 'gather' else 'sample'}({', '.join(arguments)})"


def _operation(spec: Specification, each: Node, code: dict[Node, _Code]) -> _Code:
    name = each.operation
    operands = [code[operand] for operand in each.operands]
    if name in ("sample", "gather", "lookup", "random"):
        return _Code(_indirect(spec, each, [operand.text for operand in operands]))
    is_whole = each.operands[-1].kind in "iu"
    if name == "divide" and spec.ptx_division and not _is_power_of_two(each.operands[1]):
        return _Code(f"divide({operands[0].text}, {operands[1].text})")
    if symbol := operations.ARITHMETIC.get(name) or operations.COMPARISONS.get(name):
        # Beside a vector, one constant can stand as a plain number.
        for position, operand in enumerate(each.operands):
            if operand.operation == "constant":
                operands[position] = _Code(_constant(spec, operand))
                break
        left, right = operands
        if name in operations.COMPARISONS:
            test = f"{left.bracketed(_SUM)} {symbol} {right.bracketed(_SUM)}"
            return _Code(f"to_mask({test})") if is_whole else _Code(test, _LOOSE)
        looseness = _SUM if symbol in "+-" else _PRODUCT
        return _Code(f"{left.bracketed(looseness)} {symbol} {right.bracketed(looseness - 1)}", looseness)
    if symbol := operations.LOGIC.get(name) or operations.BITWISE.get(name):
        return _Code(f" {symbol} ".join(side.bracketed(_UNARY) for side in operands), _LOOSE)
    if name in ("negative", "logical_not"):
        return _Code(("-" if name == "negative" else "!") + operands[0].bracketed(_ATOM), _UNARY)
    if name == "where":
        condition, a, b = (operand.text for operand in operands)
        return _Code(f"select({b}, {a}, {'to_wide' if is_whole else '(mask)'}({condition}))")
    if name in ("convert", "wrap", "saturate"):
        function = f"{'saturated' if name == 'saturate' else 'to'}_{TYPES[each.kind]}"
    elif name in (operations.INTEGER_HELPERS if is_whole else operations.HELPERS):
        function = f"np_{name}{f'_{each.kind}' * is_whole}"
    else:
        function = operations.BUILTINS.get(name, name)
    return _Code(f"{function}({', '.join(operand.text for operand in operands)})")
