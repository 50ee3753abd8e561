"""Reads files of rules. A table with the id of an earlier rule changes that one, key by key."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import get_args

from msgspec import ValidationError, convert
from msgspec.structs import fields

from quadwatch.domain.findings import Use
from quadwatch.domain.kinds import Kind
from quadwatch.domain.named_files import check_file
from quadwatch.rulebook.equipment import Table, idle_tables, with_points
from quadwatch.rulebook.expressions import nearest
from quadwatch.rulebook.rule import Mistake, Rule, Written

LARGEST_FILE, MAX_RULES = 1 << 20, 500
LOWEST_BOUND_OF_A_ROOM, HIGHEST_BOUND_OF_A_ROOM = 35, 65  # °C; above these, a limit was meant in °F
KEYS = (*(each.encode_name for each in fields(Written)), "like", "needs")

_ID = re.compile(r"[a-z][a-z0-9_]{0,59}")
_HEADER = re.compile(r"\s*\[\[\s*rules\s*]]", re.IGNORECASE)
_WORDS = ("risk", "every", "kind", "category")  # in any case


@cache
def shipped_tables() -> dict[str, Table]:
    tables: dict[str, Table] = {}
    for file in sorted(files(__package__).joinpath("shipped").iterdir(), key=lambda file: file.name):
        for table in tomllib.loads(file.read_text(encoding="utf-8"))["rules"]:
            tables[table["id"]] = _completed(table, tables)
    return tables


@cache
def shipped() -> dict[str, Rule]:
    return {name: _rule(table) for name, table in shipped_tables().items()}


@cache
def idle_rules() -> list[Rule]:
    """They tell which equipment is at rest, and open nothing."""
    return [_rule(table | {"risk": "low"}) for table in idle_tables()]


def read(path: Path) -> tuple[Table, ...]:
    """Raises ValueError with the file, the line and the cause."""
    try:
        check_file(path, LARGEST_FILE)
        return tuple(_checked(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise ValueError(f"cannot read the rules in {path}: {error.strerror}") from None
    except UnicodeError:
        raise ValueError(f"the rules in {path} are not UTF-8 text; save them as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the rules in {path}: {error}") from None


def all_rules(changes: Iterable[Table]) -> dict[str, Rule]:
    """The shipped rules with these changes and additions, also those that are switched off."""
    tables, rules = shipped_tables().copy(), shipped().copy()
    for change in changes:
        tables[change["id"]] = _completed(change, tables)
        rules[change["id"]] = _rule(tables[change["id"]])
    return rules


def checked_change(change: Table, earlier: Mapping[str, Table]) -> Table:
    """The whole rule that a user's table makes. Raises Mistake."""
    _check_limit(_rule(table := _completed(change, earlier)))
    return table


def in_force(rules: Mapping[str, Rule]) -> dict[str, Rule]:
    return {name: rule for name, rule in rules.items() if rule.written.enabled and rule.written.risk != "low"}


def _completed(table: Table, earlier: Mapping[str, Table]) -> Table:
    if (like := table.get("like")) is not None and str(like) not in earlier:
        raise Mistake("like", f"there is no rule {like}{nearest(str(like), earlier)}")
    # Examples that were written for other figures say nothing of these.
    base = {
        key: value for key, value in earlier.get(like or table["id"], {}).items() if key not in ("examples", "enabled")
    }
    merged = {
        key: base[key] | table[key] for key in ("inputs", "let") if key in base and isinstance(table.get(key), dict)
    }
    if "waste" in table:
        base = {key: value for key, value in base.items() if key not in ("waste_assumes", "waste_grows_with")}
    return {key: value for key, value in (base | table | merged).items() if key != "like"}


def _rule(table: Table) -> Rule:
    if unknown := [key for key in table if key not in KEYS]:
        raise Mistake(unknown[0], f"a rule has no such key{nearest(unknown[0], KEYS)}")
    table = with_points(table) if "equipment" in table else table
    if "inputs" not in table:
        raise Mistake(
            "id", f"a new rule needs inputs, and no shipped rule has this id{nearest(table['id'], shipped_tables())}"
        )
    try:
        written = convert(table, Written)
    except ValidationError as error:
        why, _, place = str(error).replace("`key` in ", "").partition(" - at `$.")
        key = re.split(r"\W", place)[0] or "id"
        hint = 'a time with its unit, in quotes, such as "30m"' if key in ("for", "hold", "accept_after") else None
        if key == "waste":
            hint = f"an expression in quotes, or one for each of {', '.join(get_args(Use))}, as in waste.heating"
        raise Mistake(key, f"expected {hint}" if hint else _choices(key) or why) from None
    return Rule(written, is_shipped=written.id in shipped_tables())


def _check_limit(rule: Rule) -> None:
    written = rule.written
    if written.limit is None:
        return
    formulas = written.when, written.guard, written.clear, written.at_least, written.at_most, *written.let.values()
    if not re.search(r"\blimit\b", " ".join(map(str, formulas))):
        raise Mistake("limit", "nothing in this rule uses it")
    is_room = any({"room", "temperature"} <= each.words for each in rule.inputs[rule.subject].choices)
    most = {written.at_least: LOWEST_BOUND_OF_A_ROOM, written.at_most: HIGHEST_BOUND_OF_A_ROOM}.get("limit")
    if is_room and most and written.limit > most:
        raise Mistake(
            "limit", f"it is in °C, whatever the site sends; {written.limit:g} °F is {(written.limit - 32) / 1.8:.0f}"
        )


def _choices(key: str) -> str | None:
    kind = next((each.type for each in fields(Written) if each.encode_name == key and key in _WORDS), None)
    options = getattr(kind, "__args__", None) or kind or ()
    words = [
        word for each in options for word in (each if isinstance(each, type(Kind)) else [each]) if isinstance(word, str)
    ]
    return f"write one of {', '.join(words)}" if words else None


def _checked(text: str) -> Iterable[Table]:
    document = {key.lower(): value for key, value in tomllib.loads(text).items()}
    found, lines = document.pop("rules", []), text.splitlines()
    if document or not isinstance(found, list) or not all(isinstance(each, dict) for each in found):
        raise ValueError("it holds only rules, each under a line [[rules]]")
    if len(found) > MAX_RULES:
        raise ValueError(f"it may hold {MAX_RULES} rules")
    starts = [number for number, line in enumerate(lines) if _HEADER.match(line)] or [0] * len(found)
    tables, own = shipped_tables().copy(), set[str]()
    for given, start, end in zip(found, starts, [*starts[1:], len(lines)], strict=False):
        table = {key.lower(): value for key, value in given.items()}
        table |= {key: table[key].strip().lower() for key in ("id", *_WORDS) if isinstance(table.get(key), str)}
        try:
            if not isinstance(name := table.get("id"), str) or not _ID.fullmatch(name):
                raise Mistake("id", 'each rule needs one of letters, digits and _, such as id = "both_valves_open"')
            if name in own:
                raise Mistake("id", f"{name} is there twice")
            own.add(name)
            tables[name] = checked_change(table, tables)
        except Mistake as mistake:
            at = re.compile(rf"\s*(\[+rules\.)?{re.escape(mistake.key)}\b", re.IGNORECASE)
            line = next((number for number in range(start, end) if at.match(lines[number])), start)
            raise ValueError(f"line {line + 1}: {mistake}") from None
        yield table
