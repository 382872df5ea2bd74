"""`QtPanel`: the panel's rows as Qt widgets. Text from files is never taken for markup."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPalette
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QCheckBox,
    QColorDialog,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QSizePolicy,
    QSlider,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from volkit.viewers.frontends.qt.pane import QtPane, Send
from volkit.viewers.panel.row_data import RowData, key_of, slider_position, slider_value

W = TypeVar("W", bound=QWidget)

_EDITOR_HEIGHT = 190
_RETRY_MILLISECONDS = 30
_BUTTON_STYLE = "QPushButton:checked { background: #3574c4; }"


def plain_label(words: str = "") -> QLabel:
    """Returns a label that never reads its text as HTML."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(words)
    return label


def escape_ampersands(words: str) -> str:
    """Doubles each ampersand, which Qt would take for the mark of a shortcut."""
    return words.replace("&", "&&")


class _Field(QLineEdit):
    """A text field that tells when Escape is pressed in it."""

    cancelled = Signal()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.cancelled.emit()
        else:
            super().keyPressEvent(event)


class QtPanel(QWidget):
    """The side panel, which also owns the transfer function editor's pane."""

    def __init__(self, send: Send, run_command: Callable[[str], None]) -> None:
        super().__init__()
        self.editor = QtPane("editor", send)
        self.editor.setFixedHeight(_EDITOR_HEIGHT)
        self._send, self._run_command = send, run_command
        self._rows: dict[tuple[str, int], _QtRow] = {}
        self._wanted: list[RowData] = []
        self._layout = QVBoxLayout(self)
        self._layout.addStretch()
        self.setStyleSheet(_BUTTON_STYLE)

    def show_rows(self, rows: list[RowData]) -> None:
        """Shows these rows. Those that stay keep their widgets, so that a drag or typing in them goes on."""
        self._wanted = rows
        self._catch_up()

    def _catch_up(self) -> None:
        # An error that appears under a field must not move a button from under the pointer.
        if any(each.isDown() for each in self.findChildren(QAbstractButton)):
            QTimer.singleShot(_RETRY_MILLISECONDS, self._catch_up)
            return
        wanted = {key_of(row): row for row in self._wanted}
        for key in self._rows.keys() - wanted.keys():
            if self.editor.parent() is (gone := self._rows.pop(key)):
                self.editor.setParent(None)
            self._layout.removeWidget(gone)
            gone.hide()
            gone.deleteLater()
        for position, (key, row) in enumerate(wanted.items()):
            if key not in self._rows:
                change = partial(self._set, row["name"])
                self._rows[key] = _QtRow(row, change, self._finish, self._run_command, self.editor)
                self._layout.insertWidget(position, self._rows[key])
            self._rows[key].show_row(row)

    def _set(self, name: str, value: object) -> None:
        self._send(kind="set", name=name, value=value)

    def _finish(self) -> None:
        """Ends a stream of values, which is one step to undo."""
        self._send(kind="release", pane="editor")


class _QtRow(QWidget):
    """One row. Each kind has a method of its name, which makes the widgets and returns their updater."""

    def __init__(
        self,
        row: RowData,
        change: Callable[[object], None],
        finish: Callable[[], None],
        run_command: Callable[[str], None],
        editor: QtPane,
    ) -> None:
        super().__init__()
        self._row = row
        self._is_new = True
        self._change, self._finish = change, finish
        self._run_command = run_command
        self._editor_pane = editor
        self._lines, self._layout = QVBoxLayout(self), QHBoxLayout()
        self._lines.setContentsMargins(0, 0, 0, 0)
        self._lines.setSpacing(2)
        self._lines.addLayout(self._layout)
        self._layout.setSpacing(4)
        if row["label"] and row["kind"] != "toggle":
            label = plain_label(row["label"])
            label.setFixedWidth(13 * self.fontMetrics().averageCharWidth())
            self._layout.addWidget(label)
        self._update: Callable[[], None] = getattr(self, f"_{row['kind']}")()

    def show_row(self, row: RowData) -> None:
        if self._is_new or row != self._row:
            self._row, self._is_new = row, False
            self.setEnabled(row["is_enabled"])
            self._update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Makes the wheel scroll the panel, and a click end the typing in a field."""
        if event.type() == QEvent.Type.MouseButtonPress and (focused := QApplication.focusWidget()):
            focused.clearFocus()
        if is_wheel := event.type() == QEvent.Type.Wheel:
            event.ignore()
        return is_wheel

    def _add(self, widget: W) -> W:
        # A click must leave the keyboard's focus with the picture.
        if not isinstance(widget, QLineEdit | QLabel | QtPane):
            widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            widget.installEventFilter(self)
        policy = widget.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        widget.setSizePolicy(policy)
        widget.setAccessibleName(self._row["label"])
        self._layout.addWidget(widget, 1)
        return widget

    def _choice(self) -> Callable[[], None]:
        box = self._add(QComboBox())
        box.setMaxVisibleItems(20)
        box.activated.connect(self._change)

        def update() -> None:
            if self._row["options"] != [box.itemText(at) for at in range(box.count())]:
                box.clear()
                box.addItems(self._row["options"])
                box.view().setMinimumWidth(box.view().sizeHintForColumn(0) + 30)
            box.setCurrentIndex(self._row["value"])

        return update

    def _toggle(self) -> Callable[[], None]:
        box = self._add(QCheckBox(escape_ampersands(self._row["label"])))
        box.clicked.connect(lambda: self._change(box.isChecked()))
        return lambda: box.setChecked(self._row["value"])

    def _slider(self) -> Callable[[], None]:
        slider, words = self._add(QSlider(Qt.Orientation.Horizontal)), plain_label()
        words.setMinimumWidth(8 * self.fontMetrics().averageCharWidth())
        words.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._layout.addWidget(words)

        def slide(position: int) -> None:
            self._change(slider_value(self._row, position))
            if not slider.isSliderDown():
                self._finish()

        slider.valueChanged.connect(slide)
        slider.sliderReleased.connect(self._finish)

        def update() -> None:
            row = self._row
            words.setText(row["text"])
            if not slider.isSliderDown():
                with QSignalBlocker(slider):
                    slider.setMaximum(min(slider_position(row, row["most"]), 1 << 30))
                    slider.setPageStep(max(slider.maximum() // 10, 1))
                    slider.setValue(min(slider_position(row, row["value"]), 1 << 30))

        return update

    def _fields(self) -> Callable[[], None]:
        fields = [
            self._add(_Field(placeholderText=self._row["hint"], maxLength=500)) for _ in self._row["value"]
        ]
        self._lines.addWidget(error := plain_label())
        error.setWordWrap(True)
        error.setStyleSheet("color: #ff9a90")
        error.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

        def update() -> None:
            error.setText(self._row["error"])
            error.setVisible(bool(self._row["error"]))
            for position, (field, text) in enumerate(zip(fields, self._row["value"], strict=True)):
                field.setStyleSheet("color: #ff9a90" * (position in self._row["drafts"]))
                if not field.isModified() and field.text() != text:
                    # Tab selects a field's text, and what is typed next must still replace it.
                    is_selected = field.hasSelectedText()
                    field.setText(text)
                    if is_selected:
                        field.selectAll()

        def enter(position: int) -> None:
            if fields[position].isModified():
                fields[position].setModified(False)
                self._change([position, fields[position].text()])

        def cancel(position: int) -> None:
            fields[position].setText(self._row["value"][position])
            fields[position].clearFocus()
            self._change([position, None])

        for position, field in enumerate(fields):
            field.editingFinished.connect(partial(enter, position))
            field.returnPressed.connect(field.clearFocus)
            field.cancelled.connect(partial(cancel, position))
        return update

    def _colour(self) -> Callable[[], None]:
        button = self._add(QPushButton())

        def choose() -> None:
            if (colour := QColorDialog.getColor(QColor(self._row["value"]), self.window())).isValid():
                self._change(colour.name())
                self._finish()

        button.clicked.connect(choose)
        return lambda: button.setStyleSheet(f"background: {QColor(self._row['value']).name()}")

    def _buttons(self) -> Callable[[], None]:
        buttons = [self._add(QPushButton()) for _ in self._row["value"]]

        def update() -> None:
            for button, shown in zip(buttons, self._row["value"], strict=True):
                button.setText(escape_ampersands(shown["label"]))
                button.setToolTip(shown["tip"])
                button.setEnabled(shown["is_enabled"])
                button.setCheckable(shown["is_down"] is not None)
                button.setChecked(bool(shown["is_down"]))
                share = 1 if self._row["name"] == "visible" else min(len(shown["label"]), 14) + 6
                self._layout.setStretchFactor(button, share)

        def press(position: int) -> None:
            update()
            command = self._row["value"][position]["command"]
            self._run_command(command) if command else self._change(position)

        for position, button in enumerate(buttons):
            button.clicked.connect(lambda _=False, position=position: press(position))
        return update

    def _tabs(self) -> Callable[[], None]:
        self._layout.setContentsMargins(0, 8, 0, 2)
        bar = self._add(QTabBar(usesScrollButtons=False))
        bar.setStyleSheet(
            "QTabBar::tab { padding: 5px 3px; border-bottom: 2px solid #44474f; }"
            "QTabBar::tab:selected { border-color: #5aa0f0; color: #8fc0fa; }"
        )
        for tab in self._row["value"]:
            bar.addTab(tab["label"])
        bar.currentChanged.connect(self._change)

        def update() -> None:
            with QSignalBlocker(bar):
                bar.setCurrentIndex([tab["is_down"] for tab in self._row["value"]].index(True))

        return update

    def _note(self) -> Callable[[], None]:
        label = plain_label()
        label.setWordWrap(True)
        label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        self._add(label)
        return lambda: label.setText(self._row["value"])

    def _text(self) -> Callable[[], None]:
        label = self._add(plain_label())
        label.setWordWrap(True)
        label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        return lambda: label.setText(self._row["value"])

    def _command(self) -> Callable[[], None]:
        words, copy = self._add(QPlainTextEdit(readOnly=True)), self._add(QPushButton("Copy"))
        words.setFixedHeight(7 * self.fontMetrics().lineSpacing())
        words.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._layout.setStretchFactor(words, 5)
        copy.clicked.connect(lambda: QApplication.clipboard().setText(self._row["value"]))
        return lambda: words.setPlainText(self._row["value"])

    def _editor(self) -> Callable[[], None]:
        self._add(self._editor_pane).show()
        return lambda: None
