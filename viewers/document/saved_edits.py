"""`SavedEdits`: keeps each data set's choices, scene and undo history while the user looks at another."""

from typing import NamedTuple

import numpy as np

from volkit.rendering.engine import Engine
from volkit.rendering.scene.scene import Scene
from volkit.viewers.document.data_source import Choice, DataSource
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
        self._choices: dict[object, Choice] = {}

    def last_choice(self, source: DataSource) -> Choice:
        """Returns the labels and the channels with which the user left that dataset, or else its first."""
        return self._choices.get(_name(source), source.choice)

    def switch(self, earlier: Document, source: DataSource, engine: Engine) -> Edits:
        """Saves the edits of the `earlier` document, and returns those with which `source` starts.

        Other channels or labels of the same volumes keep all edits. Other data gets its own saved edits, or
        new ones, with the current display settings.
        """
        left = scene, home, _ = Edits(earlier.controls.scene, earlier.controls.home, earlier.history)
        if earlier.source.volumes is source.volumes:
            return left
        self._by_source[_key(earlier.source, earlier.engine)] = left
        self._choices[_name(earlier.source)] = earlier.choice._replace(dataset=earlier.source.choice.dataset)
        fresh = _displayed_like(Scene(), home)
        edits = self._by_source.get(_key(source, engine)) or Edits(fresh, fresh, UndoHistory())
        if earlier.source.path == source.path and _share_a_grid(earlier.engine, engine):
            # Two datasets of one grid are compared from the same side, and cut and measured alike.
            return Edits(
                scene.replace(layers=edits.scene.layers),
                home.replace(layers=edits.home.layers),
                edits.history,
            )
        return edits._replace(scene=_displayed_like(edits.scene, scene))


def _name(source: DataSource) -> object:
    return source.path, source.choice.dataset


def _key(source: DataSource, engine: Engine) -> object:
    """Identifies a source. Its shape and channels count too, since a file may have been rewritten."""
    return _name(source), engine.placement.shape, len(engine.channel_names)


def _share_a_grid(one: Engine, other: Engine) -> bool:
    first, second = one.placement, other.placement
    return first.shape == second.shape and np.allclose(first.bounds(), second.bounds(), 0, first.unit / 50)


def _displayed_like(scene: Scene, other: Scene) -> Scene:
    return scene.replace(**{name: getattr(other, name) for name in _DISPLAY_SETTINGS})
