"""openPMD: mesh records by iteration. A record's components are channels, and its iterations time points."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from volkit.datasets import attributes, axes
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.arrays.packing import Packing
from volkit.datasets.arrays.views import Constant, Stacked
from volkit.datasets.axes import Axis
from volkit.datasets.hdf5 import series
from volkit.datasets.hdf5.tree import Tree
from volkit.datasets.scan import Scan
from volkit.errors import FileError


def recognises(tree: Tree) -> bool:
    return "openPMD" in tree.root.attrs


def _meshes(tree: Tree) -> str:
    return attributes.text(tree.root.attrs.get("meshesPath", "meshes")).strip("/")


def _components(tree: Tree, record: str) -> list[str]:
    """Their names' endings. A scalar record is its own only component."""
    is_scalar = not tree.is_group(record) or "value" in tree.attributes(record)
    return [""] if is_scalar else [f"/{key}" for key in tree.children(record)]


def _shape(tree: Tree, name: str) -> tuple[int, ...]:
    return tree.shape(name) or tuple(
        attributes.numbers(tree.attributes(name).get("shape")).astype(int).tolist()
    )


def candidates(tree: Tree) -> list[str]:
    """Of the first iteration that has any. Those that are one constant come last."""
    for iteration in tree.numbered("/data", r"\d+"):
        group = f"/data/{iteration}/{_meshes(tree)}"
        if records := [_components(tree, f"{group}/{key}") for key in tree.children(group)]:
            names = [
                [f"{group}/{key}{end}" for end in ends]
                for key, ends in zip(tree.children(group), records, strict=True)
            ]
            names.sort(key=lambda parts: all(map(tree.is_group, parts)))
            return [name for parts in names for name in parts]
    raise FileError(f"{tree.path} holds no volume: it is openPMD with no meshes.")


def describe(tree: Tree, name: str) -> Scan | None:
    parts = re.fullmatch(rf"/data/(\d+)/({re.escape(_meshes(tree))}/[^/]+)(/[^/]+)?", name)
    if not parts or tree.get(name) is None:
        return None
    record = f"/data/{parts[1]}/{parts[2]}"
    having = [each for each in tree.numbered("/data", r"\d+") if f"data/{each}/{parts[2]}" in tree.root]
    iterations, ends = series.chosen(having, parts[1]), series.chosen(_components(tree, record), parts[3])
    # On a staggered grid, components may differ in shape.
    shape = _shape(tree, record + ends[0])
    ends = [end for end in ends if _shape(tree, record + end) == shape]
    iterations = [each for each in iterations if _shape(tree, f"/data/{each}/{parts[2]}{ends[0]}") == shape]
    names = [f"/data/{iteration}/{parts[2]}{end}" for iteration in iterations for end in ends]
    data = _stacked(tree, names, (len(iterations), len(ends)))
    space = _space(tree, record, record + ends[0], len(shape))
    scan = Scan("openPMD", data, [_time(tree, iterations), Axis("c", "c"), *space], name)
    factors = [attributes.number(tree.attributes(each).get("unitSI"), 1.0) for each in names]
    scan.packing = Packing(np.reshape(factors, (len(iterations), len(ends), *[1] * len(shape))))
    scan.channel_names = [parts[2].rpartition("/")[2] + end.replace("/", ".") for end in ends]
    return scan


def _stacked(tree: Tree, names: list[str], counts: tuple[int, int]) -> LazyArray:
    """A group stands for an array of one value."""
    stored = {name: tree.array(name) for name in names if not tree.is_group(name)}
    dtype = next((array.dtype for array in stored.values()), np.float64)
    parts = [
        stored.get(name) or Constant(tree.path, _shape(tree, name), tree.attributes(name)["value"], dtype)
        for name in names
    ]
    return Stacked(parts, counts)


def _space(tree: Tree, record: str, component: str, count: int) -> list[Axis]:
    given = tree.attributes(record)
    if (geometry := attributes.text(given.get("geometry", "cartesian"))) != "cartesian":
        raise FileError(
            f"{record} in {tree.path} is no volume: its geometry is {geometry[:80]!r}, not cartesian."
        )

    def listed(owner: Any, key: str, default: float) -> Any:
        return np.broadcast_to(attributes.numbers(owner.get(key, default)), count)

    metres = listed(given, "gridUnitSI", 1)
    steps = listed(given, "gridSpacing", 1) * metres
    starts = listed(given, "gridGlobalOffset", 0) * metres + steps * listed(
        tree.attributes(component), "position", 0
    )
    space = [
        replace(axes.named(label), step=float(step), start=float(start), unit="m")
        for label, step, start in zip(attributes.texts(given["axisLabels"]), steps, starts, strict=True)
    ]
    # A Fortran program lists them fastest first.
    return space[::-1] if attributes.text(given.get("dataOrder")) == "F" else space


def _time(tree: Tree, iterations: list[str]) -> Axis:
    times = tuple(
        attributes.number(given.get("time"), np.nan) * attributes.number(given.get("timeUnitSI"), 1.0)
        for given in (tree.attributes(f"/data/{iteration}") for iteration in iterations)
    )
    return Axis("t", "t", unit="s", coordinates=times)
