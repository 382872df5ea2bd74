from typing import Any

import click

import volkit as vk
from volkit.cli import files, options, scene_options


@click.command()
@click.argument("file", required=False)
@options.front_options
@scene_options.picture_options
def view(file: str | None, **given: Any) -> None:
    """Look at FILE, or at the built-in sample: in a window, or in a browser if there is no display."""
    from volkit.datasets.samples.catalogue import sample

    keywords = scene_options.keywords(given) | options.front_from(given)
    if given["labels"] and not file:
        raise click.UsageError("--labels needs the FILE that they belong to.")
    opened = files.opened(file, given) if file else None
    keywords["labels"] = files.label_layer(opened and files.opened_labels(opened, given), given)
    data, title = (opened, None) if opened else (sample("phantom"), "phantom")
    vk.view(data, **keywords, device=options.device_from(given), title=title, block=True)
