"""Silence, outages, floods, and what is said, by whom and when."""

import random

import pytest

from quadwatch.domain.commands import ForgetDevice
from quadwatch.domain.events import Link, Loss, Tick
from quadwatch.domain.times import DAY, HOUR
from support.traffic import MONDAY, merged, message, office, opened, run_online, times

DEVICE = "campus/alder/101/sensor"
FAULT = MONDAY + 3 * DAY + 10 * HOUR
LATER = FAULT + 12 * DAY


def steady(device, days=4, every=600, off=(0, 0), body=None):
    phase = random.Random(device).uniform(0, every)
    moments = (time + phase for time in times(days, every))
    return [message(time, device, body or {"ok": 1}) for time in moments if not off[0] <= time < off[1]]


def others(days=4, every=600):
    return merged(*(steady(f"campus/birch/{room}/sensor", days, every) for room in range(4)))


def incidents(*streams, **settings):
    return opened(run_online(merged(*streams), **settings).incidents)


def kinds(*streams):
    return [incident.kind for incident in incidents(*streams)]


def test_a_silent_device_is_a_task_however_long_it_is_away():
    revisions = run_online(merged(others(5), steady(DEVICE, 5, off=(FAULT, FAULT + 12 * HOUR)))).incidents
    assert [(r.kind, r.status, r.risk) for r in revisions] == [
        ("silent", "firing", "medium"),
        ("silent", "resolved", "medium"),
    ]
    assert revisions[0].updated_at < FAULT + HOUR and revisions[0].devices == (DEVICE,)


def test_a_sensor_that_rests_at_night_is_missed_the_same_day():
    def daylight(off):
        return [m for m in steady(DEVICE, 17, off=off) if 6 < m.received % DAY / HOUR < 20]

    assert kinds(others(17), daylight((0, 0))) == []
    (incident,) = incidents(others(17), daylight((LATER, LATER + 7 * HOUR)))
    assert incident.kind == "silent" and "every hour at this time" in incident.summary


def test_a_flood_just_after_a_reconnect_is_not_taken_for_a_backlog():
    away = [Link(FAULT - HOUR, up=False), Link(FAULT, up=True)]
    flood = [message(FAULT + n / 10, DEVICE, {"ok": 1}) for n in range(1, 600)]
    assert kinds(away, steady(DEVICE, off=(FAULT - HOUR, FAULT)), flood) == ["ingest_gap", "flood"]


def test_the_only_device_can_be_silent():
    assert kinds(steady(DEVICE, off=(FAULT, FAULT + 3 * HOUR))) == ["silent"]


def test_commands_to_a_dead_device_do_not_end_its_silence():
    commands = [message(time, f"{DEVICE}/set", {"ok": 1}) for time in times(4, 900)]
    assert kinds(others(), steady(DEVICE, off=(FAULT, FAULT + 3 * HOUR)), commands) == ["silent"]


def test_400_devices_of_a_building_are_one_outage():
    off = (FAULT, FAULT + 8 * HOUR)
    building = [steady(f"campus/alder/{n // 5}/d{n % 5}", 4, (1800, 3600)[n % 2], off) for n in range(400)]
    revisions = run_online(merged(others(), *building)).incidents
    (outage,) = opened(revisions)
    assert (outage.kind, outage.risk, outage.zone, len(outage.devices)) == ("outage", "high", "campus/alder", 400)
    assert revisions[-1].status == "resolved"


def test_a_rooms_outage_names_the_room():
    room = [steady(f"campus/birch/9/d{n}", off=(FAULT, FAULT + 5 * HOUR)) for n in range(3)]
    assert [(i.kind, i.zone) for i in incidents(others(), *room)] == [("outage", "campus/birch/9")]


def test_a_device_that_does_not_come_back_from_an_outage_is_silent():
    room = [steady(f"campus/alder/9/d{n}", off=(FAULT, FAULT + (5 if n else 99) * HOUR)) for n in range(6)]
    outage, silent = incidents(others(), *room)
    assert (outage.kind, silent.kind, silent.devices) == ("outage", "silent", ("campus/alder/9/d0",))


@pytest.mark.parametrize("link", [[], [Link(FAULT, up=False), Link(FAULT + 6 * HOUR, up=True)]])
def test_a_broker_outage_is_one_gap_and_no_silent_device(link):
    site = [
        steady(f"campus/b{n % 3}/{n}/sensor", 4, (60, 600, 1800)[n % 3], (FAULT, FAULT + 6 * HOUR)) for n in range(12)
    ]
    revisions = run_online(merged(link, *site)).incidents
    assert [(r.kind, r.status) for r in revisions] == [("ingest_gap", "firing"), ("ingest_gap", "resolved")]


def test_lost_messages_are_a_gap():
    (gap,) = incidents(others(), [Loss(FAULT, "the broker's queue overflowed", 12)])
    assert gap.kind == "ingest_gap" and "12 messages lost" in gap.summary


def test_a_device_that_sleeps_at_night_and_at_weekends_is_quiet():
    awake = [message(time, DEVICE, {"ok": 1}) for time in times(23, 300) if office(time)]
    late = [i for i in incidents(others(23, 1800), awake) if i.starts_at > MONDAY + 2 * DAY]
    assert late == []


@pytest.mark.sampled(1)
@pytest.mark.parametrize("seed", range(5))
def test_a_rarely_used_door_is_quiet(seed):
    rng, time, door = random.Random(seed), MONDAY, []
    while (time := time + rng.expovariate(1 / (2 * DAY))) < MONDAY + 85 * DAY:
        door += [message(time, DEVICE, {"open": True}), message(time + rng.uniform(3, 40), DEVICE, {"open": False})]
    assert incidents(others(86, 3600), door) == []


def test_a_flood_is_one_high_incident():
    flood = [message(FAULT + n / 5, DEVICE, {"ok": 1}) for n in range(3000)]
    (incident,) = incidents(steady(DEVICE), flood)
    assert (incident.kind, incident.risk) == ("flood", "high")
    assert incident.starts_at < FAULT + 10


def test_a_device_that_always_sends_bursts_is_not_flooding():
    assert kinds([message(time + n / 10, f"{DEVICE}/a{n}", "1") for time in times(4, 1800) for n in range(80)]) == []


def test_off_schedule_traffic_is_caught():
    extra = [message(FAULT + n * 70, DEVICE, {"ok": 1}) for n in range(20)]
    assert kinds(steady(DEVICE), extra) == ["off_schedule"]


def test_a_device_that_also_reports_changes_is_not_off_schedule():
    rng = random.Random(1)
    bursts = [
        start + n * 40
        for start in (MONDAY + rng.uniform(0, 20 * DAY) for _ in range(60))
        for n in range(rng.randint(1, 9))
    ]
    assert kinds(steady(DEVICE, 20), [message(time, DEVICE, {"ok": 1}) for time in bursts]) == []


def test_an_odd_payload_size_is_caught():
    assert kinds(steady(DEVICE), [message(FAULT, DEVICE, '{"ok":' + " " * 5000 + "1}")]) == ["payload_size"]


def test_a_new_category_is_one_incident():
    def mode(time):
        return "fault" if time > FAULT else random.Random(time).choice(["heat", "idle"])

    (incident,) = incidents([message(time, DEVICE, {"mode": mode(time)}) for time in times(8)])
    assert incident.kind == "new_value" and '"fault"' in incident.summary and "idle" in incident.summary


def test_free_text_is_quiet():
    assert kinds([message(time, DEVICE, {"note": f"job {time}"}) for time in times(20)]) == []


def command(time, principal, attribute="brightness", device=DEVICE):
    body = {"principal": principal, "device": device, "message": "command", "attribute": attribute, "value": 60}
    return message(time, "campus/log", body)


def habits():
    return [command(time + 7, random.Random(time).choice(["ada", "bo"])) for time in times(20, 1800) if office(time)]


@pytest.mark.parametrize(
    ("odd", "kind"),
    [
        (command(LATER, "mallory"), "new_principal"),
        (command(LATER, "ada", "factory_reset"), "new_command"),
        (command(LATER + 17 * HOUR, "ada"), "odd_hour"),
        (command(LATER + 17 * HOUR, "mallory", "unlock"), "new_command"),
    ],
)
def test_an_unusual_principal_command_or_hour_is_one_incident(odd, kind):
    assert kinds(habits()) == []
    assert kinds(habits(), [odd]) == [kind]


def test_a_command_that_only_this_principal_never_sends_is_caught():
    caretaker = [command(time + 9, "cy", "unlock") for time in times(20, 3600) if office(time)]
    (incident,) = incidents(habits(), caretaker, [command(LATER, "ada", "unlock")])
    assert (incident.kind, incident.principal) == ("new_command", "ada")


def test_motion_at_night_is_caught():
    def moving(time):
        return (office(time) > 0 and random.Random(time).random() < 0.5) or time == LATER + 16 * HOUR

    assert kinds([message(time, DEVICE, {"motion": moving(time)}) for time in times(17)]) == ["odd_hour"]


def test_a_hard_limit_alerts_from_the_first_message_until_it_is_kept():
    readings = [
        message(MONDAY + n * HOUR, "campus/lab/1/freezer", {"Temperature": v}) for n, v in enumerate([-9, -8, -8, -20])
    ]
    limits = [{"attribute": "temperature", "device": "*/freezer", "max": -15}]
    first, last = run_online([*readings, Tick(MONDAY + 5 * HOUR)], hard_limits=limits).incidents
    assert (first.kind, first.risk, first.updated_at) == ("limit", "high", MONDAY)
    assert "-9, expected at most -15" in first.summary
    assert last.status == "resolved" and last.ends_at == MONDAY + 3 * HOUR


def test_a_new_device_is_news_only_in_a_settled_building():
    def newcomer(time):
        return [message(time, "campus/birch/7/rogue", {"ok": 1})]

    assert kinds(others(16, 3600), newcomer(FAULT)) == []
    assert kinds(others(16, 3600), newcomer(LATER)) == ["new_device"]


def test_a_relearned_device_is_not_new():
    relearn = ForgetDevice(LATER, "ada", "campus/birch/1/sensor", relearn=True)
    assert kinds(others(16, 3600), [relearn]) == []
