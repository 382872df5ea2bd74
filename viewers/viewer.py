"""`view`: a volume in a window, a browser or a notebook."""

import atexit
import sys
from typing import TYPE_CHECKING, Any

from volkit import checks
from volkit.errors import InputError
from volkit.rendering.renderer import PATHS
from volkit.rendering.scene.scene import Scene, as_scene
from volkit.rendering.scene.stereo import arrange, checked_size
from volkit.viewers.document.data_source import source_of
from volkit.viewers.frontends import selection
from volkit.viewers.session import Session
from volkit.viewers.task_queue import showing_warnings

if TYPE_CHECKING:
    from volkit.viewers.frontends.glfw.event_loop import EventLoop

_SAMPLES_AT_REST = 8

_open_viewers: set["Viewer"] = set()


class Viewer:
    """An open viewer, as `view` returns it."""

    def __init__(self, session: Session, frontend: selection.Frontend) -> None:
        self._session, self._frontend = session, frontend
        self._event_loop = _event_loop_of(frontend)
        _open_viewers.difference_update([each for each in _open_viewers if each.closed])
        _open_viewers.add(self)
        # Last in, so that it runs before the loops and devices that it needs have gone.
        atexit.unregister(_close_all)
        atexit.register(_close_all)

    @property
    def scene(self) -> Scene:
        """The scene as the user has made it, ready for `vk.render`. It can be set too."""
        return self._session.reproducible_scene

    @scene.setter
    def scene(self, scene: Scene) -> None:
        self._session.set_scene(_with_default_samples(as_scene(scene, {})))

    @property
    def closed(self) -> bool:
        return self._session.is_closing

    @property
    def url(self) -> str | None:
        """The page's address with its token, if it is shown in a browser."""
        return getattr(self._frontend, "url", None)

    @property
    def widget(self) -> "selection.Widget | None":
        """The ipywidget, if it is shown in a notebook."""
        return getattr(self._frontend, "widget", None)

    def update(self, data: Any) -> None:
        """Shows these values, as they are now, in the same geometry. Does nothing once closed."""
        if not self.closed:
            self._session.update(data)
            if self._event_loop:
                self._event_loop.run_once()

    def wait(self) -> None:
        """Returns when the viewer has been closed. In a notebook, where waiting would freeze it, at once."""
        if self._event_loop:
            self._event_loop.wait(self._session.closed)
        # In short spells, so that Ctrl-C answers on every platform.
        while self.widget is None and not self._session.closed.wait(0.25):
            pass

    def close(self) -> None:
        """Closing it again does nothing."""
        self._session.close()
        self._frontend.close()
        _open_viewers.discard(self)

    def _ipython_display_(self) -> None:
        if show := getattr(self._frontend, "display", None):
            show()
        else:
            from IPython.display import display

            display({"text/plain": repr(self)}, raw=True)

    def __repr__(self) -> str:
        return f"<volkit viewer{', closed' if self.closed else f' at {self.url}' if self.url else ''}>"


def session_of(viewer: Viewer) -> Session:
    """Returns the session behind a viewer, for the benchmark and the tests."""
    return viewer._session  # noqa: SLF001


def view(
    data: Any,
    scene: Scene | None = None,
    size: tuple[int, int] | None = None,
    *,
    block: bool | None = None,
    device: Any = None,
    path: str = "auto",
    labels: Any = None,
    title: str | None = None,
    front: str = "auto",
    port: int | None = None,
    memory: int | str | None = None,
    **changes: Any,
) -> Viewer:
    """Shows a path, `Volume`, `Field` or array: in a notebook, else in a window, else in a browser.

    Returns when the viewer is closed; with `block=False`, or in an interactive interpreter, at once.
    """
    scene, size = (
        _with_default_samples(as_scene(scene, changes)),
        None if size is None else checked_size(size),
    )
    front, path = (
        checks.choice("front", front, selection.FRONTS),
        checks.choice("rendering path", path, PATHS),
    )
    if port is not None:
        if front not in ("auto", "web"):
            raise InputError(f"A port is for the browser, not for the {front}.")
        front, port = "web", int(checks.within("port", checks.integer("port", port), 0, 65535))
    if size:
        arrange(scene.stereo, size)
    session = Session(scene, device, path, memory)
    try:
        with showing_warnings(session.captions):
            source = source_of(data, labels, None if title is None else str(title))
        frontend = selection.open_frontend(front, session, size, port)
        viewer = Viewer(session, frontend)
    except BaseException:
        session.close()
        raise
    try:
        session.start(source)
        is_interactive = hasattr(sys, "ps1") or sys.flags.interactive or selection.in_notebook()
        needs_this_thread = sys.platform == "darwin" and _event_loop_of(frontend) is not None
        if block is None:
            block = needs_this_thread or not is_interactive
        if not block or viewer.widget is not None:
            return viewer
        viewer.wait()
    except BaseException:
        viewer.close()
        raise
    viewer.close()
    return viewer


def _event_loop_of(frontend: selection.Frontend) -> "EventLoop | None":
    """Returns the plain window's event loop, which on macOS runs only when the main thread calls it."""
    return getattr(frontend, "event_loop", None)


def _with_default_samples(scene: Scene) -> Scene:
    return scene.replace(samples=scene.samples or _SAMPLES_AT_REST)


def _close_all() -> None:
    for viewer in list(_open_viewers):
        viewer.close()
