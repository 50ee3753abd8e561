from collections import defaultdict

from hypothesis import given
from hypothesis import strategies as st

from quadwatch.domain.commands import EndReplay, Restored
from quadwatch.domain.findings import Cause, Evidence, Finding, Persistence, Recovery
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.rows import RANK
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.incidents.conditions import STANDING_FROM
from quadwatch.incidents.tracker import Tracker
from quadwatch.operations.notify.topics import publications

NOW = 100 * DAY
DEVICE = "site/b/1/d"


def finding(device=DEVICE, risk="medium", kind=Kind.OFFSET, attribute="t", reading=1.0, **more):
    fixed = {"cause": Cause(kind, device, attribute), "zone": device.rpartition("/")[0], "devices": (device,)}
    evidence = (Evidence("test", device, attribute, reading),)
    return Finding(**fixed, kind=kind, risk=risk, score=0.7, summary=f"{device} {kind}", evidence=evidence, **more)


def test_an_incident_opens_escalates_and_resolves_on_every_topic_that_it_used():
    tracker, risks = Tracker(), ["low", "medium", "medium", "high", "medium"]
    revisions = [r for n, risk in enumerate(risks) for r in tracker.record([finding(risk=risk)], DAY + n)]
    assert [(r.revision, r.risk) for r in revisions] == [(1, "medium"), (2, "high")]
    assert tracker.tick(DAY + HOUR) == []
    (resolved,) = tracker.tick(DAY + 2 * HOUR)
    routes = [(p.topic, bool(p.payload)) for p in publications(resolved)]
    assert routes == [("alerts/medium/offset", True), ("alerts/high/offset", True), (f"active/{resolved.id}", False)]


def test_a_condition_keeps_its_own_times_and_says_why_it_ended():
    tracker, odd = Tracker(), finding(lasting=True)
    tracker.record([odd], NOW)
    assert tracker.tick(NOW + 9 * DAY) == [], "no timer mends it"
    tracker.record([Recovery(odd.cause, 0.5)], NOW + 9 * DAY)
    (resolved,) = tracker.tick(NOW + 10 * DAY)
    assert (resolved.starts_at, resolved.ends_at, resolved.resolution) == (NOW, NOW + 9 * DAY, "back to normal")
    assert (resolved.evidence[0].worst, resolved.evidence[0].latest) == (1.0, 0.5)


def test_new_readings_that_a_batch_had_no_room_for_come_first_in_the_next_even_after_a_restart():
    tracker, devices = Tracker(), [f"site/{building}/1/d" for building in "abc"]
    for reading in (1.0, 2.0):
        tracker.record([finding(each, reading=reading, lasting=True) for each in devices], NOW + reading)
    first = tracker.refreshed(large_ones_too=True, most=2)
    tracker.record([finding(devices[0], reading=3.0, lasting=True)], NOW + 3)
    restarted = Tracker()
    restarted.load(tracker.dump())
    told = [(each.devices[0], each.evidence[0].latest) for each in (*first, *tracker.refreshed(True, most=2))]
    assert told == [(devices[0], 2.0), (devices[1], 2.0), (devices[2], 2.0), (devices[0], 3.0)]
    assert len(restarted.refreshed(large_ones_too=True)) == 2


def test_persistence_keeps_a_condition_from_ending_but_begins_none():
    tracker, odd = Tracker(), finding(lasting=True)
    assert tracker.record([Persistence(odd.cause)], NOW) == []
    tracker.record([odd, Recovery(odd.cause), Persistence(odd.cause)], NOW)
    assert tracker.tick(NOW + DAY) == []


def test_another_kind_is_news_at_the_same_risk_and_the_same_kind_on_the_same_device_is_not():
    tracker, near = Tracker(), {"groups": ("device",)}
    (first,) = tracker.record([finding(kind=Kind.PAYLOAD_SIZE, **near)], NOW)
    assert tracker.record([finding(kind=Kind.PAYLOAD_SIZE, attribute="u", **near)], NOW + 1) == []
    (second,) = tracker.record([finding(kind=Kind.NEW_VALUE, **near)], NOW + 600)
    assert (second.id, second.revision) == (first.id, 2) and "new_value" in second.summary


def test_a_condition_that_merely_goes_on_draws_nothing_in():
    tracker, near = Tracker(), {"groups": ("zone",), "lasting": True}
    (damper,) = tracker.record([finding(**near)], NOW)
    tracker.record([finding(**near)], NOW + DAY)
    (rain,) = tracker.record([finding(attribute="rain", **near)], NOW + DAY)
    assert rain.id != damper.id


def test_a_page_resolves_when_only_a_task_is_left_of_it():
    tracker, near = Tracker(), {"groups": ("zone",), "lasting": True}
    hot, probe = finding(risk="high", **near), finding("site/b/1/probe", **near)
    (page,) = tracker.record([hot, probe], NOW)
    tracker.record([Recovery(hot.cause)], NOW + 1)
    resolved, task = tracker.tick(NOW + DAY)
    assert (resolved.id, resolved.status, resolved.risk) == (page.id, "resolved", "high")
    assert (task.risk, task.devices) == ("medium", probe.devices) and task.id in resolved.resolution


def test_trouble_that_keeps_returning_stands_with_a_count_and_hides_no_page():
    tracker, revisions = Tracker(), []
    for day in range(9):
        revisions += tracker.tick(NOW + day * DAY) + tracker.record([finding()], NOW + day * DAY)
    (standing,) = tracker.refreshed(large_ones_too=True)
    assert len({each.id for each in revisions}) == STANDING_FROM and standing.standing and "9 times" in standing.summary
    assert [each.risk for each in tracker.record([finding(risk="high")], NOW + 9 * DAY)] == ["high"]


def test_a_storm_makes_few_pages_and_names_every_device():
    tracker, devices = Tracker(), [f"site/b{n % 20}/{n // 200}/freezer{n}" for n in range(12_000)]
    revisions = [r for name in devices for r in tracker.record([finding(name, "high", lasting=True)], NOW)]
    assert len(revisions) <= 50
    revisions += tracker.tick(NOW + MINUTE)
    assert {name for each in revisions for name in each.alert()["devices"]} == set(devices)


def test_a_dead_device_outlives_the_replay_under_a_new_id_and_an_odd_reading_does_not():
    tracker = Tracker()
    tracker.record([finding("site/b/1/pump", kind=Kind.SILENT, lasting=True), finding(lasting=True)], NOW)
    old, revisions = set(tracker.state.open), tracker.apply(EndReplay(NOW + 60, "gateway"))
    (live,) = [each for each in revisions if each.status == "firing"]
    assert live.kind == "silent" and live.id not in old and set(tracker.state.open) == {live.id}


def test_after_a_restore_no_id_and_revision_is_used_again():
    original, restored, odd = Tracker(), Tracker(), finding(lasting=True)
    seen = original.record([odd], NOW)
    restored.load(original.dump())
    seen += original.resolve(seen[0].id, Ending.FALSE_ALARM, NOW + 1)
    after = restored.apply(Restored(NOW + 2, "gateway")) + restored.record([odd], NOW + 3)
    assert [each.status for each in after] == ["resolved", "firing"] and after[1].id != seen[0].id
    assert {(each.id, each.revision) for each in seen}.isdisjoint((each.id, each.revision) for each in after)


def test_lost_state_resolves_nothing_and_announces_nothing():
    tracker, odd = Tracker(), finding(lasting=True)
    stored = Tracker().record([odd], NOW)
    assert tracker.reconcile(stored, NOW + DAY) == [] and tracker.tick(NOW + DAY) == []
    tracker.record([Recovery(odd.cause)], NOW + DAY)
    assert [(each.id, each.revision) for each in tracker.tick(NOW + 2 * DAY)] == [(stored[0].id, 2)]


DEVICES = [f"site/b/{n % 2}/d{n}" for n in range(4)]
causes = st.sampled_from([finding(device).cause for device in DEVICES])
options = {"lasting": st.booleans(), "groups": st.sampled_from([(), ("a",), ("b",)]), "severity": st.floats(0, 9)}
signs = st.one_of(
    st.builds(finding, st.sampled_from(DEVICES), st.sampled_from(list(RANK)), **options),
    st.builds(Recovery, causes),
    st.builds(Persistence, causes),
)


@given(st.lists(st.tuples(st.sampled_from([0, 60, HOUR, DAY]), st.lists(signs, max_size=3)), max_size=30))
def test_revisions_count_up_never_lose_risk_and_end_with_one_resolution(steps):
    tracker, now, by_id = Tracker(), NOW, defaultdict(list)
    mended = [Recovery(finding(device).cause) for device in DEVICES]
    for wait, found in [*steps, (0, mended), (9 * DAY, []), (9 * DAY, [])]:
        now += wait
        for revision in tracker.tick(now) + tracker.record(found, now):
            by_id[revision.id].append(revision)
        tracker.refreshed(large_ones_too=True)
        for sign in [sign for sign in found if isinstance(sign, Finding) and sign.risk != "low"]:
            assert RANK[by_id[tracker.state.by_cause[sign.cause]][-1].risk] >= RANK[sign.risk]
    for revisions in by_id.values():
        assert [r.revision for r in revisions] == list(range(1, len(revisions) + 1))
        assert [r.status for r in revisions] == ["firing"] * (len(revisions) - 1) + ["resolved"]
        assert sorted(revisions, key=lambda r: RANK[r.risk]) == revisions
    assert not tracker.state.by_cause


def test_the_fingerprint_is_the_same_on_a_gateway_with_another_past_and_clock():
    one, other = Tracker(), Tracker()
    (elsewhere,) = other.record([finding("site/c/2/d")], NOW - DAY)
    (here,), (there,) = one.record([finding()], NOW), other.record([finding()], NOW + 0.2)
    (worse,) = one.record([finding(risk="high")], NOW + 1)
    assert here.id != there.id
    assert here.alert()["fingerprint"] == there.fingerprint == worse.fingerprint != elsewhere.fingerprint


def test_no_two_open_incidents_share_a_fingerprint():
    tracker, near = Tracker(), {"groups": ("room",)}
    (first,) = tracker.record([finding(**near), finding("site/b/1/e", lasting=True, **near)], NOW)
    tracker.tick(NOW + DAY)
    restarted = Tracker()
    restarted.load(tracker.dump())
    (again,) = restarted.record([finding()], NOW + DAY)
    assert again.id != first.id and again.fingerprint != first.fingerprint
