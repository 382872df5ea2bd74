"""`QtPane`: a widget that paints a picture and its marks, and sends the pointer's events."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from volkit.viewers.drawing.marks import Mark, MarkGroup

Send = Callable[..., None]  # sends its keywords to the program, as one message

_BUTTONS = {Qt.MouseButton.LeftButton: "left", Qt.MouseButton.RightButton: "right"}


class QtPane(QWidget):
    """The pane of that name: "view", "slices" or "editor"."""

    def __init__(self, name: str, send: Send) -> None:
        super().__init__()
        self._name, self._send = name, send
        self._image: QImage | None = None
        self._pixels = b""  # keeps the image's bytes alive, since it does not own them
        self._groups: list[MarkGroup] = []
        self._sent_geometry: object = None
        self.setMouseTracking(True)
        self.setMinimumSize(48, 32)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def set_picture(self, pixels: bytes, width: int, height: int) -> None:
        self._image, self._pixels = QImage(pixels, width, height, QImage.Format.Format_RGBX8888), pixels
        self.update()

    def set_marks(self, groups: list[MarkGroup]) -> None:
        self._groups = groups
        self.update()

    def send_geometry(self) -> None:
        """Sends a resize event, if the pane is visible and its size or position has changed."""
        ratio = self.devicePixelRatioF()
        corner = self.mapToGlobal(QPoint()) - self.screen().geometry().topLeft()
        size, position = (self.width(), self.height()), [round(at * ratio) for at in (corner.x(), corner.y())]
        geometry = {"size": size, "pixels": [round(edge * ratio) for edge in size], "position": position}
        if self.isVisible() and geometry != self._sent_geometry:
            self._sent_geometry = geometry
            self._send(kind="resize", pane=self._name, **geometry)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.Move, QEvent.Type.DevicePixelRatioChange):
            self.send_geometry()
        elif event.type() == QEvent.Type.Leave:
            self._send(kind="leave", pane=self._name)
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.send_geometry()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        has_shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        self._send_pointer(
            "press", event, button="middle" if has_shift else _BUTTONS.get(event.button(), "middle")
        )

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        self._send_pointer("double", event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._send_pointer("move", event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._send(kind="release", pane=self._name)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._name == "editor":
            event.ignore()  # the panel scrolls
        else:
            has_control = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
            self._send_pointer(
                "pinch" if has_control else "wheel", event, notches=event.angleDelta().y() / 120
            )

    def _send_pointer(self, kind: str, event: QMouseEvent | QWheelEvent, **more: object) -> None:
        self._send(kind=kind, pane=self._name, at=event.position().toTuple(), **more)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint_picture(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for group in self._groups:
                painter.save()
                painter.setClipRect(QRectF(*group["box"]))
                painter.translate(*group["box"][:2])
                painter.scale(*group["scale"])
                for mark in group["marks"]:
                    _paint(painter, mark)
                painter.restore()

    def paint_picture(self, painter: QPainter) -> None:
        ratio, image = self.devicePixelRatioF(), self._image
        if image is None:
            painter.fillRect(self.rect(), "black")
        elif (image.width(), image.height()) == (round(self.width() * ratio), round(self.height() * ratio)):
            # This draws pixel for pixel, even at a ratio that is not a whole number.
            painter.drawImage(QRectF(0, 0, image.width() / ratio, image.height() / ratio), image)
        else:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(self.rect(), image.convertToFormat(QImage.Format.Format_RGB32))


def _paint(painter: QPainter, mark: Mark) -> None:
    colour, points = QColor(*mark["colour"]), [QPointF(*each) for each in mark.get("points") or [mark["at"]]]
    painter.setBrush(colour)
    if mark["kind"] == "line":
        painter.setPen(QPen(colour, mark["width"]))
        painter.drawPolyline(points)
    elif mark["kind"] == "area":
        painter.setPen(Qt.PenStyle.NoPen)
        painter.drawPolygon(points)
    elif mark["kind"] == "dot":
        painter.setPen(QPen(QColor(*mark["rim"]), 1.5))
        painter.drawEllipse(points[0], mark["radius"], mark["radius"])
    else:
        font, em = painter.font(), mark["size"]
        font.setPixelSize(em)
        painter.setFont(font)
        length = painter.fontMetrics().horizontalAdvance(mark["text"])
        box = QRectF(
            points[0].x() - mark["anchor"] * length - em / 2, points[0].y() - 0.8 * em, length + em, 1.6 * em
        )
        if mark["backdrop"]:
            painter.fillRect(box, QColor(*mark["backdrop"]))
        painter.setPen(colour)
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, mark["text"])
