"""Pieces of equipment. An id holds slashes, so it travels as a parameter and not in the path."""

import re
import time
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from quadwatch.console import running
from quadwatch.console.access import Config, Db, Live
from quadwatch.console.api.history import chart_span, get_history
from quadwatch.console.api.incidents import Shown, as_shown, stored_incident
from quadwatch.console.api.inventory import Partner
from quadwatch.console.parameters import Moment, Words
from quadwatch.console.series import Named, named
from quadwatch.console.states import latest_values
from quadwatch.detect.rules import coverage
from quadwatch.domain.equipment import ROOM
from quadwatch.domain.findings import Cause
from quadwatch.domain.incidents import Condition, Incident
from quadwatch.domain.meanings import Series
from quadwatch.domain.present import BEING_CONFIRMED, is_mending
from quadwatch.domain.rows import Risk, Value
from quadwatch.domain.search import folded
from quadwatch.operations.inventory.watching import gaps
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.rulebook.rule import Rule
from quadwatch.runtime.equipment_snapshot import PieceCard, piece_cards, troubles
from quadwatch.store import incidents
from quadwatch.store.database import Database

router = APIRouter(tags=["equipment"])
MOST_POINTS, MOST_SERVED, MOST_INCIDENTS = 300, 500, 500  # of one piece
ROOM_KINDS = (ROOM, "box", "fan_coil")  # each stands for the room that it conditions
State = Literal["high", "medium", "idle", "normal"]
_URGENCY = {"high": 0, "medium": 1}
_DIGITS = re.compile(r"\d+")


class Piece(BaseModel):
    id: str
    name: str
    kind: str
    zone: str
    building: str | None
    room: str | None
    stands_for_room: bool = Field(description="It is a room, or conditions one.")
    state: State = Field(description="The risk of its worst open trouble, or whether it stood still in the last hour.")
    incident: str | None
    trouble: str | None = Field(description="The title of that trouble.")


class Pieces(BaseModel):
    total: int
    kinds: dict[str, int] = Field(description="How many each value of that filter would give.")
    equipment: list[Piece]


class Point(Named):
    numeric: bool
    latest: Value | None
    set_points: list[Partner]
    rules: int = Field(description="How many armed rules for equipment cannot do without it.")


class Watch(BaseModel):
    id: str
    title: str
    risk: Risk


class Armed(Watch):
    points: list[Partner]


class Gap(BaseModel):
    needs: list[str] = Field(description="All the points that these rules lack.")
    rules: list[Watch]


class Detail(Piece):
    last_seen: float = Field(description="In epoch seconds.")
    points: list[Point] = Field(description=f"The first {MOST_POINTS}.")
    served_by: list[Piece]
    link_source: str | None = Field(description="Of `served_by`: spreadsheet, model or inferred.")
    serves: list[Piece]
    armed: list[Armed]
    gaps: list[Gap]


class Spell(BaseModel):
    since: float
    until: float
    state: Literal["running", "idle", "high", "medium"]
    title: str | None = None


class Course(BaseModel):
    """Times are in epoch seconds."""

    told_by: Partner | None = Field(description="The point that says whether it runs.")
    running: list[Spell]
    troubles: list[Spell]


class Reach(BaseModel):
    causes: list[Piece] = Field(description="Where the trouble lies.")
    affected: list[Piece] = Field(description="What is seen to suffer from it.")
    rooms: list[Piece] = Field(description="The other boxes, fan coils and rooms that the causes serve.")
    spreads: bool = Field(description="The fault takes the supply from those too, though they may not show it yet.")


@router.get("/equipment")
def list_equipment(
    live: Live,
    search: Words = "",
    kind: str | None = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Pieces:
    """Those in trouble first, then by id. The search looks at ids, kinds and places."""
    cards = live.read_each(live.read(lambda pipeline: pipeline.inventory.equipment_ids()), PieceCard.named)
    if words := folded(search).split():
        cards = [card for card in cards if all(map(_searched(card).__contains__, words))]
    chosen = [card for card in cards if kind in (None, card.equipment.kind)]
    kinds = Counter(card.equipment.kind for card in cards)
    return Pieces(total=len(chosen), kinds=kinds, equipment=_listed(live, chosen, slice(offset, offset + limit)))


@router.get("/equipment/detail")
def get_piece(live: Live, db: Db, id: str) -> Detail:
    def look(pipeline: Pipeline) -> tuple[PieceCard, list[PieceCard], list[PieceCard], dict[str, object]]:
        card, inventory, devices = _known(pipeline, id), pipeline.inventory, pipeline.site.devices
        rules, points = pipeline.detectors.rules.rules.values(), card.points[:MOST_POINTS]
        fits = list(coverage.fits(rules, inventory, devices, points))
        armed: dict[Rule, dict[Series, None]] = {}
        for fit in sorted((each for each in fits if not each.lack), key=lambda each: not each.rule.written.equipment):
            armed.setdefault(fit.rule, {}).update(dict.fromkeys(fit.inputs.values()))
        written = ((fit.rule.written, *each) for fit in fits for each in fit.inputs.items())
        read = Counter(series for rule, name, series in written if rule.equipment and name not in rule.optional)
        lacking = gaps(rules, inventory, devices, card.equipment, fits)
        own = {
            "last_seen": max(devices[name].last_seen for name in card.devices),
            "points": [_point(pipeline, series, read[series]) for series in points],
            "link_source": inventory.link_source(id),
            "armed": [Armed(**dict(_watch(rule)), points=_partners(inputs)) for rule, inputs in armed.items()],
            "gaps": [Gap(needs=list(gap.needs), rules=list(map(_watch, gap.rules))) for gap in lacking],
        }
        above, below = inventory.served_by(id), inventory.serves(id)[:MOST_SERVED]
        return card, piece_cards(pipeline, above), piece_cards(pipeline, below), own

    card, above, below, own = live.read(look)
    listed = {each.id: each for each in _listed(live, [card, *above, *below])}
    served_by = [listed.pop(each.equipment.id) for each in above]
    piece = Detail.model_validate(dict(listed.pop(id)) | own | {"served_by": served_by, "serves": [*listed.values()]})
    for device, group in groupby((each for each in piece.points if not each.numeric), attrgetter("device")):
        states = {each.attribute: each for each in group}
        for attribute, value in latest_values(db, device, states.keys()).items():
            states[attribute].latest = value
    return piece


@router.get("/equipment/incidents")
def list_its_incidents(
    live: Live, db: Db, settings: Config, id: str, limit: Annotated[int, Query(ge=1, le=100)] = 20
) -> list[Shown]:
    """Those on its points, and those on the whole of a device that carries it. The open come first."""
    found = {incident.id: incident for incident, _ in _its_troubles(db, live.read(lambda each: _known(each, id)))}
    return as_shown(db, settings.prices, list(found.values())[:limit])


@router.get("/equipment/states")
def get_states(live: Live, db: Db, settings: Config, id: str, since: Moment = None, until: Moment = None) -> Course:
    """When it ran, and when it was in trouble. Default: the last day."""

    def look(pipeline: Pipeline) -> tuple[PieceCard, Series | None, float]:
        card = _known(pipeline, id)
        witness = running.witness({each: pipeline.inventory.meaning(*each) for each in card.points[:MOST_POINTS]})
        return card, witness, pipeline.site.devices[(witness or card.points[0])[0]].last_seen

    card, witness, last_seen = live.read(look)
    (start, end), spells = chart_span(since, until, settings, last_seen), []
    if witness:
        chart = get_history(live, db, settings, *witness, since, until)
        spells = running.spells(chart.times, chart.values, chart.states, min(end, last_seen))
    now = max(time.time(), last_seen)
    spans = ((each, max(each.starts_at, start), min(each.ends_at or now, end)) for _, each in _its_troubles(db, card))
    return Course(
        told_by=_partners([witness])[0] if witness else None,
        running=[Spell(since=first, until=last, state="running" if runs else "idle") for first, last, runs in spells],
        troubles=[
            Spell(since=first, until=last, state=_risk(each), title=each.title)
            for each, first, last in spans
            if first <= last
        ],
    )


@router.get("/incidents/{incident_id}/equipment")
def get_reach(live: Live, db: Db, incident_id: str) -> Reach:
    """The equipment that an incident concerns, by today's inventory."""
    conditions = stored_incident(db, incident_id).conditions

    def look(pipeline: Pipeline) -> list[list[PieceCard]]:
        inventory = pipeline.inventory
        pieces = [(piece.id, each) for each in conditions if (piece := inventory.equipment_of(*each.cause.series))]
        causes = dict.fromkeys(id for id, each in pieces if not each.is_effect)
        affected = dict.fromkeys(id for id, each in pieces if each.is_effect and id not in causes)
        reached = list(causes)
        for id in reached:
            reached += [
                each for each in inventory.serves(id)[: max(MOST_SERVED - len(reached), 0)] if each not in reached
            ]
        others = piece_cards(pipeline, (id for id in reached if id not in causes and id not in affected))
        rooms = [card for card in others if card.equipment.kind in ROOM_KINDS]
        return [piece_cards(pipeline, causes), piece_cards(pipeline, affected), rooms]

    causes, affected, rooms = (_listed(live, cards) for cards in live.read(look))
    return Reach(causes=causes, affected=affected, rooms=rooms, spreads=any(each.spreads for each in conditions))


def _known(pipeline: Pipeline, id: str) -> PieceCard:
    if card := PieceCard.named(pipeline, id):
        return card
    raise HTTPException(404, f"the gateway knows no equipment {id}")


def _its_troubles(db: Database, card: PieceCard) -> list[tuple[Incident, Condition]]:
    """One that went on as another incident counts once, as the later."""
    found: dict[tuple[Cause, float], tuple[Incident, Condition]] = {}
    for _, incident, each in troubles([card], incidents.of_devices(db, card.devices[:MOST_POINTS], MOST_INCIDENTS)):
        found.setdefault((each.cause, each.starts_at), (incident, each))
    return list(found.values())


def _listed(live: Live, cards: list[PieceCard], page: slice = slice(None)) -> list[Piece]:
    """Those in trouble first, and VAV-9 before VAV-10."""
    worst: dict[str, tuple[Incident, Condition]] = {}
    for id, incident, condition in troubles(cards, live.pulse().incidents if cards else ()):
        if not condition.is_over and (id not in worst or condition.rank() > worst[id][1].rank()):
            worst[id] = incident, condition

    def order(card: PieceCard) -> tuple[int, str]:
        found = worst.get(card.equipment.id)
        return _URGENCY[_risk(found[1])] if found else 2, _DIGITS.sub(lambda run: run[0].zfill(9), card.equipment.id)

    return [_piece(card, *worst.get(card.equipment.id, ())) for card in sorted(cards, key=order)[page]]


def _piece(card: PieceCard, incident: Incident | None = None, condition: Condition | None = None) -> Piece:
    trouble = condition.title + f": {BEING_CONFIRMED}" * is_mending(condition) if condition else None
    return Piece(
        id=card.equipment.id,
        name=card.title,
        kind=card.equipment.kind,
        zone=card.zone,
        building=card.place.building,
        room=card.place.room,
        stands_for_room=card.equipment.kind in ROOM_KINDS,
        state=_risk(condition) if condition else "idle" if card.is_idle else "normal",
        incident=incident.id if incident else None,
        trouble=trouble,
    )


def _risk(condition: Condition) -> Literal["high", "medium"]:
    return "high" if condition.risk == "high" else "medium"


def _searched(card: PieceCard) -> str:
    kind = card.equipment.kind.replace("_", " ")
    return folded(" ".join(filter(None, (card.equipment.id, kind, card.zone, card.place.building, card.place.room))))


def _point(pipeline: Pipeline, series: Series, rules: int) -> Point:
    inventory, index = pipeline.inventory, pipeline.site.devices[series[0]].series.get(series[1], -1)
    wanted = (inventory.partner(*series, each) for each in ("set_point", "heating_set_point", "cooling_set_point"))
    return Point(
        **dict(named(pipeline, *series)),
        numeric=index >= 0,
        latest=pipeline.bank.last_value(index) if index >= 0 else None,
        set_points=_partners(dict.fromkeys(filter(None, wanted))),
        rules=rules,
    )


def _partners(series: Iterable[Series]) -> list[Partner]:
    return [Partner(device=device, attribute=attribute) for device, attribute in series]


def _watch(rule: Rule) -> Watch:
    return Watch(id=rule.id, title=rule.title, risk=rule.policy.risk)
