"""Reads the values of `--arg` and `--boundary`.

They look like Python, but are never run as code, since `--compare` takes them from a stored file.
"""

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from volkit.errors import InputError
from volkit.stencils.graph.boundaries import RULES
from volkit.stencils.graph.wall_rules import Dirichlet, Neumann, Robin

_KINDS = "float", "complex", "bool", "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"
_WALLS: dict[str, Callable[..., object]] = {each.__name__: each for each in (Dirichlet, Neumann, Robin)}
_OPERATORS: dict[type, Callable[[Any, Any], object]] = {ast.Mult: operator.mul, ast.Div: operator.truediv}


@dataclass(frozen=True)
class RandomField:
    """Stands for a field of random values. The kinds "float" and "complex" have the precision of the case."""

    kind: str = "float"

    def __repr__(self) -> str:
        return "field" if self.kind == "float" else f"field.{self.kind}"

    def __mul__(self, count: int) -> tuple["RandomField", ...]:
        return (self,) * count

    __rmul__ = __mul__


def named_texts(arguments: Sequence[str]) -> dict[str, str]:
    """Returns the text of each NAME=VALUE by its name."""
    texts = {}
    for each in arguments:
        name, _, text = map(str.strip, each.partition("="))
        if not (name.isidentifier() and text):
            raise InputError(f"--arg takes NAME=VALUE, as in dt=0.01 or kappa=field; not {each!r}.")
        texts[name] = text
    return texts


def boundary_from(texts: Sequence[str], names: Mapping[str, object]) -> object:
    """Returns a call's option `boundary`: the one RULE, or a dict of each NAME=RULE."""
    names, by_name = {**names, **{rule: rule for rule in RULES}}, {}
    for each in texts:
        name, equals, rule = each.partition("=")
        if equals and "(" not in name:
            by_name[name.strip()] = parse(rule, names)
        elif len(texts) == 1:
            return parse(each, names)
        else:
            raise InputError("Give one --boundary RULE for all fields, or --boundary NAME=RULE for each.")
    return by_name or "reflect"


def parse(text: str, names: Mapping[str, object]) -> object:
    """Returns a value. A bare word is `field`, or one of `names`, or else a string."""

    def value(node: ast.expr) -> object:
        match node:
            case ast.Name("field"):
                return RandomField()
            case ast.Attribute(ast.Name("field"), kind) if kind in _KINDS:
                return RandomField(kind)
            case ast.Name(word):
                return names.get(word, word)
            case ast.Tuple(items) | ast.List(items):
                return tuple(map(value, items))
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](value(left), value(right))
            case ast.Call(ast.Name(wall) | ast.Attribute(_, wall), items, keywords) if wall in _WALLS:
                return _WALLS[wall](
                    *map(value, items), **{str(each.arg): value(each.value) for each in keywords}
                )
        return ast.literal_eval(node)

    try:
        return value(ast.parse(text.strip(), mode="eval").body)
    except InputError:
        raise
    except (SyntaxError, ValueError, TypeError, ArithmeticError) as error:
        raise InputError(
            f"Cannot read the value {text!r}. Give a number, a word, a name from your file, field, "
            f"field.KIND with one of {', '.join(_KINDS[1:])}; or several of these with commas."
        ) from error
