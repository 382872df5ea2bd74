import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from volkit.cli import options
from volkit.cli.output import activity, echo, print_table

if TYPE_CHECKING:
    from volkit.bench.session import Session
    from volkit.bench.tables import Table

_SUITES = ("device", "stencil", "simulation", "filter", "render")
_LEAST_EDGE, _MOST_EDGE = 16, 2048
_FILE = click.Path(path_type=Path)


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(_SUITES))
@click.option("--quick", is_flag=True, help="A few small cases, in under a minute.")
@click.option(
    "--peers", is_flag=True, help="Also time SciPy, Devito, CuPy, torch.compile, vispy and VTK, if there."
)
@click.option(
    "--tune", is_flag=True, help="First measure each stencil's best tiles and path, and store them."
)
@click.option(
    "--json", "json_file", type=_FILE, metavar="OUT", help="Write the results, with device and driver."
)
@click.option("--plot", type=_FILE, metavar="OUT", help="Draw them as PNG, SVG or PDF.")
@click.option("--compare", type=_FILE, metavar="OLD.json", help="Show what has changed beyond the noise.")
@click.option(
    "--edge",
    type=click.IntRange(_LEAST_EDGE, _MOST_EDGE),
    metavar="VOXELS",
    help="Voxels a side; by default, what suits the device.",
)
@click.option(
    "--footprint", "footprints", type=click.Choice(["star", "box"]), multiple=True, help="Only such stencils."
)
@click.option(
    "--radius", "radii", type=click.IntRange(1, 8), multiple=True, help="Only stencils of this radius."
)
@click.option(
    "--dtype",
    "dtypes",
    type=click.Choice(["float16", "float32", "float64"]),
    multiple=True,
    help="Only stencils of this type.",
)
@click.option(
    "--shape",
    "shapes",
    type=options.Numbers("767x769x771", (3,), int),
    multiple=True,
    metavar="Z,Y,X",
    help="Only stencils on this grid. These four options may be repeated.",
)
@options.device_options
@options.force
def bench(
    suites: tuple[str, ...],
    json_file: Path | None,
    plot: Path | None,
    compare: Path | None,
    force: bool,
    **given: Any,
) -> None:
    """Time images against local memory against buffers on this device, and against its ceilings."""
    from volkit.bench import comparison, plots, report
    from volkit.bench.session import Options, Session
    from volkit.files import check_destination

    asked = Options(**{name: value for name, value in given.items() if name not in ("device", "restrict")})
    # Mistakes are found before the long run, not after it.
    old = report.load(compare) if compare else None
    if plot:
        plots.check_possible(plot)
    for output in filter(None, (json_file, plot)):
        check_destination(output, force)
    if json_file and plot and json_file.resolve() == plot.resolve():
        raise click.UsageError("--json and --plot name the same file.")
    if any(not _LEAST_EDGE <= size <= 8 * _MOST_EDGE for shape in asked.shapes for size in shape):
        raise click.UsageError(f"Each axis of --shape has {_LEAST_EDGE} to {8 * _MOST_EDGE} voxels.")
    if asked.tune or asked.footprints or asked.radii or asked.dtypes or asked.shapes:
        if suites and "stencil" not in suites:
            raise click.UsageError(
                "--tune, --footprint, --radius, --dtype and --shape belong to the stencil suite."
            )
        suites = suites or ("stencil",)
    suites = suites or tuple(each for each in _SUITES if old and old.of_suite(each)) or _SUITES

    session = Session(options.device_from(given), asked)
    echo(session.report.device_label)
    try:
        for suite in dict.fromkeys(suites):
            _run(session, suite)
    finally:
        # What an interrupted run has measured is kept.
        if json_file and session.report.results:
            report.save(session.report, json_file, force)
    if plot:
        plots.save(session.report, plot, force)
    if old:
        _show(f"Since {compare}", comparison.compare(old, session.report))
    if wrong := [each for each in session.report.results if each.status == "wrong" and not each.is_peer]:
        click.echo(f"Error: {len(wrong)} results were wrong on this device. Try `volkit doctor`.", err=True)
        sys.exit(1)


def _run(session: "Session", suite: str) -> None:
    from volkit.bench.tables import suite_table

    try:
        with activity(suite) as session.announce:
            session.run(suite)
    finally:
        if results := session.report.of_suite(suite):
            _show(suite.capitalize(), suite_table(results))
    echo(session.report.verdicts[suite])


def _show(title: str, table: "Table") -> None:
    echo(f"\n{title}")
    if table.rows:
        print_table(table.header, table.rows)
    for line in table.footnotes:
        echo(line)
