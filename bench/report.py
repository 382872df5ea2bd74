"""What a suite hands back for printing."""

from typing import NamedTuple


class Report(NamedTuple):
    title: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    notes: list[str]


def path_label(asked: str, ran: str) -> str:
    return asked if asked == ran else f"{asked} (ran {ran})"
