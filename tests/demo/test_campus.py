import json
from datetime import datetime
from statistics import mean
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from quadwatch.demo import story
from quadwatch.demo.campus import Campus
from quadwatch.demo.equipment import WATER_METER
from quadwatch.demo.faults import poisoning, traffic
from quadwatch.demo.label_log import poisoned_log
from quadwatch.demo.simulation import past
from quadwatch.domain.times import DAY, HOUR
from support.traffic import MONDAY


def test_the_seed_decides_the_campus():
    one, again, other = (list(Campus(seed).messages(MONDAY, MONDAY + HOUR)) for seed in (1, 1, 2))
    assert one == again != other


@settings(max_examples=25)
@given(st.floats(0, 7 * DAY), st.lists(st.floats(0, 40) | st.floats(0, 2 * HOUR), max_size=5))
def test_traffic_is_in_order_and_the_same_however_it_is_cut_up(into_week, cuts):
    campus, start = story.campus(1, ZoneInfo("Asia/Kolkata")), MONDAY + into_week
    faults = [*story.earlier(campus, start), *story.live(campus, start)]
    ends = [start + cut for cut in (*sorted(cuts), 2 * HOUR)]
    whole = list(traffic(campus, faults, start, ends[-1]))
    pieces = [each for span in zip([start, *ends], ends, strict=False) for each in traffic(campus, faults, *span)]
    assert whole == pieces == sorted(whole, key=lambda each: each.received)


def test_the_past_is_in_order_and_its_water_meter_never_runs_backwards():
    zone = ZoneInfo("Europe/Stockholm")
    messages = list(past(story.campus(1, zone), datetime(2026, 10, 28, tzinfo=zone).timestamp()))  # the clocks change
    assert messages == sorted(messages, key=lambda each: each.received)
    totals = [json.loads(each.payload)["water_total_litres"] for each in messages if each.topic == WATER_METER]
    assert totals == sorted(totals)
    assert totals[0] < totals[-1]


def test_rooms_follow_the_local_day_and_week():
    zone = ZoneInfo("America/Denver")
    workday, weekend, night = [], [], []
    for each in Campus(tz=zone, rooms=1).messages(MONDAY, MONDAY + 7 * DAY):
        if each.topic.endswith("/climate"):
            local = datetime.fromtimestamp(each.received, zone)
            part = night if not 8 <= local.hour < 20 else workday if local.weekday() < 5 else weekend
            part.append(json.loads(each.payload)["co2"])
    assert max(night) < 460
    assert mean(night) + 20 < mean(weekend) < mean(workday) - 50


def test_honest_labels_are_true_and_poisoned_ones_are_not():
    campus = Campus(rooms=1)
    room = campus.rooms[0]
    attack = poisoning(room, MONDAY, count=24, every=HOUR)
    verdicts = {
        (body["principal"], body["activity"] == room.activity(each.received))
        for each in traffic(campus, [attack], MONDAY, MONDAY + DAY)
        if each.topic.endswith("/feedback") and (body := json.loads(each.payload))
    }
    assert verdicts == {("User1", True), ("User2", True), ("User66", False)}


def test_the_poisoned_log_follows_the_recipe():
    rows = poisoned_log(1)
    assert len(rows) == 600
    assert mean(int(row["anomaly"]) for row in rows) == 0.35
    for row in rows:
        time = datetime.fromisoformat(row["timestamp"])
        is_late = row["activity"] in ("gathering", "convo/meeting") and not 8 <= time.hour < 19
        assert (time.year, time.month) == (2021, 11)
        assert int(row["anomaly"]) == (is_late or row["principal"] not in ("User1", "User2"))
    assert rows == poisoned_log(1) != poisoned_log(2)
