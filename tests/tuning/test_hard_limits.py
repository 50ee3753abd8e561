import random
from itertools import accumulate

import pytest

from quadwatch.detect.rules import evaluator
from quadwatch.domain.adjustments import Adjustment, Limit
from quadwatch.domain.commands import Adjust, EndReplay
from quadwatch.domain.corrections import Merge
from quadwatch.domain.events import Link, Start, Tick
from quadwatch.domain.times import DAY, HOUR, MINUTE
from support.engines import feed, opened_engine
from support.traffic import MONDAY, merged, message, opened, run_online

DEVICE = "campus/alder/101/box"
DELAYED = {"attribute": "level", "max": -15, "for": "15m"}
PER_HOUR = Limit(max=30, per_hour=True)


def readings(values, every=MINUTE, start=MONDAY):
    return [message(start + n * every, DEVICE, {"level": value}) for n, value in enumerate(values)]


def breaches(items, *limits):
    return [each for each in run_online(items, hard_limits=limits).incidents if each.kind == "limit"]


def test_a_door_opening_pages_no_one_and_a_failure_does():
    door, failure = [-10] * 10 + [-20] * 110, [-10] * 30
    first, *_ = alerts = breaches(readings(door * 5 + failure), DELAYED)
    assert len(opened(alerts)) == 1
    assert (first.starts_at, first.updated_at) == (MONDAY + 10 * HOUR, MONDAY + 10 * HOUR + 15 * MINUTE)
    assert first.summary.endswith("level -10, expected at most -15; outside for 15 min")
    assert len(opened(breaches(readings(door * 5 + failure), {"attribute": "level", "max": -15}))) == 6


def test_the_clock_completes_a_breach_when_no_reading_follows():
    (alert,) = breaches([*readings([-20, -10]), Tick(MONDAY + DAY)], DELAYED)
    assert (alert.risk, alert.updated_at) == ("high", MONDAY + 16 * MINUTE)


def test_a_breach_lasts_until_the_series_is_inside_by_the_margin():
    limit, values = {"attribute": "level", "max": 50, "margin": 2}, [51] + [49] * 200 + [48] * 20
    _, resolved = breaches(readings(values), limit)
    assert (resolved.status, resolved.ends_at) == ("resolved", MONDAY + 201 * MINUTE)


@pytest.mark.parametrize("seed", range(5))
def test_a_series_that_hovers_at_its_limit_pages_once(seed):
    rng = random.Random(seed)
    values = [-14.9] * 20 + [rng.gauss(-15, 0.2) for _ in range(600)] + [-20] * 90
    assert [alert.status for alert in breaches(readings(values), DELAYED)] == ["firing", "resolved"]


def test_a_slow_series_that_flaps_is_held_open_from_its_second_breach():
    alerts = breaches(readings([51, 49] * 40, every=20 * MINUTE), {"attribute": "level", "max": 50})
    assert [alert.status for alert in alerts] == ["firing", "resolved", "firing"]


def test_one_reading_inside_does_not_resolve_the_incident_of_a_slow_series():
    assert len(breaches(readings([51, 51, 49, 51], every=10 * MINUTE), {"attribute": "level", "max": 50})) == 1


def test_each_limit_of_a_series_has_its_own_delay():
    alerts = breaches(readings([-10] * 70), DELAYED | {"risk": "medium"}, DELAYED | {"for": "1h"})
    assert [(alert.risk, alert.updated_at - MONDAY) for alert in alerts] == [("medium", 15 * MINUTE), ("high", HOUR)]


def test_a_restart_leaves_time_for_the_queued_readings():
    back = MONDAY + HOUR
    before = [*readings([-10]), Start(back), Link(back + 1, up=True)]
    assert not breaches([*before, *readings([-10, -20], 1, back + 2), Tick(back + HOUR)], DELAYED)
    drops = [Link(back + n * 10, up=bool(n % 2)) for n in range(1, 60)]
    assert breaches([*before, *drops], DELAYED)[0].updated_at == back + MINUTE


def test_the_last_reading_of_a_replay_pages_no_one_once_live():
    live = MONDAY + DAY
    assert not breaches([*readings([-10]), Start(live), EndReplay(live, "gateway"), Tick(live + HOUR)], DELAYED)


def test_a_delay_goes_on_across_a_checkpoint(tmp_path):
    with opened_engine(tmp_path, hard_limits=[DELAYED]) as engine:
        assert not feed(engine, readings([-10] * 10))
        engine.checkpoint()
    with opened_engine(tmp_path, hard_limits=[DELAYED]) as engine:
        assert feed(engine, [Tick(MONDAY + HOUR)])[0].updated_at == MONDAY + 15 * MINUTE


@pytest.mark.parametrize("later", [[], [{"attribute": "level", "max": 100}]])
def test_a_removed_or_widened_limit_ends_its_breach_without_a_reading(tmp_path, later):
    with opened_engine(tmp_path, hard_limits=[{"attribute": "level", "max": 50}]) as engine:
        feed(engine, readings([60]))
        engine.checkpoint()
    with opened_engine(tmp_path, hard_limits=later) as engine:
        (alert,) = feed(engine, [Tick(MONDAY + 2 * MINUTE)])
    assert (alert.status, alert.resolution) == ("resolved", "the settings no longer watch for it")


def test_a_full_table_delays_nothing(monkeypatch):
    monkeypatch.setattr(evaluator, "MAX_EPISODES", 0)
    assert breaches(readings([-10]), DELAYED)[0].updated_at == MONDAY


def test_brackets_in_a_name_are_plain_text():
    assert breaches([message(MONDAY, DEVICE, {"Level[1]": 9})], {"attribute": "level[1]", "max": 5})


@pytest.mark.parametrize(
    ("values", "limit"),
    [
        (["inactive", "active"], {"max": 0}),
        (["active", "inactive"], {"min": 1}),
        (["72 °F {ok}", "91 °F {ok}"], {"max": 80}),
    ],
)
def test_a_limit_reads_building_automations_words(values, limit):
    (alert,) = breaches(readings(values), {"attribute": "level", **limit})
    assert alert.starts_at == MONDAY + MINUTE


def test_a_word_is_no_zero_to_a_limit_on_a_level():
    assert breaches(readings([20, "idle"]), {"attribute": "level", "min": 5}) == []


def test_a_limit_per_hour_is_on_a_counters_increase_and_takes_no_reset_or_backlog_for_use():
    limit = Adjust(MONDAY + DAY, "op", Adjustment(id="a", device=DEVICE, attribute="level", limit=PER_HOUR))
    uses = [1 + n % 2 for n in range(400)] + [20] * 3 + [1] * 30
    totals = [total + 5000 * (n < 200) - 300 * (n >= 200) for n, total in enumerate(accumulate(uses))]
    sent = readings(totals, every=10 * MINUTE)
    for late in sent[300:330]:
        late.received = sent[330].received - 1
    raised, resolved = breaches(merged(sent, [limit]))
    assert raised.updated_at == MONDAY + 4000 * MINUTE
    assert raised.summary.endswith("level 120 an hour, expected at most 30 an hour")
    assert resolved.status == "resolved"


def test_a_limit_per_hour_sees_each_reading_of_an_uploaded_backlog():
    limit = Adjust(MONDAY + DAY, "op", Adjustment(id="a", device=DEVICE, attribute="level", limit=PER_HOUR))
    totals = accumulate([1 + n % 2 for n in range(400)] + [20] * 3 + [1] * 30)
    taken = ((MONDAY + n * 10 * MINUTE, total) for n, total in enumerate(totals))
    uploaded = MONDAY + 4330 * MINUTE
    sent = [message(at if at < MONDAY + 3900 * MINUTE else uploaded, DEVICE, {"level": n, "ts": at}) for at, n in taken]
    assert [each.updated_at for each in opened(breaches(merged(sent, [limit])))] == [uploaded]


@pytest.mark.parametrize("is_operators", [False, True])
def test_a_limit_follows_its_series_to_another_name(is_operators):
    limit = Adjust(MONDAY - 1, "op", Adjustment(id="a", device=DEVICE, attribute="level", limit=Limit(max=5)))
    merge = Merge(MONDAY + 90, "op", DEVICE, "plant/tank", "level", "depth")
    later = message(MONDAY + 10 * MINUTE, "plant/tank", {"depth": 9})
    written = [] if is_operators else [{"device": DEVICE, "attribute": "level", "max": 5}]
    (alert,) = breaches([*[limit] * is_operators, *readings([1, 1]), merge, later], *written)
    assert alert.summary.endswith("depth 9, expected at most 5")
