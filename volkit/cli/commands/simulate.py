"""`volkit simulate` runs a ready model, in a viewer or into a file."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

import volkit as vk
from volkit.cli import options
from volkit.cli.output import echo

if TYPE_CHECKING:
    import numpy as np

_MODELS = "diffusion", "acoustic", "elastic", "maxwell", "lattice-boltzmann", "gray-scott"


@click.command()
@click.argument("model", type=click.Choice(_MODELS, case_sensitive=False))
@click.option("--view", is_flag=True, help="Watch it live. Closing that does not stop the run.")
@click.option("-o", "--output", type=Path, metavar="OUT", help="The HDF5 time series to write.")
@click.option("--edge", type=click.IntRange(8, 2048), default=96, show_default=True, help="Voxels a side.")
@click.option("--steps", type=click.IntRange(1), help="How many; by default, enough to see something.")
@click.option(
    "--every", type=click.IntRange(1), metavar="STEPS", help="Between snapshots; by default a 20th of all."
)
@click.option("--dt", type=float, help="The time step; by default a stable one.")
@click.option("--stereo", metavar="LAYOUT", help="The window's stereo layout.")
@click.option("--path", default="auto", help="image, local or buffer; auto by default.")
@options.frontend_options
@options.device_options
@options.force
def simulate(
    model: str,
    view: bool,
    output: Path | None,
    edge: int,
    steps: int | None,
    every: int | None,
    dt: float | None,
    stereo: str | None,
    path: str,
    force: bool,
    **params: object,
) -> None:
    """Run a ready MODEL, live with --view or into a file with -o."""
    from volkit.models.showcases import SHOWCASES

    frontend = options.frontend_keywords(params)
    view = view or frontend["front"] != "auto"
    if not view and output is None:
        raise click.UsageError("Give --view to watch, -o OUT to keep the run, or both.")
    series = vk.SeriesWriter(output, overwrite=force) if output else None
    showcase = SHOWCASES[model](edge, dt=dt, path=path, device=options.device_from(params))
    run, steps = showcase.model, steps or showcase.steps
    every = every or max(steps // 20, 1)
    grid = vk.Volume(run[showcase.field], run.spacing, origin=run.origin)
    settings: dict[str, Any] = {"title": model, "clim": showcase.clim, "stereo": stereo, **showcase.look}
    viewer = vk.view(grid, block=False, **frontend, **settings) if view else None

    def save(writer: "vk.SeriesWriter") -> None:
        # Unlike the field's own `numpy`, this checks that the values are finite. Only other ranks get None.
        values = cast("np.ndarray", run.gather(showcase.field))
        is_vector = values.ndim == 4
        snapshot = {showcase.field: grid.with_data(tuple(values))} if is_vector else grid.with_data(values)
        # The lattice counts its time in steps.
        writer.append(snapshot, getattr(run, "time", run.steps))

    def show_and_save(run: "vk.Simulation") -> None:
        if viewer:
            # The lattice's velocity is no live field, so it is read anew.
            viewer.update(run[showcase.field])
        if series and run.steps % every == 0:
            save(series)

    run.step(steps, every=math.gcd(every if series else 0, 4 * view), callback=show_and_save, progress=True)
    if series and steps % every:
        save(series)
    if output:
        echo(str(output))
    if viewer:
        viewer.update(run[showcase.field])
        viewer.wait()
