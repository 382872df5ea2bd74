"""`SavedEdits`: what of the user's edits goes with them from one source to the next, or waits for them."""

from typing import NamedTuple

from volkit.rendering.engine import Engine
from volkit.rendering.scene.scene import Scene
from volkit.viewers.document.data_source import DataSource
from volkit.viewers.document.document import Document
from volkit.viewers.tools.undo import UndoHistory

_DISPLAY_SETTINGS = "stereo", "background", "overlays", "samples"


class Edits(NamedTuple):
    scene: Scene
    home: Scene  # to which a reset returns
    history: UndoHistory


class SavedEdits:
    def __init__(self) -> None:
        self._by_source: dict[object, Edits] = {}

    def switch(self, earlier: Document, source: DataSource, engine: Engine) -> Edits:
        scene, home = earlier.scene, earlier.controls.home
        if earlier.source.volumes is source.volumes:
            scene, home = (_with_new_channels(each, earlier, source) for each in (scene, home))
            return Edits(scene, home, earlier.history)
        self._by_source[_key(earlier.source, earlier.engine)] = Edits(scene, home, earlier.history)
        edits = self._by_source.get(_key(source, engine)) or Edits(Scene(), Scene(), UndoHistory())
        if (earlier.source.path, earlier.engine.placement.shape) == (source.path, engine.placement.shape):
            # Two datasets of one grid are compared from the same side, and cut alike.
            return Edits(
                scene.replace(layers=edits.scene.layers),
                home.replace(layers=edits.home.layers),
                edits.history,
            )
        shared = {name: getattr(scene, name) for name in _DISPLAY_SETTINGS}
        return edits._replace(scene=edits.scene.replace(**shared))


def _key(source: DataSource, engine: Engine) -> object:
    """A file may have been rewritten since."""
    return source.path, source.dataset, engine.placement.shape, len(engine.channel_names)


def _with_new_channels(scene: Scene, earlier: Document, source: DataSource) -> Scene:
    if source.shown == earlier.source.shown:
        return scene
    kept = dict(zip(earlier.source.shown, earlier.engine.layers(scene), strict=False))
    return scene.replace(layers=[kept.get(c, Scene.layers[0]) for c in source.shown])
