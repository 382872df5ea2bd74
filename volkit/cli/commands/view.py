"""`volkit view` opens the interactive viewer."""

import click

import volkit as vk
from volkit.cli import files, options, scene_options


@click.command()
@click.argument("file", required=False)
@options.frontend_options
@scene_options.picture_options
def view(file: str | None, **params: object) -> None:
    """Look at FILE, or at the built-in sample: in a window, or in a browser if there is no display."""
    from volkit.datasets.samples.catalogue import sample

    keywords = scene_options.render_keywords(params) | options.frontend_keywords(params)
    if params["labels"] and not file:
        raise click.UsageError("--labels needs the FILE that they belong to.")
    options.connect_ahead(params)
    opened = files.open_input(file, params) if file else None
    keywords["labels"] = files.label_layer(opened and files.open_labels(opened, params), params)
    data, title = (opened, None) if opened else (sample("phantom"), "phantom")
    vk.view(data, **keywords, device=options.device_from(params), title=title, block=True)
