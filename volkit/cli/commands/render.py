"""`volkit render` writes a picture or a movie."""

import logging
import sys
from pathlib import Path

import click

from volkit.cli import files, movie, options, scene_options
from volkit.cli.output import echo, spinner
from volkit.errors import InputError

_log = logging.getLogger("volkit")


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
@scene_options.picture_options
@click.option(
    "--coarse", is_flag=True, help="Draw a scan that does not fit from its levels, as a viewer does."
)
@movie.movie_options
def render(file: str, output: Path, force: bool, **params: object) -> None:
    """Write a picture or a movie of FILE. No display is needed."""
    from volkit.rendering.png import write_png
    from volkit.rendering.scene.stereo import USUAL_SIZE, checked_layout, checked_size

    if movie.is_movie(output):
        movie.write(file, output, force, params)
        return
    if output.suffix.lower() != ".png":
        raise InputError(
            f"Pictures are PNG, and movies MP4, MKV or GIF. Name it {output.stem or 'scan'}.png or .mp4."
        )
    if movie_only := [name for name in movie.PARAM_NAMES if params[name]]:
        raise click.UsageError(f"--{movie_only[0]} needs a movie: .mp4, .mkv, .gif or frame-####.png.")
    keywords = scene_options.render_keywords(params)
    options.connect_ahead(params)
    opened = files.open_input(file, params)
    labels = files.open_labels(opened, params)
    for source in filter(None, (labels, opened)):
        output = files.checked_output(output, source, force)
    scene, size = keywords["scene"], checked_size(keywords.get("size", USUAL_SIZE))
    checked_layout(scene.stereo, size)
    with spinner("Loading"):
        engine = scene_options.engine_for(opened.volume, files.label_layer(labels, params), scene, params)
    frame = engine.refined_frame(scene, size, sys.stderr.isatty())
    if (frame == frame[0, 0]).all():
        _log.warning(
            "The picture is blank. `volkit info --values` gives the values. %s",
            engine.placement.describe_bounds(),
        )
    with spinner("Writing"):
        write_png(output, frame, force)
    echo(str(output))
