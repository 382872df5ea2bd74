from pathlib import Path
from typing import Any

import click

import volkit as vk
from volkit.cli import files, options
from volkit.cli.output import activity, echo
from volkit.errors import InputError


@click.command()
@click.argument("file")
@click.option("-o", "--output", required=True, type=Path, metavar="OUT", help="The PNG to write.")
@options.force
@options.picture_options
def render(file: str, output: Path, force: bool, **given: Any) -> None:
    """Write a picture of FILE. No display is needed."""
    from volkit.rendering.png import write_png

    if output.suffix.lower() != ".png":
        raise InputError(f"Pictures are written as PNG. Name the output {output.stem or 'picture'}.png.")
    keywords = options.picture_keywords(given)
    opened = files.opened(file, given)
    output = files.checked_output(output, opened, force)
    with activity("Rendering"):
        write_png(output, vk.render(opened.volume, **keywords, device=options.device_from(given)), force)
    echo(str(output))
