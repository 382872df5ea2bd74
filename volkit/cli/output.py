"""Prints results. Text from files and drivers is shown as text, never as markup or terminal codes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click


def printable(text: str, one_line: bool = False) -> str:
    """Replaces control characters by their escapes. Line breaks stay, unless `one_line`."""
    allowed = "" if one_line else "\n"
    return "".join(each if each.isprintable() or each == allowed else ascii(each)[1:-1] for each in text)


def echo(text: str) -> None:
    click.echo(printable(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    console = Console(markup=False, emoji=False, highlight=False)
    # A pipe has no width to fit.
    console.width = console.width if console.is_terminal else 200
    console.print(table)


@contextmanager
def spinner(text: str) -> Iterator[Callable[[str], None]]:
    """Shows a spinner on standard error within `with`, and yields a function that changes its text."""
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(text)) as status:
        yield lambda text: status.update(Text(text))
