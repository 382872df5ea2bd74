"""`volkit render` writes a picture or a movie."""

import logging
import sys
from pathlib import Path

import click

from volkit.cli import files, movie, options, scene_options
from volkit.cli.output import echo, spinner
from volkit.errors import InputError

_log = logging.getLogger("volkit")

_MOST_DPI = 65535  # JPEG holds no more


@click.command()
@click.argument("file")
@click.option(
    "-o",
    "--output",
    required=True,
    type=Path,
    metavar="OUT",
    help="A .png, .tif or .jpg; or a movie: .mp4, .mkv, .gif or frame-####.png.",
)
@options.force
@click.option("--dpi", type=options.NUMBER, metavar="COUNT", help="The pixels an inch, noted for printing.")
@scene_options.picture_options
@click.option(
    "--coarse", is_flag=True, help="Draw a scan that does not fit from its levels, as a viewer does."
)
@movie.movie_options
def render(file: str, output: Path, force: bool, dpi: float | None, **params: object) -> None:
    """Write a picture or a movie of FILE. No display is needed."""
    from volkit.rendering.picture_files import FORMATS, write_picture
    from volkit.rendering.scene.colours import parse_colour
    from volkit.rendering.scene.stereo import USUAL_SIZE, checked_layout, checked_size

    if dpi is not None and not 1 <= dpi <= _MOST_DPI:
        raise InputError(f"--dpi is from 1 to {_MOST_DPI}, not {dpi:g}.")
    if movie.is_movie(output):
        movie.write(file, output, force, params | {"dpi": dpi})
        return
    if not (kind := FORMATS.get(output.suffix.lower())):
        raise InputError(
            "Pictures are PNG, TIFF or JPEG, and movies MP4, MKV or GIF. "
            f"Name it {output.stem or 'scan'}.png or .mp4."
        )
    if movie_only := [name for name in movie.PARAM_NAMES if params[name]]:
        raise click.UsageError(f"--{movie_only[0]} needs a movie: .mp4, .mkv, .gif or frame-####.png.")
    keywords = scene_options.render_keywords(params)
    if kind == "JPEG" and parse_colour(keywords["scene"].background)[3] < 1:
        raise InputError("A JPEG cannot be transparent. Give a --background, or write PNG or TIFF.")
    options.connect_ahead(params)
    opened = files.open_input(file, params)
    labels = files.open_labels(opened, params)
    for source in filter(None, (labels, opened)):
        output = files.checked_output(output, source, force)
    scene = scene_options.turned_to_view(keywords["scene"], opened.volume, params)
    size = checked_size(keywords.get("size", USUAL_SIZE))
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
        write_picture(output, frame, force, dpi)
    echo(str(output))
