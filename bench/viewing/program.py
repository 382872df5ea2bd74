"""The user's program: it opens a viewer, and log each frame in a file for the benchmark."""

import json
import math
import os
from pathlib import Path
from typing import Any

from volkit.bench.cases.render_case import sparse_voxels
from volkit.opencl.devices.device import Device
from volkit.viewers.viewer import session_of, view

BACKGROUND = 0x102030  # by which the picture is found on the screen
FRAME_LOG = "frames.jsonl"


def show(frontend: str, device_name: str, edge: int, size: tuple[int, int], adapts: bool) -> None:
    device, log = Device(device_name), Path(FRAME_LOG).open("w", buffering=1)  # noqa: SIM115  (for good)
    settings: dict[str, Any] = {"background": f"#{BACKGROUND:06x}", "samples": 1, "device": device}
    viewer = view(sparse_voxels(device, edge), size=size, front=frontend, block=False, **settings)
    session, logged = session_of(viewer), None
    if not adapts:
        session.render_loop.target_seconds = math.inf
    print(json.dumps({"pid": os.getpid(), "url": viewer.url}), file=log)

    def log_frame() -> None:
        nonlocal logged
        if (shown := session.state.shown) and shown is not logged:
            logged = shown
            print(json.dumps([shown.seconds, *shown.frame.shape[1::-1], shown.refined]), file=log)

    session.listeners.append(log_frame)
    log_frame()
    viewer.wait()
