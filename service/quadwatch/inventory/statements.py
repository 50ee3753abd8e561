"""What messages, files and people have said of devices and series: one statement for each source."""

from functools import lru_cache, reduce
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import asdict, replace

from quadwatch.domain.meanings import Claim, Source
from quadwatch.domain.rows import Value
from quadwatch.domain.units import spelled

# "kept" is what a series was before a claim that would have disarmed it. An "answer" is about a pattern of names.
Origin = Source | Literal["kept", "answer"]
USERS: tuple[Origin, ...] = ("model", "spreadsheet", "answer", "operator")
AUTHORITY: tuple[Origin, ...] = (*(each for each in get_args(Source) if each not in USERS), "kept", *USERS)
SERIES_FACTS, PLACE_FACTS = ("quantity", "unit", "context", "role", "part"), ("name", "building", "room")
WHOLE_DEVICE = ""  # in place of an attribute
CACHED_STATEMENTS = 4_096


class Statement(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """None says nothing."""

    source: Origin
    quantity: str | None = None
    unit: str | None = None
    context: str | None = None
    role: str | None = None
    part: str | None = None
    label: str | None = None
    name: str | None = None
    building: str | None = None
    room: str | None = None
    on: Value | None = None
    off: Value | None = None
    is_switch: bool | None = None


Stack = tuple[Statement, ...]  # about one subject, in rising order of authority


def parts_of(claim: Claim) -> dict[str, Statement]:
    """What a claim says of its device, and of its series."""
    found = {WHOLE_DEVICE: Statement(claim.source, name=claim.name, building=claim.building, room=claim.room)}
    if claim.attribute:
        unit = spelled(claim.unit) if claim.unit else None
        facts = Statement(claim.source, claim.quantity, unit, claim.context, claim.role, label=claim.label)
        found[claim.attribute] = replace(facts, on=claim.on, off=claim.off, is_switch=claim.is_switch)
    return {subject: statement for subject, statement in found.items() if statement != Statement(claim.source)}


def merged(lower: Statement, higher: Statement) -> Statement:
    return replace(lower, **{fact: value for fact, value in asdict(higher).items() if value is not None})


@lru_cache(CACHED_STATEMENTS)
def summed(stack: Stack) -> Statement:
    return reduce(merged, stack, Statement("name"))


def of_source(stack: Stack, source: Origin) -> Statement:
    return next((each for each in stack if each.source == source), Statement(source))


@lru_cache(CACHED_STATEMENTS)  # which also lets equal series share one stack
def with_statement(stack: Stack, statement: Statement) -> Stack:
    """It takes the place of its source's earlier one."""
    others = [each for each in stack if each.source != statement.source]
    kept = others if statement == Statement(statement.source) else [*others, statement]
    return tuple(sorted(kept, key=lambda each: AUTHORITY.index(each.source)))


def with_more(stack: Stack, statement: Statement) -> Stack:
    """It adds to its source's earlier one."""
    return with_statement(stack, merged(of_source(stack, statement.source), statement))


def source_of(stack: Stack, fact: str) -> Origin | None:
    return next((each.source for each in reversed(stack) if getattr(each, fact) is not None), None)
