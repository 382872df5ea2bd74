"""Options that several commands share, and the library's objects that they stand for."""

import re
from collections.abc import Callable, Container
from typing import Any, TypeVar

import click

import volkit as vk

F = TypeVar("F", bound=Callable[..., Any])


class Numbers(click.ParamType):  # type: ignore[type-arg, unused-ignore]  # generic only in newer clicks
    """Numbers apart by commas, spaces or x."""

    name = "numbers"

    def __init__(self, example: str, counts: Container[int], kind: type = float) -> None:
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


NUMBER = Numbers("1.5", (1,))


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


def device_from(options: dict[str, Any]) -> "vk.Device":
    return vk.Device(options["device"], restrict=options["restrict"])


front_options = together(
    click.option("--web", is_flag=True, help="Show it in a browser, here or through ssh."),
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        metavar="N",
        help="For --web; by default 8750 or the next free one.",
    ),
    click.option("--no-panel", is_flag=True, help="Open the plain window, without Qt."),
)


def front_from(given: dict[str, Any]) -> dict[str, Any]:
    """As `vk.view` takes it."""
    is_web = given["web"] or given["port"] is not None
    if is_web and given["no_panel"]:
        raise click.UsageError("--no-panel is for a window, not for --web.")
    return {"front": "web" if is_web else "window" if given["no_panel"] else "auto", "port": given["port"]}
