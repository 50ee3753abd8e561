"""No finite readings may break the pipeline, whatever their names say that they are."""

import math
import random

import numpy as np
import pytest

from quadwatch.domain.events import Entry, TrainingEnded
from quadwatch.domain.models import RISK_JOB
from quadwatch.domain.times import DAY
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings import Settings
from support.models import office_model
from support.sensors import fed
from support.traffic import MONDAY, merged, message

DAYS = 30
DEVICES = {
    "office": ("room_temp_c", "heating_setpoint", "humidity", "co2", "pm25", "occupancy", "battery", "light_power_w"),
    "freezer": ("temperature", "temp_f", "smoke", "co_ppm"),
    "plant": ("boiler_supply_temp_c", "chw_supply_temp_f", "generator_kw", "fan_cmd", "fan_status"),
    "damper": ("damper_cmd", "damper_position", "outdoor_temp_c", "rain"),
    "meter": ("energy_kwh", "power_w", "water_m3", "gas_total"),
    "box": ("a", "b", "c", "d", "e", "f"),
}
SIZES = (5e-324, 1e-300, 1e-30, 1e-6, 1, 1, 20, 20, 900, 2**53, 1e19, 1e38, 1e200, 1.7e308)


def odd_series(rng):
    """Gives a function of the day."""
    size, other = rng.choice(SIZES) * rng.choice((1, 1, -1)), rng.choice((0, *SIZES))
    start, length = rng.uniform(1, DAYS - 3), rng.choice((0.05, 2, 99))
    return rng.choice(
        (
            lambda day: size,
            lambda day: size * (start < day < start + length),
            lambda day: size * rng.uniform(0.9, 1) * (day % 7 < 0.1 or start < day < start + 2),
            lambda day: other if start < day < start + length else size * math.sin(2 * math.pi * day),
            lambda day: size / DAYS * (day % (start + 1)),
            lambda day: size / DAYS * day if rng.random() < 0.99 else other,
            lambda day: size * 0.1 ** (day % 11),
            lambda day: rng.choice((size, other, 0, -size)),
        )
    )


def odd_device(name, attributes, rng):
    series, every, day = {each: odd_series(rng) for each in attributes}, rng.choice((1, 2)) / 24, 0.0
    while (day := day + rng.choices((every, 0, 1e-5, 1.5), (96, 2, 2, 0.3))[0]) < DAYS:
        yield message(MONDAY + day * DAY, f"site/a/1/{name}", {each: value(day) for each, value in series.items()})


@pytest.mark.sampled(1)
@pytest.mark.parametrize("seed", range(8))
def test_weeks_of_odd_series_break_nothing(seed):
    rng, pipeline = random.Random(seed), Pipeline(Settings(timezone="UTC"), lambda _: office_model())
    traffic = merged(*(list(odd_device(name, attributes, rng)) for name, attributes in DEVICES.items()))
    output = fed(pipeline, [TrainingEnded(MONDAY, RISK_JOB, "dart-1", "given")] * (seed % 2) + traffic)

    entries, history = [each for each in output.events if isinstance(each, Entry)], np.concatenate(output.history)
    assert not output.rejections and len(entries) == len(traffic)
    assert all(row.score is None or 0 <= row.score <= 1 for entry in entries for row in entry.rows)
    assert np.isfinite(history["low"]).sum() > len(traffic) and not (history["low"] > history["high"]).any()
    assert output.incidents
    for condition in (condition for incident in output.incidents for condition in incident.conditions):
        assert not {"nan", "inf", "-inf"} & set(condition.summary.split()), condition.summary
        assert all(map(math.isfinite, (*condition.features, condition.severity, condition.score)))
        assert all(each.low is None or each.high is None or each.low <= each.high for each in condition.evidence)
