"""The limits past which a reading does harm. A user may change each by its name, in the table `harm`."""

from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field, FiniteFloat

from quadwatch.domain.kinds import Kind
from quadwatch.domain.rows import Risk
from quadwatch.settings.section import Section

ABOVE, BELOW = 1, -1


class Harm(NamedTuple):
    quantity: str
    places: tuple[str, ...]  # the contexts and parts that it holds for; none means all
    side: int
    limit: float
    unit: str
    minutes: float  # for which the limit must be passed
    risk: Risk
    kind: Kind
    step: float  # a change that is worth a word: the way back is half of one inside the limit
    what: str
    advice: str
    is_relative: bool = False  # the limit is a distance from what the series usually does


_AIR = ("room", "return_air")
_COLD = ("cold_storage",)
# fmt: off
HARMS = {
    "room_hot": Harm("temperature", _AIR, ABOVE, 34, "°C", 20, "high", Kind.TOO_WARM, 2, "is too hot",
                     "Check the cooling, and whether a heating valve is stuck open"),
    "room_warm": Harm("temperature", _AIR, ABOVE, 31, "°C", 360, "medium", Kind.TOO_WARM, 2, "stays too warm",
                      "Check the cooling and the blinds"),
    "room_cold": Harm("temperature", _AIR, BELOW, 10, "°C", 30, "high", Kind.TOO_COLD, 2, "is too cold",
                      "Check the heating, and the windows and doors"),
    "room_damp": Harm("humidity", ("room",), ABOVE, 85, "%", 1440, "medium", Kind.DAMP, 6, "stays damp",
                      "Look for a leak, and check the ventilation"),
    "room_unventilated": Harm("carbon_dioxide", (), ABOVE, 2800, "ppm", 30, "high", Kind.BAD_AIR, 500, "has bad air",
                              "Check that the ventilation runs"),
    "room_stuffy": Harm("carbon_dioxide", (), ABOVE, 2000, "ppm", 120, "medium", Kind.BAD_AIR, 500, "is stuffy",
                        "Check the ventilation's schedule and dampers"),
    "fine_dust": Harm("pm25", ("room",), ABOVE, 150, "µg/m³", 60, "medium", Kind.BAD_AIR, 50, "has much fine dust",
                      "Look for its source, and check the filters"),
    "carbon_monoxide": Harm("carbon_monoxide", (), ABOVE, 70, "ppm", 15, "high", Kind.ALARM, 30,
                            "has carbon monoxide", "Air the place, and look for a burner or an engine"),
    "cold_storage_warming": Harm("temperature", _COLD, ABOVE, 4, "°C", 60, "high", Kind.TOO_WARM, 3, "is warming",
                                 "Check the door and the compressor", is_relative=True),
    "heating_stopped": Harm("temperature", ("hot_water_supply",), BELOW, 12, "°C", 60, "high", Kind.STOPPED, 6,
                            "has stopped heating", "Check the burner and the pump", is_relative=True),
    "cooling_stopped": Harm("temperature", ("chilled_water_supply",), ABOVE, 6, "°C", 60, "high", Kind.STOPPED, 3,
                            "has stopped cooling", "Check the chiller and the pump", is_relative=True),
    "low_battery": Harm("battery", (), BELOW, 10, "%", 720, "medium", Kind.LOW_BATTERY, 20, "has a low battery",
                        "Change or charge it"),
}
# fmt: on


class HarmChange(Section):
    limit: FiniteFloat | None = None  # in the table's unit
    minutes: Annotated[FiniteFloat, Field(ge=0)] | None = None
    risk: Literal["low", "medium", "high"] | None = None  # low switches it off


def _known(changes: dict[str, HarmChange]) -> dict[str, HarmChange]:
    if unknown := set(changes) - set(HARMS):
        raise ValueError(f"{min(unknown)} is none of {', '.join(HARMS)}")
    return changes


HarmChanges = Annotated[dict[str, HarmChange], AfterValidator(_known)]


def harms(changes: Mapping[str, HarmChange]) -> dict[str, Harm]:
    given = {name: change.model_dump(exclude_none=True) for name, change in changes.items()}
    changed = {name: harm._replace(**given.get(name, {})) for name, harm in HARMS.items()}
    return {name: harm for name, harm in changed.items() if harm.risk != "low"}
