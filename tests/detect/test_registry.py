import pytest

from quadwatch.domain.events import Entry
from quadwatch.domain.times import DAY
from quadwatch.inventory import registry
from support.traffic import MONDAY, message, opened, run_online

HONEST = [f"campus/{building}/{room}/probe" for building in ("alder", "birch") for room in range(10)]
INVENTORS = {
    "subtopics": lambda n: (f"campus/alder/1/rogue/{n}", {"t": 1}),
    "deep subtopics": lambda n: (f"campus/alder/1/rogue/{n % 7}/{n % 11}/{n}", {"t": 1}),
    "neighbours": lambda n: (f"campus/alder/1/{n}", {"t": 1}),
    "first levels": lambda n: (f"{n}/x", {"t": 1}),
    "names": lambda n: ("campus/alder/1/rogue", {"device": f"campus/birch/{n}/probe2", "t": 1}),
    "fields": lambda n: ("campus/alder/1/rogue", {f"f{n}": 1}),
    "fields on subtopics": lambda n: (f"campus/alder/1/rogue/{n % 30}", {f"f{n}": 1}),
}


@pytest.fixture(autouse=True)
def small_caps(monkeypatch):
    monkeypatch.setattr(registry, "MAX_SERIES", 1_000)
    monkeypatch.setattr(registry, "MAX_SERIES_PER_DEVICE", 50)


@pytest.mark.parametrize("invents", INVENTORS)
def test_one_inventive_device_leaves_room_for_the_others(invents):
    before = [(device, {"t": 1}) for device in HONEST] * 2
    after = [(device, {"t": 1, "new": 2}) for device in (*HONEST[2:], "campus/birch/99/probe", "campus/cedar/1/probe")]
    traffic = [*before, *(INVENTORS[invents](n // 2) for n in range(3_000)), *after]
    output = run_online([message(MONDAY + step, *sent) for step, sent in enumerate(traffic)])
    assert len(output.rejections) >= 800
    assert {rejection.reason for rejection in output.rejections} <= {"branch_series_limit", "device_series_limit"}
    assert all(isinstance(event, Entry) for event in output.events[-len(after) :])


def test_a_full_table_refuses_new_series_and_goes_on_with_known_ones():
    traffic = [(f"site{n // 2 % 50}/{n // 2}", {"t": 1}) for n in range(2_001)] + [("site0/0", {"t": 2})]
    output = run_online([message(MONDAY + step / 100, *sent) for step, sent in enumerate(traffic)])
    assert [(rejection.topic, rejection.reason) for rejection in output.rejections] == [("site0/1000", "series_limit")]
    assert [(incident.kind, incident.risk) for incident in opened(output.incidents)] == [("capacity", "high")]


@pytest.mark.slow
def test_devices_that_spoke_once_give_way_unless_they_are_in_trouble():
    churn = [(f"campus/alder/{n:x}/reply", {"a": 1, "b": 2}) for n in range(2_000)]
    traffic = [("campus/alder/1/oven", {"heat": 99}), *churn, ("campus/alder/900/freezer", {"t": 1})]
    messages = [message(MONDAY + step / 100, *sent) for step, sent in enumerate(traffic)]
    output = run_online(messages, hard_limits=[{"attribute": "heat", "max": 50}])
    assert not output.rejections
    assert {incident.status for incident in output.incidents} == {"firing"}
    assert {(each.kind, each.risk) for each in output.incidents} == {("limit", "high"), ("capacity", "medium")}


def test_many_devices_that_never_spoke_again_are_dropped_before_the_table_fills():
    churn = [message(MONDAY + n, f"campus/alder/{n:x}/reply", {"a": 1}) for n in range(100)]
    output = run_online([*churn, message(MONDAY + 4 * DAY, "campus/alder/1/probe", {"t": 1})])
    assert "spoke only once" in next(each.summary for each in output.incidents if each.kind == "capacity")
