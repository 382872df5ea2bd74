"""What has been measured, stored by device, driver, stencil and the grid's rough shape."""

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

# Winners that the disk would not take. They last as long as the process.
_unsaved: dict[Path, dict[str, Any]] = {}


def is_enabled() -> bool:
    return os.environ.get("VOLKIT_TUNING", "").strip().lower() not in ("off", "0", "no", "false")


class Record:
    """`subject` is the source that the built-in rule gives, so a changed kernel starts afresh."""

    def __init__(self, runtime: Runtime, subject: str, shape: Shape) -> None:
        device, can = runtime.queue.device, runtime.capabilities
        self._name = disk_cache.key(
            subject,
            device.name,
            device.driver_version,
            device.platform.version,
            repr(
                (
                    can.compute_units,
                    can.images,
                    can.image_writes,
                    can.max_group,
                    can.local_memory,
                    can.checked,
                )
            ),
            repr([round(math.log2(size)) for size in shape]),
        )

    def read(self) -> dict[str, Any]:
        if not is_enabled():
            return {}
        if unsaved := _unsaved.get(disk_cache.TUNINGS.folder / self._name):
            return unsaved
        try:
            entry = json.loads(disk_cache.TUNINGS.load(self._name) or b"{}")
        except ValueError:
            return {}
        return entry if isinstance(entry, dict) else {}

    def write(self, **entry: Any) -> None:
        folder, text = disk_cache.TUNINGS.folder, json.dumps(entry)
        _unsaved.pop(folder / self._name, None)
        if not disk_cache.TUNINGS.store(self._name, text.encode()):
            _unsaved[folder / self._name] = json.loads(text)
            _report_unwritable(folder)

    def tuning(self, default: Tuning, choices: Choices) -> Tuning | None:
        """The stored one. It goes into source, so each entry is taken from the choices, not from the file."""
        stored = self.read().get("tuning")
        if not isinstance(stored, dict):
            return None
        entries: dict[str, Any] = {}
        for name, usual in asdict(default).items():
            known = {json.dumps(each): each for each in (usual, *choices.get(name, ()))}
            if (text := json.dumps(stored.get(name))) not in known:
                return None
            entries[name] = known[text]
        return replace(default, **entries)


@cache
def _report_unwritable(folder: Path) -> None:
    _log.warning("Tunings last only for this run, since %s cannot be written. Set VOLKIT_CACHE_DIR.", folder)
