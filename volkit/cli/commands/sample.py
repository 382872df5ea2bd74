"""`volkit sample` writes a built-in volume as HDF5."""

from pathlib import Path

import click

import volkit as vk
from volkit.cli import options
from volkit.cli.output import echo, spinner
from volkit.host.files import check_destination


@click.command()
@click.argument("name")
@click.argument("output", type=Path, metavar="OUT")
@click.option("--edge", type=int, metavar="VOXELS", help="Voxels a side.")
@options.force
def sample(name: str, output: Path, edge: int | None, force: bool) -> None:
    """Write a built-in volume as HDF5. NAME is phantom (a chest CT), marschner-lobb or stereo-card."""
    from volkit.datasets.samples import catalogue

    check_destination(output, force)
    with spinner("Computing"):
        vk.save(output, catalogue.sample(name, edge), overwrite=force, progress=False)
    echo(str(output))
