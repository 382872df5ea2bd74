import json
import math
import textwrap
from typing import Any

import click

from volkit.cli import options
from volkit.cli.output import echo


@click.command()
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@options.file_options
def info(file: str, as_json: bool, dataset: str | None, axes: str | None, spacing: Any) -> None:
    """Say what is in FILE, what would be shown, and what was guessed. No voxels are read."""
    from volkit.datasets.opening import examine

    opened = examine(file, dataset, axes, spacing)
    volume = opened.volume
    facts = {
        "file": str(opened.path),
        "dataset": opened.dataset,
        "axes": opened.axes,
        "shape": volume.shape,
        "channels": volume.channels,
        "timepoints": volume.timepoints,
        "dtype": volume.dtype.name,
        "spacing": volume.spacing,
        "unit": volume.unit,
    }
    if as_json:
        lists = {"alternatives": opened.alternatives, "guesses": opened.guesses, "history": opened.history}
        click.echo(json.dumps(facts | lists, indent=2))
        return
    megabytes = math.prod(volume.shape) * volume.dtype.itemsize / 1e6
    facts["shape"] = f"{' x '.join(map(str, volume.shape))} (z, y, x), {megabytes:,.1f} MB"
    facts["spacing"] = " x ".join(f"{edge:g}" for edge in volume.spacing)
    facts["unit"] = volume.unit or "not stated"
    applied = [
        ("applied", textwrap.shorten(json.dumps(entry, ensure_ascii=False), 200)) for entry in opened.history
    ]
    for name, value in [*facts.items(), *applied, *(("guessed", guess) for guess in opened.guesses)]:
        echo(f"{name:<11} {value}")
