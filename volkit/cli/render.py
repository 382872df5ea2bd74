from pathlib import Path
from typing import Any

import click

import volkit as vk
from volkit.cli import files, movie, options
from volkit.cli.output import activity, echo
from volkit.errors import InputError


@click.command()
@click.argument("file")
@click.option(
    "-o",
    "--output",
    required=True,
    type=Path,
    metavar="OUT",
    help="A .png; or a movie: .mp4, .mkv, .gif or frame-####.png.",
)
@options.force
@options.picture_options
@movie.movie_options
def render(file: str, output: Path, force: bool, **given: Any) -> None:
    """Write a picture or a movie of FILE. No display is needed."""
    from volkit.rendering.png import write_png

    if movie.is_movie(output):
        movie.write(file, output, force, given)
        return
    if output.suffix.lower() != ".png":
        raise InputError(
            f"Pictures are PNG, and movies MP4, MKV or GIF. Name it {output.stem or 'scan'}.png or .mp4."
        )
    if stray := [name for name in movie.OPTIONS if given[name]]:
        raise click.UsageError(f"--{stray[0]} needs a movie: .mp4, .mkv, .gif or frame-####.png.")
    keywords = options.picture_keywords(given)
    opened = files.opened(file, given)
    output = files.checked_output(output, opened, force)
    with activity("Rendering"):
        write_png(output, vk.render(opened.volume, **keywords, device=options.device_from(given)), force)
    echo(str(output))
