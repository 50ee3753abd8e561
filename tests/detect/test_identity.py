from copy import deepcopy

import pytest

from quadwatch.domain.events import Entry
from quadwatch.domain.rows import Row
from quadwatch.domain.times import DAY, HOUR
from quadwatch.ingest.decoders.decoder import Decoder, Tabled
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings import Settings
from support.traffic import MONDAY, merged, message, opened, run_online, times

LATER = MONDAY + 3 * DAY
PROBE = "campus/alder/101/probe"


def speaks(topic, days=3, start=MONDAY, **body):
    return [message(time, topic, {"t": 20 + step % 7 / 10} | body) for step, time in enumerate(times(days, 600, start))]


def foreign(output):
    return [incident for incident in opened(output.incidents) if incident.kind == "foreign_topic"]


@pytest.mark.parametrize(
    ("home", "name", "stranger"),
    [
        (PROBE, PROBE, "campus/alder/101/lamp"),
        (PROBE, PROBE, f"guest/{PROBE}"),
        (PROBE, PROBE, "events"),
        ("gateways/1/up", "meter", "gateways/2/up"),
        ("campus/birch/uplink", "meter", "campus/birch/kiosk"),
        ("zigbee2mqtt/lamp", "lamp", "tele/lamp/SENSOR"),
    ],
)
def test_a_name_on_a_foreign_topic_is_a_finding(home, name, stranger):
    output = run_online([*speaks(home, device=name), message(LATER, stranger, {"device": name, "t": 20})])
    (incident,) = foreign(output)
    assert list(incident.devices) == [name] and stranger in incident.summary and home in incident.summary


@pytest.mark.parametrize(
    ("home", "name", "topic", "payload"),
    [
        (PROBE, PROBE, f"{PROBE}/battery_level", "80"),
        (PROBE, PROBE, f"{PROBE}/status", "online"),
        (PROBE, PROBE, "panel/set", {"device": PROBE, "t": 20}),
        (PROBE, PROBE, "monitor", {"device": PROBE, "online": True}),
        ("tele/plug/SENSOR", "plug", "stat/plug/RESULT", {"POWER": "ON"}),
        ("gateways/1/telemetry", "meter", "gateways/1/alarm", {"device": "meter", "low": True}),
        ("telemetry/meter", "meter", "events/meter/reboot", {"device": "meter", "cause": "x"}),
        ("plant/7/t", "meter", "plant/7/flow", {"device": "meter", "flow": 2}),
        ("frigate/foyer/stats", "foyer", "frigate/events", {"after": {"camera": "foyer", "label": "cat"}}),
    ],
)
def test_a_devices_own_topics_and_commands_stay_quiet(home, name, topic, payload):
    output = run_online([*speaks(home, device=name), message(LATER, topic, payload)])
    assert {event.device for event in output.events if isinstance(event, Entry)} == {name}
    assert not foreign(output)


@pytest.mark.parametrize("forged", [{"t": 900}, {"online": True}])
def test_a_forger_neither_ends_a_silence_nor_feeds_the_baseline(forged):
    others = [speaks(f"campus/birch/{room}/probe", days=3.5) for room in range(3)]
    forgeries = [message(time, "guest/phone", {"device": PROBE} | forged) for time in times(0.5, 600, LATER)]
    output = run_online(merged(speaks(PROBE), forgeries, *others))
    silences = [each for incident in output.incidents for each in incident.conditions if each.kind == "silent"]
    assert silences and all(each.is_active and each.devices == (PROBE,) for each in silences)
    assert 0 < max(table["value"].max(initial=0) for table in output.history) < 30


def test_a_device_that_has_moved_is_accepted_in_the_end():
    moved = speaks("gateways/2/up", days=8, start=LATER, device="meter")
    output = run_online([*speaks("gateways/1/up", device="meter"), *moved])
    risks = [event.rows[0].risk for event in output.events if isinstance(event, Entry) and event.time >= LATER]
    assert set(risks[: 7 * 144]) == {"medium"} and risks[-1] == "low"
    assert len(foreign(output)) == 1


def test_a_tag_that_roams_from_the_start_may_go_on():
    stays = [speaks(f"gateways/{n}/up", 1 / 24, MONDAY + n * HOUR, device="tag") for n in range(80)]
    assert not foreign(run_online(merged(*stays)))


def test_history_from_a_table_does_not_make_the_live_topic_foreign():
    history = [Tabled(time, "meter", b"", rows=[Row(time, "t", 20.0)]) for time in times(3)]
    assert not foreign(run_online([*history, *speaks("zigbee2mqtt/meter", 1, LATER)]))


def test_a_forgery_changes_nothing_about_the_device():
    settings = Settings(timezone="UTC")
    decoder, pipeline = Decoder(settings), Pipeline(settings, lambda _: b"")
    pipeline.process(entry for honest in speaks(PROBE) for entry in decoder.decode(honest))
    before = deepcopy(pipeline.site.devices[PROBE])

    (forged,) = decoder.decode(message(LATER, "guest/phone", {"device": PROBE, "invented": 1}))
    forged.zone = "guest"
    assert foreign(pipeline.process([forged]))
    assert pipeline.site.devices[PROBE] == before
