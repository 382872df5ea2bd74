"""A row as a front gets it, for the fronts that are written in Python."""

from typing import Any

ShownRow = dict[str, Any]


def key_of(row: ShownRow) -> tuple[str, int]:
    """Rows with one key can share their widgets."""
    return row["name"], len(row["value"]) if isinstance(row["value"], list) else 0


def slider_value(row: ShownRow, position: int) -> float:
    return float(f"{row['least'] + position * row['step']:.12g}")


def slider_position(row: ShownRow, value: float) -> int:
    return round(float(value - row["least"]) / float(row["step"]))
