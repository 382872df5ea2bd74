"""Drives a session as a frontend does: it sends events, and reads the updates."""

import json

import numpy as np

import volkit as vk
from tests.viewers.screens import until
from volkit.viewers import events
from volkit.viewers.document.data_source import DataSource, source_of
from volkit.viewers.session import Session
from volkit.viewers.transport.updates import TOPICS, Updates

SIZES = {"view": (200, 160), "editor": (320, 190), "slices": (360, 120)}


class FakeFrontend:
    """A frontend with no toolkit. Indexing gives the newest part of that name, such as "rows" or "view"."""

    def __init__(self, data, labels=None, memory=None, **settings):
        self._join(Session(vk.Scene(**settings), None, "auto", memory))
        self.session.start(data if isinstance(data, DataSource) else source_of(data, labels))

    @classmethod
    def joining(cls, session):
        (frontend := cls.__new__(cls))._join(session)
        return frontend

    def _join(self, session):
        self.session, self._updates, self._state = session, Updates(session), {}
        for pane, size in SIZES.items():
            self.send("resize", pane=pane, size=size, pixels=size, position=(0, 0))

    @property
    def scene(self):
        return self.session.scene

    def __getitem__(self, part):
        for topic in TOPICS:
            self._state |= self._updates.take(topic)
        return self._state[part]

    def send(self, kind, **fields):
        return self.session.handle(events.parse(json.loads(json.dumps({"kind": kind, **fields}))))

    def keys(self, *names):
        return [self.send("key", name=name) for name in names]

    def drag(self, pane, start, *path, button="left"):
        self.send("press", pane=pane, at=list(map(float, start)), button=button)
        for at in path:
            self.send("move", pane=pane, at=list(map(float, at)))
        self.send("release", pane=pane)

    def point(self, pane, at):
        """Moves the pointer there, and returns the read-out."""
        self.send("move", pane=pane, at=list(map(float, at)))
        self.session.tasks.join()
        return self["status"]["readout"]

    def row(self, name):
        return next(row for row in self["rows"] if row["name"] == name)

    def set(self, name, value):
        self.send("set", name=self.row(name)["name"], value=value)

    def choose(self, name, text):
        self.set(name, self.row(name)["options"].index(text))

    def chosen(self, name):
        return self.row(name)["options"][self.row(name)["value"]]

    def click(self, *labels):
        for label in labels:
            rows = [row for row in self["rows"] if row["kind"] in ("buttons", "tabs")]
            (found,) = [
                (row["name"], at)
                for row in rows
                for at, each in enumerate(row["value"])
                if each["label"] == label
            ]
            self.set(*found)

    def picture(self):
        """Waits until the viewer is at rest, and returns its frame."""
        self.session.tasks.join()
        until(lambda: not self["status"]["activity"])
        self.session.tasks.join()
        return self["view"].frame

    def marks(self, pane, kind, group=0):
        return [
            mark
            for each in self[f"{pane} marks"][group:][:1]
            for mark in each["marks"]
            if mark["kind"] == kind
        ]

    def dots(self, pane, group=0):
        return np.array([mark["at"] for mark in self.marks(pane, "dot", group)])

    def caption(self):
        return " ".join(mark["text"] for mark in reversed(self.marks("view", "text")))
