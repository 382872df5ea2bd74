"""`Document`: one data source on the device, with its scene and the tools that change the scene."""

from collections.abc import Callable
from dataclasses import replace

from volkit.rendering.engine import Engine
from volkit.rendering.scene import colours
from volkit.rendering.scene.scene import Scene
from volkit.rendering.scene.stereo import MAX_PICTURE_EDGE, QUAD, arrange
from volkit.viewers.document.data_source import DataSource
from volkit.viewers.document.live_feed import LiveFeed
from volkit.viewers.document.playback import Player
from volkit.viewers.document.prebuilding import Prebuilder
from volkit.viewers.document.refinement import Refiner
from volkit.viewers.document.render_loop import RenderRequest
from volkit.viewers.events import Event
from volkit.viewers.task_queue import TaskQueue
from volkit.viewers.tools import shortcuts
from volkit.viewers.tools.controls import Controls
from volkit.viewers.tools.handles import Handles
from volkit.viewers.tools.slices import SliceViews
from volkit.viewers.tools.transfer_function_editor import TransferFunctionEditor
from volkit.viewers.tools.undo import UndoHistory


class Document:
    """The data that is open in a viewer. It passes pointer events and keys to the right tool.

    `changed` is called when the data on the device has changed, and `progressed` when only the status of its
    refinement has. Either may be called from any thread.
    """

    def __init__(
        self,
        source: DataSource,
        engine: Engine,
        scene: Scene,
        has_quad: bool,
        tasks: TaskQueue,
        changed: Callable[[], None],
        progressed: Callable[[], None],
    ) -> None:
        self.source, self.engine = source, engine
        self.controls = controls = Controls(engine, scene, (2, 2), has_quad)
        self.feed, self.player = LiveFeed(engine, changed), Player(source, engine, tasks, changed)
        self.editor, self.handles, self.slices = (
            TransferFunctionEditor(controls),
            Handles(controls),
            SliceViews(controls),
        )
        self.refiner, self.history = Refiner(engine, tasks, changed, progressed), UndoHistory()
        self.prebuilder = Prebuilder(engine, tasks)

    @property
    def scene(self) -> Scene:
        return self.controls.scene

    def reproducible_scene(self) -> Scene:
        """Returns the scene with which `vk.render` gives the picture that is shown.

        Transfer functions that were chosen from earlier data, or from a coarse level, are written into it,
        since `vk.render` would choose others.
        """
        scene, engine = self.scene, self.engine
        is_from_earlier_data = engine.keeps_transfer_functions and (
            self.source.timepoints > 1 or self.feed.version
        )
        if not (engine.channel_names and (is_from_earlier_data or engine.refinement_status[0])):
            return scene
        layers = []
        for channel, layer in enumerate(engine.layers(scene)):
            function = engine.known_transfer_function(scene, channel)
            slice_cmap = (
                function.slice_cmap
                if scene.slices and function.slice_cmap != function.cmap
                else layer.slice_cmap
            )
            layers.append(
                replace(
                    layer,
                    clim=function.clim,
                    cmap=function.cmap,
                    opacity=function.opacity,
                    iso=function.iso,
                    slice_cmap=slice_cmap,
                )
            )
        return scene.replace(layers=layers)

    def request(self, view: Event) -> RenderRequest:
        """Returns the request for a frame that fills the main pane, whose last resize event is `view`."""
        scene, (width, height) = self.scene, view.pixels
        if colours.parse_colour(scene.background)[3] < 1:
            scene = scene.replace(background="white")
        is_quad = scene.stereo is not None and scene.stereo.layout == QUAD
        if is_quad and scene.stereo:
            scene = scene.replace(stereo=replace(scene.stereo, layout="sbs"))
            width = min(2 * width, MAX_PICTURE_EDGE)
        x, y = view.position if any(arrange(scene.stereo, view.pixels).interlace) else (0, 0)
        versions = self.feed.version, self.player.version, self.engine.version
        return RenderRequest(self.engine, scene, (width, height), (x % 2, y % 2), *versions, is_quad)

    def inherit_tools(self, earlier: "Document") -> None:
        """Copies the state of the tools from the document that this one replaces, as far as it applies."""
        self.slices.are_shown, self.handles.are_shown = earlier.slices.are_shown, earlier.handles.are_shown
        if self.engine.placement.shape == earlier.engine.placement.shape:
            self.slices.move_to(earlier.slices.point)
        if self.source.volumes is earlier.source.volumes:
            self.editor.channel, self.engine.keeps_transfer_functions = (
                earlier.editor.channel,
                earlier.engine.keeps_transfer_functions,
            )
            self.player.rate, self.player.is_playing = earlier.player.rate, earlier.player.is_playing
            if earlier.player.wanted != self.player.wanted:
                self.player.seek(earlier.player.wanted)

    def close(self) -> None:
        self.refiner.close()
        self.prebuilder.close()
        self.feed.close()
        self.player.close()

    def handle_pointer(self, event: Event) -> None:
        """Passes a pointer event to the tool of its pane. A release goes to all tools."""
        if event.kind == "release":
            for tool in (self.controls, self.handles, self.editor, self.slices):
                tool.release()
        elif event.pane == "view":
            self._handle_view_pointer(event)
        elif event.pane == "slices" or self.engine.channel_names:
            pane = self.editor if event.pane == "editor" else self.slices
            if event.kind == "press":
                pane.press(event.at, event.is_secondary)
            elif event.kind == "move":
                pane.move(event.at)
            elif (event.pane, event.kind) == ("editor", "double"):
                self.editor.double_click(event.at)
            elif (event.pane, event.kind) == ("slices", "wheel"):
                self.slices.scroll(event.at, event.notches)

    def _handle_view_pointer(self, event: Event) -> None:
        if event.kind == "press" and (event.is_secondary or not self.handles.press(event.at)):
            self.controls.press(*event.at, event.is_secondary)
        elif event.kind == "move":
            self.handles.move(event.at)
            self.controls.move(*event.at)
        elif event.kind == "wheel":
            self.controls.scroll(event.notches)

    def handle_key(self, key: str) -> str:
        """Applies a key. Returns a message for the user, or an empty one if the picture shows the effect."""
        controls, player = self.controls, self.player
        if key in ("u", "U"):
            steps = self.history.past if key == "u" else self.history.future
            message = "" if steps else f"nothing to {'undo' if key == 'u' else 'redo'}"
            controls.scene = (self.history.undo if key == "u" else self.history.redo)(controls.scene)
            return message
        if key in (" ", "<", ">", "pageup", "pagedown"):
            if self.source.timepoints == 1:
                return "there is only one time point"
            player.play(key == " " and not player.is_playing)
            if key == " ":
                return "playing" if player.is_playing else f"time point {player.wanted}"
            player.seek(player.wanted + (1 if key in (">", "pagedown") else -1))
            return f"time point {player.wanted}"
        if key in ("g", "G"):
            self.handles.are_shown = not self.handles.are_shown
            return "drag a dot to crop or cut" * self.handles.are_shown
        before = controls.scene
        message = shortcuts.press(controls, key)
        self.history.record(before, controls.scene)
        return message
