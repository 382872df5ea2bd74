"""`Exports`: saves what a viewer shows as a picture, a scene file or a movie, in the background."""

import io
import logging
import shlex
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from itertools import count
from pathlib import Path

from PIL import Image

from volkit.errors import FileError, InputError
from volkit.host.files import atomic_write, check_destination
from volkit.rendering.engine import Engine
from volkit.rendering.movies import animation, formats
from volkit.rendering.renderer import make_engine
from volkit.rendering.scene import scene_file
from volkit.rendering.scene.scene import Scene
from volkit.rendering.scene.stereo import MAX_PICTURE_EDGE, Frame, Size
from volkit.viewers.document.document import Document
from volkit.viewers.document.render_loop import RenderRequest
from volkit.viewers.document.state import ViewerState
from volkit.viewers.drawing.captions import LONG_SECONDS, Captions
from volkit.viewers.task_queue import TaskQueue

_log = logging.getLogger("volkit")

SUFFIXES = {"picture": ".png", "scene": ".json"}
MAGNIFICATIONS = 1, 2, 4

_naming_lock = threading.Lock()


class Exports:
    """Makes and saves exports, each of the scene as it is at the call.

    `refresh` updates the viewer's status, and its panel too if it is given True.
    """

    def __init__(
        self, state: ViewerState, tasks: TaskQueue, captions: Captions, refresh: Callable[[bool], None]
    ) -> None:
        self.magnification = 1
        self.progress = ""  # the status text while a movie is being made, and else empty
        self._state, self._tasks, self._captions, self._refresh = state, tasks, captions, refresh
        self._stopping = threading.Event()

    def picture_size(self, request: RenderRequest) -> Size:
        """Returns the size of a saved picture: the frame's, magnified as far as a picture may be."""
        factor = min(self.magnification, MAX_PICTURE_EDGE // max(request.size))
        return request.size[0] * factor, request.size[1] * factor

    def command_line_options(self) -> str:
        """Returns the options that `volkit render` needs besides a scene, which says nothing of the data."""
        document = self._state.document
        return shlex.join(document.source.command_line_options(document.player.wanted)) if document else ""

    def make(self, what: str, deliver: Callable[[bytes], None]) -> None:
        """Makes a "picture" or a "scene" in the background, and passes its file's contents to `deliver`."""
        with self._state.lock:
            if not ((document := self._state.document) and (request := self._state.requested)):
                return
            scene, size = document.reproducible_scene(), self.picture_size(request)
            drawn = request.scene.replace(background=scene.background)
        if what == "scene":
            self._tasks.submit("saving", lambda: deliver(scene_file.as_text(scene).encode()))
        else:
            self._captions.show_message("making the picture", 3600)
            self._tasks.submit("saving", lambda: self._render_png(request.engine, drawn, size, deliver))

    def _render_png(self, engine: Engine, scene: Scene, size: Size, deliver: Callable[[bytes], None]) -> None:
        try:
            Image.fromarray(engine.frame(scene, size)).save(contents := io.BytesIO(), format="PNG")
        finally:
            self._captions.show_message("")
        deliver(contents.getvalue())

    def save(self, what: str, path: Path | None = None) -> None:
        """Writes a "picture" or a "scene" over `path`, or to the first free name in the working folder."""

        def write(contents: bytes) -> None:
            names = (Path(f"volkit-{n:03}{SUFFIXES[what]}") for n in count(1))
            with _naming_lock:
                name = path or next(each for each in names if not each.exists())
                self._check_name(name, (SUFFIXES[what],))
                with atomic_write(name, overwrite=path is not None) as partial:
                    partial.write_bytes(contents)
            self._captions.show_message(f"saved {name}{advice}", LONG_SECONDS if advice else LONG_SECONDS / 2)

        options = self.command_line_options() if what == "scene" else ""
        advice = f"; render it with {options}" if options else ""
        self.make(what, write)

    def save_movie(self, path: Path) -> None:
        """Starts a movie of the time series, or else of one orbit, unless one is being made already."""
        with self._state.lock:
            if self.progress or not (
                (document := self._state.document) and (request := self._state.requested)
            ):
                return
            scene = document.reproducible_scene().replace(
                stereo=request.scene.stereo, background=request.scene.background
            )
            self.progress = "Movie"
            self._stopping.clear()
        # Encoders halve the colour resolution, so each eye's edges must be even.
        width, height = (max(edge - edge % 4, 4) for edge in request.size)
        self._tasks.submit("movie", lambda: self._write_movie(document, scene, (width, height), path))

    def stop_movie(self) -> None:
        self._stopping.set()

    def _write_movie(self, document: Document, scene: Scene, size: Size, path: Path) -> None:
        try:
            self._check_name(path, formats.VIDEOS)
            formats.require_encoder()
            from volkit.rendering.movies import video

            is_series = document.source.timepoints > 1
            length, rate = formats.length(
                path, document.source.timepoints, rate=is_series * document.player.rate
            )
            scene = scene.replace(samples=None) if document.engine.device.kind == "cpu" else scene
            frames = (
                _series_frames(document, scene, size)
                if is_series
                else _orbit_frames(document.engine, scene, size, length)
            )
            video.write(
                path, self._with_progress(frames, length), size, scene.stereo, rate, None, overwrite=True
            )
            self._captions.show_message(f"saved {path}", LONG_SECONDS)
        finally:
            self.progress = ""
            self._refresh(True)

    def _with_progress(self, frames: Iterator[Frame], length: int) -> Iterator[Frame]:
        """Yields the frames and reports the progress. Raises `CancelledError` if the user stops the movie."""
        for number, frame in enumerate(frames, 1):
            if self._stopping.is_set():
                _log.warning("The movie was stopped, and not written.")
                raise CancelledError
            self.progress = f"Movie: frame {number} of {length}"
            self._refresh(number == 1)  # the panel changes only once, to offer "Stop movie"
            yield frame

    def _check_name(self, path: Path, suffixes: tuple[str, ...]) -> None:
        """Refuses a name with the wrong suffix, one that cannot be written, and that of the input."""
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{path.name} was not written: its name must end in {' or '.join(suffixes)}.")
        check_destination(path, overwrite=True)
        opened = (document := self._state.document) and document.source.path
        if opened and path.exists() and opened.resolve() in (path.resolve(), *path.resolve().parents):
            raise FileError(f"{path} holds the input, which is never replaced. Choose another name.")


def _orbit_frames(engine: Engine, scene: Scene, size: Size, length: int) -> Iterator[Frame]:
    return (engine.frame(each, size) for each in animation.orbit(scene, length))


def _series_frames(document: Document, scene: Scene, size: Size) -> Iterator[Frame]:
    """Yields a frame for each time point, from engines of its own so that the viewer stays usable."""
    setup = document.engine.setup
    for t in range(document.source.timepoints):
        data, labels = document.source.at(t)
        engine = make_engine(
            data, setup.device, setup.path, labels=labels, memory=setup.budget.given, exact=False
        )
        yield engine.refined_frame(scene, size)
