"""Options that several commands share, and the library's objects that they stand for."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click

import volkit as vk

F = TypeVar("F", bound=Callable[..., Any])


class Numbers(click.ParamType):  # type: ignore[type-arg, unused-ignore]  # generic only in newer clicks
    """Numbers apart by commas, spaces or x."""

    name = "numbers"

    def __init__(self, example: str, counts: tuple[int, ...], kind: type = float) -> None:
        self._example, self._counts, self._kind = example, counts, kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        parts = re.split(r"\s*[,;xX\N{MULTIPLICATION SIGN}]\s*|\s+", value.strip().strip("()[]"))
        # "0,5 0,5 1" and "2,0,5,0,5" may split into a count that fits, but mean something else.
        mixed = re.search(r"\d,\d", value) and re.search(r"\d\s*[;xX\s]\s*\d", value)
        try:
            numbers = tuple(map(self._kind, parts))
        except ValueError:
            numbers = ()
        if mixed or len(numbers) not in self._counts:
            commas = self._kind is float and re.search(r"\d,\d", value)
            hint = " Decimals take a point, not a comma." if commas else ""
            self.fail(f"{value!r} is not like {self._example}.{hint}", param, ctx)
        return numbers[0] if len(numbers) == 1 else numbers


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


force = click.option("--force", is_flag=True, help="Replace the output if it exists.")


def file_options(dtype_flag: str = "--dtype") -> Callable[[F], F]:
    """Those that `files.examine` takes."""
    return together(
        click.option("--dataset", help="The dataset or series to open; or write FILE:/path."),
        click.option("--axes", help="The stored axes, slowest first, such as tzyxc."),
        click.option(
            "--spacing", type=Numbers("2,0.5,0.5", (1, 3)), metavar="Z,Y,X", help="The voxel's edges."
        ),
        click.option(
            "--level",
            type=int,
            metavar="INDEX",
            help="Of a stored pyramid: 0 is the finest, -1 the coarsest.",
        ),
        click.option(
            "--time", type=int, metavar="INDEX", help="The time point: 0 is the first, -1 the last."
        ),
        click.option("--channel", metavar="INDEX", help="The channel, by number or name."),
        click.option(
            "--shape", type=Numbers("128,256,256", (2, 3, 4, 5), int), metavar="Z,Y,X", help="Of a raw file."
        ),
        click.option(
            dtype_flag, "raw_dtype", metavar="TYPE", help="Of a raw file: uint16, float32, '>u2'..."
        ),
        click.option("--offset", type=int, metavar="BYTES", help="Of a raw file: the length of its header."),
    )


device_options = together(
    click.option("--device", help="An index from `volkit devices`, gpu, cpu, or part of a name."),
    click.option(
        "--restrict", metavar="PROFILE", help="Act as a poorer device: no-image-writes, no-images, legacy."
    ),
)

_NUMBER = Numbers("1.5", (1,))

picture_options = together(
    file_options(),
    click.option(
        "--scene", type=Path, multiple=True, metavar="FILE", help="A saved scene, which other options change."
    ),
    click.option(
        "--smooth", type=_NUMBER, metavar="SIGMA", help="Blur first, by this many smallest voxel edges."
    ),
    click.option("--mode", help="dvr (the default), mip, minip, mean or iso."),
    click.option("--clim", type=Numbers("0,1500", (2,)), metavar="LOW,HIGH", help="The value range."),
    click.option("--cmap", metavar="NAME", help="The colour map, such as gray or viridis."),
    click.option("--iso", type=_NUMBER, metavar="VALUE", help="The surface's value; implies --mode iso."),
    click.option("--shading/--no-shading", default=None, help="Lighting; on by default."),
    click.option("--step", type=_NUMBER, metavar="EDGES", help="Sample distance, in smallest voxel edges."),
    click.option("--background", metavar="COLOUR", help="A colour, or transparent."),
    click.option(
        "--stereo",
        metavar="LAYOUT",
        help="sbs, cross, anaglyph, sbs-half, tb, tb-half, rows, columns or checker.",
    ),
    click.option("--swap", is_flag=True, default=None, help="Exchange the eyes."),
    click.option("--depth", type=_NUMBER, metavar="FACTOR", help="Stereo depth; 1 is comfortable."),
    click.option("--screen-width", type=_NUMBER, metavar="METRES", help="Limits depth on large screens."),
    *(
        click.option(f"--{name}", type=_NUMBER, metavar="DEGREES", help=text)
        for name, text in (
            ("azimuth", "The camera's turn about z; 30 by default."),
            ("elevation", "The camera's height; 20 by default."),
            ("roll", "The camera's tilt."),
            ("fov", "Vertical field of view; 30 by default, 0 for orthographic."),
        )
    ),
    click.option("--zoom", type=_NUMBER, metavar="FACTOR", help="Magnification."),
    click.option(
        "--size",
        type=Numbers("1920x1080", (2,), int),
        metavar="WxH",
        help="The whole frame; 1280x720 by default.",
    ),
    device_options,
    click.option("--path", help="Sample through an image or a buffer; auto by default."),
)


def _given(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if options[name] is not None}


def device_from(options: dict[str, Any]) -> "vk.Device":
    return vk.Device(options["device"], restrict=options["restrict"])


def picture_keywords(options: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `vk.render` and `vk.view`, but for the device."""
    scene, *others = scenes_from(options)
    if others:
        raise click.UsageError("Several scenes make a movie, as with: volkit render FILE -o tour.mp4")
    return {"scene": scene, **_given(options, "size", "smooth", "path")}


def scenes_from(options: dict[str, Any]) -> list["vk.Scene"]:
    return [_changed(scene, options) for scene in list(map(vk.Scene.load, options["scene"])) or [vk.Scene()]]


def _changed(scene: "vk.Scene", options: dict[str, Any]) -> "vk.Scene":
    from volkit.rendering.stereo import MONO

    stereo, adjustments = scene.stereo, _given(options, "swap", "depth", "screen_width")
    if layout := options["stereo"]:
        stereo = None if layout.lower() in MONO else replace(stereo or vk.Stereo(layout), layout=layout)
    if adjustments and stereo is None:
        raise click.UsageError("--swap, --depth and --screen-width need --stereo.")
    if options["iso"] is not None and options["mode"] is None:
        options = options | {"mode": "iso"}
    return scene.replace(
        **_given(options, "mode", "clim", "cmap", "iso", "shading", "step", "background"),
        camera=replace(scene.camera, **_given(options, "azimuth", "elevation", "roll", "fov", "zoom")),
        stereo=stereo and replace(stereo, **adjustments),
    )
