"""Selection networks, as statements that take the lesser or the greater of two named values."""

from collections.abc import Sequence
from itertools import zip_longest


class Network:
    """Any value may be asked for; only those that a result needs become statements."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._made: dict[str, tuple[str, tuple[str, ...]]] = {}

    def value(self, text: str, *operands: str) -> str:
        name = f"{self._prefix}{len(self._made)}"
        self._made[name] = text, operands
        return name

    def _pick(self, which: str, a: str, b: str) -> str:
        return self.value(f"{which}({a}, {b})", a, b)

    def sort(self, values: Sequence[str]) -> list[str]:
        half = len(values) // 2
        return self.merge(self.sort(values[:half]), self.sort(values[half:])) if half else list(values)

    def merge(self, first: Sequence[str], second: Sequence[str]) -> list[str]:
        """Batcher's odd-even merge, for sorted lists of any lengths."""
        if not first or not second:
            return [*first, *second]
        if len(first) == len(second) == 1:
            return [self._pick(which, first[0], second[0]) for which in ("LOW", "HIGH")]
        evens, odds = self.merge(first[::2], second[::2]), self.merge(first[1::2], second[1::2])
        merged = evens[:1]
        for odd, even in zip_longest(odds, evens[1:]):
            merged += self.merge([odd] if odd else [], [even] if even else [])
        return merged

    def select(self, first: Sequence[str], second: Sequence[str], rank: int) -> str:
        """This rank of two sorted lists: the least top among all ways to take rank + 1 from their fronts."""
        tops = []
        for taken in range(max(rank + 1 - len(second), 0), min(rank + 1, len(first)) + 1):
            ends = [*first[:taken][-1:], *second[: rank + 1 - taken][-1:]]
            tops.append(self._pick("HIGH", *ends) if len(ends) == 2 else ends[0])
        while len(tops) > 1:
            tops = [*tops[2:], self._pick("LOW", *tops[:2])]
        return tops[0]

    def needed(self, results: Sequence[str]) -> set[str]:
        """The values that these depend on, including those that were not made here."""
        names = set(results)
        for name, (_, operands) in reversed(self._made.items()):
            if name in names:
                names.update(operands)
        return names

    def statements(self, results: Sequence[str]) -> list[str]:
        names = self.needed(results)
        return [f"const vec {name} = {text};" for name, (text, _) in self._made.items() if name in names]
