"""`PlainFront`: a plain window, as the program's thread sees it."""

from volkit.rendering.scene.stereo import Size
from volkit.viewers.frontends.glfw.event_loop import desktop
from volkit.viewers.session import Session


class GlfwFrontend:
    def __init__(self, session: Session, size: Size) -> None:
        self.desktop = desktop()
        from volkit.viewers.frontends.glfw.window import GlfwWindow

        self._window = self.desktop.call(lambda: GlfwWindow(self.desktop, session, size))

    def close(self) -> None:
        self.desktop.close(self._window)
