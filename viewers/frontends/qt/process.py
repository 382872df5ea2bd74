"""The Qt window's process: updates come on its standard input, and events leave on its standard output."""

import json
import os
import signal
import sys
import threading
from contextlib import suppress

from PySide6.QtCore import QObject, QtMsgType, Signal, qInstallMessageHandler
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from volkit.viewers.frontends.qt.window import QtWindow
from volkit.viewers.transport import wire


class _Inbox(QObject):
    """Reads messages on a background thread, and passes them to Qt's thread as a signal."""

    arrived = Signal(object)

    def read(self) -> None:
        while message := wire.unpack(sys.stdin.buffer.read):
            self.arrived.emit(message)
        # The program has closed the viewer, or has ended.
        os._exit(0)


def run(width: str, height: str) -> None:
    """Opens the window with a picture of that size, and runs until it or standard input is closed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the user's program handles Ctrl-C
    # Standard output is redirected, so that nothing that a library prints is taken for an event.
    outbox = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def send(**message: object) -> None:
        with suppress(OSError):
            print(json.dumps(message), file=outbox, flush=True)

    qInstallMessageHandler(_on_message)
    application = QApplication(["volkit"])
    _darken(application)
    window, inbox = QtWindow(send, (int(width), int(height))), _Inbox()
    inbox.arrived.connect(window.receive)
    print("ready", file=outbox, flush=True)
    window.show()
    threading.Thread(target=inbox.read, daemon=True).start()
    os._exit(application.exec())


_first_message: list[str] = []


def _on_message(kind: QtMsgType, context: object, words: str) -> None:
    """Prints Qt's messages. On a fatal one it prints the first, which names the cause, and exits.

    Qt would otherwise abort the process.
    """
    _first_message[:] = _first_message or [words]
    sys.stderr.write(" ".join((_first_message[0] if kind == QtMsgType.QtFatalMsg else words).split()) + "\n")
    if kind == QtMsgType.QtFatalMsg:
        sys.stderr.flush()
        os._exit(1)


def _darken(application: QApplication) -> None:
    """Sets a dark theme, since a bright panel would dazzle beside a dark picture."""
    application.setStyle("Fusion")
    palette, role = QPalette(QColor("#3a3d45"), QColor("#26282e")), QPalette.ColorRole
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.HighlightedText), "#e8e9ec"),
        ((role.Base,), "#17181c"),
        ((role.Highlight, role.Accent), "#3574c4"),
        ((role.PlaceholderText,), "#9a9ea8"),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor("#747882"))
    application.setPalette(palette)
