from pathlib import Path
from typing import Any

import click

import volkit as vk
from volkit.cli import files, options, pictures
from volkit.cli.output import activity


@click.command()
@click.argument("file", required=False)
@pictures.picture_options
def view(file: str | None, **given: Any) -> None:
    """Look at FILE, or at the built-in sample, in a window. Press h there for the keys."""
    from volkit.datasets.samples import sample
    from volkit.viewers.desktop import require_display

    keywords = pictures.keywords(given)
    if given["labels"] and not file:
        raise click.UsageError("--labels needs the FILE that they belong to.")
    opened = files.opened(file, given) if file else None
    keywords["labels"] = files.label_layer(opened and files.opened_labels(opened, given), given)
    require_display()
    with activity("Loading"):
        title, device = Path(file or "phantom").name, options.device_from(given)
        volume = opened.volume if opened else sample("phantom")
        viewer = vk.view(volume, **keywords, device=device, title=title, block=False)
    viewer.wait()
