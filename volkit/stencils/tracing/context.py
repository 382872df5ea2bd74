"""What the functions that a stencil calls must know about the trace that is under way."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from types import MappingProxyType

from volkit.stencils.graph.nodes import Node

# This is the number of axes of the problem. Its axes are the last of the graph's three.
traced_ndim: ContextVar[int] = ContextVar("traced_ndim", default=3)
# These are the parts of the arguments that are not static, by name.
traced_arguments: ContextVar[Mapping[str, Node]] = ContextVar(
    "traced_arguments", default=MappingProxyType({})
)
# This numbers the calls for random values that give no seed.
random_streams: ContextVar[Iterator[int]] = ContextVar("random_streams")


@contextmanager
def tracing(ndim: int, arguments: Mapping[str, Node]) -> Iterator[None]:
    tokens = traced_ndim.set(ndim), traced_arguments.set(arguments), random_streams.set(count())
    try:
        yield
    finally:
        for token in tokens:
            token.var.reset(token)  # type: ignore[arg-type]
