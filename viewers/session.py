"""`Session`: the one controller behind every front. Events in; a scene, and what to show of it, out.

Any thread may call it. Nothing that it does for an event waits for the device or a file.
"""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from volkit.rendering.renderer import make_engine
from volkit.rendering.scene import scene_file
from volkit.rendering.scene.scene import Scene
from volkit.rendering.scene.stereo import QUAD
from volkit.viewers.document.bookmarks import Bookmarks, Work
from volkit.viewers.document.data_source import DataSource, source_of
from volkit.viewers.document.document import Document
from volkit.viewers.document.exports import Exports
from volkit.viewers.document.playback import first_moment
from volkit.viewers.document.readout import Pointer
from volkit.viewers.document.render_loop import FrameLoop, Request, Shown
from volkit.viewers.drawing.captions import Captions
from volkit.viewers.drawing.key_help import WISHES
from volkit.viewers.drawing.marks import Picture
from volkit.viewers.events import Event
from volkit.viewers.panel.model import PanelModel
from volkit.viewers.task_queue import TaskQueue, overheard, reported
from volkit.viewers.tools import slices
from volkit.viewers.tools.undo import UndoHistory

_log = logging.getLogger("volkit")

_GESTURE_SECONDS = 1.0  # a slider that moves again within this is undone in one step


class Abilities(NamedTuple):
    """Of a front."""

    wishes: frozenset[str] = frozenset()  # for which its panel has a button
    has_panel: bool = True
    has_quad: bool = False


class Session:
    def __init__(self, scene: Scene, device: Any, path: str, memory: Any = None) -> None:
        self.lock = threading.RLock()
        self.listeners: list[Callable[[], None]] = []  # each only wakes its front
        self.abilities = Abilities()
        self.subject: Document | None = None
        self.panes: dict[str, Event] = {}  # the last resize of each
        self.shown: Shown | None = None
        self.wanted: Request | None = None
        self.slice_picture: Picture | None = None
        self.loading = "Loading"
        self.panel_version = 0  # rises when the panel may have changed
        self.is_closing, self.closed = False, threading.Event()
        self.captions = Captions(self.notify)
        self.errands = TaskQueue(self.captions)
        self.exports, self.form, self.pointer = Exports(self), PanelModel(self), Pointer(self)
        self._first_scene, self._device, self._path, self._memory = scene, device, path, memory
        self._watched: object = None  # the volumes that a program's updates replace
        self._newest: Any = None  # of those updates, in case the user chooses other channels
        self._bookmarks = Bookmarks()
        self._sliced: slices.Views | None = None
        self._gesture: tuple[object, float] = None, 0.0
        self._frames = FrameLoop(self._receive, self._is_live, partial(reported, self.captions))

    @property
    def scene(self) -> Scene:
        return self.subject.scene if self.subject else self._first_scene

    @property
    def lasting_scene(self) -> Scene:
        with self.lock:
            return self.subject.lasting_scene() if self.subject else self._first_scene

    def set_scene(self, scene: Scene) -> None:
        with self.lock:
            scene = self._showable(scene)
            if subject := self.subject:
                if scene.layers == subject.lasting_scene().layers:
                    scene = scene.replace(layers=subject.scene.layers)  # what was automatic stays so
                subject.engine.layers(scene)
                subject.history.note(subject.scene, scene)
                subject.controls.scene = scene
            self._first_scene = scene
        self.refresh()

    def start(self, source: DataSource) -> None:
        """Loads on the caller's thread, so that errors are the caller's."""
        with overheard(self.captions):
            self._load(source)
        self._watched = source.volumes

    def open(self, name: str, source: Callable[[], DataSource]) -> None:
        """In the background. What is shown stays, if that fails."""

        def load() -> None:
            self.loading = f"Loading {name}"
            self.notify()
            try:
                self._load(source())
            finally:
                self.loading = ""
                self.refresh()

        self.errands.latest("loading", load)

    def open_path(self, name: str) -> None:
        """A volume, or a scene."""
        path, self.captions.error = Path(name), ""

        def look_at() -> None:
            if path.suffix.lower() == ".json" and scene_file.is_scene(path):
                scene = Scene.load(path)
                self.set_scene(scene.replace(samples=scene.samples or self.scene.samples))
            else:
                self.open(path.name, partial(source_of, path))

        self.errands.latest("loading", look_at)

    def update(self, data: Any) -> None:
        if (subject := self.subject) and subject.source.volumes is self._watched:
            subject.feed.offer(subject.source.same_channels_of(data))
            self._newest = data if subject.source.has_choices else None

    def handle(self, event: Event) -> str | None:
        """Returns what the user wishes of the front, if anything."""
        wish = None
        with self.lock, reported(self.captions):
            if event.kind in ("press", "key", "set"):
                self.captions.error = ""
            if event.kind == "resize":
                self.panes[event.pane] = event
            elif event.kind == "key":
                wish = self._key(event.name)
            elif self.subject and not self.is_closing:
                self._use(self.subject, event)
        is_orbiting = self.subject is not None and self.subject.controls.is_dragging
        self.refresh(panel_too=not is_orbiting)
        return wish

    def refresh(self, panel_too: bool = True) -> None:
        """Asks for the pictures that the scene now needs."""
        with self.lock:
            self.panel_version += panel_too
            if (subject := self.subject) and not self.is_closing:
                self._fit(subject)
                if view := self.panes.get("view"):
                    self.wanted = subject.request(view)
                    self._frames.request(self.wanted)
                    subject.sharpener.follow(self.wanted.scene, self.wanted.size)
                if panel_too:
                    self._slice(subject)
        self.notify()

    def notify(self) -> None:
        for listener in self.listeners[:]:
            listener()

    def close(self) -> None:
        """A picture or a scene that is being saved is finished first."""
        with self.lock:
            was_closing, self.is_closing = self.is_closing, True
        if was_closing:
            self.closed.wait()
            return
        try:
            self.notify()
            self.exports.stop_movie()
            self._frames.close()
            if self.subject:
                self.subject.close()
            self._frames.join()
            self.errands.join()
            self.captions.close()
        finally:
            # The device's memory goes now, though the user may keep the viewer for its scene.
            self._first_scene = self.lasting_scene
            self.subject = self.shown = self.wanted = self._newest = None
            self.closed.set()

    def _load(self, source: DataSource) -> None:
        data, labels = source.at(first_moment(source))
        engine = make_engine(
            data,
            self._device,
            self._path,
            labels=labels,
            memory=self._memory,
            exact=False,
            scene=self._first_scene,
        )
        with self.lock:
            earlier, first = self.subject, self._first_scene
            work = (
                self._bookmarks.move(earlier, source, engine)
                if earlier
                else Work(first, first, UndoHistory())
            )
            scene = self._showable(work.scene)
            engine.layers(scene)
            subject = Document(
                source, engine, scene, self.abilities.has_quad, self.errands, self.refresh, self.notify
            )
            subject.controls.home, subject.history = work.home, work.history
            if earlier:
                subject.take_over(earlier)
            ended, self.subject = (subject, earlier) if self.is_closing else (earlier, subject)
            self.loading, self._device = "", engine.device
        if ended:
            ended.close()
        if self._newest is not None:
            self.update(self._newest)
        self.refresh()

    def _showable(self, scene: Scene) -> Scene:
        # The engine's own smoothing would stand in for None.
        scene = scene.replace(smooth=0) if scene.smooth is None and self._first_scene.smooth else scene
        if scene.stereo and scene.stereo.layout == QUAD and not self.abilities.has_quad:
            _log.warning("No quad buffer is granted here, so the eyes are shown side by side.")
            return scene.replace(stereo=replace(scene.stereo, layout="sbs"))
        return scene

    def _key(self, key: str) -> str | None:
        subject, lowered, message = self.subject, key.lower(), ""
        if lowered in ("h", "?", "f1") or (lowered == "escape" and self.captions.shows_help):
            self.captions.shows_help = not self.captions.shows_help
        elif WISHES.get(lowered) == "close" and self.exports.progress:
            message = "a movie is being made: stop it in the Save tab, or let it finish"
        elif lowered in WISHES:
            return WISHES[lowered]
        elif subject and lowered == "v":
            subject.slices.are_shown = self.abilities.has_panel and not subject.slices.are_shown
            message = "" if self.abilities.has_panel else "slice views need the panel, or --web"
        elif subject and lowered == "i":
            self.pointer.tell()
        elif subject:
            message = subject.key(key)
        self.captions.say(message)
        return None

    def _use(self, subject: Document, event: Event) -> None:
        before, now = subject.scene, time.monotonic()
        gesture, until = self._gesture
        if event.kind == "set":
            is_same = isinstance(gesture, tuple) and gesture[0] == event.name and now < until
            is_slid = self.form.set(subject, event.name, event.value)
            if is_slid is None:
                return
            self._gesture = gesture if is_same and is_slid else (event.name, now), now + _GESTURE_SECONDS
        else:
            if event.kind == "press":
                self._gesture = now, now
            subject.point(event)
            self.pointer.follow(event, reads=self.abilities.has_panel and subject.scene is before)
        subject.history.note(before, subject.scene, self._gesture[0])

    def _fit(self, subject: Document) -> None:
        tools: dict[str, Any] = {"view": subject.controls, "editor": subject.editor, "slices": subject.slices}
        for name, pane in self.panes.items():
            tools[name].size = pane.size

    def _slice(self, subject: Document) -> None:
        if not (subject.slices.are_shown and "slices" in self.panes):
            self._sliced = self.slice_picture = None
            return
        data = id(subject), subject.feed.version, subject.player.version, subject.engine.version
        views = subject.slices.views(self.panes["slices"].pixels, data)

        def render() -> None:
            self.slice_picture = slices.picture(subject.engine, views)
            self.notify()

        if views != self._sliced:
            self._sliced = views
            self.errands.latest("slicing", render)

    def _is_live(self) -> bool:
        return (subject := self.subject) is not None and (subject.feed.is_live() or subject.player.is_playing)

    def _receive(self, shown: Shown) -> None:
        is_first, self.shown, subject = self.shown is None, shown, self.subject
        if subject is None or subject.engine is not shown.request.engine:
            return
        self.panel_version += not subject.controls.is_dragging
        self.notify()
        if is_first and not (self.abilities.has_panel or self.captions.message):
            self.captions.say("press h for help")
        subject.feed.shown(shown.request.data_version)
        subject.player.shown(shown.request.time_version)
