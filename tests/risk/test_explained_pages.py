"""A series that no rule covers pages when it is far out, unless its set point or its space explains that."""

import math
import random

import pytest

from quadwatch.domain.times import DAY, HOUR, MINUTE
from support.traffic import MONDAY, message, run_online

CHANGE = 10 * DAY


def pages(device, name, after, **others):
    rng, items = random.Random(1), []
    for t in range(0, int(CHANGE + 6 * HOUR), int(10 * MINUTE)):
        value = (after if t >= CHANGE else 16 + math.sin(2 * math.pi * t / DAY)) + rng.gauss(0, 0.1)
        body = {name: round(value, 2)} | {key: given * (t >= CHANGE) for key, given in others.items()}
        items.append(message(MONDAY + t, device, body))
    return [each for each in run_online(items).incidents if each.risk == "high"]


@pytest.mark.parametrize(("target", "is_paged"), [(60, False), (30, True)])
def test_a_series_at_its_set_point_pages_no_one(target, is_paged):
    assert bool(pages("shop/rig", "x3", 60, x3_target=target)) == is_paged


@pytest.mark.parametrize(("after", "is_paged"), [(6, False), (60, True)])
def test_a_garage_pages_for_heat_and_not_for_a_cold_spell(after, is_paged):
    assert bool(pages("home/garage", "temperature", after)) == is_paged
