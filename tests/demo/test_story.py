"""The demo may be started at any hour of any day."""

from contextlib import closing

import pytest

from quadwatch.demo import story
from quadwatch.demo.campus import Campus
from quadwatch.demo.faults import traffic
from quadwatch.demo.simulation import past
from quadwatch.domain.commands import EndReplay
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.runtime.engine import Engine
from quadwatch.runtime.replay import replay
from quadwatch.settings import Settings
from support.traffic import MONDAY, opened

STARTS = {
    "Monday morning": 9.1 * HOUR,
    "Wednesday afternoon": 2 * DAY + 15 * HOUR,
    "Friday night": 4 * DAY + 3.4 * HOUR,
    "Saturday noon": 5 * DAY + 11.5 * HOUR,
    "Sunday evening": 6 * DAY + 18 * HOUR,
}


@pytest.mark.slow
@pytest.mark.parametrize("when", STARTS)
def test_each_staged_fault_is_found_and_nothing_else(when, tmp_path):
    campus, now = Campus(), MONDAY + STARTS[when]
    with closing(Engine(Settings(timezone="UTC", data_dir=tmp_path / "data"))) as engine:
        earlier = [incident for step in replay(engine, past(campus, now)) for incident in step.output.incidents]
        engine.process([EndReplay(now, "gateway")])
        messages = list(traffic(campus, story.live(campus, now), now, now + 10 * MINUTE))
        live = opened(engine.process(messages).output.incidents)
    assert [incident.zone for incident in opened(earlier) if incident.kind == "outage"] == ["campus/birch/103"]
    found = {
        (device.removeprefix("campus/"), incident.kind): incident for incident in live for device in incident.devices
    }
    assert {device for device, _ in found} == {
        "alder/101/climate",
        "birch/101/phone",
        "alder/102/camera",
        "birch/102/lamp",
        "birch/103/esp32-7f3a",
        "alder/103/climate",
    }, [incident.summary for incident in live]
    assert found["birch/101/phone", "poisoning"].principal == "User66"
    assert found["alder/102/camera", "flood"].risk == "high"
    assert live[0].model.startswith("dart")
