"""openPMD: mesh records by iteration. A record's components are channels, and its iterations time points."""

import re
from dataclasses import replace

import numpy as np

from volkit.datasets.arrays.derived import ConstantArray, Stacked
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.arrays.packing import Packing
from volkit.datasets.formats.hdf5 import split_datasets
from volkit.datasets.formats.hdf5.tree import Tree
from volkit.datasets.metadata import attributes, axes
from volkit.datasets.metadata.attributes import Attributes
from volkit.datasets.metadata.axes import Axis
from volkit.datasets.metadata.scan import Scan
from volkit.errors import FileError


def recognises(tree: Tree) -> bool:
    return "openPMD" in tree.root.attrs


def _meshes(tree: Tree) -> str:
    return attributes.text(tree.root.attrs.get("meshesPath", "meshes")).strip("/")


def _components(tree: Tree, record: str) -> list[str]:
    """Returns the endings of the names of a record's components.

    A scalar record is its own only component.
    """
    is_scalar = not tree.is_group(record) or "value" in tree.attributes(record)
    return [""] if is_scalar else [f"/{key}" for key in tree.children(record)]


def _shape(tree: Tree, name: str) -> tuple[int, ...]:
    return tree.shape(name) or tuple(
        attributes.numbers(tree.attributes(name).get("shape")).astype(int).tolist()
    )


def _iterations(tree: Tree) -> list[str]:
    """Returns the iterations' groups. A file that is encoded by variables holds just one."""
    return [f"/data/{key}" for key in tree.numbered("/data", r"\d+")] or ["/data"]


def candidates(tree: Tree) -> list[str]:
    """Returns the meshes of the first iteration that has any. Flat, curved and constant ones come last."""

    def rank(record: str) -> tuple[bool, ...]:
        parts = [record + end for end in _components(tree, record)]
        is_flat = any(len(_shape(tree, part)) < 3 for part in parts)
        return _geometry(tree, record) != "cartesian", is_flat, all(map(tree.is_group, parts))

    for group in (f"{iteration}/{_meshes(tree)}" for iteration in _iterations(tree)):
        if records := sorted((f"{group}/{key}" for key in tree.children(group)), key=rank):
            return [record + end for record in records for end in _components(tree, record)]
    raise FileError(f"{tree.path} holds no volume: it is openPMD with no meshes.")


def _geometry(tree: Tree, record: str) -> str:
    return attributes.text(tree.attributes(record).get("geometry", "cartesian"))


def describe(tree: Tree, name: str) -> Scan | None:
    parts = re.fullmatch(rf"(/data(?:/\d+)?)/({re.escape(_meshes(tree))}/[^/]+)(/[^/]+)?", name)
    if not parts or tree.get(name) is None:
        return None
    record = f"{parts[1]}/{parts[2]}"
    having = [each for each in _iterations(tree) if tree.has(f"{each}/{parts[2]}")]
    iterations, ends = (
        split_datasets.chosen(having, parts[1]),
        split_datasets.chosen(_components(tree, record), parts[3]),
    )
    # On a staggered grid, components may differ in shape.
    shape = _shape(tree, record + ends[0])
    ends = [end for end in ends if _shape(tree, record + end) == shape]
    iterations = [each for each in iterations if _shape(tree, f"{each}/{parts[2]}{ends[0]}") == shape]
    names = [f"{iteration}/{parts[2]}{end}" for iteration in iterations for end in ends]
    data = _stacked(tree, names, (len(iterations), len(ends)))
    space = _space(tree, record, record + ends[0], len(shape))
    scan = Scan("openPMD", data, [_time(tree, iterations), Axis("c", "c"), *space], name)
    factors = [attributes.number(tree.attributes(each).get("unitSI"), 1.0) for each in names]
    scan.packing = Packing(np.reshape(factors, (len(iterations), len(ends), *[1] * len(shape))))
    scan.channel_names = [parts[2].rpartition("/")[2] + end.replace("/", ".") for end in ends]
    scan.geometry_by_time = [
        (_space(tree, f"{each}/{parts[2]}", f"{each}/{parts[2]}{ends[0]}", len(shape)), None)
        for each in iterations
    ]
    return scan


def _stacked(tree: Tree, names: list[str], counts: tuple[int, int]) -> LazyArray:
    """Stacks the components by time and channel. A group stands for an array of one value."""
    stored = {name: tree.array(name) for name in names if not tree.is_group(name)}
    dtype = next((array.dtype for array in stored.values()), np.float64)
    parts = [
        stored.get(name)
        or ConstantArray(tree.path, _shape(tree, name), tree.attributes(name)["value"], dtype)
        for name in names
    ]
    return Stacked(parts, counts)


def _space(tree: Tree, record: str, component: str, count: int) -> list[Axis]:
    """Returns a component's spatial axes in metres, slowest first."""
    attrs = tree.attributes(record)
    if (geometry := _geometry(tree, record)) != "cartesian":
        raise FileError(
            f"{record} in {tree.path} is no volume: its geometry is {geometry[:80]!r}, not cartesian."
        )

    def listed(owner: Attributes, key: str, default: float) -> np.ndarray:
        return np.broadcast_to(attributes.numbers(owner.get(key, default)), count)

    metres = listed(attrs, "gridUnitSI", 1)
    steps = listed(attrs, "gridSpacing", 1) * metres
    starts = listed(attrs, "gridGlobalOffset", 0) * metres + steps * listed(
        tree.attributes(component), "position", 0
    )
    labels = attributes.texts(attrs.get("axisLabels"))
    space = [
        replace(axes.named(label), step=float(step), start=float(start), unit="m")
        for label, step, start in zip(
            labels if len(labels) == count else [""] * count, steps, starts, strict=True
        )
    ]
    # A Fortran program lists them fastest first.
    return space[::-1] if attributes.text(attrs.get("dataOrder")) == "F" else space


def _time(tree: Tree, iterations: list[str]) -> Axis:
    times = tuple(
        attributes.number(attrs.get("time"), np.nan) * attributes.number(attrs.get("timeUnitSI"), 1.0)
        for attrs in map(tree.attributes, iterations)
    )
    return Axis("t", "t", unit="s", coordinates=times)
