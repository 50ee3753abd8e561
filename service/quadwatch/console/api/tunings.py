import secrets
from typing import Annotated, Any, Literal, Self

import numpy as np
from fastapi import APIRouter, HTTPException
from msgspec import to_builtins
from msgspec.structs import replace
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator, model_validator

from quadwatch.console import charts
from quadwatch.console.access import FOR_OPERATORS, FOR_VIEWERS, Commands, Config, Db, Live, Operator
from quadwatch.console.states import latest_values
from quadwatch.domain.adjustments import MAX_ADJUSTMENTS, Adjustment, Alerts, Limit, Sensitivity
from quadwatch.domain.arrays import HISTORY, Array
from quadwatch.domain.commands import Adjust, UndoAdjustment
from quadwatch.domain.devices import Device
from quadwatch.domain.rows import Risk
from quadwatch.domain.times import iso, seconds
from quadwatch.operations.tuning.preview import LOOK_BACK, preview
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings.tuning import ANY_CASE, Bounds
from quadwatch.store import incidents
from quadwatch.store.database import Database

router = APIRouter(tags=["tuning"])
MOST_INCIDENTS = 2_000  # of one device, that a preview reads
Name = Annotated[str, StringConstraints(min_length=1, max_length=2000)]


class WishedLimit(Bounds):
    delay: float = Field(default=0.0, alias="for", description='Seconds, or text such as "15m".')
    per_hour: bool = Field(default=False, description="On a counter's increase per hour, and not on its total.")

    def limit(self) -> Limit:
        return replace(super().limit(), per_hour=self.per_hour)

    @field_validator("delay", mode="before")
    @classmethod
    def _in_seconds(cls, delay: Any) -> Any:
        return seconds(delay) if isinstance(delay, str) else delay


class TuningWish(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a mistyped `attribute` would tune the whole device
    device: Name
    attribute: Name | None = Field(None, description="Without it, the whole device is tuned.")
    limit: WishedLimit | None = None
    sensitivity: Annotated[Sensitivity | None, ANY_CASE] = None
    alerts: Annotated[Alerts | None, ANY_CASE] = None
    reason: Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)] = ""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.limit or self.sensitivity or self.alerts):
            raise ValueError("give a limit, a sensitivity or how it alerts")
        if self.limit and not self.attribute:
            raise ValueError("a limit needs an attribute")
        return self

    def adjustment(self) -> Adjustment:
        limit = self.limit.limit() if self.limit else None
        return Adjustment(id=secrets.token_hex(4), limit=limit, **self.model_dump(exclude={"limit"}))


class ShownLimit(BaseModel):
    min: float | None
    max: float | None
    risk: Literal["medium", "high"]
    delay: float = Field(serialization_alias="for", description="In seconds.")
    margin: float
    per_hour: bool


class ShownTuning(BaseModel):
    id: str
    device: str
    attribute: str | None
    limit: ShownLimit | None
    sensitivity: Sensitivity | None
    alerts: Alerts | None
    reason: str
    author: str
    created_at: str
    summary: str


class Tally(BaseModel):
    high: int
    medium: int


class TuningPreview(BaseModel):
    summary: str
    since: str
    readings: int = Field(description="How many stored readings the limit was tried on.")
    before: Tally = Field(description="The incidents that there were.")
    after: Tally
    is_estimate: bool


@router.get("/tunings")
def list_tunings(live: Live, device: str | None = None, attribute: str | None = None) -> list[ShownTuning]:
    """The operators' tunings in force, newest first. One of a whole device is listed for each of its attributes."""
    return [
        _shown(made)
        for made in reversed(live.read(_in_force))
        if device in (None, made.adjustment.device)
        and (attribute is None or made.adjustment.attribute in (None, attribute))
    ]


@router.post("/tunings", status_code=201, openapi_extra=FOR_OPERATORS)
def tune(control: Commands, live: Live, db: Db, operator: Operator, wish: TuningWish) -> ShownTuning:
    """Set a limit on a series, or change how it alerts. It stands above the settings and earlier tunings."""
    _check_limit(live, db, live.read(lambda pipeline: _known(pipeline, wish)), wish, control.now())
    command = Adjust(control.now(), operator, wish.adjustment())
    if len(live.read(_in_force)) >= MAX_ADJUSTMENTS:
        raise HTTPException(
            409, f"a gateway keeps {MAX_ADJUSTMENTS} tunings; undo some, or use patterns in the settings"
        )
    control.send(command)
    return _shown(command)


@router.post("/tunings/preview", openapi_extra=FOR_VIEWERS)
def preview_tuning(control: Commands, live: Live, db: Db, settings: Config, wish: TuningWish) -> TuningPreview:
    """What a tuning would have changed in the last 30 days. It changes nothing."""
    device, now = live.read(lambda pipeline: _known(pipeline, wish)), control.now()
    readings = _check_limit(live, db, device, wish, now)
    in_force = [made.adjustment for made in live.read(_in_force)]
    past = incidents.find(db, device=device.name, limit=MOST_INCIDENTS)
    found = preview(settings, in_force, wish.adjustment(), device, past, readings, now)
    return TuningPreview(
        summary=found.summary(),
        since=iso(now - LOOK_BACK),
        readings=len(readings),
        before=_tally(found.before),
        after=_tally(found.after),
        is_estimate=bool(found.doubts),
    )


@router.delete("/tunings/{tuning_id}", status_code=204, openapi_extra=FOR_OPERATORS)
def undo_tuning(control: Commands, live: Live, operator: Operator, tuning_id: str) -> None:
    """What held before it holds again."""
    if not live.read(lambda pipeline: tuning_id in pipeline.tuner.state):
        raise HTTPException(404, f"no tuning {tuning_id} is in force")
    control.send(UndoAdjustment(control.now(), operator, tuning_id))


def _in_force(pipeline: Pipeline) -> list[Adjust]:
    return list(pipeline.tuner.state.values())


def _known(pipeline: Pipeline, wish: TuningWish) -> Device:
    if (device := pipeline.site.devices.get(wish.device)) is None:
        raise HTTPException(404, f"there is no device {wish.device}; `quadwatch devices` lists their whole names")
    if wish.attribute and wish.attribute not in device.series:
        raise HTTPException(404, f"{device.name} has no {wish.attribute}; it has {', '.join(list(device.series)[:20])}")
    return replace(device, series=dict(device.series))


def _check_limit(live: Live, db: Database, device: Device, wish: TuningWish, now: float) -> Array:
    """Refuses one that cannot be meant. Gives the readings that it can be tried on."""
    if not (wish.limit and wish.attribute):
        return np.zeros(0, HISTORY)
    index = device.series[wish.attribute]
    is_counter = index >= 0 and live.read(lambda pipeline: pipeline.bank.is_counter(index))
    if wish.limit.per_hour and not is_counter:
        raise HTTPException(400, f"{wish.attribute} is not known as a counter, so it has no increase per hour")
    if index < 0:
        latest = latest_values(db, device.name, [wish.attribute]).get(wish.attribute)
        if isinstance(latest, str):
            raise HTTPException(400, f"{wish.attribute} is text, such as {latest[:40]!r}, so no limit can apply to it")
        return np.zeros(0, HISTORY)
    first = live.read(lambda pipeline: pipeline.bank.first_time(index))
    readings = charts.readings(live, db, index, max(now - LOOK_BACK, first), now)  # earlier ones were another series'
    if wish.limit.per_hour:
        return charts.per_hour(readings)
    if (
        is_counter
        and wish.limit.max is not None
        and len(readings)
        and (least := readings["value"].min()) > wish.limit.max
    ):
        raise HTTPException(
            400,
            f"this limit is on the counter's total, and {wish.attribute} has not been below {least:,.10g}; "
            "put it on the increase per hour (per_hour) instead",
        )
    return readings


def _shown(made: Adjust) -> ShownTuning:
    adjustment = made.adjustment
    said = {"author": made.author, "created_at": iso(made.time), "summary": adjustment.described()}
    return ShownTuning.model_validate(to_builtins(adjustment) | said)


def _tally(risks: list[Risk]) -> Tally:
    return Tally(high=risks.count("high"), medium=risks.count("medium"))
