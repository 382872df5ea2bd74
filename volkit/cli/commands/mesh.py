"""`volkit mesh` writes an isosurface as STL or PLY."""

import logging
from pathlib import Path

import click

from volkit.cli import files, options
from volkit.cli.output import echo, spinner
from volkit.errors import InputError
from volkit.host.files import atomic_write

_log = logging.getLogger("volkit")


@click.command()
@click.argument("file")
@click.option("-o", "--output", required=True, type=Path, metavar="OUT", help="The .stl or .ply to write.")
@click.option("--iso", type=options.NUMBER, metavar="VALUE", help="The surface's value.")
@click.option(
    "--close", is_flag=True, help="Cap the surface where it meets the volume's faces, as for printing."
)
@options.file_options()
@options.force
def mesh(file: str, output: Path, iso: float | None, close: bool, force: bool, **params: object) -> None:
    """Write an isosurface of FILE, in physical units."""
    from volkit.datasets.analysis.marching_cubes import isosurface
    from volkit.datasets.opening import warn_if_several
    from volkit.datasets.writing.mesh_files import WRITERS

    if output.suffix.lower() not in WRITERS:
        raise InputError(
            f"Surfaces are written as STL or PLY. Name the output {output.stem or 'surface'}.stl."
        )
    opened = files.open_input(file, params)
    output = files.checked_output(output, opened, force)
    warn_if_several(opened.volume)
    with spinner("Meshing"):
        surface = isosurface(opened.volume, iso, close)
        with (
            files.clean_up_on_termination(),
            atomic_write(output, force) as partial,
            partial.open("wb") as written,
        ):
            WRITERS[output.suffix.lower()](written, surface)
    chosen = " Choose another value with --iso." if iso is None else ""
    unit = surface.unit or "the spacing's unknown unit"
    _log.info("%s triangles at %g, in %s.%s", f"{len(surface.faces):,}", surface.iso, unit, chosen)
    echo(str(output))
