"""`watch`: runs a simulation under a viewer's control, for `volkit simulate --view`."""

import sys
from typing import Protocol

from volkit.host import build_notices
from volkit.rendering.volumes.inputs import RenderData
from volkit.viewers.document.run_control import RESTART, RunControl
from volkit.viewers.viewer import Viewer, answer_window, session_of

# On macOS the plain window answers only between waits. Elsewhere they need only let Ctrl-C through.
_WAIT_SECONDS = 0.02 if sys.platform == "darwin" else 0.25


class Run(Protocol):
    """A simulation that can start again."""

    def advance(self, count: int) -> None: ...

    def restart(self) -> None: ...

    def now(self) -> tuple[RenderData, int, float | None]:
        """Returns what to show, the step, and the time unless that is counted in steps."""


def watch(viewer: Viewer, run: Run, control: RunControl) -> None:
    """Advances the run on this thread as the user wishes, until the viewer is closed."""
    session = session_of(viewer)
    control.reach(*run.now()[1:])
    session.captions.show_message("")  # a field that is constant at step 0 is nothing to warn of
    session.control_run(control)
    while not viewer.closed:
        if not (count := control.next_steps(_WAIT_SECONDS)):
            answer_window(viewer)
            continue
        with build_notices.announced_by(session.captions.building):
            run.restart() if count == RESTART else run.advance(count)
        data, step, time = run.now()
        viewer.update(data)
        control.reach(step, time)
        session.refresh()
