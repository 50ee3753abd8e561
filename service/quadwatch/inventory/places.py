"""Where a device is, and what an alert calls it."""

from quadwatch.domain.corrections import UNKNOWN
from quadwatch.domain.meanings import Place
from quadwatch.domain.names import parent, short

NOWHERE = Place()


def known(place: Place) -> Place:
    if UNKNOWN not in (place.building, place.room):
        return place
    return Place(place.name, *(None if fact == UNKNOWN else fact for fact in (place.building, place.room)))


def place_of(stated: Place, device: str, zone: str) -> Place:
    """The zone `campus/alder/101` is room 101 of Alder, unless something better has been stated."""
    if "/" not in zone or (stated.room and zone == _below_system(device, stated.room)):
        return known(stated)
    building, room = parent(zone).rpartition("/")[2], zone.rpartition("/")[2]
    return known(Place(stated.name, stated.building or building, stated.room or room))


def zone_of(stated: Place, device: str, zone: str) -> str:
    """The zone of a device whose topic or rule gives `zone`, once its room or building has been stated."""
    place = place_of(stated, device, zone)
    if not place.room or (stated.building, stated.room) == (None, None):
        return zone
    if not place.building:
        return _below_system(device, place.room)
    if zone.endswith(f"{place.building}/{place.room}"):
        return zone
    return with_levels(zone, place)


def with_levels(zone: str, place: Place) -> str:
    """What has been emptied keeps its level, as in `campus/alder/-`, or the building would be read as a room."""
    return "/".join((*zone.split("/")[:-2], _level(place.building or UNKNOWN), _level(place.room or UNKNOWN)))


def title_of(device: str, stated: Place) -> str:
    """Such as "Chem 101 freezer", "Seminar room air, Engineering 301" or "alder/101 climate"."""
    if stated == NOWHERE:
        return short(device)
    place, last = place_of(stated, device, parent(device)), device.rpartition("/")[2]
    room, building = place.room or "", place.building or ""
    where = room if building.lower() in room.lower().split() else f"{building} {room}".strip()
    if not stated.name:
        return f"{where} {last}".lstrip()
    is_said = all(word in stated.name.lower().split() for word in where.lower().split())
    return stated.name if is_said else f"{stated.name}, {where}"


def _below_system(device: str, room: str) -> str:
    """A room in no known building stays below its first level, so that a bridge's outage is still one outage."""
    system, _, rest = device.partition("/")
    return f"{system}/{_level(room)}" if rest and "/" not in rest else _level(room)


def _level(name: str) -> str:
    return name.replace("/", "-")
