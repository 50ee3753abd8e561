from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from quadwatch.console.access import Live
from quadwatch.console.api.devices import Listed, listed
from quadwatch.console.series import Named, named
from quadwatch.domain.names import parent
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.runtime.device_snapshot import Card, State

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
    directory = live.directory()
    states = directory.zone_states(live.pulse().worst)
    return [_zone(name, members, states[name]) for name, members in directory.zones.items()]


@router.get("/rooms/detail")
def get_room(live: Live, zone: str) -> Room:
    directory = live.directory()
    if not (members := directory.zones.get(zone)):
        raise HTTPException(404, f"the gateway knows no device in {zone}")

    def numeric(pipeline: Pipeline) -> list[Named]:
        devices = filter(None, (pipeline.site.devices.get(card.name) for card in members[:DEVICES_SHOWN]))
        keys = [(each.name, key) for each in devices for key, index in each.series.items() if index >= 0]
        return [named(pipeline, *key) for key in keys[:SERIES_SHOWN]]

    pulse, series = live.pulse(), [each for each in live.read(numeric) if each.role != "housekeeping"]
    shown = [listed(card, pulse) for card in members[:DEVICES_SHOWN]]
    return Room(**dict(_zone(zone, members, directory.zone_states(pulse.worst)[zone])), members=shown, series=series)


def _zone(name: str, members: list[Card], state: State) -> Zone:
    place = members[0].place
    return Zone(
        name=name,
        building=parent(name) if "/" in name else "",
        building_name=place.building,
        room=place.room,
        state=state,
        devices=len(members),
    )
