from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from quadwatch.console.access import Live
from quadwatch.console.api.devices import Listed, listed
from quadwatch.console.series import Named, named
from quadwatch.domain.names import parent
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.runtime.device_snapshot import Card, Pulse, State

router = APIRouter(tags=["site"])
DEVICES_SHOWN, SERIES_SHOWN = 50, 200


class Zone(BaseModel):
    name: str
    building: str = Field(description="The zone above it. Empty for a zone with one level.")
    building_name: str | None
    room: str | None
    state: State = Field(description="The risk of its worst open incident, or whether most of its series are ready.")
    devices: int


class Room(Zone):
    members: list[Listed] = Field(description=f"Its first {DEVICES_SHOWN} devices.")
    series: list[Named] = Field(description="Their numeric series, without housekeeping such as signal strength.")


@router.get("/rooms")
def list_rooms(live: Live) -> list[Zone]:
    """Every zone that holds a device, with its state."""
    pulse = live.pulse()
    return [_zone(name, members, pulse) for name, members in live.directory().zones.items()]


@router.get("/rooms/detail")
def get_room(live: Live, zone: str) -> Room:
    if not (members := live.directory().zones.get(zone)):
        raise HTTPException(404, f"the gateway knows no device in {zone}")

    def numeric(pipeline: Pipeline) -> list[Named]:
        devices = filter(None, (pipeline.site.devices.get(card.name) for card in members[:DEVICES_SHOWN]))
        keys = [(each.name, key) for each in devices for key, index in each.series.items() if index >= 0]
        return [named(pipeline, *key) for key in keys[:SERIES_SHOWN]]

    pulse, series = live.pulse(), [each for each in live.read(numeric) if each.role != "housekeeping"]
    shown = [listed(card, pulse) for card in members[:DEVICES_SHOWN]]
    return Room(**dict(_zone(zone, members, pulse)), members=shown, series=series)


def _zone(name: str, members: list[Card], pulse: Pulse) -> Zone:
    place = members[0].place
    return Zone(
        name=name,
        building=parent(name) if "/" in name else "",
        building_name=place.building,
        room=place.room,
        state=_state(members, pulse),
        devices=len(members),
    )


def _state(members: list[Card], pulse: Pulse) -> State:
    states = {pulse.state(card) for card in members}
    if "high" in states or "medium" in states:
        return "high" if "high" in states else "medium"
    if states == {"retained"}:
        return "retained"
    series = sum(len(card.indexes) for card in members)
    return "learning" if not series or 2 * sum(card.learning for card in members) > series else "ready"
