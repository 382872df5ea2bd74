"""`UndoHistory`: undo and redo, in steps that each hold only the settings that they changed."""

from collections import deque
from collections.abc import Iterable
from typing import Any

Settings = dict[str, Any]  # values by name

_MOST_STEPS = 200


class UndoHistory:
    """The steps before and after the present. Taking one leaves every other setting as it is."""

    def __init__(self) -> None:
        self.version = 0  # rises with every step that is recorded or taken
        self._past: deque[Settings] = deque(maxlen=_MOST_STEPS)
        self._future: deque[Settings] = deque()
        self._gesture: object = None

    def record(
        self, before: Settings, after: Settings, gesture: object = None, also: Iterable[str] = ()
    ) -> None:
        """Records a change. Changes in a row with the same `gesture`, as in a drag, are one step.

        Undoing it puts back the settings named in `also` too, even if it did not change them.
        """
        if not (step := _differing(before, after)):
            return
        step |= {name: before[name] for name in also}
        if gesture is not None and gesture == self._gesture:
            step |= self._past.pop()
        self._past.append(step)
        self._gesture, self.version = gesture, self.version + 1
        self._future.clear()

    def can_step(self, now: Settings, backwards: bool) -> bool:
        return any(_differing(step, now) for step in reversed(self._past if backwards else self._future))

    def step(self, now: Settings, backwards: bool) -> Settings:
        """Returns the settings that undo or redo a step. Steps that would change nothing are passed over."""
        towards, behind = (self._past, self._future) if backwards else (self._future, self._past)
        self._gesture, self.version = None, self.version + 1
        while towards:
            if _differing(step := towards.pop(), now):
                behind.append({name: now[name] for name in step})
                return step
        return {}


def _differing(settings: Settings, others: Settings) -> Settings:
    return {name: value for name, value in settings.items() if value != others[name]}
