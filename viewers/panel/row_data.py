"""A panel row as a frontend receives it, with helpers for the Qt and notebook frontends."""

from typing import Any

# It travels as JSON, with the keys "kind", "name", "label" and "value", and more for some kinds.
RowData = dict[str, Any]


def key_of(row: RowData) -> tuple[str, int]:
    """Returns a key that is equal for rows that can use the same widgets."""
    return row["name"], len(row["value"]) if isinstance(row["value"], list) else 0


def slider_value(row: RowData, position: int) -> float:
    """Converts an integer slider's position to the row's value."""
    return float(f"{row['least'] + position * row['step']:.12g}")


def slider_position(row: RowData, value: float) -> int:
    """Converts the row's value to an integer slider's position."""
    return round(float(value - row["least"]) / float(row["step"]))
