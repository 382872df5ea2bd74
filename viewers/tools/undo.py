"""`UndoHistory`: undo and redo, in steps that each hold only the settings that they changed."""

from collections import deque
from collections.abc import Iterable
from typing import Any

Settings = dict[Any, Any]  # values by key

_MOST_STEPS = 200


class UndoHistory:
    """The steps before and after the present. Taking one leaves every other setting as it is.

    Several datasets may share a history. A setting that the present one lacks stays in its step for later.
    """

    def __init__(self) -> None:
        self.version = 0  # rises with every step that is recorded or taken
        self._past: deque[Settings] = deque(maxlen=_MOST_STEPS)
        self._future: deque[Settings] = deque()
        self._gesture: object = None

    def record(
        self, before: Settings, after: Settings, gesture: object = None, also: Iterable[object] = ()
    ) -> None:
        """Records a change. Changes in a row with the same `gesture`, as in a drag, are one step.

        Undoing it puts back the settings in `also` too, even if it did not change them.
        """
        if not (step := _differing(before, after)):
            return
        step |= {key: before[key] for key in also}
        if gesture is not None and gesture == self._gesture:
            step |= self._past.pop()
        self._past.append(step)
        self._gesture, self.version = gesture, self.version + 1
        self._future.clear()

    def can_step(self, now: Settings, backwards: bool) -> bool:
        return any(_differing(step, now) for step in reversed(self._past if backwards else self._future))

    def step(self, now: Settings, backwards: bool) -> Settings:
        """Returns the settings that undo or redo a step. Steps that would change nothing are dropped."""
        towards, behind = (self._past, self._future) if backwards else (self._future, self._past)
        self._gesture, self.version = None, self.version + 1
        for place, step in reversed([*enumerate(towards)]):
            taken = {key: step.pop(key) for key in step.keys() & now}
            if not step:
                del towards[place]
            if _differing(taken, now):
                behind.append({key: now[key] for key in taken})
                return taken
        return {}


def _differing(settings: Settings, others: Settings) -> Settings:
    return {key: value for key, value in settings.items() if value != others.get(key, value)}
