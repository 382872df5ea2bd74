"""Whole numbers, and arrays of them, rounded upwards."""

from typing import Any, TypeVar

from numpy.typing import NDArray

T = TypeVar("T", int, NDArray[Any])


def divide_up(count: T, size: Any) -> T:
    quotient: T = -(-count // size)
    return quotient


def round_up(count: T, multiple: Any) -> T:
    rounded: T = divide_up(count, multiple) * multiple
    return rounded
