"""Turns what a stencil's function returns into the graph's outputs, and matches those with its arguments."""

from collections.abc import Mapping, Sequence

from volkit.errors import InputError, RealArgumentError
from volkit.stencils.graph.nodes import Node, constant, node, topological_order
from volkit.stencils.tracing import compounds
from volkit.stencils.tracing.compounds import Form
from volkit.stencils.tracing.tracer import number_node


def outputs_of(
    results: Sequence[object], arguments: Mapping[str, Form], evolves: bool
) -> tuple[tuple[Node, ...], tuple[Form, ...]]:
    """Returns the parts of all results, and each result's form.

    If the function `evolves` its arguments, the parts pair off with theirs.
    """
    forms: list[Form] = []
    scalars: list[list[Node]] = []  # one part for each real component, and two for each complex one
    for result in results:
        form, parts = compounds.split("a result", result)
        nodes = [number_node(each) for each in parts]
        if any(each.varies for each in nodes):
            nodes = [each if each.varies else node("broadcast", each) for each in nodes]
        forms.append(form)
        scalars += [[nodes.pop(0) for _ in range(1 + is_complex)] for is_complex in _flags(form)]
    owners = [(name, is_complex) for name, form in arguments.items() for is_complex in _flags(form)]
    if evolves:
        _check_counts(forms, arguments)
    for number, (parts, (name, is_complex)) in enumerate(zip(scalars, owners, strict=False)):
        if len(parts) == 1 + is_complex:
            continue
        if evolves and is_complex:
            parts.append(node("broadcast", constant(0.0)) if parts[0].varies else constant(0.0))
        elif evolves or (not is_complex and _is_read_aside(scalars[number:], scalars)):
            raise RealArgumentError(name)
        elif _is_read_aside(scalars[number + 1 :], scalars):
            raise InputError(
                f"{name} is complex and its result is not, so the later results that are read at an offset "
                "have no clear boundary rule. Give each one with vk.stage(value, like=...)."
            )
    return tuple(part for parts in scalars for part in parts), tuple(forms)


def _flags(form: Form) -> tuple[bool, ...]:
    return form if isinstance(form, tuple) else (form,)


def _is_read_aside(some: Sequence[list[Node]], scalars: Sequence[list[Node]]) -> bool:
    """Returns whether any of `some` results is computed, and may be read at another voxel."""
    nodes = topological_order(part for parts in scalars for part in parts)
    aside = topological_order(
        (each.operands[0] for each in nodes if each.operation in ("shift", "sample")),
        lambda each: each.operation == "stage",
    )
    computed = {each for each in aside if each.varies and each.operation not in ("field", "stage")}
    return any(part in computed for parts in some for part in parts)


def _check_counts(forms: Sequence[Form], arguments: Mapping[str, Form]) -> None:
    """Raises unless each evolving argument with components gets a new value for exactly those."""
    remaining = list(forms)
    for name, own in arguments.items():
        count, given = len(_flags(own)), 0
        while remaining and given < count and not (given and isinstance(remaining[0], tuple)):
            given += len(_flags(remaining.pop(0)))
        if given > count == 1 and not isinstance(own, tuple):
            remaining[:0] = [False] * (given - 1)  # a list may also serve several plain arguments
        elif given not in (0, count):
            raise InputError(f"{name} has {count} components, but the stencil returns {given} for it.")
