"""What a series' values say of it: °C or °F, a fraction or a percentage, a counter, room air or cold storage.

A series is sampled only while its name leaves such a question open, and for a week at most. What is decided stays,
so a room that overheats is still a room, and a freezer that thaws is still a freezer.
"""

from array import array
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from quadwatch.domain.meanings import Context, Meaning
from quadwatch.domain.quantities import LOGGER_CODES, about, with_trait
from quadwatch.domain.rows import Value
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.domain.units import FRACTION, convert
from quadwatch.inventory.naming import stem

FIRST_SAMPLES = 3  # taken as they come, so that units are known early
SAMPLE_EVERY, JUDGE_EVERY, LONGEST_SAMPLING = 30 * MINUTE, 6 * HOUR, 7 * DAY
FEWEST_SAMPLES = 8  # to judge how a series behaves over a day
POSSIBLE_TEMPERATURES = (-125.0, 400.0)  # in °C or °F
LARGEST_SAMPLE = 1e15
LARGEST_CODE = 9  # up to here, a whole number from an alarm is a code, and no concentration

ROOM_AIR, ROOM_SWING, ROOM_SHARE = (14.0, 29.0), 7.0, 0.9  # °C; K; of the samples
ROOM_AIR_F = (60.0, 84.0)  # narrower, since 58 is more often a chip or a tank in °C
HOTTEST_ROOM_SET_POINT = 40.0  # °C
# Whole numbers in these ranges are no air's temperature in degrees.
AIR_IN_REGISTERS = {"tenths of °C": (131, 350), "tenths of °F": (520, 950), "hundredths of °C": (1_000, 3_500)}
POSSIBLE_AIR = 130.0  # in °C or °F; a room that has always been hotter has neither unit
COLDEST_FRIDGE, WARMEST_FRIDGE = -12.0, 8.0  # °C; a still winter's day can pass for a fridge, but two seldom do
COLD_DRIFT, COLD_BLOCKS = 1.5, 4  # K between the medians of this many parts of the sample
COUNTER_FALLS = 0.1  # of its steps, which leaves room for a reset each midnight
TOTALS, SHARES, _FLAGS_OR_NUMBERS = with_trait("total"), with_trait("share"), with_trait("flag_or_number")
_SCALES = ("°C", "°F")


class Learned(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    unit: str | None = None
    context: Context | None = None
    is_counter: bool = False
    is_flag: bool | None = None


NOTHING_LEARNED = Learned()


class Sample(Struct, array_like=True, gc=False):
    began: float = 0.0
    next_sample: float = 0.0
    next_judgement: float = 0.0
    seen: int = 0
    flags: int = 0  # samples that were booleans or words
    numbers: bytes = b""  # doubles, packed to keep a large site's first day small

    def add(self, time: float, value: Value) -> bool:
        """Take a sample. True if it is time to judge."""
        self.began = self.began if self.seen else time
        self.seen += 1
        if isinstance(value, bool | str):
            self.flags += isinstance(value, bool) or value.lower() in ("on", "off", "true", "false", "wet", "dry")
        elif abs(value) < LARGEST_SAMPLE:
            self.numbers += array("d", [value]).tobytes()
        if self.seen < FIRST_SAMPLES:
            return False
        self.next_sample = time + SAMPLE_EVERY
        if time < self.next_judgement:
            return False
        self.next_judgement = time + JUDGE_EVERY - (time - self.began) % JUDGE_EVERY
        return True


@lru_cache(1_024)
def shared(learned: Learned) -> Learned:
    """One object for all that are equal."""
    return learned


def is_open(meaning: Meaning, learned: Learned) -> bool:
    """Whether values could still say something."""
    if meaning.role == "alarm" or meaning.quantity in _FLAGS_OR_NUMBERS:
        if learned.is_flag is None and not meaning.unit:
            return True
        if learned.is_flag:
            return False
    if meaning.quantity == "temperature":
        return not meaning.unit or (not meaning.context and meaning.role == "measured")
    if meaning.quantity in SHARES:
        return not meaning.unit or learned.unit == FRACTION  # a valve may only have stayed nearly shut
    return (meaning.quantity in TOTALS and not meaning.is_counter) or (
        meaning.quantity == "dew_point" and not meaning.unit
    )


def machines(meanings: Mapping[str, Meaning], samples: Mapping[str, Sample]) -> dict[str, Context | None]:
    """Of a device's temperatures, those that its other series show to be no room's, however mild they are.

    An idle machine is as warm as the room around it. None is for one that may yet turn out to be either.
    """
    temperatures = {name: each for name, each in meanings.items() if each.quantity == "temperature"}
    unplaced = [name for name, each in temperatures.items() if name in samples and not each.context]
    if not unplaced:
        return {}
    others = {each.quantity for each in meanings.values() if each.role == "measured"}
    if {"power", "voltage"} <= others and "humidity" not in others and len(temperatures) == 1:
        return {} if stem(unplaced[0]) else {unplaced[0]: "device"}  # a metering plug's own
    targets = {
        stem(name): array("d", samples[name].numbers)
        for name, each in meanings.items()
        if each.role == "set_point" and name in samples and each.quantity == "temperature"
    }
    found: dict[str, Context | None] = {}
    for name in unplaced:
        if target := targets.get(stem(name)):
            if (convert(max(target), meanings[name].unit, "°C") or 0) > HOTTEST_ROOM_SET_POINT and not min(target):
                found[name] = "plant"
            elif not any(target):  # switched off so far
                found[name] = None
    return found


def judge(
    sample: Sample, meaning: Meaning, learned: Learned, now: float, scale_nearby: str | None, if_mild: Context | None
) -> Learned:
    """`scale_nearby` is the unit of the device's other temperatures, or else of nearly all the site's.

    `if_mild` is what a temperature is of if it behaves like a room's.
    """
    values, age = array("d", sample.numbers).tolist(), now - sample.began
    if learned.is_flag is None and (meaning.role == "alarm" or meaning.quantity in _FLAGS_OR_NUMBERS):
        learned = replace(learned, is_flag=_is_flag(sample, values, meaning, age))
    if meaning.quantity in ("temperature", "dew_point"):
        low, high = POSSIBLE_TEMPERATURES
        codes = LOGGER_CODES | about("temperature").error_codes
        values = [value for value in values if value not in codes]
        if not meaning.unit and _is_air(meaning) and values and median(values) > POSSIBLE_AIR:
            return replace(learned, unit=_register_scale(values))
        if (
            not meaning.unit
            and meaning.context == "cold_storage"
            and len(values) >= FIRST_SAMPLES
            and median(values) < low
        ):
            return replace(learned, unit="°C" if any(value % 1 for value in values) else "tenths of °C")
        values = [value for value in values if low < value < high]
        learned = _temperature(values, meaning, learned, age, scale_nearby)
        if learned.context == "room" and not meaning.context:
            return replace(learned, context=None if meaning.part == "unheated" else if_mild)
        return learned
    if meaning.quantity in SHARES and not learned.is_flag and (not meaning.unit or learned.unit == FRACTION):
        return replace(learned, unit=_share_unit(values, meaning.quantity, age) or learned.unit)
    if meaning.quantity in TOTALS and age >= DAY and _counts_up(values):
        return replace(learned, is_counter=True)
    return learned


def _is_flag(sample: Sample, values: Sequence[float], meaning: Meaning, age: float) -> bool | None:
    levels = sum(value not in (0, 1) for value in values)
    if sample.flags or meaning.quantity == "problem":  # a fault code is still a fault
        return True
    if meaning.role == "alarm":  # decided at once, so that no later values can turn it into a measurement
        if meaning.quantity != "carbon_monoxide":
            levels = sum(value > LARGEST_CODE or bool(value % 1) for value in values if value not in (100, 255))
        return levels <= sample.seen / 2
    if meaning.quantity == "running":  # a `light` that is 0 all night may be a light level
        return False if levels >= FIRST_SAMPLES else True if age >= DAY else None
    return False if values else None


def _temperature(values: list[float], meaning: Meaning, learned: Learned, age: float, nearby: str | None) -> Learned:
    moving = len(set(values)) > 1  # a probe that has only said 0 shows nothing
    unit = meaning.unit
    if not unit:
        unit = _evident_scale(values, meaning) if len(values) >= FIRST_SAMPLES and any(values) else None
        if not unit and meaning.context and meaning.context != "device":
            unit = nearby
    has_a_day = age >= DAY and len(values) >= FEWEST_SAMPLES and moving
    if not unit and has_a_day:
        unit = _likely_scale(values, meaning, nearby)
    context = learned.context
    if unit and has_a_day and not meaning.context and meaning.role == "measured" and meaning.quantity == "temperature":
        context = _behaviour([convert(value, unit, "°C") or 0.0 for value in values], age)
    return replace(learned, unit=learned.unit if meaning.unit else unit, context=context)


def _is_air(meaning: Meaning) -> bool:
    """Whether its name says that it is air that people breathe. Supply air may be much hotter."""
    return meaning.context == "room" or meaning.part in ("return_air", "mixed_air")


def _register_scale(values: Sequence[float]) -> str | None:
    """None leaves it without a unit, so that no limit in degrees applies."""
    if len(values) < FIRST_SAMPLES or any(value % 1 for value in values):
        return None
    return next((unit for unit, (low, high) in AIR_IN_REGISTERS.items() if low <= median(values) <= high), None)


def _evident_scale(values: Sequence[float], meaning: Meaning) -> str | None:
    """The scale, if the other one would make no sense for such a series."""
    part = meaning.part or ""
    if part == "mixed_air":  # 30 is a hot day's in °C, and in °F a coil about to freeze
        celsius, fahrenheit = (5, 24), (45, 130)
    elif part == "incubator":
        celsius, fahrenheit = (15, 45), (80, 115)
    elif meaning.context == "room" or part.endswith("_air") or (meaning.role == "set_point" and not meaning.context):
        celsius, fahrenheit = (5, 32), (52, 130) if meaning.context else (0, 0)
    elif meaning.context == "cold_storage":
        celsius, fahrenheit = (-100, -14) if part != "fridge" else (0, 12), (30, 48) if part != "freezer" else (0, 0)
    elif meaning.context == "outdoor":
        celsius, fahrenheit = (0, 0), (52, 130)
    elif part.startswith("chilled_water"):
        celsius, fahrenheit = (2, 28), (36, 80)
    elif "hot_water" in part:
        celsius, fahrenheit = (10, 50), (115, 260)
    else:
        celsius, fahrenheit = (14, 31) if not meaning.context else (0, 0), (0, 0)
    middle = median(values)
    return next(
        (unit for unit, (low, high) in zip(_SCALES, (celsius, fahrenheit), strict=True) if low < middle < high), None
    )


def _likely_scale(values: Sequence[float], meaning: Meaning, nearby: str | None) -> str | None:
    middle = median(values)
    if meaning.context == "device":
        return "°C" if middle < 90 else "°F"
    if not meaning.context and _share_within(values, *ROOM_AIR_F) >= ROOM_SHARE:
        return "°F"
    if not meaning.context and middle > 48:
        return None
    if meaning.part == "freezer" and not nearby:
        return "°F" if -10 < middle < 12 else "°C"
    return nearby or ("°C" if max(values) < 100 else "°F")


def _behaviour(celsius: Sequence[float], age: float) -> Context | None:
    ordered, margin = sorted(celsius), len(celsius) // 20
    if _share_within(celsius, *ROOM_AIR) >= ROOM_SHARE and ordered[-1 - margin] - ordered[margin] <= ROOM_SWING:
        return "room"
    size, middle = len(celsius) // COLD_BLOCKS, median(celsius)
    blocks = [median(celsius[n * size : (n + 1) * size]) for n in range(COLD_BLOCKS)]
    is_long_enough = middle <= COLDEST_FRIDGE or age >= 2 * DAY
    if middle <= WARMEST_FRIDGE and is_long_enough and max(blocks) - min(blocks) <= COLD_DRIFT and _cycles(celsius):
        return "cold_storage"
    return None


def _cycles(values: Sequence[float]) -> bool:
    """A thermostat sends a reading across its usual level many times a day; the weather does so twice."""
    middle = median(values)
    sides = [value > middle for value in values if value != middle]
    return sum(a != b for a, b in pairwise(sides)) >= len(sides) / 5


def _share_unit(values: Sequence[float], quantity: str, age: float) -> str | None:
    if len(values) < FIRST_SAMPLES:
        return None
    if quantity == "battery":
        if 1 < median(values) < 15 and any(value % 1 for value in values):
            return "V"
        if 1000 < median(values) < 15000:
            return "mV"
    if sum(1.5 < value <= 100 for value in values) >= 2:
        return "%"
    is_fraction = all(0 <= value <= 1 for value in values) and any(0 < value < 1 for value in values)
    return FRACTION if is_fraction and (quantity != "position" or age >= DAY) else None


def _counts_up(values: Sequence[float]) -> bool:
    steps = [after - before for before, after in pairwise(values) if after != before]
    return len(steps) >= FEWEST_SAMPLES and sum(step < 0 for step in steps) <= COUNTER_FALLS * len(steps)


def _share_within(values: Sequence[float], low: float, high: float) -> float:
    return sum(low <= value <= high for value in values) / len(values)


def refined(meaning: Meaning, learned: Learned) -> Meaning:
    """A meaning with its gaps filled from what the values showed."""
    quantity, unit = meaning.quantity, meaning.unit or learned.unit
    if learned.is_flag and not meaning.unit and quantity in _FLAGS_OR_NUMBERS:
        if quantity == "power":
            return replace(meaning, quantity="running", role="status" if meaning.role == "measured" else meaning.role)
        if quantity == "battery":
            return replace(meaning, part="low_flag")
        return replace(meaning, role="alarm") if meaning.role == "measured" and quantity != "running" else meaning
    if learned.is_flag is False and quantity == "running":
        return replace(meaning, quantity=None, role="measured" if meaning.role == "status" else meaning.role)
    if learned.is_flag is False and quantity == "carbon_monoxide" and meaning.role in ("alarm", "measured"):
        return replace(meaning, unit=unit or "ppm", role="measured")
    if learned.is_flag is False and meaning.role == "alarm":
        return Meaning()
    if quantity == "battery" and unit in ("V", "mV"):
        return replace(meaning, quantity="voltage", unit=unit, part="battery")
    is_counter = meaning.is_counter or learned.is_counter
    return replace(meaning, unit=unit, context=meaning.context or learned.context, is_counter=is_counter)
