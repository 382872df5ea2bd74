from typing import Any

import click

from volkit.cli import options
from volkit.cli.output import activity, echo, print_table

_SUITES = ("stencil", "simulation", "filter", "render")


@click.command()
@click.argument("suite", required=False, type=click.Choice(_SUITES))
@click.option(
    "--edge",
    type=click.IntRange(16, 2048),
    metavar="VOXELS",
    help="Voxels a side; by default, what suits the device.",
)
@click.option("--quick", is_flag=True, help="Small grids: a check that all works, not a measure of memory.")
@click.option("--peers", is_flag=True, help="Time vispy too, and Devito on a CPU or torch.compile on a GPU.")
@options.device_options
def bench(suite: str | None, edge: int | None, quick: bool, peers: bool, **given: Any) -> None:
    """Time images against local memory against buffers, on this device."""
    from volkit.bench import filter_suite, render_suite, simulation_suite, stencil_suite

    device = options.device_from(given)
    echo(
        f"{device.name} ({device.driver})" + (f", restricted to {device.restrict}" if device.restrict else "")
    )
    edge = edge or (64 if quick else None)
    for name in [suite] if suite else _SUITES:
        with activity(name) as announce:
            if name == "stencil":
                report = stencil_suite.run(device, edge or stencil_suite.default_edge(device), announce)
            elif name == "simulation":
                report = simulation_suite.run(
                    device, edge or stencil_suite.default_edge(device), announce, peers
                )
            elif name == "filter":
                report = filter_suite.run(device, edge or stencil_suite.default_edge(device), announce)
            else:
                report = render_suite.run(device, edge or render_suite.default_edge(device), announce, peers)
        echo(f"\n{report.title}")
        print_table(report.header, report.rows)
        echo("\n".join(report.notes))
