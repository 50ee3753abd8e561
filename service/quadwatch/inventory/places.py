"""Where a device is, and what an alert calls it."""

from quadwatch.domain.meanings import Place
from quadwatch.domain.names import parent, short


def place_of(stated: Place, zone: str) -> Place:
    """The zone `campus/alder/101` is room 101 of Alder, unless something better has been stated."""
    if "/" not in zone:
        return stated
    building, room = parent(zone).rpartition("/")[2], zone.rpartition("/")[2]
    return Place(stated.name, stated.building or building, stated.room or room)


def title_of(device: str, stated: Place) -> str:
    """Such as "Chem 101 freezer", "Seminar room air, Engineering 301" or "alder/101 climate"."""
    if stated == Place():
        return short(device)
    *zone, last = device.split("/")
    if stated.room or stated.building:
        room, building = stated.room or "", stated.building or ""
        where = room if building.lower() in room.lower() else f"{building} {room}".strip()
    else:
        where = "/".join(zone[-2:]) if len(zone) > 1 else ""
    if not stated.name:
        return f"{where} {last}"
    is_said = all(word in stated.name.lower().split() for word in where.lower().replace("/", " ").split())
    return stated.name if is_said else f"{stated.name}, {where}"
