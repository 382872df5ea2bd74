"""Draws a progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    label: str, total: int, wanted: bool | None, keep: bool = True
) -> Iterator[Callable[[float], None]]:
    """Shows a bar within `with`, and yields a function that advances it by a count.

    If `wanted` is None, the bar shows only in a terminal or a notebook, and only if `total` is above 1.
    Unless `keep`, it is erased at the end.
    """
    if wanted is None:
        wanted = total > 1 and ("ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty()))
    if not wanted:
        yield lambda count: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False, transient=not keep) as bar:
        task = bar.add_task(label, total=total)
        yield lambda count: bar.advance(task, count)
