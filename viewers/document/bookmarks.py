"""`Bookmarks`: what of the user's work goes with them from one source to the next, or waits for them."""

from typing import NamedTuple

from volkit.rendering.engine import Engine
from volkit.rendering.scene.scene import Scene
from volkit.viewers.document.data_source import DataSource
from volkit.viewers.document.document import Document
from volkit.viewers.tools.undo import UndoHistory

_OF_THE_DISPLAY = "stereo", "background", "overlays", "samples"


class Work(NamedTuple):
    scene: Scene
    home: Scene  # to which a reset returns
    history: UndoHistory


class Bookmarks:
    def __init__(self) -> None:
        self._left: dict[object, Work] = {}

    def move(self, earlier: Document, source: DataSource, engine: Engine) -> Work:
        scene, home = earlier.scene, earlier.controls.home
        if earlier.source.volumes is source.volumes:
            scene, home = (_of_new_channels(each, earlier, source) for each in (scene, home))
            return Work(scene, home, earlier.history)
        self._left[_key(earlier.source, earlier.engine)] = Work(scene, home, earlier.history)
        work = self._left.get(_key(source, engine)) or Work(Scene(), Scene(), UndoHistory())
        if (earlier.source.path, earlier.engine.placement.shape) == (source.path, engine.placement.shape):
            # Two datasets of one grid are compared from the same side, and cut alike.
            return Work(
                scene.replace(layers=work.scene.layers), home.replace(layers=work.home.layers), work.history
            )
        shared = {name: getattr(scene, name) for name in _OF_THE_DISPLAY}
        return work._replace(scene=work.scene.replace(**shared))


def _key(source: DataSource, engine: Engine) -> object:
    """A file may have been rewritten since."""
    return source.path, source.dataset, engine.placement.shape, len(engine.channel_names)


def _of_new_channels(scene: Scene, earlier: Document, source: DataSource) -> Scene:
    if source.shown == earlier.source.shown:
        return scene
    kept = dict(zip(earlier.source.shown, earlier.engine.layers(scene), strict=False))
    return scene.replace(layers=[kept.get(c, Scene.layers[0]) for c in source.shown])
