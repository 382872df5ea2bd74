"""Divides and rounds upwards, for integers and for arrays of them."""

from typing import TypeVar

import numpy as np

T = TypeVar("T", int, np.ndarray)


def divide_up(count: T, size: T | int) -> T:
    quotient: T = -(-count // size)
    return quotient


def round_up(count: T, multiple: T | int) -> T:
    rounded: T = divide_up(count, multiple) * multiple
    return rounded
