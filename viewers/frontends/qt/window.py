"""`QtWindow`: the main window, with the picture, the slice views, the panel, menus and file dialogs."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import (
    QColor,
    QDragEnterEvent,
    QDropEvent,
    QKeyEvent,
    QKeySequence,
    QMoveEvent,
    QPalette,
    QScreen,
)
from PySide6.QtWidgets import (
    QApplication,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QMainWindow,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QWidget,
)

from volkit.viewers.frontends.qt.canvas import view_pane
from volkit.viewers.frontends.qt.pane import QtPane, Send
from volkit.viewers.frontends.qt.panel import QtPanel, escape_ampersands, plain_label

_KEYS = {
    **{getattr(Qt.Key, f"Key_{name}"): name.lower() for name in ("Left", "Right", "Up", "Down", "Home")},
    **{
        getattr(Qt.Key, f"Key_{name}"): name.lower() for name in ("Escape", "F1", "F11", "PageUp", "PageDown")
    },
}
_FILE_TYPES = {
    "picture": {"PNG picture (*.png)": "png"},
    "scene": {"Scene (*.json)": "json"},
    "measurements": {"Table (*.csv)": "csv"},
    "profile": {"Table (*.csv)": "csv"},
    "movie": {"MP4 (*.mp4)": "mp4", "Matroska (*.mkv)": "mkv", "GIF (*.gif)": "gif"},
}
_PANEL_CHARACTERS = 52  # the panel's width


class QtWindow(QMainWindow):
    """Shows the messages that are given to `receive`, and reports the user's input through `send`."""

    def __init__(self, send: Send, size: tuple[int, int]) -> None:
        super().__init__()
        self.setWindowTitle("volkit")
        self.setAcceptDrops(True)
        self._send, self._folder = send, Path.cwd()
        self._windowed: QRect | None = None  # the geometry to return to from full screen
        self._has_slices = False
        view, holder = view_pane(send)
        self._panel = QtPanel(send, self._run_command)
        self._panes = {"view": view, "slices": QtPane("slices", send), "editor": self._panel.editor}
        self._side = QScrollArea(widgetResizable=True)
        self._side.setFrameShape(QFrame.Shape.NoFrame)
        self._side.setWidget(self._panel)
        self._side.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._side.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._side.setFixedWidth(max(_PANEL_CHARACTERS * self.fontMetrics().averageCharWidth(), 340))
        self._pictures = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        for widget in (holder, self._panes["slices"]):
            self._pictures.addWidget(widget)
        self._panes["slices"].hide()
        self.setCentralWidget(centre := QWidget())
        columns = QHBoxLayout(centre)
        columns.setContentsMargins(0, 0, 0, 0)
        columns.setSpacing(0)
        columns.addWidget(self._pictures, 1)
        columns.addWidget(self._side)
        self._add_menus()
        self._add_status()
        bars = sum(bar.sizeHint().height() for bar in (self.menuBar(), self.statusBar()))
        room = self.screen().availableGeometry()
        self.resize(min(size[0] + self._side.width(), room.width()), min(size[1] + bars, room.height()))
        view.setFocus()

    def _add_menus(self) -> None:
        files = self.menuBar().addMenu("&File")
        for words, keys, action in (
            ("&Open a volume or a scene…", "Ctrl+O", self._open_file),
            ("Open a &folder…", "Ctrl+Shift+O", self._open_folder),
            ("Save &picture…", "Ctrl+P", partial(self._run_command, "picture")),
            ("Save &scene…", "Ctrl+S", partial(self._run_command, "scene")),
            ("Save &movie…", "Ctrl+M", partial(self._run_command, "movie")),
            ("&Close", "Ctrl+W", self.close),
        ):
            files.addAction(words, QKeySequence(keys), action)
        edit = self.menuBar().addMenu("&Edit")
        edit.addAction("&Undo", QKeySequence("Ctrl+Z"), partial(self._send, kind="key", name="u"))
        redo = edit.addAction("&Redo", partial(self._send, kind="key", name="U"))
        redo.setShortcuts([QKeySequence("Ctrl+Y"), QKeySequence("Ctrl+Shift+Z")])
        self.addActions(edit.actions())  # so that their keys work in full screen, which hides the menus
        self._monitors = self.menuBar().addMenu("Full &screen")
        self._monitors.aboutToShow.connect(self._list_monitors)
        self._list_monitors()

    def _list_monitors(self) -> None:
        self._monitors.clear()
        for number, screen in enumerate(QApplication.screens(), 1):
            width, height = (
                round(edge * screen.devicePixelRatio())
                for edge in (screen.size().width(), screen.size().height())
            )
            words = f"&{number}  {escape_ampersands(screen.name())}, {width} \N{MULTIPLICATION SIGN} {height}"
            self._monitors.addAction(words, partial(self._enter_full_screen, screen))

    def _add_status(self) -> None:
        self._status = {name: plain_label() for name in ("readout", "activity", "speed")}
        self._status["activity"].setAlignment(Qt.AlignmentFlag.AlignCenter)
        for label, share in zip(self._status.values(), (6, 2, 4), strict=True):
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
            self.statusBar().addWidget(label, share)

    def receive(self, message: tuple[dict[str, Any], list[bytes]]) -> None:
        """Carries out a command, or acknowledges an update and shows it."""
        header, blobs = message
        if "command" in header:
            self._run_command(header["command"])
            return
        self._send(kind="shown", topic=header["topic"])
        for name, part in header["update"].items():
            if name == "rows":
                self._panel.show_rows(part)
            elif name == "status":
                self.setWindowTitle(part["title"].replace("[*]", "[*][*]"))
                for key, label in self._status.items():
                    label.setText(part[key])
            elif name.endswith(" marks"):
                self._panes[name.split()[0]].set_marks(part)
            elif part:
                self._panes[name].set_picture(blobs[part["blob"]], *part["pixels"])
            if name == "slices marks" and self._has_slices != bool(part):
                self._has_slices = bool(part)
                self._arrange()

    def _arrange(self) -> None:
        """Shows or hides the panel, the bars and the slice views. Full screen has only the picture."""
        for widget in (self._side, self.menuBar(), self.statusBar()):
            widget.setVisible(not self._windowed)
        self._panes["slices"].setVisible(self._has_slices and not self._windowed)
        self._pictures.setSizes([6000, 4000])

    def _run_command(self, command: str) -> None:
        if command in _FILE_TYPES:
            self._save(command)
        elif command == "close":
            self.close()
        elif self._windowed:
            geometry, self._windowed = self._windowed, None
            self.showNormal()
            self._arrange()
            self.setGeometry(geometry)
        elif command == "full screen":
            self._enter_full_screen(self.screen())

    def _enter_full_screen(self, screen: QScreen) -> None:
        self._windowed = self._windowed or self.geometry()
        self._arrange()
        self.windowHandle().setScreen(screen)
        self.setGeometry(screen.geometry())
        self.showFullScreen()
        self._panes["view"].setFocus()

    def _save(self, what: str) -> None:
        kinds = _FILE_TYPES[what]
        dialog = QFileDialog(self, f"Save {what}", str(self._folder), ";;".join(kinds))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(next(iter(kinds.values())))
        dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(kinds[kind]))
        dialog.selectFile(what)
        self._open_dialog(dialog, kind="save", what=what)

    def _open_file(self) -> None:
        self._open_dialog(
            QFileDialog(self, "Open", str(self._folder), fileMode=QFileDialog.FileMode.ExistingFile),
            kind="open",
        )

    def _open_folder(self) -> None:
        caption = "Open a folder of DICOM, TIFF or Zarr"
        self._open_dialog(
            QFileDialog(self, caption, str(self._folder), fileMode=QFileDialog.FileMode.Directory),
            kind="open",
        )

    def _open_dialog(self, dialog: QFileDialog, **message: str) -> None:
        """Opens a file dialog, which sends `message` with the path once the user has chosen one."""

        def chosen(path: str) -> None:
            self._folder = Path(path).parent
            self._send(**message, path=path)

        dialog.setPalette(QPalette(QColor("#efefef")))  # light, since Qt's own dialog has black arrows
        dialog.setAttribute(Qt.WidgetAttribute.WA_WindowPropagation)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.fileSelected.connect(chosen)
        dialog.open()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (name := _KEYS.get(event.key()) or event.text()) and name.isprintable():
            self._send(kind="key", name=name)

    def moveEvent(self, event: QMoveEvent) -> None:
        self._panes["view"].send_geometry()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            # A move would let the file manager delete the original.
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        self._send(
            kind="open", path=next(url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile())
        )
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
