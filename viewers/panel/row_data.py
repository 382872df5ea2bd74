"""A row as a front gets it, for the fronts that are written in Python."""

from typing import Any

RowData = dict[str, Any]


def key_of(row: RowData) -> tuple[str, int]:
    """Rows with one key can share their widgets."""
    return row["name"], len(row["value"]) if isinstance(row["value"], list) else 0


def slider_value(row: RowData, position: int) -> float:
    return float(f"{row['least'] + position * row['step']:.12g}")


def slider_position(row: RowData, value: float) -> int:
    return round(float(value - row["least"]) / float(row["step"]))
