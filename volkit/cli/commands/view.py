"""`volkit view` opens the interactive viewer."""

from dataclasses import replace
from typing import TYPE_CHECKING

import click

import volkit as vk
from volkit.cli import files, options, scene_options

if TYPE_CHECKING:
    from volkit.viewers.document.data_source import DataSource


@click.command()
@click.argument("file", required=False)
@options.frontend_options
@scene_options.picture_options
def view(file: str | None, **params: object) -> None:
    """Look at FILE, or at the built-in sample: in a window, or in a browser if there is no display."""
    from volkit.datasets.samples.catalogue import sample
    from volkit.viewers.document.data_source import source_of

    keywords = scene_options.render_keywords(params) | options.frontend_keywords(params)
    if params["labels"] and not file:
        raise click.UsageError("--labels needs the FILE that they belong to.")
    options.connect_ahead(params)
    if file:
        data = _source(file, params)
    else:
        data = replace(source_of(sample("phantom"), bool(params["as_labels"]), "phantom"), sample="phantom")
    keywords["scene"] = scene_options.turned_to_view(keywords["scene"], data.volumes[0], params)
    vk.view(data, **keywords, device=options.device_from(params), block=True)


def _source(file: str, params: options.Params) -> "DataSource":
    from volkit.viewers.document.data_source import OpenedFile, source_in

    opened = files.open_input(file, params)
    device = [word for name in ("device", "restrict") if params[name] for word in (f"--{name}", params[name])]
    labels = files.open_labels(opened, params) or params["as_labels"]
    return source_in(OpenedFile.of(opened, files.open_options(params), device), labels)
