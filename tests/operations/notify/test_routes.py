from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from quadwatch.domain.commands import EndReplay, Restored
from quadwatch.domain.errors import UsageError
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.operations.notify import acknowledgements, notification_log
from quadwatch.operations.notify.routing import Router
from quadwatch.settings import Settings
from quadwatch.settings.load import load
from support.desk import UNUSED, receivers

OVEN, KILN, CELLAR = "campus/alder/101/oven", "campus/alder/102/kiln", "campus/birch/1/cellar"
SHIFTS = receivers("day", "night") | {
    "routes": [
        {"building": "Alder", "hours": "working", "to": "day", "risk": ["medium", "high"]},
        {"building": "alder", "hours": "outside", "to": "night"},
    ]
}
LADDER = receivers("first", "second", "third") | {
    "routes": [{"name": "ladder", "to": "first", "escalate_to": ["second", "third"], "escalate_after": "10m"}]
}


@pytest.mark.parametrize(
    ("hours_on", "device", "receiver"),
    [(0, OVEN, "day"), (5, OVEN, "night"), (20, OVEN, "day"), (5 * 24, OVEN, "night"), (0, CELLAR, "default")],
)
def test_a_page_goes_by_building_and_hour(desk, hours_on, device, receiver):
    desk.now += hours_on * HOUR
    desk.start(**SHIFTS).hear(device, heat=99)
    assert desk.notifications() == [(receiver, "Act now")]


@pytest.mark.parametrize(
    ("match", "fits"),
    [
        ({"zone": "campus/alder/#"}, True),
        ({"zone": "campus/alder/10"}, False),
        ({"category": "Equipment", "kind": ["limit", "alarm"]}, True),
        ({"category": "safety"}, False),
        ({"building": "alder", "kind": "silent"}, False),
        ({"risk": "medium"}, False),
    ],
)
def test_all_that_a_route_names_must_fit(desk, match, fits):
    desk.start(**receivers("team"), routes=[{"to": "team"} | match]).hear(OVEN, heat=99)
    assert desk.notifications() == [("team" if fits else "default", "Act now")]


def test_a_building_s_name_fits_however_it_was_typed(desk):
    route = {"to": "team", "building": "BJO\N{COMBINING DIAERESIS}RK\N{NO-BREAK SPACE}hus ", "hours": "Working"}
    desk.start(**receivers("team"), routes=[route]).hear("campus/Björk hus/1/oven", heat=99)
    assert desk.notifications() == [("team", "Act now")]


def test_working_hours_follow_the_site_s_weekend_holidays_and_clock_changes():
    tz = ZoneInfo("Europe/Stockholm")
    router = Router(Settings(timezone=tz.key, working_hours="7:30-16:00", weekend="fri,sat", holidays="2026-03-30"))
    moment, shifts = datetime(2026, 3, 26, 12, tzinfo=tz).timestamp(), []
    for _ in range(4):
        moment = router.next_shift(moment)
        shifts.append(f"{datetime.fromtimestamp(moment, tz):%a %H:%M}")
    assert shifts == ["Thu 16:00", "Sun 07:30", "Sun 16:00", "Tue 07:30"]


def test_a_task_from_the_night_reaches_the_day_team_in_the_morning_and_once(desk):
    desk.now += 19 * HOUR
    desk.start(**SHIFTS).hear(OVEN, damp=99)
    desk.wait(59 * MINUTE)
    assert desk.notifications() == []
    desk.wait(2 * DAY, step=HOUR)
    assert desk.notifications() == [("day", "Handed over, to do")]


@pytest.mark.parametrize("is_acknowledged", [False, True])
def test_an_unanswered_page_is_handed_to_the_night(desk, is_acknowledged):
    desk.start(**SHIFTS).hear(OVEN, heat=99)
    if is_acknowledged:
        desk.acknowledge(desk.open()[0])
    desk.wait(6 * HOUR, step=HOUR)
    assert desk.notifications() == [("day", "Act now"), *[("night", "Handed over, act now")] * (not is_acknowledged)]


def test_an_escalation_survives_a_restart_and_stops_on_acknowledgement(desk):
    desk.start(**LADDER).hear(OVEN, heat=99)
    desk.wait(9 * MINUTE)
    assert desk.notifications() == [("first", "Act now")]
    desk.start(**LADDER).wait(MINUTE)
    assert desk.notifications() == [("second", "Unanswered, act now")]
    desk.acknowledge(incident := desk.open()[0])
    desk.start(**LADDER).wait(HOUR)
    desk.send(EndReplay(desk.now, "gateway"))
    assert desk.notifications() == [("first", "Resolved"), ("second", "Resolved")]
    assert [each.text for each in notification_log.of(desk.db, incident.id) if each.route] == [
        "Alert to first (route ladder)",
        "Escalated to second (route ladder)",
    ]


def test_reminders_go_to_all_who_were_reached_until_someone_acknowledges(desk):
    desk.start(**LADDER | {"routes": [LADDER["routes"][0] | {"remind_every": "15m"}]}).hear(OVEN, heat=99)
    desk.wait(30 * MINUTE)
    assert " ".join(name for name, _ in desk.notifications()) == "first second first second third first second third"
    desk.acknowledge(desk.open()[0])
    desk.wait(HOUR)
    assert desk.notifications() == []


def test_no_one_is_woken_for_trouble_that_has_stopped_or_is_silenced(desk):
    desk.start(**LADDER).hear(OVEN, heat=99)
    desk.hear(CELLAR, heat=99)
    desk.silence(device=CELLAR, ends_at=desk.now + HOUR)
    desk.wait(9 * MINUTE)
    desk.hear(OVEN, heat=20)
    desk.wait(2 * MINUTE)
    assert len(desk.open()) == 2
    desk.wait(48 * MINUTE)
    assert {name for name, _ in desk.notifications()} == {"first"}
    desk.wait(2 * MINUTE)
    assert desk.notifications() == [("second", "Unanswered, act now")]


def test_a_restored_backup_escalates_nothing_until_its_trouble_is_seen_again(desk):
    desk.start(**LADDER).hear(OVEN, heat=99)
    desk.take()
    desk.send(Restored(desk.now, "gateway"))
    desk.wait(30 * MINUTE)
    assert desk.notifications() == []
    desk.hear(OVEN, heat=99)
    desk.wait(10 * MINUTE)
    assert desk.notifications()[-2:] == [("first", "Act now"), ("second", "Unanswered, act now")]


def test_a_greater_risk_needs_a_new_acknowledgement(desk):
    routes = [LADDER["routes"][0] | {"risk": ["medium", "high"]}]
    desk.start(**LADDER | {"routes": routes}).hear(OVEN, damp=99)
    desk.acknowledge(desk.open()[0])
    desk.wait(15 * MINUTE)
    desk.hear(OVEN, heat=99)
    desk.wait(10 * MINUTE)
    assert desk.notifications() == [("first", "To do"), ("first", "Update, act now"), ("second", "Unanswered, act now")]


def test_a_second_acknowledgement_replaces_the_first_only_on_purpose(desk):
    desk.start().hear(OVEN, heat=99)
    [incident] = desk.open()
    desk.acknowledge(incident, "ada")
    desk.acknowledge(incident, "bo")
    assert acknowledgements.of(desk.db, incident)[0] == "ada"
    desk.acknowledge(incident, "bo", take_over=True)
    assert acknowledgements.of(desk.db, incident)[0] == "bo"


def test_in_a_storm_each_team_hears_only_of_its_own_building(desk):
    desk.start(**receivers("team"), routes=[{"to": "team", "building": "b58"}])
    for number in range(60):
        desk.hear(f"campus/b{number}/1/oven", heat=60 + number)
    desk.wait(MINUTE)
    assert any(len(each.devices) > 1 and "campus/b58/1/oven" in each.devices for each in desk.open())
    notifications = desk.take("apprise %")
    assert [
        (name, "b58" in notification["title"]) for name, notification in notifications if "b58" in str(notification)
    ] == [("team", True)]
    assert "b59" in notifications[-1][1]["title"]


def test_a_receiver_on_two_routes_gets_one_message(desk):
    desk.start(**receivers("team"), routes=[{"to": "team"}, {"to": "team", "kind": "limit"}]).hear(OVEN, heat=99)
    assert desk.notifications() == [("team", "Act now")]


def test_a_reload_keeps_the_escalation_and_passes_on_what_waited_for_a_removed_receiver(desk):
    desk.start(**LADDER).hear(OVEN, heat=99)
    routes = [{"name": "ladder", "to": "other", "escalate_to": "second", "escalate_after": "1h"}]
    desk.notifier.reconfigure(desk.settings(**receivers("other", "second"), routes=routes))
    desk.wait(10 * MINUTE)
    assert desk.notifications() == [("default", "Act now"), ("second", "Unanswered, act now")]
    assert [each.receiver for each in notification_log.of(desk.db, desk.open()[0].id)] == ["mqtt", "default", "second"]


def test_medium_incidents_go_as_one_digest_which_survives_a_restart(desk):
    settings = receivers("desk") | {"routes": [{"to": "desk", "digest": "07:30"}], "notify_risk": "medium"}
    desk.start(**settings).hear(OVEN, damp=99)
    desk.hear(CELLAR, damp=77)
    desk.silence(device="campus/cedar/1/shed", ends_at=desk.now + 9 * DAY)
    desk.hear("campus/cedar/1/shed", damp=99)
    desk.wait(HOUR)
    desk.hear(OVEN, damp=1)
    desk.wait(18 * HOUR, step=HOUR)
    assert desk.notifications() == []
    desk.start(**settings).wait(2 * DAY, step=HOUR)
    [(receiver, digest)] = desk.take("apprise %")
    assert (receiver, digest["title"]) == ("desk", "Digest: 2 incidents, 1 still open")
    assert [(text[:4], "cellar" in text) for text, _ in digest["lines"]] == [("Open", True), ("Over", False)]


def test_the_report_goes_once_a_week_and_takes_no_page(desk):
    settings = receivers("manager") | {"routes": [{"to": "manager", "weekly_report": "Tue 07:30"}]}
    desk.start(**settings).hear(OVEN, heat=99)
    desk.wait(19 * HOUR, step=HOUR)
    assert desk.notifications() == [("default", "Act now")]
    desk.start(**settings).wait(8 * DAY, step=6 * HOUR)
    assert desk.notifications() == [("manager", f"Report for the week to {day} January 2026") for day in (6, 13)]


def test_the_record_of_an_incident_keeps_its_start_and_its_latest(desk):
    desk.start(**receivers("team"), routes=[{"to": "team", "remind_every": "1m"}]).hear(OVEN, heat=99)
    desk.wait(3 * HOUR)
    told = notification_log.of(desk.db, desk.open()[0].id)
    assert (len(told), told[0].why, told[-1].time) == (
        notification_log.FIRST_KEPT + notification_log.LATEST_KEPT,
        "opened",
        desk.now,
    )


BASE = f'notify = "{UNUSED}"\n[[routes]]\n'


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('notify = "nosuch://s3cret@127.0.0.1"', "Apprise cannot use this URL"),
        ('notify = "mailto://s3cret:pa/ss@"', "%2F"),
        ('notify = "http://127.0.0.1/s3cret"', "use `webhook`"),
        ('heartbeat_url = "s3cret"', "http://"),
        (f'[receivers]\nteam = "{UNUSED}/s3cret"', "set `notify`"),
        (f'[receivers]\n"{UNUSED}/s3cret" = "team"', "a name has letters"),
        (f'[receivers]\nwebhook-1 = "{UNUSED}"', "a name has letters"),
        (f'{BASE}to = "{UNUSED}/s3cret"', "give the URL a name in [receivers]"),
        (f'{BASE}to = "nobody"', "not in [receivers]; there are: default"),
        (f'{BASE}to = "default"\nname = "{UNUSED}/s3cret"', "expected a name, and not a URL"),
        (f'{BASE}to = "default"\n"{UNUSED}/s3cret" = 1', "a URL is not a setting"),
        (f'{BASE}to = "default"\nkind = "limits"', "the nearest is limit"),
        (f'{BASE}to = "default"\nbulding = "alder"', "the nearest is building"),
        (f'{BASE}to = "default"\nescalate_to = "default"', "both escalate_to and escalate_after"),
        (f'{BASE}to = "default"\nremind_every = 15', "with its unit"),
        (f'{BASE}to = "default"\ndigest = "25:00"', "such as 07:30"),
        (f'{BASE}to = "default"\ndigest = "07:00"\nrisk = "high"', "cannot page"),
        (f'{BASE}to = "default"\nweekly_report = "07:00"', "one day and a time"),
        ('working_hours = "17:00-08:00"', "a later end"),
    ],
)
def test_bad_settings_are_refused_with_the_cause_and_without_the_url(tmp_path, logged, text, complaint):
    (config := tmp_path / "quadwatch.toml").write_text(text)
    with pytest.raises(UsageError) as refusal:
        load(config)
    assert complaint in str(refusal.value)
    assert "s3cret" not in str(refusal.value) + logged()
