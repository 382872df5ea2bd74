"""Uses the Qt window's widgets, with a session in the same process. A test runs it as a script."""

import json

import h5py
import numpy as np
from PySide6 import QtWidgets
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest

import volkit as vk
from tests.rendering.shapes import blobs
from tests.viewers.fake_frontend import FakeFrontend
from volkit.viewers.frontends.qt.window import QtWindow

NAME = "<b>A&B"

with h5py.File("scan.h5", "w") as file:
    file["raw"], file[NAME] = blobs(), blobs((9, 9, 9))
application, sent = QtWidgets.QApplication([]), []
window = QtWindow(lambda **message: sent.append(json.loads(json.dumps(message))), (320, 600))
window.show()


def widgets(kind):
    while sent:
        if (message := sent.pop(0))["kind"] in ("set", "release"):
            frontend.send(**message)
    update = {"rows": frontend["rows"], "status": frontend["status"] | {"activity": NAME}}
    window.receive(({"topic": "panel", "update": json.loads(json.dumps(update))}, []))
    application.processEvents()
    return [each for each in window.findChildren(getattr(QtWidgets, kind)) if each.isVisible()]


def named(kind, name):
    return next(
        each for each in widgets(kind) if name in (each.accessibleName(), getattr(each, "text", str)())
    )


def turn_to(tab):
    (bar,) = widgets("QTabBar")
    QTest.mouseClick(
        bar,
        Qt.LeftButton,
        pos=bar.tabRect([bar.tabText(at) for at in range(bar.count())].index(tab)).center(),
    )


def type_into(field, text):
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key_Return)


frontend = FakeFrontend(vk.Volume(np.stack([blobs()] * 2), axes="czyx", channel_names=[NAME, "plain"]))
QTest.mouseClick(named("QPushButton", "<b>A&&B"), Qt.LeftButton)
QTest.keyClick(named("QComboBox", "Mode"), Qt.Key_Down)
type_into(named("QLineEdit", "Range"), "0.25")
type_into(named("QLineEdit", "Range"), "much")
assert named("QLineEdit", "Range").text() == "0.25"
assert named("QLabel", "'much' is no number. Decimals take a point.")
QTest.keyClick(named("QLineEdit", "Range"), Qt.Key_Escape)
assert not any("much" in label.text() for label in widgets("QLabel"))
turn_to("Light")
assert not named("QCheckBox", "Lighting").isEnabled()
named("QCheckBox", "Orthographic").click()
turn_to("Stereo")
QTest.keyClick(named("QComboBox", "Layout"), Qt.Key_Down)
QTest.keyClick(named("QSlider", "Depth"), Qt.Key_Right)
assert all(label.textFormat() == Qt.PlainText for label in widgets("QLabel"))
assert named("QLabel", NAME)
scene = frontend.scene
assert (scene.mode, scene.camera.fov, scene.stereo) == ("mip", 0, vk.Stereo("sbs", depth=1.05))
assert (scene.layers[0].visible, scene.layers[0].clim[0]) == (False, 0.25)
turn_to("Save")
QTest.mouseClick(named("QPushButton", "Copy"), Qt.LeftButton)
assert application.clipboard().text() == frontend.row("command")["value"]

dropped = QMimeData()
dropped.setUrls([QUrl.fromLocalFile("scan.h5")])
window.dropEvent(QDropEvent(QPointF(9, 9), Qt.CopyAction, dropped, Qt.LeftButton, Qt.NoModifier))
assert sent.pop() == {"kind": "open", "path": "scan.h5"}
frontend.session.open_path("scan.h5")
frontend.session.tasks.join()
assert named("QComboBox", "Dataset").itemText(0) == f"/{NAME}"
frontend.session.close()
