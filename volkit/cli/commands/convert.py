"""`volkit convert` rewrites a scan of any format as HDF5."""

from pathlib import Path

import click

from volkit.cli import files, options
from volkit.cli.output import echo


@click.command()
@click.argument("source", metavar="IN")
@click.argument("output", type=Path, metavar="OUT")
@click.option("--pyramid/--no-pyramid", default=True, help="Add ever coarser copies; on by default.")
@click.option("--as-labels", is_flag=True, help="The values are ids: coarser copies get the most frequent.")
@options.file_options()
@options.force
def convert(source: str, output: Path, pyramid: bool, as_labels: bool, force: bool, **params: object) -> None:
    """Write a scan of any format and size as chunked, compressed HDF5."""
    from volkit.datasets.writing import writer

    opened = files.open_input(source, params)
    output = files.checked_output(output, opened, force)
    with files.clean_up_on_termination():
        writer.save(
            output, opened.volume, overwrite=force, pyramid=pyramid, progress=True, labels=as_labels or None
        )
    echo(str(output))
