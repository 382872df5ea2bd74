"""`SavedEdits`: keeps each data set's scene and undo history while the user looks at another."""

from typing import NamedTuple

from volkit.rendering.engine import Engine
from volkit.rendering.scene.scene import Scene
from volkit.viewers.document.data_source import DataSource
from volkit.viewers.document.document import Document
from volkit.viewers.tools.undo import UndoHistory

_DISPLAY_SETTINGS = "stereo", "background", "overlays", "samples"


class Edits(NamedTuple):
    """What the user has made of one data set."""

    scene: Scene
    home: Scene  # the scene to which a reset returns
    history: UndoHistory


class SavedEdits:
    """Remembers the edits of the sources that the user has left."""

    def __init__(self) -> None:
        self._by_source: dict[object, Edits] = {}

    def switch(self, earlier: Document, source: DataSource, engine: Engine) -> Edits:
        """Saves the edits of the `earlier` document, and returns those with which `source` starts.

        Other channels or labels of the same volumes keep all edits. Other data gets its own saved edits, or
        new ones, with the current display settings.
        """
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
    """Identifies a source. Its shape and channels count too, since a file may have been rewritten."""
    return source.path, source.dataset, engine.placement.shape, len(engine.channel_names)


def _with_new_channels(scene: Scene, earlier: Document, source: DataSource) -> Scene:
    """Returns the scene with a layer for each channel of `source`; those that stay shown keep theirs."""
    if source.shown == earlier.source.shown:
        return scene
    kept = dict(zip(earlier.source.shown, earlier.engine.layers(scene), strict=False))
    return scene.replace(layers=[kept.get(c, Scene.layers[0]) for c in source.shown])
