"""The movies of `volkit render`."""

import logging
import re
import sys
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from volkit.cli import files, options, scene_options
from volkit.cli.output import echo
from volkit.errors import InputError
from volkit.host.progress import progress_bar
from volkit.rendering.movies import formats

if TYPE_CHECKING:
    from volkit.datasets.volume import Volume
    from volkit.rendering.scene.scene import Scene
    from volkit.rendering.scene.stereo import Frame


_log = logging.getLogger("volkit")

OPTIONS = "orbit", "frames", "fps", "codec"

_NUMBER = re.compile(r"##+|%(0?\d)?d(?![a-z])")

movie_options = options.together(
    click.option(
        "--orbit",
        is_flag=True,
        help="Turn once about z; the default, but for a time series or several scenes.",
    ),
    click.option("--frames", type=click.IntRange(1, 1_000_000), metavar="COUNT", help="The movie's length."),
    click.option("--fps", type=options.Numbers("29.97", (1,)), metavar="RATE", help="Frames a second."),
    click.option(
        "--codec", metavar="NAME", help="An encoder of FFmpeg's, such as h264_nvenc; libx264 by default."
    ),
)


def is_movie(output: Path) -> bool:
    suffix = output.suffix.lower()
    return suffix in formats.VIDEOS or (suffix == ".png" and bool(_NUMBER.search(output.stem)))


def write(file: str, output: Path, force: bool, given: dict[str, Any]) -> None:
    from volkit.rendering.png import write_png
    from volkit.rendering.scene.stereo import USUAL_SIZE, checked_layout, checked_size

    scenes, size = scene_options.scenes_from(given), checked_size(given["size"] or USUAL_SIZE)
    _check(output, scenes, given)
    checked_layout(scenes[0].stereo, size)
    opened = files.opened(file, given)
    wanted = given["orbit"], given["frames"], given["fps"]
    count, rate = formats.length(output, opened.volume.timepoints, len(scenes), *wanted)
    is_video = output.suffix.lower() in formats.VIDEOS
    names, labels = [output] if is_video else _numbered(output, count), files.opened_labels(opened, given)
    for source in filter(None, (labels, opened)):
        names = files.checked_outputs(names, source, force)
    if labels and labels.volume.timepoints not in (1, opened.volume.timepoints):
        counts = labels.volume.timepoints, opened.volume.timepoints
        raise InputError("The labels have {} time points, but the volume has {}.".format(*counts))
    frames = _frames(opened.volume, files.label_layer(labels, given), scenes, count, size, given)
    with files.tidy_on_termination():
        if is_video:
            from volkit.rendering.movies import video

            video.write(names[0], frames, size, scenes[0].stereo, rate, given["codec"], force)
        else:
            for frame, name in zip(frames, names, strict=True):
                write_png(name, frame, force)
    if not is_video and (stale := _numbered(names[0].with_name(output.name), count + 1)[-1]).exists():
        _log.warning("%s, and any after it, are of an earlier and longer movie.", stale)
    echo("\n".join(map(str, names)))


def _check(output: Path, scenes: list["Scene"], given: dict[str, Any]) -> None:
    from volkit.rendering.movies import animation
    from volkit.rendering.scene import colours

    animation.check_path(scenes)
    suffix = output.suffix.lower()
    if given["orbit"] and len(scenes) > 1:
        raise click.UsageError("--orbit takes one scene. To turn on a path, raise the azimuth in its scenes.")
    if given["codec"] and suffix not in (".mp4", ".mkv"):
        raise click.UsageError("--codec is for .mp4 and .mkv.")
    most = 50 if suffix == ".gif" else 240
    if given["fps"] is not None and not 0.01 <= given["fps"] <= most:
        raise InputError(f"--fps is from 0.01 to {most} for {suffix}, not {given['fps']:g}.")
    if suffix in formats.VIDEOS and any(colours.parse_colour(scene.background)[3] < 1 for scene in scenes):
        raise InputError("A video cannot be transparent. Give a --background, or write frame-####.png.")
    if suffix in formats.VIDEOS:
        formats.require_encoder()


def _numbered(output: Path, count: int) -> list[Path]:
    *_, mark = _NUMBER.finditer(output.name)
    width = len(mark[0]) if "#" in mark[0] else int(mark[1] or 0)
    before, after = output.name[: mark.start()], output.name[mark.end() :]
    return [output.with_name(f"{before}{number:0{width}}{after}") for number in range(count)]


def _frames(
    volume: "Volume",
    labels: Any,
    scenes: list["Scene"],
    count: int,
    size: tuple[int, int],
    given: dict[str, Any],
) -> Iterator["Frame"]:
    from volkit.rendering.movies import animation

    # One look serves all time points. A run's first is often unlike the rest.
    middle = volume.select(t=volume.timepoints // 2)
    changing = labels if getattr(labels, "timepoints", 1) > 1 else None
    engine = scene_options.engine_for(middle, changing.select(t=0) if changing else labels, scenes[0], given)
    engine.settle(scenes[0], size, sys.stderr.isatty())
    shown: Iterator[Scene] = repeat(scenes[0], count)
    if len(scenes) > 1:
        # So that a scene which leaves smoothing open does not take the first's.
        scenes = [scene.replace(smooth=scene.smooth or 0) for scene in scenes]
        shown = animation.path(engine, scenes, count, size)
    elif given["orbit"] or volume.timepoints == 1:
        shown = animation.orbit(scenes[0], count)
    if volume.timepoints > 1:
        shown = animation.over_time(engine, volume, changing, shown, count)
    with progress_bar("Rendering", count, True) as advance:
        for scene in shown:
            yield engine.settled_frame(scene, size)
            advance(1)
