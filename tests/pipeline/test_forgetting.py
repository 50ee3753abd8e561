"""Devices that are gone: retired, relearned, or out."""

from quadwatch.domain.commands import ForgetDevice
from quadwatch.domain.events import Tick
from quadwatch.domain.times import DAY, HOUR
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings import Settings
from support.traffic import MONDAY, climate, merged, message, opened, run_online

ROOM, OTHER, LAMP = "campus/alder/101/climate", "campus/birch/1/climate", "lamp"
RELEARNED_AT = MONDAY + 3 * DAY


def silences(*later):
    relearn = ForgetDevice(RELEARNED_AT, "ada", ROOM, relearn=True)
    output = run_online(merged(climate(ROOM, 3), climate(OTHER, 4), [relearn], *later))
    return [incident for incident in opened(output.incidents) if incident.kind == "silent"]


def test_a_replacement_that_never_speaks_is_missed():
    [incident] = silences()
    assert incident.devices == (ROOM,)
    assert incident.starts_at >= RELEARNED_AT


def test_a_replacement_may_have_a_slower_pace():
    assert silences(climate(ROOM, 1, every=3 * HOUR, start=RELEARNED_AT + 60)) == []


def test_an_outage_is_dated_in_words_that_stay_true():
    rooms = [climate(f"campus/cedar/{room}/climate", 3) for room in range(4)]
    output = run_online(merged(*rooms, climate(OTHER, 3.5)))
    [outage] = [incident for incident in opened(output.incidents) if incident.kind == "outage"]
    assert "stopped together at Wed 23:5" in outage.summary


def test_only_its_own_message_brings_a_retired_device_back():
    settings = Settings(timezone="UTC")
    decoder, pipeline = Decoder(settings), Pipeline(settings, lambda _: b"")

    def is_listed_after(topic, payload):
        pipeline.process([*decoder.decode(message(MONDAY, f"zigbee2mqtt/{topic}", payload)), Tick(MONDAY)])
        return LAMP in pipeline.site.devices

    assert is_listed_after(LAMP, {"brightness": 5})
    pipeline.process([ForgetDevice(MONDAY, "ada", LAMP)])
    assert not is_listed_after(f"{LAMP}/set", {"brightness": 9})
    assert not is_listed_after(f"{LAMP}/availability", "offline")
    assert is_listed_after(LAMP, {"brightness": 9})
