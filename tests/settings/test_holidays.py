from datetime import UTC, date, datetime

import pytest

from quadwatch.domain.calendar import HOLIDAY, WEEKEND, WORKDAY, Calendar
from quadwatch.domain.errors import UsageError
from quadwatch.settings.load import load

EVENTS = [
    "DTSTART;VALUE=DATE:20260216\nDTEND;VALUE=DATE:20260218",
    "DTSTART;VALUE=DATE:20201225\nRRULE:FREQ=YEARLY",
    "DTSTART:20260304T100000Z\nDTEND:20260304T110000Z",
    "DTSTART:20260501T000000\nDTEND:20260501T235900",
    "DTSTART;VALUE=DATE:20260601\nSTATUS:CANCELLED",
]


def days(tmp_path, text):
    (tmp_path / "settings.toml").write_text(f"holidays = {text}")
    return sorted(day.isoformat() for day in load(tmp_path / "settings.toml").holidays if day.year == 2026)


def test_dates_and_ranges(tmp_path):
    assert days(tmp_path, '[2026-05-01, "2026-12-24..2026-12-25"]') == ["2026-05-01", "2026-12-24", "2026-12-25"]


def test_a_variable_lists_them_with_commas(monkeypatch):
    monkeypatch.setenv("QUADWATCH_HOLIDAYS", "2026-05-01, 2026-06-06")
    assert load().holidays == {date(2026, 5, 1), date(2026, 6, 6)}


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_calendar_gives_its_whole_days_and_their_repeats(tmp_path, start, line_end):
    events = "".join(f"BEGIN:VEVENT\nUID:{n}\n{event}\nEND:VEVENT\n" for n, event in enumerate(EVENTS))
    (tmp_path / "terms.ics").write_text(
        f"{start}BEGIN:VCALENDAR\nVERSION:2.0\n{events}END:VCALENDAR\n", newline=line_end
    )
    assert days(tmp_path, '["terms.ics"]') == ["2026-02-16", "2026-02-17", "2026-05-01", "2026-12-25"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [('["01/05/2026"]', "YYYY-MM-DD"), ('["2026-05-02..2026-05-01"]', "forward"), ('["none.ics"]', "cannot read")],
)
def test_a_bad_holiday_names_the_cause(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        days(tmp_path, text)


def test_the_calendar_knows_each_kind_of_day():
    calendar = Calendar(UTC, [date(2026, 5, 1)])
    slots = [calendar.slot(datetime(2026, 5, day, 6, 30, tzinfo=UTC).timestamp()) for day in (1, 2, 4)]
    assert slots == [24 * kind + 6.5 for kind in (HOLIDAY, WEEKEND, WORKDAY)]


def calendar(tmp_path, event):
    (tmp_path / "c.ics").write_text(
        f"BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:Yule\n{event}\nEND:VEVENT\nEND:VCALENDAR\n"
    )
    return days(tmp_path, '["c.ics"]\ntimezone = "Europe/Stockholm"')


@pytest.mark.parametrize(
    "event",
    [
        "DTSTART:20261224T230000Z\nDTEND:20261225T230000Z",
        "DTSTART:20261224T230000Z  \nDTEND:20261225T230000Z ",
        "DTSTART:20251224T230000Z\nDURATION:P1D\nRRULE:FREQ=YEARLY",
        "DTSTART:20261225T000000Z\nDTEND:20261226T000000Z",
        "DTSTART:20261225T000000Z\nDTEND:20261225T235959Z",
        "DTSTART;TZID=America/New_York:20261224T180000\nDTEND;TZID=America/New_York:20261225T180000",
    ],
)
def test_a_holiday_with_a_zone_falls_on_the_site_s_day(tmp_path, event):
    assert calendar(tmp_path, event) == ["2026-12-25"]


@pytest.mark.parametrize(
    ("event", "cause"), [("DTEND;VALUE=DATE:20261226", "'Yule' has no start"), ("DTSTART:soon", "cannot read the cal")]
)
def test_a_damaged_event_gives_a_message(tmp_path, event, cause):
    with pytest.raises(UsageError, match=cause):
        calendar(tmp_path, event)


@pytest.mark.parametrize(
    ("first", "rule", "wanted"),
    [
        ("20260131T230000Z", "FREQ=DAILY;INTERVAL=150;COUNT=2", ["2026-02-01", "2026-07-01"]),
        ("20260630T220000Z", "FREQ=DAILY;INTERVAL=153;COUNT=2", ["2026-07-01", "2026-12-01"]),
        ("20260630T100000Z", "FREQ=DAILY;COUNT=1", []),  # from noon to noon
    ],
)
def test_a_holiday_in_utc_repeats_across_a_change_of_the_clocks(tmp_path, first, rule, wanted):
    assert calendar(tmp_path, f"DTSTART:{first}\nDURATION:P1D\nRRULE:{rule}") == wanted
