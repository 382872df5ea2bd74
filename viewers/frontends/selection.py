"""Chooses and opens the frontend that suits where the program runs."""

import logging
import os
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol

from volkit.errors import DisplayError, MissingExtraError
from volkit.rendering.scene.stereo import USUAL_SIZE, Size
from volkit.viewers.frontends.glfw import quad_buffer
from volkit.viewers.session import Session

if TYPE_CHECKING:
    from ipywidgets import Widget as Widget  # for `Viewer.widget`, since only frontends may import a toolkit

_log = logging.getLogger("volkit")

FRONTS = "auto", "panel", "window", "web", "notebook"

_EXTRAS = {"panel": ("PySide6", "qt"), "notebook": ("jupyter_rfb", "notebook")}


class Frontend(Protocol):
    """A window, page or widget that shows a session.

    Some also have a `url`, a `widget` and `display`, or an `event_loop`, which `Viewer` looks for.
    """

    def close(self) -> None:
        """Ends the frontend. Its session must have begun to close."""


def has_display() -> bool:
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def in_notebook() -> bool:
    """Returns whether this is a Jupyter kernel that can show widgets, which Spyder's console cannot."""
    shell = (ipython := sys.modules.get("IPython")) and ipython.get_ipython()
    return hasattr(shell, "kernel") and "spyder" not in type(shell).__module__


def open_frontend(name: str, session: Session, size: Size | None, port: int | None) -> Frontend:
    """Opens the frontend of that name. For "auto", each that cannot open logs why, and the next is tried."""
    if name != "auto":
        return _open(name, session, size, port)
    names = ["notebook"] * in_notebook()
    if has_display():
        names += ["window"] if quad_buffer.is_wanted(session.scene) else ["panel", "window"]
    for each in names:
        try:
            return _open(each, session, size, port)
        except (DisplayError, MissingExtraError) as error:
            _log.warning("%s", error)
    return _open("web", session, size, port)


def _open(name: str, session: Session, size: Size | None, port: int | None) -> Frontend:
    if name in _EXTRAS and not find_spec(_EXTRAS[name][0]):
        what = "The side panel" if name == "panel" else "A viewer in the notebook"
        raise MissingExtraError(f"{what} needs {_EXTRAS[name][0]}: pip install 'volkit[{_EXTRAS[name][1]}]'")
    if name == "web":
        from volkit.viewers.frontends.web.server import Server

        return Server(session, port)
    if name == "notebook":
        from volkit.viewers.frontends.notebook.frontend import NotebookFrontend

        return NotebookFrontend(session, size)
    if not has_display():
        raise DisplayError(
            "There is no display (DISPLAY is not set). Use volkit view --web, or volkit render."
        )
    if name == "panel":
        from volkit.viewers.frontends.qt.frontend import QtFrontend

        return QtFrontend(session, size or USUAL_SIZE)
    from volkit.viewers.frontends.glfw.frontend import GlfwFrontend

    return GlfwFrontend(session, size or USUAL_SIZE)
