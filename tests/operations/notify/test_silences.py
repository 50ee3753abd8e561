import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from quadwatch.domain.errors import UsageError
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.operations.notify import notification_log, scopes, silence_schedules, silences
from quadwatch.operations.notify.silences import Silence
from quadwatch.settings import Settings
from support.console import Site

OVEN = "campus/cedar/105/oven"
STOCKHOLM = ZoneInfo("Europe/Stockholm")
FRIDAY = datetime(2026, 10, 23, 23, tzinfo=STOCKHOLM).timestamp()  # the clocks go back on the Sunday


def made(**fields):
    return Silence(**{"id": "s", "author": "ada", "reason": "works", "starts_at": 0, "ends_at": 1} | fields)


def turns(seconds, start=None, repeat=None, until=None):
    timing = silence_schedules.timing(seconds, start, repeat, until, FRIDAY, Settings(timezone=STOCKHOLM.key))
    silence, now, found = made(**timing), FRIDAY, []
    while (turn := silence.turn(now)) and len(found) < 3:
        start, end = (datetime.fromtimestamp(time, STOCKHOLM) for time in (turn.starts_at, turn.ends_at))
        found.append(f"{start:%a %d %H:%M}-{end:%H:%M}")
        now = turn.ends_at
    return found


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        ((8 * HOUR, "22:00", "daily"), ["Fri 23 22:00-06:00", "Sat 24 22:00-06:00", "Sun 25 22:00-06:00"]),
        ((HOUR, "08:00", "weekdays", "2026-10-28"), ["Mon 26 08:00-09:00", "Tue 27 08:00-09:00"]),
        ((HOUR, "tue 08:00", "weekly"), ["Tue 27 08:00-09:00", "Tue 03 08:00-09:00", "Tue 10 08:00-09:00"]),
        ((HOUR, "2026-11-01 06:00", "Mon, Wed", "2026-11-05"), ["Mon 02 06:00-07:00", "Wed 04 06:00-07:00"]),
        ((HOUR, "22:00"), ["Sat 24 22:00-23:00"]),
        ((HOUR, "2026-10-26T07:00:00Z"), ["Mon 26 08:00-09:00"]),
    ],
)
def test_when_a_silence_holds(plan, expected):
    assert turns(*plan) == expected


@pytest.mark.parametrize(
    ("plan", "complaint"),
    [
        ((DAY, "22:00", "daily"), "before the next begins"),
        ((HOUR, "soon"), "is not a time"),
        ((HOUR, "9999-12-31"), "more than a year"),
        ((HOUR, None, "monthly"), "repeats daily"),
        ((HOUR, None, None, "2026-11-01"), "only a silence that repeats"),
    ],
)
def test_a_plan_that_makes_no_sense_is_refused(plan, complaint):
    with pytest.raises(UsageError, match=complaint):
        turns(*plan)


def test_a_nightly_silence_holds_only_at_night_and_across_a_restart(desk):
    desk.start().silence("long", device="another", ends_at=desk.now + HOUR)
    desk.silence(zone="campus", **silence_schedules.timing(8 * HOUR, "22:00", "daily", None, desk.now, desk.settings()))
    assert [each.id for each in silences.active(desk.db, desk.now)] == ["long"]
    desk.hear("campus/alder/1/oven", heat=99)
    assert len(desk.alerts()) == 1
    desk.start().wait(DAY + 11 * HOUR, step=HOUR)
    desk.hear(OVEN, heat=99)
    desk.wait(7 * HOUR - MINUTE, step=HOUR)
    assert desk.alerts() == []
    desk.wait(MINUTE)
    [alert] = desk.alerts()
    assert [each.text for each in notification_log.of(desk.db, alert["id"])] == [
        "Held back: silenced by ada: works",
        "Alert to mqtt",
    ]


@pytest.fixture
def pipeline(desk):
    desk.start()
    for device in (OVEN, "campus/alder/105/oven", "campus/alder/106/kiln"):
        desk.hear(device, heat=1)
    return desk.engine.pipeline


def test_short_names_are_understood_or_refused_with_the_candidates(pipeline):
    for field, short, whole in [
        ("zone", "cedar/105", "campus/cedar/105"),
        ("zone", "Cedar", "campus/cedar"),
        ("device", "cedar/105 oven", OVEN),
        ("device", pipeline.inventory.title(OVEN), OVEN),
        ("building", "CEDAR", "cedar"),
        ("attribute", "Heat", "heat"),
        ("zone", "dar/105", "dar/105"),
    ]:
        assert scopes.spelled_out(pipeline, {field: short}) == {field: whole}
    for scope, complaint in [
        ({"zone": "105"}, "campus/alder/105 or campus/cedar/105"),
        ({"device": "oven"}, f"campus/alder/105/oven or {OVEN}"),
        ({"device": "cedar/105"}, f"is a zone.*{OVEN}"),
        ({"zone": OVEN}, "is not a zone"),
    ]:
        with pytest.raises(UsageError, match=complaint):
            scopes.spelled_out(pipeline, scope)


def test_a_silence_that_can_cover_nothing_says_why(pipeline):
    for scope, warning in [
        ({"zone": "cedar/105"}, "Did you mean campus/cedar/105?"),
        ({"device": "campus/cedar/105/ovn"}, f"Did you mean {OVEN}?"),
        ({"device": OVEN, "attribute": "heet"}, "Did you mean heat?"),
        ({"building": "rowan"}, "no building rowan"),
        ({"device": OVEN, "zone": "campus/alder"}, "No device fits"),
        ({"incident": "gone"}, "is not open"),
    ]:
        assert warning in scopes.doubt(pipeline, made(**scope))
    for scope in ({"kind": "silent"}, {"building": "cedar", "attribute": "heat"}, {"zone": "campus/alder"}):
        assert scopes.doubt(pipeline, made(**scope)) is None


def test_the_command_plans_lists_and_warns(tmp_path, broker):
    with Site(broker, tmp_path / "data") as site:
        site.incident(OVEN)
        why = "--for=1h", "--reason=works"
        said = site.run("silence", "--zone=cedar/105", "--attribute=heat", *why).stdout
        assert "zone campus/cedar/105 and attribute heat" in said and "covered: 1" in said
        planned = json.loads(
            site.run("silence", "--device=lift", "--from=tue 08:00", "--repeat=tue", *why, "--json").stdout
        )
        listed = site.run("silence")
        assert "repeated tue" in listed.stdout
        assert f"Warning for {planned['id']}: The gateway knows no device lift" in listed.stderr
        assert "over already" in site.run("silence", "--kind=limit", f"--from={yesterday()}", *why, expect=2).stderr
        assert "the nearest is silent" in site.run("silence", "--kind=silence", *why, expect=2).stderr
        site.run("silence", "--end", planned["id"])
        assert [each["in_force"] for each in site.get("/silences")] == [True]


def yesterday():
    return datetime.fromtimestamp(datetime.now().timestamp() - DAY).isoformat()
