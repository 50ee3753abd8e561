"""Rules and links follow a site change by change, and must come to what a restart works out from the whole."""

import random

import pytest

from quadwatch.domain.commands import ForgetDevice
from quadwatch.domain.corrections import Correct
from quadwatch.domain.events import Tick
from quadwatch.domain.times import MINUTE
from support.sensors import fed, fresh, restarted
from support.traffic import MONDAY, message

AIR = {"DA-T_c": 13.5, "MA-T_c": 20.5, "RA-T_c": 22.5, "OAD-O": 20.5, "CLG-O": 40.5, "HTG-O": 0, "SF-S": 1}
BOX = {"ZN-T_c": 22.5, "ZN-SP_c": 22, "DA-T_c": 14.5, "HTG-O": 0, "SA-F": 300, "SAFLOW-SP": 300, "DPR-O": 40}
KINDS = {
    "AHU-1": AIR,
    "AHU-2": AIR | {"OA-T_c": 9.5},
    "VAV-1": BOX,
    "AHU-2_VAV-2": BOX,
    "CH-1": {"CH-S": 1, "CHWS-T_c": 6.5, "CHWS-SP_c": 6},
    "weather": {"outdoor_temperature_c": 8.5},
    "meter": {"power_kw": 40.5},
}


def bound(pipeline):
    engine, inventory = pipeline.detectors.rules.engine, pipeline.inventory
    tables = {each.rule.id: [part.tolist() for part in each.bindings.table()] for each in engine.armed}
    links = {series: inventory.feeds(*series) for series in filter(None, engine.board.names)}
    return (
        tables,
        links,
        [engine.board.feeds.listed[each] for each in engine.board.feed_ids],
        [engine.is_ruled(slot) for slot in range(len(engine.board.names))],
    )


@pytest.mark.sampled(1)
@pytest.mark.parametrize("seed", range(6))
def test_devices_that_come_go_and_are_corrected_leave_what_a_restart_finds(seed):
    rng, pipeline, most = random.Random(seed), fresh(), 0
    for step in range(45):
        now, kind = MONDAY + 3 * MINUTE * step, rng.choice(list(KINDS))
        name, draw = f"campus/{rng.choice(['alder', 'birch', 'cedar'])}/{kind}", rng.random()
        if name not in pipeline.site.devices:
            change = message(now, name, KINDS[kind])
        elif draw < 0.7:
            change = ForgetDevice(now, device=name, relearn=True, author="ann")
        else:
            change = Correct(now, device=name, attribute=list(KINDS[kind])[-1], facts={"context": "room"}, author="ann")
        fed(pipeline, [change, Tick(now + 2 * MINUTE)])
        found = bound(pipeline)
        assert found == bound(restarted(pipeline)), (step, change)
        most = max(most, sum(found[-1]))
    assert most > 20
