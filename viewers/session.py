"""`Session`: the controller behind every frontend, which turns input events into scene changes and frames."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from volkit.datasets.metadata.xarray_dims import as_update
from volkit.opencl.devices.device import DeviceLike
from volkit.rendering.renderer import make_engine
from volkit.rendering.scene import scene_file
from volkit.rendering.scene.scene import Scene
from volkit.rendering.scene.stereo import QUAD
from volkit.rendering.volumes.inputs import RenderData
from volkit.viewers.document.data_source import DataSource, source_of
from volkit.viewers.document.document import Document
from volkit.viewers.document.exports import Exports
from volkit.viewers.document.playback import first_time_point
from volkit.viewers.document.readout import Readout
from volkit.viewers.document.render_loop import RenderedFrame, RenderLoop
from volkit.viewers.document.saved_edits import Edits, SavedEdits
from volkit.viewers.document.state import ViewerState
from volkit.viewers.drawing.captions import Captions
from volkit.viewers.events import KEY_COMMANDS, Event
from volkit.viewers.panel.model import PanelModel
from volkit.viewers.task_queue import TaskQueue, showing_errors, showing_warnings
from volkit.viewers.tools import slices
from volkit.viewers.tools.controls import Controls
from volkit.viewers.tools.transfer_function_editor import TransferFunctionEditor
from volkit.viewers.tools.undo import UndoHistory

_log = logging.getLogger("volkit")

_GESTURE_SECONDS = 1.0  # a slider that moves again within this is undone in one step


class Session:
    """Holds one viewer's state and its workers, and uses no GUI toolkit.

    Any thread may call it. Nothing that it does for an event waits for the device or a file.
    """

    def __init__(
        self, scene: Scene, device: DeviceLike, path: str, memory: float | str | None = None
    ) -> None:
        self.state = ViewerState()
        self.listeners: list[Callable[[], None]] = []  # called after each change; they must not block
        self.loading = "Loading"  # the status text while data loads, and else empty
        self.panel_version = 0  # rises when the panel may have changed
        self.is_closing, self.closed = False, threading.Event()
        self.captions = Captions(self.notify)
        self.tasks = TaskQueue(self.captions)
        self.exports = Exports(self.state, self.tasks, self.captions, self.refresh)
        self.readout = Readout(self.state, self.tasks, self.captions, self.refresh, self.notify)
        self.panel = PanelModel(self.state, self.captions, self.exports, self.open)
        self._first_scene, self._device, self._path, self._memory = scene, device, path, memory
        self._live_volumes: object = None  # the volumes that a program's updates replace
        self._newest_update: RenderData | None = None  # kept in case the user chooses other channels of it
        self._saved_edits = SavedEdits()
        self._slice_request: slices.SliceRequest | None = None
        self._gesture: tuple[object, float] = None, 0.0  # the key of the undo step, and when it expires
        self.render_loop = RenderLoop(self._receive, self._is_live, partial(showing_errors, self.captions))

    @property
    def scene(self) -> Scene:
        """The current scene, or the first one while no data is loaded."""
        return self.state.document.scene if self.state.document else self._first_scene

    @property
    def reproducible_scene(self) -> Scene:
        """The scene with which `vk.render` gives the picture that is shown."""
        with self.state.lock:
            return self.state.document.reproducible_scene() if self.state.document else self._first_scene

    def set_scene(self, scene: Scene) -> None:
        """Shows another scene, as one step that can be undone."""
        with self.state.lock:
            scene = self._displayable(scene)
            if document := self.state.document:
                if scene.layers == document.reproducible_scene().layers:
                    scene = scene.replace(layers=document.scene.layers)  # keeps automatic settings automatic
                document.engine.layers(scene)  # raises if the scene has more layers than there are channels
                document.history.record(document.scene, scene)
                document.controls.scene = scene
            self._first_scene = scene
        self.refresh()

    def start(self, source: DataSource) -> None:
        """Loads the first data on the caller's thread, so that errors are raised to the caller."""
        with showing_warnings(self.captions):
            self._load(source)
        self._live_volumes = source.volumes

    def open(self, name: str, source: Callable[[], DataSource]) -> None:
        """Loads other data in the background, with `name` in the status. On failure the old data stays."""

        def load() -> None:
            self.loading = f"Loading {name}"
            self.notify()
            try:
                self._load(source())
            finally:
                self.loading = ""
                self.refresh()

        self.tasks.submit_latest("loading", load)

    def open_path(self, name: str) -> None:
        """Opens a volume or a scene file in the background."""
        path, self.captions.error = Path(name), ""

        def open_file() -> None:
            if path.suffix.lower() == ".json" and scene_file.is_scene(path):
                scene = Scene.load(path)
                self.set_scene(scene.replace(samples=scene.samples or self.scene.samples))
            else:
                self.open(path.name, partial(source_of, path))

        self.tasks.submit_latest("loading", open_file)

    def update(self, data: RenderData) -> None:
        """Offers a program's new values to the live feed, unless the user has opened other data since."""
        if (document := self.state.document) and document.source.volumes is self._live_volumes:
            with as_update():
                document.feed.offer(document.source.same_channels_of(data))
            self._newest_update = data if document.source.has_choices else None

    def handle(self, event: Event) -> str | None:
        """Applies an input event. Returns the command that the frontend must carry out, if there is one."""
        command = None
        with self.state.lock, showing_errors(self.captions):
            if event.kind in ("press", "key", "set"):
                self.captions.error = ""
            if event.kind == "resize":
                self.state.panes[event.pane] = event
            elif event.kind == "key":
                command = self._handle_key(event.name)
            elif self.state.document and not self.is_closing:
                self._apply(self.state.document, event)
        is_orbiting = self.state.document is not None and self.state.document.controls.is_dragging
        self.refresh(with_panel=not is_orbiting)
        return command

    def refresh(self, with_panel: bool = True) -> None:
        """Requests the frame for the current scene; `with_panel` also updates the panel and slice views."""
        with self.state.lock:
            self.panel_version += with_panel
            if (document := self.state.document) and not self.is_closing:
                self._resize_tools(document)
                if view := self.state.panes.get("view"):
                    self.state.requested = document.request(view)
                    self.render_loop.request(self.state.requested)
                    document.refiner.follow(self.state.requested.scene, self.state.requested.size)
                if with_panel:
                    self._request_slices(document)
        self.notify()

    def notify(self) -> None:
        """Tells the listeners that there may be something new to show."""
        for listener in self.listeners[:]:
            listener()

    def close(self) -> None:
        """Stops all work and frees the data. A picture or a scene that is being saved is finished first."""
        with self.state.lock:
            was_closing, self.is_closing = self.is_closing, True
        if was_closing:
            self.closed.wait()
            return
        try:
            self.notify()
            self.exports.stop_movie()
            self.render_loop.close()
            if self.state.document:
                self.state.document.close()
            self.render_loop.join()
            self.tasks.join()
            self.captions.close()
        finally:
            # This frees the device's memory, even if the user keeps the viewer for its scene.
            self._first_scene = self.reproducible_scene
            self.state.document = self.state.shown = self.state.requested = self._newest_update = None
            self.closed.set()

    def _load(self, source: DataSource) -> None:
        """Puts a source on the device, and makes it the document in place of the earlier one."""
        data, labels = source.at(first_time_point(source))
        engine = make_engine(
            data,
            self._device,
            self._path,
            labels=labels,
            memory=self._memory,
            exact=False,
            scene=self._first_scene,
        )
        with self.state.lock:
            earlier, first = self.state.document, self._first_scene
            edits = (
                self._saved_edits.switch(earlier, source, engine)
                if earlier
                else Edits(first, first, UndoHistory())
            )
            scene = self._displayable(edits.scene)
            engine.layers(scene)  # raises if the scene has more layers than there are channels
            document = Document(
                source, engine, scene, self.state.capabilities.has_quad, self.tasks, self.refresh, self.notify
            )
            document.controls.home, document.history = edits.home, edits.history
            if earlier:
                document.inherit_tools(earlier)
            ended, self.state.document = (document, earlier) if self.is_closing else (earlier, document)
            self.loading, self._device = "", engine.device
        if ended:
            ended.close()
        if self._newest_update is not None:
            self.update(self._newest_update)
        self.refresh()

    def _displayable(self, scene: Scene) -> Scene:
        """Returns the scene, adjusted to what this viewer's engine and frontend can show."""
        # With `smooth=None` the engine would go on smoothing as the first scene did.
        scene = scene.replace(smooth=0) if scene.smooth is None and self._first_scene.smooth else scene
        if scene.stereo and scene.stereo.layout == QUAD and not self.state.capabilities.has_quad:
            _log.warning("No quad buffer is granted here, so the eyes are shown side by side.")
            return scene.replace(stereo=replace(scene.stereo, layout="sbs"))
        return scene

    def _handle_key(self, key: str) -> str | None:
        """Applies a key, or returns the command that it asks of the frontend."""
        document, lowered, message = self.state.document, key.lower(), ""
        if lowered in ("h", "?", "f1") or (lowered == "escape" and self.captions.shows_help):
            self.captions.shows_help = not self.captions.shows_help
        elif KEY_COMMANDS.get(lowered) == "close" and self.exports.progress:
            message = "a movie is being made: stop it in the Save tab, or let it finish"
        elif lowered in KEY_COMMANDS:
            return KEY_COMMANDS[lowered]
        elif document and lowered == "v":
            document.slices.are_shown = self.state.capabilities.has_panel and not document.slices.are_shown
            message = "" if self.state.capabilities.has_panel else "slice views need the panel, or --web"
        elif document and lowered == "i":
            self.readout.show_as_caption()
        elif document:
            message = document.handle_key(key)
        self.captions.show_message(message)
        return None

    def _apply(self, document: Document, event: Event) -> None:
        """Applies a panel or pointer event, and records its change so that a gesture is one undo step."""
        before, now = document.scene, time.monotonic()
        gesture, until = self._gesture
        if event.kind == "set":
            is_same = isinstance(gesture, tuple) and gesture[0] == event.name and now < until
            is_continuous = self.panel.set(document, event.name, event.value)
            if is_continuous is None:
                return
            self._gesture = (
                gesture if is_same and is_continuous else (event.name, now),
                now + _GESTURE_SECONDS,
            )
        else:
            if event.kind == "press":
                self._gesture = now, now
            document.handle_pointer(event)
            self.readout.follow(event, reads=self.state.capabilities.has_panel and document.scene is before)
        document.history.record(before, document.scene, self._gesture[0])

    def _resize_tools(self, document: Document) -> None:
        tools: dict[str, Controls | TransferFunctionEditor | slices.SliceViews] = {
            "view": document.controls,
            "editor": document.editor,
            "slices": document.slices,
        }
        for name, pane in self.state.panes.items():
            tools[name].size = pane.size

    def _request_slices(self, document: Document) -> None:
        """Renders the slice views in the background, if they are shown and have changed."""
        if not (document.slices.are_shown and "slices" in self.state.panes):
            self._slice_request = self.state.slice_picture = None
            return
        data = id(document), document.feed.version, document.player.version, document.engine.version
        request = document.slices.request(self.state.panes["slices"].pixels, data)

        def render() -> None:
            self.state.slice_picture = slices.render(document.engine, request)
            self.notify()

        if request != self._slice_request:
            self._slice_request = request
            self.tasks.submit_latest("slicing", render)

    def _is_live(self) -> bool:
        """Returns whether new data is on its way, from a program or from playback."""
        return (document := self.state.document) is not None and (
            document.feed.is_live() or document.player.is_playing
        )

    def _receive(self, shown: RenderedFrame) -> None:
        """Takes a frame from the render loop, and lets the feed and the player go on to their next data."""
        is_first, self.state.shown, document = self.state.shown is None, shown, self.state.document
        if document is None or document.engine is not shown.request.engine:
            return
        self.panel_version += not document.controls.is_dragging
        self.notify()
        if is_first and not (self.state.capabilities.has_panel or self.captions.message):
            self.captions.show_message("press h for help")
        document.prebuilder.follow(shown.request.scene)
        document.feed.acknowledge(shown.request.data_version)
        document.player.acknowledge(shown.request.time_version)
