"""Tells label volumes, whose ids must never be averaged, from volumes of measurements."""

import re

import numpy as np

from volkit.datasets.volume import Volume, state_of
from volkit.datasets.volume_internals import first_voxels, hints_of, holds_means
from volkit.rounding import divide_up

_LABELS = re.compile(
    r"(?<![a-z])(label(s|map)?|masks?|a?seg(s|mentations?|mented)?|annotations?|instances)(?![a-z])",
    re.IGNORECASE,
)
_MEASURED = re.compile(r"(?<![a-z])(raw|image|img|intensit(y|ies))(?![a-z])", re.IGNORECASE)
_SAMPLED_PLANES, _SAMPLED_EDGE = 5, 256


def is_named_as_labels(file: str, dataset: str | None, others: list[str]) -> bool:
    """Returns whether a dataset's name, or else its file's, suggests labels.

    The file's name does not count if the dataset is named as a measurement, or one of the `others` as labels.
    """
    if _names_labels(dataset or ""):
        return True
    is_other = _MEASURED.search(dataset or "") or any(map(_names_labels, others))
    return _names_labels(file) and not is_other


def holds_labels(volume: Volume, file: str) -> bool:
    """Returns whether a volume that is to be written as `file` holds ids.

    A name that suggests so is believed only if the values are whole numbers.
    """
    hints, own_name = hints_of(volume), getattr(state_of(volume).data, "name", None)
    if holds_means(volume):
        return False
    is_named = hints.may_be_labels or _names_labels(f"{file} {own_name} {hints.name}")
    return hints.is_labels or (is_named and _has_whole_values(volume))


def _names_labels(name: str) -> bool:
    """Returns whether a name has a word such as "mask", also within camel case."""
    return bool(_LABELS.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def _has_whole_values(volume: Volume) -> bool:
    """Returns whether the values are whole numbers, judging floats by a sample."""
    if volume.dtype.kind != "f":
        return True
    sides = [slice(None, None, divide_up(size, _SAMPLED_EDGE)) for size in volume.shape[1:]]
    planes = np.unique(np.linspace(0, volume.shape[0] - 1, _SAMPLED_PLANES).astype(int)).tolist()
    samples = (first_voxels(volume, (slice(z, z + 1), *sides)) for z in planes)
    return all(np.array_equal(each, np.rint(each), equal_nan=True) for each in samples)
