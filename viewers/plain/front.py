"""`PlainFront`: a plain window, as the program's thread sees it."""

from volkit.rendering.stereo import Size
from volkit.viewers.plain.desktop import desktop
from volkit.viewers.session import Session


class PlainFront:
    def __init__(self, session: Session, size: Size) -> None:
        self.desktop = desktop()
        from volkit.viewers.plain.window import Window

        self._window = self.desktop.call(lambda: Window(self.desktop, session, size))

    def close(self) -> None:
        self.desktop.close(self._window)
