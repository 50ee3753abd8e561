"""What each series measures and where it is, and an operator's corrections to that."""

from typing import Annotated, Any, get_args

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, ConfigDict, Field

from quadwatch.console.access import Commands, Live, Operator
from quadwatch.domain.corrections import UNKNOWN, Correct, Merge
from quadwatch.domain.meanings import Context, Role, Series
from quadwatch.domain.quantities import about
from quadwatch.domain.units import DIMENSION, spelled
from quadwatch.inventory.aliases import MAX_MERGES, WHOLE
from quadwatch.inventory.stated_parts import advice_on_parts, known_parts, part_called
from quadwatch.inventory.statements import PLACE_FACTS, SERIES_FACTS
from quadwatch.inventory.words import quantities
from quadwatch.operations.inventory import listing
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings.spreadsheet import checked

router = APIRouter(prefix="/inventory", tags=["inventory"])
Name = Annotated[str, Field(min_length=1, max_length=1000)]


class Partner(BaseModel):
    device: str
    attribute: str


class SeriesFacts(BaseModel):
    device: str
    attribute: str
    name: str | None
    building: str | None
    room: str | None
    quantity: str | None
    unit: str | None
    context: str | None
    role: str
    part: str | None
    source: str | None = Field(description="The highest authority behind the facts of the series.")
    sources: dict[str, str] = Field(description="Where each fact came from.")
    zone: str
    counter: bool
    sent_in: str | None = Field(description="The unit that it is sent in now, if that is converted to `unit`.")
    retained_only: bool
    partners: dict[str, Partner]
    disarmed: str | None = Field(description="Says so if it was an alarm, until someone confirms that it is none.")


class Words(BaseModel):
    quantities: dict[str, list[str]] = Field(description="Each with the units that it is known to be measured in.")
    contexts: list[str]
    roles: list[str]
    parts: list[str]


class Correction(BaseModel):
    """A fact that is left out stays as it is. Null takes a correction back, and "-" says that there is none."""

    model_config = ConfigDict(extra="forbid")
    device: Name
    attribute: Name | None = Field(None, description="Not needed for a name, a building or a room.")
    quantity: str | None = None
    unit: str | None = None
    context: str | None = None
    role: str | None = None
    part: str | None = None
    name: str | None = None
    building: str | None = None
    room: str | None = None


class Merger(BaseModel):
    model_config = ConfigDict(extra="forbid")
    device: Name = Field(description="The old name.")
    attribute: Name | None = Field(None, description="Only this series of it.")
    into: Name | None = Field(None, description="The present name. Without it, an earlier alias is taken back.")
    into_attribute: Name | None = None


@router.get("")
def list_series(
    live: Live,
    device: str | None = None,
    search: str = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 200,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> list[SeriesFacts]:
    """The series of one device, or of those whose names hold all the words of `search`. `limit` counts devices."""
    if device is not None:
        return _of_device(live, device)
    known = live.read(lambda pipeline: [*pipeline.registry.devices, *pipeline.inventory.retained()])
    names = sorted(name for name in known if all(word in name.lower() for word in search.lower().split()))
    return _series(live, names[offset : offset + limit])


@router.get("/words")
def list_words() -> Words:
    """The choices for a correction."""
    known = {
        quantity: [unit for unit in DIMENSION if about(quantity).is_measured_in(unit)] for quantity in quantities()
    }
    return Words(
        quantities=known, contexts=list(get_args(Context)), roles=list(get_args(Role)), parts=list(known_parts())
    )


@router.post("/corrections")
def correct(control: Commands, live: Live, operator: Operator, wish: Correction) -> list[SeriesFacts]:
    """It stands above all other sources, the spreadsheet included."""
    facts = checked_facts(wish.model_dump(exclude_unset=True, exclude={"device", "attribute"}))
    if not facts:
        raise HTTPException(400, "there is nothing to correct: give a quantity, a unit, a room or another fact")
    if wish.attribute is None and facts.keys() & SERIES_FACTS:
        raise HTTPException(400, f"name the attribute whose {min(facts.keys() & SERIES_FACTS)} this is")
    _require(_of_device(live, wish.device), wish.device, wish.attribute)
    if wish.attribute:
        check_unit(live, (wish.device, wish.attribute), facts)
    control.send(Correct(control.now(), operator, wish.device, wish.attribute, facts))
    live.outdate()
    return _of_device(live, wish.device)


@router.delete("/corrections")
def take_back(
    control: Commands, live: Live, operator: Operator, device: str, attribute: str | None = None
) -> list[SeriesFacts]:
    """Take back the corrections of a series or, with no attribute, those of the device's name and place."""
    _require(_of_device(live, device), device, attribute)
    facts = dict.fromkeys(SERIES_FACTS if attribute else PLACE_FACTS)
    control.send(Correct(control.now(), operator, device, attribute, facts))
    live.outdate()
    return _of_device(live, device)


@router.post("/merge")
def merge(control: Commands, live: Live, operator: Operator, wish: Merger) -> list[SeriesFacts]:
    """Join a renamed or replaced device to its past. What still comes under the old name counts for the new one."""
    old = wish.device, wish.attribute or WHOLE
    merged = live.read(lambda pipeline: set(pipeline.renaming.aliases.merged))
    if wish.into_attribute and not wish.attribute:
        raise HTTPException(400, "name the attribute that becomes into_attribute")
    if wish.into is None:
        if old not in merged:
            raise HTTPException(404, f"no operator has made {wish.device} an alias")
    elif (wish.into, wish.into_attribute or old[1]) == old:
        raise HTTPException(400, "the two names are the same")
    elif len(merged) >= MAX_MERGES:
        raise HTTPException(409, f"there are {MAX_MERGES} aliases already; put further ones in the spreadsheet")
    elif not _series(live, [wish.into]):  # one of the two must be known
        _require(_of_device(live, wish.device), wish.device, wish.attribute)
    control.send(Merge(control.now(), operator, wish.device, wish.into, wish.attribute, wish.into_attribute))
    live.outdate()
    return _series(live, [wish.into or wish.device])


def checked_facts(given: dict[str, str | None]) -> dict[str, str | None]:
    try:
        facts = {fact: checked(fact, text.strip()) if text and text.strip() else None for fact, text in given.items()}
    except ValueError as error:
        raise HTTPException(400, str(error)) from None
    if part := facts.get("part"):
        if not (known := part_called(part)):
            raise HTTPException(400, f"{part!r} is not a part; {advice_on_parts()}")
        facts["part"] = known
    return facts


def check_unit(live: Live, series: Series, facts: dict[str, str | None]) -> None:
    """With a wrong one, rules that compare in physical units would stop judging the series."""
    if facts.get("unit") in (None, UNKNOWN):
        return
    quantity = facts.get("quantity") or live.read(lambda pipeline: pipeline.inventory.meaning(*series).quantity)
    known, unit = about(quantity), spelled(facts["unit"] or "")
    if known.unit in DIMENSION and not known.is_measured_in(unit):
        units = ", ".join(each for each in (*DIMENSION, *known.also_in) if known.is_measured_in(each))
        raise HTTPException(400, f"{quantity} is not measured in {unit}; give one of {units}, or another quantity")


def _series(live: Live, names: list[str]) -> list[SeriesFacts]:
    def look(pipeline: Pipeline) -> list[dict[str, Any]]:
        inventory, devices = pipeline.inventory, pipeline.registry.devices
        disarmed = {(each.device, each.attribute): each.text for each in pipeline.disarming.unconfirmed()}
        lines = (line for name in names for line in listing.lines_of(inventory, devices, name))
        return [line | {"disarmed": disarmed.get((line["device"], line["attribute"]))} for line in lines]

    return [SeriesFacts(**line) for line in live.read(look)]


def _of_device(live: Live, name: str) -> list[SeriesFacts]:
    if not (series := _series(live, [name])) and not live.read(lambda pipeline: name in pipeline.registry.devices):
        raise HTTPException(404, f"no device is named {name}")
    return series


def _require(found: list[SeriesFacts], device: str, attribute: str | None) -> None:
    if attribute is not None and all(each.attribute != attribute for each in found):
        raise HTTPException(404, f"{device} has no attribute {attribute}")
