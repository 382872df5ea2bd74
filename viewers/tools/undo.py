"""`UndoHistory`: undo and redo of everything in a scene but its camera."""

from collections import deque

from volkit.rendering.scene.scene import Scene

_MOST_STEPS = 200


class UndoHistory:
    """The scenes before and after the current one. Stepping through them leaves the camera as it is."""

    def __init__(self) -> None:
        self.past: deque[Scene] = deque(maxlen=_MOST_STEPS)
        self.future: deque[Scene] = deque()
        self._gesture: object = None

    def record(self, before: Scene, after: Scene, gesture: object = None) -> None:
        """Records a change. Changes with the same `gesture`, such as those of a drag, are one step."""
        if after is before or after.replace(camera=before.camera) == before:
            return
        if gesture is None or gesture != self._gesture:
            self.past.append(before)
        self._gesture = gesture
        self.future.clear()

    def undo(self, scene: Scene) -> Scene:
        return self._step(self.past, self.future, scene)

    def redo(self, scene: Scene) -> Scene:
        return self._step(self.future, self.past, scene)

    def _step(self, towards: deque[Scene], behind: deque[Scene], scene: Scene) -> Scene:
        if not towards:
            return scene
        self._gesture = None
        behind.append(scene)
        return towards.pop().replace(camera=scene.camera)
