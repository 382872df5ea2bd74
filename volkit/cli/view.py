from pathlib import Path
from typing import Any

import click

import volkit as vk
from volkit.cli import files, options
from volkit.cli.output import activity


@click.command()
@click.argument("file", required=False)
@options.picture_options
def view(file: str | None, **given: Any) -> None:
    """Look at FILE, or at the built-in sample, in a window. Press h there for the keys."""
    from volkit.datasets.samples import sample
    from volkit.viewers.desktop import require_display

    keywords = options.picture_keywords(given)
    volume = files.opened(file, given).volume if file else None
    require_display()
    with activity("Loading"):
        title, device = Path(file or "phantom").name, options.device_from(given)
        viewer = vk.view(volume or sample("phantom"), **keywords, device=device, title=title, block=False)
    viewer.wait()
