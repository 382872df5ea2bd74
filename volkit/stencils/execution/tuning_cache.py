"""The disk cache of measured tunings, keyed by device, driver, stencil and the grid's rough shape."""

import json
import logging
import math
import os
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

from volkit.checks import Shape
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.programs import disk_cache
from volkit.stencils.schedules.schedule import Choices, Tuning

_log = logging.getLogger("volkit")

# Records that could not be written to disk are kept here, for as long as the process lasts.
_unsaved: dict[Path, dict[str, Any]] = {}


def is_enabled() -> bool:
    """Returns whether the environment variable VOLKIT_TUNING allows tuning."""
    return os.environ.get("VOLKIT_TUNING", "").strip().lower() not in ("off", "0", "no", "false")


class TuningRecord:
    """One entry of the cache, which is a JSON object.

    `key` contains the kernel's source under the default tuning, so a changed kernel starts afresh.
    """

    def __init__(self, runtime: Runtime, key: str, shape: Shape) -> None:
        device, capabilities = runtime.queue.device, runtime.capabilities
        self._name = disk_cache.key(
            key,
            device.name,
            device.driver_version,
            device.platform.version,
            repr(
                (
                    capabilities.compute_units,
                    capabilities.images,
                    capabilities.image_writes,
                    capabilities.max_group,
                    capabilities.local_memory,
                    capabilities.checked,
                )
            ),
            repr([round(math.log2(size)) for size in shape]),
        )

    def read(self) -> dict[str, Any]:
        """Returns the entry, which is empty if it is missing or damaged, or if tuning is off."""
        if not is_enabled():
            return {}
        if unsaved := _unsaved.get(disk_cache.TUNINGS.folder / self._name):
            return unsaved
        try:
            entry = json.loads(disk_cache.TUNINGS.load(self._name) or b"{}")
        except ValueError:
            return {}
        return entry if isinstance(entry, dict) else {}

    def write(self, **entry: object) -> None:
        folder, text = disk_cache.TUNINGS.folder, json.dumps(entry)
        _unsaved.pop(folder / self._name, None)
        if not disk_cache.TUNINGS.store(self._name, text.encode()):
            _unsaved[folder / self._name] = json.loads(text)
            _report_unwritable(folder)

    def tuning(self, default: Tuning, choices: Choices) -> Tuning | None:
        """Returns the stored tuning, or None if there is no valid one.

        Its values go into source code, so each is taken from `choices` and never from the file.
        """
        stored = self.read().get("tuning")
        if not isinstance(stored, dict):
            return None
        entries: dict[str, Any] = {}
        for name, default_value in asdict(default).items():
            known = {json.dumps(each): each for each in (default_value, *choices.get(name, ()))}
            if (text := json.dumps(stored.get(name))) not in known:
                return None
            entries[name] = known[text]
        return replace(default, **entries)


@cache
def _report_unwritable(folder: Path) -> None:
    """Warns once for each folder."""
    _log.warning("Tunings last only for this run, since %s cannot be written. Set VOLKIT_CACHE_DIR.", folder)
