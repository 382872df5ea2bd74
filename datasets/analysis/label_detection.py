"""Tells volumes of ids, which must never be averaged, from those of measurements."""

import re

import numpy as np

from volkit.datasets.volume import Volume, state_of
from volkit.datasets.volume_parts import first_voxels, holds_means, traits_of
from volkit.rounding import divide_up

_LABELS = re.compile(
    r"(?<![a-z])(label(s|map)?|masks?|a?seg(s|mentations?|mented)?|annotations?|instances)(?![a-z])",
    re.IGNORECASE,
)
_MEASURED = re.compile(r"(?<![a-z])(raw|image|img|intensit(y|ies))(?![a-z])", re.IGNORECASE)
_SAMPLED_PLANES, _SAMPLED_EDGE = 5, 256


def is_named_so(file: str, dataset: str | None, others: list[str]) -> bool:
    """The file's name counts unless its datasets' names say which of them it means."""
    if _names_labels(dataset or ""):
        return True
    is_other = _MEASURED.search(dataset or "") or any(map(_names_labels, others))
    return _names_labels(file) and not is_other


def are_ids(volume: Volume, file: str) -> bool:
    """Of a volume that is to be written as `file`. A name is believed only of whole numbers."""
    traits, own_name = traits_of(volume), getattr(state_of(volume).data, "name", None)
    if holds_means(volume):
        return False
    is_named = traits.may_be_labels or _names_labels(f"{file} {own_name}")
    return traits.is_labels or (is_named and _is_whole(volume))


def _names_labels(name: str) -> bool:
    return bool(_LABELS.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def _is_whole(volume: Volume) -> bool:
    if volume.dtype.kind != "f":
        return True
    sides = [slice(None, None, divide_up(size, _SAMPLED_EDGE)) for size in volume.shape[1:]]
    planes = np.unique(np.linspace(0, volume.shape[0] - 1, _SAMPLED_PLANES).astype(int)).tolist()
    samples = (first_voxels(volume, (slice(z, z + 1), *sides)) for z in planes)
    return all(np.array_equal(each, np.rint(each), equal_nan=True) for each in samples)
