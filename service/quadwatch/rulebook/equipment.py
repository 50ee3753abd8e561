"""Gives a rule for equipment the points and the expressions that it names, from `equipment.toml`."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from quadwatch.rulebook.expressions import nearest
from quadwatch.rulebook.rule import Mistake

Table = dict[str, Any]

_NAME = re.compile(r"[A-Za-z_]\w*")
_PLACEHOLDER = re.compile(r"{([^{}]*)}")
_FORMULAS = ("when", "while", "clear", "at_least", "at_most", "observed", "began", "waste")


@cache
def families() -> dict[str, Table]:
    return tomllib.loads(files(__package__).joinpath("equipment.toml").read_text(encoding="utf-8"))


def idle_tables() -> Iterator[Table]:
    for name, family in families().items():
        if "idle" in family:
            yield {"id": f"{name}_is_idle", "equipment": family["kinds"], "every": "hour"} | family["idle"]


def with_points(table: Table) -> Table:
    """Without `needs`, a rule needs the points that its `when` names. Raises Mistake."""
    kinds = [table["equipment"]] if isinstance(table["equipment"], str) else table["equipment"]
    kinds = [str(each).strip().lower().replace(" ", "_") for each in kinds] if isinstance(kinds, list) else []
    family = next((each for each in families().values() if kinds and set(kinds) <= set(each["kinds"])), None)
    if family is None:
        groups = "; or ".join(", ".join(each["kinds"]) for each in families().values())
        raise Mistake("equipment", f"list some of {groups}")
    if not all(isinstance(table.get(key, {}), dict) for key in ("inputs", "let")):
        raise Mistake("inputs", "inputs and let are tables")
    points, named = family["inputs"] | table.get("inputs", {}), family["let"] | table.get("let", {})
    shown = " ".join(_PLACEHOLDER.findall(str(table.get("say", ""))))
    used = _names(" ".join([*(str(table.get(key, "")) for key in _FORMULAS), shown]), named)
    direct = [name for name in _NAME.findall(str(table.get("when", ""))) if name in points]
    needs = table.get("needs") or list(dict.fromkeys(direct)) or [name for name in used if name in points][:1]
    if not isinstance(needs, list) or not needs:
        raise Mistake("needs", "list the points that it cannot do without, with the one that it is about first")
    if unknown := [str(name) for name in needs if str(name) not in points]:
        raise Mistake("needs", f"{unknown[0]} is no point of such equipment{nearest(unknown[0], points)}")
    optional = [name for name in used if name in points and name not in needs]
    return {key: value for key, value in table.items() if key != "needs"} | {
        "equipment": kinds,
        "inputs": {name: points[name] for name in (*needs, *optional)},
        "optional": optional,
        "let": {name: named[name] for name in used if name in named},
    }


def _names(formula: str, named: Table) -> list[str]:
    """Also those in the expressions that it names."""
    found = list(dict.fromkeys(_NAME.findall(formula)))
    for name in found:
        found += [each for each in dict.fromkeys(_NAME.findall(str(named.get(name, "")))) if each not in found]
    return found
