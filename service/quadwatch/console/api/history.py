"""What charts are drawn from."""

import time
from math import isfinite
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, HTTPException, Query
from pydantic import Field

from quadwatch.console import charts, states
from quadwatch.console.access import Config, Db, Live
from quadwatch.console.parameters import Moment, span
from quadwatch.console.series import Named, is_numeric, known, named
from quadwatch.domain.meanings import Relation
from quadwatch.domain.times import DAY, duration
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings import Settings

router = APIRouter(tags=["devices"])
LONGEST_CHART = 100 * DAY
ROOM_DEVICES, ROOM_SERIES = 20, 6  # looked at, and offered, as related


class Chart(Named):
    first_at: float = Field(description="When the series began, in epoch seconds.")
    per_hour: bool = Field(description="The series is a counter, and the values are its increase.")
    states: list[str] | None = Field(None, description="For words or on/off: the values are places in this list.")
    times: list[float] = Field(description="Epoch seconds.")
    values: list[float | None]
    low: list[float | None]
    high: list[float | None]


class Related(Named):
    relation: Relation | Literal["room"]


@router.get("/devices/history")
def get_history(
    live: Live,
    db: Db,
    settings: Config,
    name: str,
    attribute: str,
    since: Moment = None,
    until: Moment = None,
    total: Annotated[bool, Query(description="A counter as it was sent, and not its increase.")] = False,
) -> Chart:
    """A series with any expected band, thinned to about 1,000 points. Default: the last day."""

    def look(pipeline: Pipeline) -> tuple[Named, int, bool, float, float, bool, bool]:
        device, bank = known(pipeline, name), pipeline.bank
        if not is_numeric(pipeline, name, attribute):
            if attribute not in device.series:
                raise HTTPException(404, f"{name} has sent no {attribute}")
            return named(pipeline, name, attribute), -1, False, device.first_seen, device.last_seen, False, False
        is_command = device.series.get(attribute, -1) < 0
        index = (device.commanded if is_command else device.series)[attribute]
        times = bank.first_time(index), device.last_seen
        is_converted = attribute in pipeline.inventory.unit_changes(name)
        return named(pipeline, name, attribute), index, is_command, *times, bank.is_counter(index), is_converted

    series, index, is_command, first, last_seen, is_counter, is_converted = live.read(look)
    start, end = chart_span(since, until, settings, last_seen)
    is_rate = is_counter and not total
    if index < 0:
        return _of_states(series, first, states.changes(db, name, attribute, start, end)[-2 * charts.BUCKETS :])
    start = max(start, first)  # earlier ones were another series'
    points = charts.readings(live, db, index, start, end)
    if is_rate:
        points = charts.per_hour(points)
    elif not is_converted:  # or the log would have its readings in two units
        entries = charts.latest_entries(db, name, start, min(end, last_seen))
        points = charts.completed(points, charts.as_they_came(entries, attribute, is_command, start, end))
    points = charts.thinned(points)
    values, low, high = ([v if isfinite(v) else None for v in points[key].tolist()] for key in ("value", "low", "high"))
    if is_counter:  # any band was learned before the series was known to count
        low = high = [None] * len(values)
    readings = {"times": points["time"].tolist(), "values": values, "low": low, "high": high}
    return Chart(**dict(series), **readings, first_at=first, per_hour=is_rate)


@router.get("/devices/related")
def list_related(live: Live, name: str, attribute: str) -> list[Related]:
    """The series that help to read one: its set point, the outdoor temperature and the like, then its room's others."""
    zone = live.read(lambda pipeline: known(pipeline, name).zone)
    neighbours = [card.name for card in live.directory().zones.get(zone, [])[:ROOM_DEVICES]]

    def look(pipeline: Pipeline) -> list[Related]:
        inventory, found = pipeline.inventory, {}
        for relation in get_args(Relation):
            if (partner := inventory.partner(name, attribute, relation)) and is_numeric(pipeline, *partner):
                found[partner] = Related(**dict(named(pipeline, *partner)), relation=relation)
        devices = filter(None, map(pipeline.site.devices.get, dict.fromkeys([name, *neighbours])))
        keys = [(each.name, key) for each in devices for key, index in list(each.series.items())[:50] if index >= 0]
        others = {key: inventory.meaning(*key) for key in keys if key != (name, attribute) and key not in found}
        own = inventory.meaning(name, attribute).quantity
        telling = [key for key, meaning in others.items() if meaning.role != "housekeeping"]
        telling.sort(key=lambda key: not (key[1] == attribute or (own and others[key].quantity == own)))
        room = [Related(**dict(named(pipeline, *key)), relation="room") for key in telling[:ROOM_SERIES]]
        return [*found.values(), *room]

    return live.read(look)


def chart_span(since: Moment, until: Moment, settings: Settings, last_seen: float) -> tuple[float, float]:
    start, end = span(since, until, settings.tzinfo)
    end = max(time.time(), last_seen) if end is None else end
    start = end - DAY if start is None else start
    if not 0 <= end - start <= LONGEST_CHART:
        raise HTTPException(422, f"since must come before until, by at most {duration(LONGEST_CHART)}")
    return start, end


def _of_states(series: Named, first: float, changes: list[tuple[float, str]]) -> Chart:
    words = sorted({state for _, state in changes})
    return Chart(
        **dict(series),
        first_at=first,
        per_hour=False,
        states=words,
        times=[at for at, _ in changes],
        values=[words.index(state) for _, state in changes],
        low=[None] * len(changes),
        high=[None] * len(changes),
    )
