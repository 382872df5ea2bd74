"""Declares the options that several commands share, and turns them into the library's arguments."""

import re
from collections.abc import Callable, Container
from typing import Any, TypeVar

import click

import volkit as vk

F = TypeVar("F", bound=Callable[..., Any])

# A command's options as click has parsed them, by name. Each option's declaration fixes its type.
Params = dict[str, Any]


class NumberList(click.ParamType):  # type: ignore[type-arg, unused-ignore]  # Only newer clicks make it generic.
    """A click type for numbers that are separated by commas, spaces or x.

    `counts` says how many there may be. One number is returned bare, and several as a tuple.
    """

    name = "numbers"

    def __init__(self, example: str, counts: Container[int], kind: type[float] = float) -> None:
        self._example, self._counts, self._kind = example, counts, kind

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> float | tuple[float, ...]:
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


NUMBER = NumberList("1.5", (1,))


def combined(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """Combines click options into one decorator, which lists them in this order."""

    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


force = click.option("--force", is_flag=True, help="Replace the output if it exists.")


crop = click.option(
    "--crop",
    metavar="Z:Z,Y:Y,X:X",
    help="Keep this box, in physical units (LPS for patients), as in 10:90,:,40:",
)


def parse_crop(text: str) -> list[list[float | None]]:
    spans = [part.split(":") for part in re.split("[,;]", text.strip().strip("[]"))]
    try:
        if len(spans) == 3:
            return [[float(end) if end.strip() else None for end in (low, high)] for low, high in spans]
    except ValueError:
        pass
    raise click.BadParameter(
        f"{text!r} is not like 10:90,:,40: for z, y and x. Decimals take a point.", param_hint="'--crop'"
    )


def file_options(dtype_flag: str = "--dtype") -> Callable[[F], F]:
    """Returns the options that say how to open a file, which `files.examine` takes."""
    return combined(
        click.option("--dataset", help="The dataset or series to open; or write FILE:/path."),
        click.option("--axes", help="The stored axes, slowest first, such as tzyxc."),
        click.option(
            "--spacing", type=NumberList("2,0.5,0.5", (1, 3)), metavar="Z,Y,X", help="The voxel's edges."
        ),
        click.option("--unit", help="Of the spacing: m, cm, mm, um, nm or angstrom. Nothing is converted."),
        click.option(
            "--level",
            type=int,
            metavar="INDEX",
            help="Of a stored pyramid: 0 is the finest, -1 the coarsest.",
        ),
        click.option(
            "--time", type=int, metavar="INDEX", help="The time point: 0 is the first, -1 the last."
        ),
        click.option(
            "--channel", metavar="INDEX", help="The channel, by number or name; or several, as 0,2."
        ),
        click.option(
            "--shape",
            type=NumberList("128,256,256", (2, 3, 4, 5), int),
            metavar="Z,Y,X",
            help="Of a raw file.",
        ),
        click.option(
            dtype_flag, "raw_dtype", metavar="TYPE", help="Of a raw file: uint16, float32, '>u2'..."
        ),
        click.option("--offset", type=int, metavar="BYTES", help="Of a raw file: the length of its header."),
    )


device_options = combined(
    click.option("--device", help="An index from `volkit devices`, gpu, cpu, or part of a name."),
    click.option(
        "--restrict", metavar="PROFILE", help="Act as a poorer device: no-image-writes, no-images, legacy."
    ),
)


def connect_ahead(params: Params) -> None:
    """Starts the reader and the device in the background, for a command that opens a file first."""
    from volkit.datasets.isolation import worker_pool
    from volkit.opencl.devices import selection

    worker_pool.start_ahead()
    selection.connect_ahead(params["device"])


def device_from(params: Params) -> "vk.Device":
    return vk.Device(params["device"], restrict=params["restrict"])


frontend_options = combined(
    click.option("--web", is_flag=True, help="Show it in a browser, here or through ssh."),
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        metavar="N",
        help="For --web; by default 8750 or the next free one.",
    ),
    click.option("--no-panel", is_flag=True, help="Open the plain window, without Qt."),
)


def frontend_keywords(params: Params) -> dict[str, Any]:
    """Returns the arguments `front` and `port` of `vk.view`."""
    is_web = params["web"] or params["port"] is not None
    if is_web and params["no_panel"]:
        raise click.UsageError("--no-panel is for a window, not for --web.")
    return {"front": "web" if is_web else "window" if params["no_panel"] else "auto", "port": params["port"]}
