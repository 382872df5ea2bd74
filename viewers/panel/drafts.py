"""`Drafts`: keeps what was typed into a row of fields and refused, with the reason, until that is settled."""

from typing import NamedTuple

from volkit.errors import InputError
from volkit.viewers.drawing.captions import one_line
from volkit.viewers.panel import rows
from volkit.viewers.panel.row_data import RowData


class _Draft(NamedTuple):
    texts: list[str]  # what the row showed; if that changes, the draft is out of date
    typed: dict[int, str]  # the texts that wait for another field, by their fields' positions
    error: str


class Drafts:
    """A refused text gives way to the true one, unless it only conflicts with another field of its row."""

    def __init__(self) -> None:
        self._by_row: dict[str, _Draft] = {}

    def shown(self, row: RowData) -> RowData:
        """Returns a row of fields with its waiting texts, their positions as "drafts", and its "error"."""
        texts, typed, error = self._current(row)
        value = [typed.get(position, text) for position, text in enumerate(texts)]
        return row | {"value": value, "drafts": sorted(typed), "error": error}

    def enter(self, row: rows.Row, value: object) -> None:
        """Applies a field's text together with the row's waiting ones. No text cancels them all."""
        (position, text), (texts, waiting, _) = rows.typed_field(row, value), self._current(row.data)
        self._by_row.pop(name := row.data["name"], None)
        if text is None:
            return
        typed = waiting | {position: text}
        try:
            row.apply(typed)
        except rows.ConflictError as error:
            self._by_row[name] = _Draft(texts, typed, f"Not applied: {error}")
        except InputError as error:
            waiting.pop(position, None)
            self._by_row[name] = _Draft(texts, waiting, one_line(str(error)))

    def _current(self, row: RowData) -> _Draft:
        if (draft := self._by_row.get(row["name"])) and draft.texts == row["value"]:
            return draft
        self._by_row.pop(row["name"], None)
        return _Draft(row["value"], {}, "")
