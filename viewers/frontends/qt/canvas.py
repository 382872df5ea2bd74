"""The main picture's pane, which draws on a vispy canvas if a GPU runs OpenGL, and else with Qt alone."""

import os
from contextlib import suppress

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QOffscreenSurface, QOpenGLContext, QPainter
from PySide6.QtWidgets import QStackedLayout, QWidget

from volkit.viewers.frontends.qt.pane import QtPane, Send

_GL_RENDERER = 0x1F01
_IN_SOFTWARE = "llvmpipe", "softpipe", "swiftshader", "software", "gdi generic", "basic render"


class _CanvasPane(QtPane):
    """A transparent pane that paints only the marks, over a vispy canvas that draws the picture."""

    def __init__(self, send: Send) -> None:
        from vispy import app, gloo

        from volkit.viewers.frontends.gl_display import GlDisplay

        super().__init__("view", send)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent, False)
        self.canvas = canvas = app.Canvas(app="pyside6")
        self._display = display = GlDisplay()

        def draw(event: object) -> None:
            gloo.set_viewport(
                0, 0, *(round(edge * self.devicePixelRatioF()) for edge in (self.width(), self.height()))
            )
            display.draw()

        canvas.events.draw.connect(draw)

    def set_picture(self, pixels: bytes, width: int, height: int) -> None:
        self.canvas.set_current()
        self._display.show(np.frombuffer(pixels, np.uint8).reshape(height, width, 4))
        self.canvas.update()

    def paint_picture(self, painter: QPainter) -> None:
        pass


def view_pane(send: Send) -> tuple[QtPane, QWidget]:
    """Returns the main pane, and the widget that holds it."""
    if _wants_opengl():
        with suppress(ImportError, RuntimeError, OSError):
            pane, holder = _CanvasPane(send), QWidget()
            layers = QStackedLayout(holder)
            layers.setStackingMode(QStackedLayout.StackingMode.StackAll)
            layers.addWidget(pane)
            layers.addWidget(pane.canvas.native)
            pane.canvas.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            return pane, holder
    plain = QtPane("view", send)
    return plain, plain


def _wants_opengl() -> bool:
    """Returns whether to draw with OpenGL, which VOLKIT_OPENGL=0 forbids and VOLKIT_OPENGL=1 prefers.

    OpenGL in software would take the renderer's cores, only to show a frame later than Qt does.
    """
    if (choice := os.environ.get("VOLKIT_OPENGL")) == "0":
        return False
    context, surface = QOpenGLContext(), QOffscreenSurface()
    surface.create()
    if not (context.create() and context.makeCurrent(surface)):
        return False
    renderer = str(context.functions().glGetString(_GL_RENDERER)).lower()
    context.doneCurrent()
    return choice == "1" or not any(name in renderer for name in _IN_SOFTWARE)
