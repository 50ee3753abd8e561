"""Checks what a silence or a route names against the site. It reads the pipeline, so on the ingest thread."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches

from quadwatch.domain.devices import Device
from quadwatch.domain.errors import UsageError
from quadwatch.domain.names import is_within
from quadwatch.operations.notify.routing import folded
from quadwatch.operations.notify.silences import Silence
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings.routes import Route

CANDIDATES_NAMED = 8
COMPARED_FOR_TYPOS = 2_000  # names; more would hold up ingest


def spelled_out(pipeline: Pipeline, scope: Mapping[str, str | None]) -> dict[str, str | None]:
    """The scope with whole names in place of short ones, such as the `cedar/105` of a headline.

    A name that fits several is refused with them. One that fits none stays, since work may be about to add it.
    """
    whole, devices = dict(scope), pipeline.site.devices
    if building := scope.get("building"):
        whole["building"] = _one("building", building, _ending_in(building, _buildings(pipeline)))
    if zone := scope.get("zone"):
        fitting = _ending_in(zone, _zones(devices.values())) or _zones_of_place(pipeline, zone)
        if not fitting and (meant := _devices_called(pipeline, zone)):
            raise UsageError(f"{zone} is not a zone. Name it as a device: {_listed(meant)}")
        whole["zone"] = _one("zone", zone, fitting)
    if (device := scope.get("device")) and device not in devices:
        fitting = _devices_called(pipeline, device)
        if not fitting and (zones := _ending_in(device, _zones(devices.values()))):
            inside = [name for name, each in devices.items() if is_within(each.zone, zones[0])]
            raise UsageError(f"{device} is a zone. Name it as one, or name a device in it: {_listed(inside)}")
        whole["device"] = _one("device", device, fitting)
    if attribute := scope.get("attribute"):
        known = {
            name for each in _chosen(pipeline, None, whole.get("zone"), whole.get("device")) for name in each.series
        }
        whole["attribute"] = _one("attribute", attribute, _ending_in(attribute, known))
    return whole


def doubt(pipeline: Pipeline, silence: Silence) -> str | None:
    """Why a silence can cover nothing, if that is so."""
    devices = pipeline.site.devices
    if silence.incident and not any(
        each.is_among(silence.seen or frozenset()) for each in pipeline.tracker.conditions()
    ):
        return f"The incident {silence.incident} is not open, so this silence covers nothing."
    if silence.device and silence.device not in devices:
        return _unknown(f"no device {silence.device}", silence.device, devices)
    if not (silence.building or silence.zone or silence.device or silence.attribute):
        return None
    attributes: set[str] | None = None
    for device in _chosen(pipeline, silence.building, silence.zone, silence.device):
        if silence.attribute is None or silence.attribute in device.series:
            return None
        attributes = attributes or set()
        attributes.update(device.series)
    if silence.attribute and attributes is not None:
        return _unknown(f"no attribute {silence.attribute} there", silence.attribute, attributes)
    if silence.zone and silence.zone not in (zones := _zones(devices.values())):
        return _unknown(f"no device in the zone {silence.zone}", silence.zone, zones)
    if silence.building and silence.building not in (buildings := _buildings(pipeline)):
        return _unknown(f"no building {silence.building}", silence.building, buildings)
    return f"No device fits {silence.scope}, so this silence covers nothing."


def idle_routes(pipeline: Pipeline, routes: Mapping[str, Route]) -> list[str]:
    """A warning for each building or zone that a route names and the site does not have."""
    buildings, zones = set(map(folded, _buildings(pipeline))), _zones(pipeline.site.devices.values())
    return [
        f"The route {name} names the {what} {place}, in which the gateway knows no device."
        for name, route in routes.items()
        for what, unknown in (
            ("building", [each for each in route.building if folded(each) not in buildings]),
            ("zone", [each for each in route.zone if each not in zones]),
        )
        for place in unknown
    ]


def building_of(pipeline: Pipeline, zone: str) -> str | None:
    device = next(iter(_chosen(pipeline, None, zone, None)), None)
    return pipeline.inventory.place(device.name if device else f"{zone}/", device.zone if device else zone).building


def _chosen(pipeline: Pipeline, building: str | None, zone: str | None, name: str | None) -> Iterable[Device]:
    devices = pipeline.site.devices
    for device in filter(None, [devices.get(name)]) if name else devices.values():
        is_in_zone = zone is None or is_within(device.zone, zone)
        if is_in_zone and (building is None or pipeline.inventory.place(device.name, device.zone).building == building):
            yield device


def _zones(devices: Iterable[Device]) -> set[str]:
    """With those above them."""
    paths = (zone.split("/") for zone in {device.zone for device in devices})
    return {"/".join(levels[: depth + 1]) for levels in paths for depth in range(len(levels))}


def _buildings(pipeline: Pipeline) -> set[str]:
    places = (pipeline.inventory.place(name, each.zone) for name, each in pipeline.site.devices.items())
    return {place.building for place in places if place.building}


def _zones_of_place(pipeline: Pipeline, text: str) -> list[str]:
    """Headlines name a room as the inventory does, which need not be as its zone is named."""
    places = ((each.zone, pipeline.inventory.place(name, each.zone)) for name, each in pipeline.site.devices.items())
    wanted = _folded(text)
    return sorted({zone for zone, at in places if at.room and _folded(f"{at.building}/{at.room}").endswith(wanted)})


def _devices_called(pipeline: Pipeline, text: str) -> list[str]:
    names, wanted = pipeline.site.devices, _folded(text)
    return _ending_in(text, names) or sorted(
        name for name in names if _folded(pipeline.inventory.title(name)) == wanted
    )


def _ending_in(text: str, names: Collection[str]) -> list[str]:
    wanted = _folded(text)
    return [text] if text in names else sorted(name for name in names if _folded(name).endswith(wanted))


def _folded(name: str) -> str:
    """A headline has a space before the last level."""
    return "/" + folded(name).replace(" ", "/")


def _one(what: str, text: str, fitting: list[str]) -> str:
    if len(fitting) > 1:
        raise UsageError(f"The {what} {text} could be {_listed(fitting)}. Give the whole name.")
    return fitting[0] if fitting else text


def _listed(names: list[str]) -> str:
    more = len(names) - CANDIDATES_NAMED
    return " or ".join(names[:CANDIDATES_NAMED]) + f" or {more} more" * (more > 0)


def _unknown(what: str, text: str, names: Collection[str]) -> str:
    near = get_close_matches(text, names, 1) if len(names) <= COMPARED_FOR_TYPOS else []
    return f"The gateway knows {what}, so this silence covers nothing." + "".join(f" Did you mean {n}?" for n in near)
