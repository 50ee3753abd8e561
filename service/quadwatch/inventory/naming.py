"""What a series' name says that it measures. Unknown is better than wrong.

The attribute's own words come first. The names of its device and room fill in what they leave open: the
`temperature` of a freezer is cold storage, and the `power` of an inverter is solar.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import NamedTuple, cast

from quadwatch.domain.equipment import EQUIPMENT_KINDS
from quadwatch.domain.meanings import Context, Meaning, Role
from quadwatch.domain.quantities import about, quantity_of, with_trait
from quadwatch.domain.units import FRACTION, spelled
from quadwatch.inventory.pieces import filled
from quadwatch.inventory.words import CACHED_NAMES, Word, sections, words_of

Words = Sequence[Word]

AIR_QUALITY, WEATHER, CLIMATE = with_trait("air_quality"), with_trait("weather"), with_trait("climate")
LOADS = ("lighting", "fan", "return_fan", "pump", "generator", "plug")  # parts that are switched on and off
_DRIVES = ("fan", "return_fan", "pump")
_DAMPERS = {"outdoor": "outdoor_damper", "return": "return_damper", "exhaust": "exhaust_damper"}
_AIR_HANDLERS, _TERMINALS = ("air_handler", "rooftop_unit"), ("box", "fan_coil")
_WATERS = {"hot_water": "heating", "chilled_water": "cooling"}
_OF_AN_ACTUATOR = {"rh": {"part": "heating"}, "signal": {"role": "command"}}
_OF_A_WATER_PLANT = {"outlet": {"side": "supply"}, "inlet": {"side": "return"}}
_EQUIPMENT = (*LOADS, "solar")
_PLACES = ("sauna", "freezer", "fridge")
_OF_A_ROOM_TOO = ("heating", "cooling", "lighting", "plug", "solar", "freezer", "fridge")  # parts that are not plant
_CONTEXTS: tuple[Context, ...] = ("cold_storage", "outdoor", "room", "plant", "device")  # of several, the first counts
_ROLES: tuple[Role, ...] = ("set_point", "command", "status")
_RAISED = ("alarm", "detected", "triggered")
_WARNINGS = ("alarm", "detection")
_AFTER_HAZARD = ("sensor", "active", "value", "flag", "bool", "d", "de", "di", "ch", "channel", "zone", "button")
_BRACKETS = re.compile(r"[(\[]([^()\[\]]{1,16})[)\]]\s*$")


class Hints(NamedTuple):
    """What the names of a device and its room say. Many devices share one, so meanings are cached by it."""

    context: Context | None = None
    part: str | None = None
    medium: str | None = None
    space: str | None = None  # such as an incubator or a garage
    lists_alarms: bool = False  # each of its attributes is one
    subject: str = ""  # the words that stand in for an attribute such as `state` or `value`
    kind: str | None = None  # of the equipment that the series belongs to


@lru_cache(CACHED_NAMES)
def within(hints: Hints, kind: str | None, is_named: bool = True) -> Hints:
    """For a point of such equipment. An air handler on a roof is not outdoors, and a box is not its room's freezer."""
    if kind is None or not (medium := EQUIPMENT_KINDS[kind].medium):
        return hints
    part = hints.part if hints.part in (*_DRIVES, "damper", "domestic_hot_water") and kind != "fan_coil" else None
    medium = hints.medium if kind == "substation" and hints.medium in _WATERS else medium
    context: Context | None = hints.context if not is_named else None if kind in _TERMINALS else "plant"
    return hints._replace(context=context, part=part, medium=medium, kind=kind)


@lru_cache(CACHED_NAMES)
def hints_of(names: tuple[str, ...]) -> Hints:
    """`names` are those of the device, the most telling first, and lastly that of its room."""
    each_name = [_hints_of(name) for name in names]
    room = each_name[-1]
    if room.context == "device" or (room.context == "plant" and not room.medium):  # such as "Core 2" or "Motor lab"
        each_name[-1] = room._replace(context=None)
    subject = next((each.subject for each in each_name[:-1] if each.subject), "")
    if not subject and [word.says.get("quantity") for word in words_of(names[-1])] == ["temperature"]:
        subject = room.subject  # no room's name, as in printer/temperature/bed
    lists_alarms = "alarms" in map(str.lower, names[:-1]) and names[-1].lower() not in ("settings", "config")
    context, part, medium, space = (next((str(each[n]) for each in each_name if each[n]), None) for n in range(4))
    return Hints(cast(Context | None, context), part, medium, space, lists_alarms, subject)


@lru_cache(CACHED_NAMES)
def _hints_of(name: str) -> Hints:
    words = words_of(name)
    # That a device stands in a room does not make its temperature the air's.
    contexts, space = _said(words, "context"), _ranked(words, "space")
    if contexts[-1:] == ["room"]:  # a boardroom is no circuit board, and a freezer room no freezer
        return Hints(part="sauna" if "sauna" in _said(words, "part") else None, space=space, subject=_subject(words))
    context = _first(_CONTEXTS, [each for each in contexts if each != "room"])
    return Hints(
        cast(Context | None, context), _ranked(words, "part"), _ranked(words, "medium"), space, subject=_subject(words)
    )


def _subject(words: Words) -> str:
    is_telling = _read(words, Hints()).quantity or _first(LOADS, _said(words, "part"))
    return " ".join(word.text for word in words if word.says) if is_telling else ""


@lru_cache(CACHED_NAMES)
def meaning_of(attribute: str, hints: Hints, quantity: str | None = None, unit: str | None = None) -> Meaning:
    """`quantity` and `unit` are what is known from elsewhere. The name is then read in their light."""
    if (bracket := _BRACKETS.search(attribute)) and quantity_of(written := spelled(bracket[1].strip())):
        attribute, unit = attribute[: bracket.start()], unit or written
    words = words_of(attribute)
    if hints.subject and all(_is_plain(word) for word in words):
        words = (*words_of(hints.subject), *words)
    own = takewhile(lambda word: not word.text.isdigit(), reversed(words))  # after any tag
    is_qualified = any(len(word.text) > 1 and (not word.says or "component" in word.says) for word in own)
    return filled(_read(_with_suffix(_in_company(words, hints)), hints, quantity, unit), hints.kind, is_qualified)


def _in_company(words: Words, hints: Hints) -> Words:
    """A valve's `RH` is no humidity, nor its `signal` a radio's. A box holds its room below `Zone Temp Hi`."""
    if "unit" in (word.text for word in words):  # `Unit 2` is no setting
        pairs = pairwise([*words, Word("", {})])
        words = [Word("unit", {}) if word.text == "unit" and after.text.isdigit() else word for word, after in pairs]
    if "position" in _said(words, "implied") or "speed" in _said(words, "quantity"):
        return [Word(word.text, _OF_AN_ACTUATOR.get(word.text, word.says)) for word in words]
    if hints.kind and hints.medium in _WATERS:
        words = [Word(word.text, _OF_A_WATER_PLANT.get(word.text, word.says)) for word in words]
    is_bound = hints.kind in _TERMINALS and len(words) > 1 and "bound" in words[-1].says and not _said(words, "is")
    if is_bound and words[-2].says.get("quantity") == "temperature" and _said(words, "context")[-1:] == ["room"]:
        mode = "heating" if words[-1].says["bound"] == "low" else "cooling"
        return (*words[:-1], Word(words[-1].text, {"role": "set_point", "part": mode}))
    return words


def _with_suffix(words: Words) -> Words:
    """After something that is switched, `-C` is its command and `-S` its status. After one that is driven, `-O` is."""
    *before, last = [word for word in words if not word.text.isdigit() and word.text not in ("vfd", "vsd")] or [
        Word("", {})
    ]
    if not before or not (role := last.says.get("suffix")):
        return words
    says = before[-1].says
    if "letter" in last.says:
        is_driven = _driven(before) or says.get("implied") == "position" or says.get("quantity") == "speed"
        return (*words[:-1], Word(last.text, last.says | {"role": role})) if is_driven else words
    is_unit = says.keys() & {"equipment", "initials"} and says.get("equipment") not in ("cold_store", "meter")
    if says.get("part") in LOADS or is_unit:
        return (*words[:-1], Word(role, {"role": role, "implied": "running"}))
    return (*words[:-1], Word(role, {"role": role})) if says.get("quantity") == "occupancy" else words


def _driven(words: Words) -> str | None:
    parts = [part for part in _said(words, "part") if part.endswith("damper") or part in (*_WATERS.values(), *_DRIVES)]
    return parts[-1] if parts else None


def is_bare_light(attribute: str) -> bool:
    return [word.text for word in words_of(attribute) if not _is_filler(word)] in (["light"], ["licht"], ["lumiere"])


def is_ducted(part: str | None) -> bool:
    return part is not None and part.endswith(("_air", "_supply", "_return"))


@lru_cache(CACHED_NAMES)
def stem(attribute: str) -> frozenset[str]:
    """The words that tell a series from others of its kind: `supply_fan_cmd` and `SupplyFanStatus` share theirs."""
    kind = {"role", "quantity", "letter", "unit", "doubtful_unit", "is"}
    return frozenset(
        meant
        for word in words_of(attribute)
        for meant in {word.says.get("part"), word.says.get("side")} - {None} or {word.text}
        if meant
        if word.says.get("implied") not in ("running", "current")
        and ("part" in word.says or not kind & word.says.keys())
    )


def _read(words: Words, hints: Hints, given: str | None = None, unit: str | None = None) -> Meaning:
    kinds, roles = _said(words, "is"), _said(words, "role")
    named = _named_quantity(words)
    if (given or named) == "battery" or "battery" in _said(words, "quantity"):
        return _battery(words, given or named, unit or _unit(words, named))
    if "housekeeping" in roles and (given or named) not in ("temperature", "power", "current"):
        is_signal = named == "signal_strength"
        return Meaning(given or (named if is_signal else None), unit, "device", "housekeeping")
    if not unit and (hazard := _hazard(words, hints)) and given in (None, hazard):
        return Meaning(hazard, role="alarm")
    role = cast(Role, _first(_ROLES, roles) or "measured")
    if hints.lists_alarms and not (given or unit or "total" in kinds) and role != "set_point":
        return Meaning("problem", role="alarm")
    if "setting" in kinds or (
        named in CLIMATE and _is_bound(words)
    ):  # whatever it measures, the limits of a room or a cold store are not for it
        return Meaning(given, unit, role="set_point" if role == "set_point" else "measured")
    unit = unit or _unit(words, given or named)
    quantity = given or (named if named and about(named).fits(unit) else quantity_of(unit))
    if quantity in (None, "volume") and ("total" in kinds or quantity):
        quantity = _metered(words, hints) or quantity
        unit = unit or _unit(words, quantity)
    part = _part(words, hints, quantity)
    if not quantity and not unit and part in LOADS and _is_switch(words):
        quantity = "running"
    if not quantity and not unit and role in ("command", "status") and _is_unit_itself(words, hints):
        quantity, part = "running", None
    is_of_air = (part or "").endswith("_air") or hints.kind in _TERMINALS or "room" in _said(words, "context")
    if not quantity and not unit and role == "set_point" and (part in ("heating", "cooling") or is_of_air):
        quantity = "temperature"
    is_modulated = _driven(words) and "request" not in kinds and unit in (None, "%")
    if not quantity and is_modulated and (unit or (role == "command" and hints.kind and part not in _DRIVES)):
        quantity = "position"
    if quantity == "position" and part in _DRIVES and not given:
        quantity = "speed"
    if quantity == "running" and part in _WATERS and "equipment" in words[0].says and part != _ranked(words, "part"):
        part = None
    if role == "status" and quantity not in ("running", "position", "speed", None):
        role = "measured"
    elif role == "measured" and quantity == "running":
        role = "status"
    if not unit and "fraction" in kinds and quantity in ("position", "humidity"):
        unit = FRACTION
    context = _context(words, hints, quantity, part)
    part = part or _space(words, hints, quantity, context)
    return Meaning(quantity, unit or about(quantity).usual_unit, context, role, part)


def _named_quantity(words: Words) -> str | None:
    if named := _said(words, "quantity"):
        # In `occupied_heating_setpoint` and `occ_cmd`, occupancy is when the value holds.
        if named[-1] != "occupancy" or "set_point" not in _said(words, "role"):
            return named[-1]
        return named[-2] if len(named) > 1 else "temperature"
    is_placed = any(word.says.keys() & {"context", "part", "side", "medium"} for word in words)
    # A letter before a number is a tag, such as the pump `p1`, unless it is a probe's: `t1`.
    lone = [word for word, after in pairwise([*words, Word("", {})]) if word.text == "t" or not after.text.isdigit()]
    if lone and lone[-1].text == "f" and not any(each.endswith("_air") for each in _said(lone[-2:], "part")):
        del lone[-1]  # `SA-F` is a flow, and `HWS_F` is in °F
    if is_placed and (letters := _said(lone, "letter")) and (letters[-1] != "position" or _driven(words)):
        return letters[-1]
    implied = _said(words, "implied")
    if "current" in implied:  # more often than not, it means "present"
        after = words[[word.text for word in words].index("current") + 1 :]
        if any(len(word.text) > 2 and not word.text.isdigit() for word in after):
            implied = [each for each in implied if each != "current"]
    if implied and not (implied[-1] == "temperature" and _first(LOADS, _said(words, "part"))):
        return "position" if "position" in implied else implied[-1]
    return None


def _hazard(words: Words, hints: Hints) -> str | None:
    """What a flag warns of. `smoke_density` and `fire_damper` go on to name something else, and so do not."""
    kinds = _said(words, "is")
    if "setting" in kinds or "total" in kinds or _first(("set_point", "command"), _said(words, "role")):
        return None
    marks = [n for n, word in enumerate(words) if "hazard" in word.says or word.says.get("is") in _WARNINGS]
    is_warning = _first(_WARNINGS, kinds)  # then the tag of what it guards may follow, as in `Smoke Detector AHU-1`
    after = words[marks[-1] + 1 :] if marks else ()
    after = [word for word in after if not (is_warning and word.says.get("equipment") in (*_AIR_HANDLERS, *_TERMINALS))]
    if not marks or not all(map(_may_follow_hazard, after)):
        return None
    if any(word.text in ("fault", "failure", "fail", "problem") for word in words):
        return "problem"
    hazards, quantities = _said(words, "hazard"), _said(words, "quantity")
    is_bare = all(words[n].text in ("gas", "gaz", "fire") for n in marks)
    if is_bare and ("fuel" in kinds or (hazards == ["gas"] and hints.medium == "hot_water")):
        return None
    if hazards:
        last = max(n for n, word in enumerate(words) if "hazard" in word.says)
        if any(word.says.keys() & {"part", "quantity"} for word in words[last + 1 :]):
            return "problem" if "alarm" in kinds else None  # such as `fire_pump_alarm`
        return "gas" if "gas" in hazards else hazards[-1]
    if quantities in (["carbon_monoxide"], ["moisture"]):
        return quantities[0]
    return "problem" if "alarm" in kinds else None


def _may_follow_hazard(word: Word) -> bool:
    is_harmless = word.text in _AFTER_HAZARD or word.text.isdigit()
    return is_harmless or word.says.get("role") == "status" or word.says.get("medium") == "water"


def _battery(words: Words, quantity: str | None, unit: str | None) -> Meaning:
    kinds = _said(words, "is")
    if not about(quantity).fits(unit):
        quantity = quantity_of(unit)
    if quantity != "battery":
        is_housekeeping = quantity not in ("temperature", "power", "current", "energy")
        return Meaning(quantity, unit, "device", "housekeeping" if is_housekeeping else "measured", "battery")
    if any(word.text == "ok" for word in words):
        return Meaning("battery", None, "device", "housekeeping", "ok_flag")
    if "setting" in kinds:
        return Meaning(context="device", role="housekeeping", part="battery")
    is_flag = not unit and ("low" in kinds or "alarm" in kinds)
    return Meaning("battery", unit, "device", "housekeeping", "low_flag" if is_flag else None)


def _unit(words: Words, quantity: str | None) -> str | None:
    last = _last([word for word in words if word.says.get("role") != "set_point"])
    if last and (unit := last.says.get("unit")):
        return unit
    doubtful = last.says.get("doubtful_unit") if last else None
    if quantity and quantity_of(doubtful) and about(quantity).is_measured_in(doubtful):
        return doubtful
    # A unit may also lead, as in `kwh_total`.
    return next((unit for unit in _said(words, "unit") if unit in ("kWh", "Wh", "kW", "°C", "°F", "lx", "ppm")), None)


def _metered(words: Words, hints: Hints) -> str | None:
    if "gas" in _said(words, "hazard") or "gas" in hints.subject.split():
        return "gas"
    return "water" if (_ranked(words, "medium") or hints.medium) == "water" else None


def _part(words: Words, hints: Hints, quantity: str | None) -> str | None:
    if quantity in ("temperature", "pressure"):  # beside a fan or a pump, it is of what they move
        rest = [word for word in words if word.says.get("part") not in _DRIVES]
        words = rest if _said(rest, "part") or _said(rest, "context")[-1:] == ["room"] else words
    part, side, medium = _ranked(words, "part"), _ranked(words, "side"), _ranked(words, "medium")
    if part == "damper" or (part == "fan" and hints.kind in _AIR_HANDLERS):
        return _by_stream(words, part)
    if quantity == "position" and not part and hints.kind in _AIR_HANDLERS and "outdoor" in _said(words, "stream"):
        return "outdoor_damper"
    if side and hints.kind == "chiller" and "condenser" in _said(words, "component"):
        return "condenser_water"
    coil = _first(("heating", "cooling"), _said(words, "part"))
    is_reading = quantity == "temperature" and "set_point" not in _said(words, "role")
    if coil and is_reading and hints.kind in _AIR_HANDLERS and (part == "supply_air" or (side and medium == "air")):
        return coil  # the air that leaves one coil is not yet the supply
    if quantity == "position" and "position" in _said(words, "implied") and part not in ("heating", "cooling"):
        water = medium if medium in _WATERS else (part or "").rpartition("_")[0]
        if water in _WATERS and "bypass" not in _said(words, "component"):
            return _WATERS[water]
    if side and part in (None, "heating", "cooling") and quantity not in ("voltage", "current", "power", "frequency"):
        if medium in (None, "water"):
            hinted = {"heating": "hot_water", "cooling": "chilled_water"}.get(part or "", hints.medium)
            medium = (
                "air" if quantity in ("humidity", *AIR_QUALITY) else hinted if hinted != "air" or not medium else None
            )
        return {"air": f"{side}_air", "water": side, None: side}.get(medium, f"{medium}_{side}")
    if part == "hot_water_supply" and (medium or hints.medium) == "chilled_water":
        return "chilled_water_supply"
    if part or medium in ("hot_water", "chilled_water"):
        return part or medium
    if quantity in CLIMATE:
        return hints.part if hints.part in (*_PLACES, "domestic_hot_water") and not _is_elsewhere(words) else None
    is_of_equipment = quantity in (None, "power", "energy", "current", "voltage", "frequency", "speed", "running")
    if quantity == "position":
        return hints.part if hints.part in ("heating", "cooling", "damper") else None
    return hints.part if is_of_equipment and hints.part in (*_EQUIPMENT, *_PLACES) else None


def _by_stream(words: Words, part: str) -> str:
    """A damper is known by the air that it lets through. An air handler's `fan` is the one that supplies."""
    streams = {*_said(words, "context"), *_said(words, "side"), *_said(words, "stream")}
    if part == "fan":
        return "return_fan" if streams & {"return", "exhaust"} else part
    if "bypass" in _said(words, "component") or _said(words, "hazard"):
        return "other_damper"
    if "supply" in streams and not streams & _DAMPERS.keys():
        return "supply_air"
    return next((damper for stream, damper in _DAMPERS.items() if stream in streams), part)


def _is_unit_itself(words: Words, hints: Hints) -> bool:
    """Whether a command or a status names nothing but its equipment, as `Chiller 2 Status` does."""
    rest = [word for word in words if not (word.text.isdigit() or _is_filler(word) or "role" in word.says)]
    return bool(hints.kind) and all("equipment" in word.says or word.text == "unit" for word in rest)


def _context(words: Words, hints: Hints, quantity: str | None, part: str | None) -> Context | None:
    named = cast(Context | None, _first(_CONTEXTS, _said(words, "context")))
    if quantity in WEATHER:
        return "outdoor"
    if part == "sauna":
        return "plant"
    if quantity not in (*CLIMATE, *AIR_QUALITY):
        is_plant = (part and part not in _OF_A_ROOM_TOO) or "plant" in (named, hints.context)
        return named if named in ("room", "outdoor") else "plant" if is_plant else None
    is_plant = bool(part and part not in _OF_A_ROOM_TOO) or _ranked(words, "medium") == "water"
    if "cold_storage" in (named, hints.context) and not _is_elsewhere(words):
        return "plant" if is_plant or "plant" in _said(words, "context") else "cold_storage"
    if named == "room" and (is_plant or "plant" in _said(words, "context")):  # such as `zone_supply_temp`
        return "room" if not part and _said(words, "context")[-1] == "room" else "plant"
    if named or is_plant:
        return named if named == "outdoor" or not is_plant else "plant"
    if any(word.text in ("dry_bulb", "drybulb") for word in words):
        return hints.context or "outdoor"
    if quantity in AIR_QUALITY:
        return hints.context if hints.context in ("outdoor", "plant") else "room"
    is_ambient = any(word.text in ("ambient", "ambiente", "tamb") for word in words)  # around a device, and not in it
    return None if hints.context == "cold_storage" or (hints.context == "device" and is_ambient) else hints.context


def _space(words: Words, hints: Hints, quantity: str | None, context: Context | None) -> str | None:
    space = _ranked(words, "space") or hints.space
    is_inside = context == "plant" and not _is_elsewhere(words) if space == "incubator" else context in (None, "room")
    return space if is_inside and quantity in (*CLIMATE, *AIR_QUALITY) else None


def _is_elsewhere(words: Words) -> bool:
    """Whether a cold store's or a sauna's reading is of its surroundings or its electronics."""
    if "cold_storage" in _said(words, "context"):
        return False
    around = ("room", "ambient", "ambiente", "raum", "cpu", "chip", "board", "pcb", "device_temperature", "esp_32")
    return any(word.text in around or word.says.get("context") == "outdoor" for word in words)


def _is_bound(words: Words) -> bool:
    """`room_temp_hi` and `alarm_high_temp` are a device's own limits. A `high_temp_loop` or `low_zone_temp` is not."""
    sides, last = _said(words, "bound"), _last(words)
    return bool(sides and last and ("bound" in last.says or "alarm" in _said(words, "is")))


def _is_switch(words: Words) -> bool:
    """`fan`, `pump_2_cmd` and `light_state` are on or off."""
    last = _last(words)
    if last is None:
        return False
    return last.says.get("role") in ("command", "status") or last.says.get("part") in LOADS or last.text == "on"


def _last(words: Words) -> Word | None:
    return next((word for word in reversed(words) if not word.text.isdigit() and not _is_filler(word)), None)


def _is_plain(word: Word) -> bool:
    return _is_filler(word) or word.says.get("role") in ("status", "set_point") or word.text in _RAISED


def _is_filler(word: Word) -> bool:
    return word.says.get("is") == "filler"


def _said(words: Words, section: str) -> list[str]:
    return [word.says[section] for word in words if section in word.says]


def _ranked(words: Words, section: str) -> str | None:
    return _first(tuple(sections()[section]), _said(words, section))


def _first(ranking: Sequence[str], found: Sequence[str]) -> str | None:
    return next((each for each in ranking if each in found), None)
