"""`GlfwFrontend`: the plain window, as the program's thread sees it."""

from volkit.rendering.scene.stereo import Size
from volkit.viewers.frontends.glfw.event_loop import shared_event_loop
from volkit.viewers.session import Session


class GlfwFrontend:
    """Opens and closes a `GlfwWindow` on the event loop's thread."""

    def __init__(self, session: Session, size: Size) -> None:
        self.event_loop = shared_event_loop()
        from volkit.viewers.frontends.glfw.window import GlfwWindow

        self._window = self.event_loop.call(lambda: GlfwWindow(self.event_loop, session, size))

    def close(self) -> None:
        self.event_loop.close(self._window)
