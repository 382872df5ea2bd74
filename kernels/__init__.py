"""OpenCL C sources, and their loader."""

import re
from functools import cache
from importlib.resources import files

FP64 = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"

_SLOT = re.compile(r"^( *)\$(\w+)\n", re.MULTILINE)


@cache
def _read(name: str) -> str:
    return files(__name__).joinpath(f"{name}.cl").read_text(encoding="utf-8")


def load(name: str, **slots: list[str]) -> str:
    """The text of `name`.cl, with each line `$slot` replaced by that slot's lines, indented alike."""
    if not slots:
        return _read(name)
    return _SLOT.sub(lambda match: "".join(f"{match[1]}{line}\n" for line in slots[match[2]]), _read(name))


def defines(**values: object) -> str:
    """`#define` lines for the constants that a source expects."""
    return "".join(
        f"#define {name} {int(value) if isinstance(value, bool) else value}\n"
        for name, value in values.items()
    )
