"""The user's program: it opens a viewer, and notes each frame in a file for the benchmark."""

import json
import math
import os
from pathlib import Path
from typing import Any

from volkit.bench.cases.render_case import sparse_voxels
from volkit.opencl.devices.device import Device
from volkit.viewers.document import render_loop
from volkit.viewers.viewer import view

BACKGROUND = 0x102030  # by which the picture is found on the screen
NOTES = "frames.jsonl"


def show(front: str, device_name: str, edge: int, size: tuple[int, int], adapts: bool) -> None:
    if not adapts:
        render_loop._MOVING_SECONDS = math.inf
    device, notes = Device(device_name), Path(NOTES).open("w", buffering=1)  # noqa: SIM115  (for good)
    settings: dict[str, Any] = {"background": f"#{BACKGROUND:06x}", "samples": 1, "device": device}
    viewer = view(sparse_voxels(device, edge), size=size, front=front, block=False, **settings)
    session, noted = viewer._session, None
    print(json.dumps({"pid": os.getpid(), "url": viewer.url}), file=notes)

    def note() -> None:
        nonlocal noted
        if (shown := session.shown) and shown is not noted:
            noted = shown
            print(json.dumps([shown.seconds, *shown.frame.shape[1::-1], shown.refined]), file=notes)

    session.listeners.append(note)
    note()
    viewer.wait()
