"""`volkit convert` rewrites a scan of any format as HDF5 or VTKHDF."""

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
    """Write a scan of any format and size as chunked, compressed HDF5; or for ParaView, as OUT.vtkhdf."""
    from volkit.datasets.opening import log_guesses
    from volkit.datasets.volume_internals import hints_of
    from volkit.datasets.writing import writer
    from volkit.datasets.writing.named_fields import SavedData

    opened = files.examine(source, params)
    data: SavedData = opened.volume
    # Named fields keep their names, and all are converted unless the user has chosen among them.
    if hints_of(opened.volume).name and params["channel"] is None:
        names = opened.scan.field_names if opened.scan.alternatives else [hints_of(opened.volume).name]
        data = {name: files.open_input(str(opened.path), params | {"dataset": name}).volume for name in names}
    else:
        log_guesses(opened)
    output = files.checked_output(output, opened, force)
    with files.clean_up_on_termination():
        writer.save(output, data, overwrite=force, pyramid=pyramid, progress=True, labels=as_labels or None)
    echo(str(output))
