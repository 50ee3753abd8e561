from collections import defaultdict

from hypothesis import given
from hypothesis import strategies as st

from quadwatch.domain.commands import EndReplay, Restored
from quadwatch.domain.findings import Cause, Evidence, Finding, Persistence, Recovery
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.rows import RANK
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.incidents.book import Book
from quadwatch.incidents.conditions import STANDING_FROM
from quadwatch.operations.notify.topics import publications

NOW = 100 * DAY
DEVICE = "site/b/1/d"


def finding(device=DEVICE, risk="medium", kind=Kind.OFFSET, attribute="t", reading=1.0, **more):
    fixed = {"cause": Cause(kind, device, attribute), "zone": device.rpartition("/")[0], "devices": (device,)}
    evidence = (Evidence("test", device, attribute, reading),)
    return Finding(**fixed, kind=kind, risk=risk, score=0.7, summary=f"{device} {kind}", evidence=evidence, **more)


def test_an_incident_opens_escalates_and_resolves_on_every_topic_that_it_used():
    book, risks = Book(), ["low", "medium", "medium", "high", "medium"]
    revisions = [r for n, risk in enumerate(risks) for r in book.record([finding(risk=risk)], DAY + n)]
    assert [(r.revision, r.risk) for r in revisions] == [(1, "medium"), (2, "high")]
    assert book.tick(DAY + HOUR) == []
    (resolved,) = book.tick(DAY + 2 * HOUR)
    routes = [(p.topic, bool(p.payload)) for p in publications(resolved)]
    assert routes == [("alerts/medium/offset", True), ("alerts/high/offset", True), (f"active/{resolved.id}", False)]


def test_a_condition_keeps_its_own_times_and_says_why_it_ended():
    book, odd = Book(), finding(lasting=True)
    book.record([odd], NOW)
    assert book.tick(NOW + 9 * DAY) == [], "no timer mends it"
    book.record([Recovery(odd.cause, 0.5)], NOW + 9 * DAY)
    (resolved,) = book.tick(NOW + 10 * DAY)
    assert (resolved.starts_at, resolved.ends_at, resolved.resolution) == (NOW, NOW + 9 * DAY, "back to normal")
    assert (resolved.evidence[0].worst, resolved.evidence[0].latest) == (1.0, 0.5)


def test_persistence_keeps_a_condition_from_ending_but_begins_none():
    book, odd = Book(), finding(lasting=True)
    assert book.record([Persistence(odd.cause)], NOW) == []
    book.record([odd, Recovery(odd.cause), Persistence(odd.cause)], NOW)
    assert book.tick(NOW + DAY) == []


def test_another_kind_is_news_at_the_same_risk_and_the_same_kind_on_the_same_device_is_not():
    book, near = Book(), {"groups": ("device",)}
    (first,) = book.record([finding(kind=Kind.PAYLOAD_SIZE, **near)], NOW)
    assert book.record([finding(kind=Kind.PAYLOAD_SIZE, attribute="u", **near)], NOW + 1) == []
    (second,) = book.record([finding(kind=Kind.NEW_VALUE, **near)], NOW + 600)
    assert (second.id, second.revision) == (first.id, 2) and "new_value" in second.summary


def test_a_condition_that_merely_goes_on_draws_nothing_in():
    book, near = Book(), {"groups": ("zone",), "lasting": True}
    (damper,) = book.record([finding(**near)], NOW)
    book.record([finding(**near)], NOW + DAY)
    (rain,) = book.record([finding(attribute="rain", **near)], NOW + DAY)
    assert rain.id != damper.id


def test_a_page_resolves_when_only_a_task_is_left_of_it():
    book, near = Book(), {"groups": ("zone",), "lasting": True}
    hot, probe = finding(risk="high", **near), finding("site/b/1/probe", **near)
    (page,) = book.record([hot, probe], NOW)
    book.record([Recovery(hot.cause)], NOW + 1)
    resolved, task = book.tick(NOW + DAY)
    assert (resolved.id, resolved.status, resolved.risk) == (page.id, "resolved", "high")
    assert (task.risk, task.devices) == ("medium", probe.devices) and task.id in resolved.resolution


def test_trouble_that_keeps_returning_stands_with_a_count_and_hides_no_page():
    book, revisions = Book(), []
    for day in range(9):
        revisions += book.tick(NOW + day * DAY) + book.record([finding()], NOW + day * DAY)
    (standing,) = book.refreshed(large_ones_too=True)
    assert len({each.id for each in revisions}) == STANDING_FROM and standing.standing and "9 times" in standing.summary
    assert [each.risk for each in book.record([finding(risk="high")], NOW + 9 * DAY)] == ["high"]


def test_a_storm_makes_few_pages_and_names_every_device():
    book, devices = Book(), [f"site/b{n % 20}/{n // 200}/freezer{n}" for n in range(12_000)]
    revisions = [r for name in devices for r in book.record([finding(name, "high", lasting=True)], NOW)]
    assert len(revisions) <= 50
    revisions += book.tick(NOW + MINUTE)
    assert {name for each in revisions for name in each.alert()["devices"]} == set(devices)


def test_a_dead_device_outlives_the_replay_under_a_new_id_and_an_odd_reading_does_not():
    book = Book()
    book.record([finding("site/b/1/pump", kind=Kind.SILENT, lasting=True), finding(lasting=True)], NOW)
    old, revisions = set(book.state.open), book.apply(EndReplay(NOW + 60, "gateway"))
    (live,) = [each for each in revisions if each.status == "firing"]
    assert live.kind == "silent" and live.id not in old and set(book.state.open) == {live.id}


def test_after_a_restore_no_id_and_revision_is_used_again():
    original, restored, odd = Book(), Book(), finding(lasting=True)
    seen = original.record([odd], NOW)
    restored.load(original.dump())
    seen += original.resolve(seen[0].id, Ending.FALSE_ALARM, NOW + 1)
    after = restored.apply(Restored(NOW + 2, "gateway")) + restored.record([odd], NOW + 3)
    assert [each.status for each in after] == ["resolved", "firing"] and after[1].id != seen[0].id
    assert {(each.id, each.revision) for each in seen}.isdisjoint((each.id, each.revision) for each in after)


def test_lost_state_resolves_nothing_and_announces_nothing():
    book, odd = Book(), finding(lasting=True)
    stored = Book().record([odd], NOW)
    assert book.reconcile(stored, NOW + DAY) == [] and book.tick(NOW + DAY) == []
    book.record([Recovery(odd.cause)], NOW + DAY)
    assert [(each.id, each.revision) for each in book.tick(NOW + 2 * DAY)] == [(stored[0].id, 2)]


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
    book, now, by_id = Book(), NOW, defaultdict(list)
    mended = [Recovery(finding(device).cause) for device in DEVICES]
    for wait, found in [*steps, (0, mended), (9 * DAY, []), (9 * DAY, [])]:
        now += wait
        for revision in book.tick(now) + book.record(found, now):
            by_id[revision.id].append(revision)
        book.refreshed(large_ones_too=True)
        for sign in [sign for sign in found if isinstance(sign, Finding) and sign.risk != "low"]:
            assert RANK[by_id[book.state.by_cause[sign.cause]][-1].risk] >= RANK[sign.risk]
    for revisions in by_id.values():
        assert [r.revision for r in revisions] == list(range(1, len(revisions) + 1))
        assert [r.status for r in revisions] == ["firing"] * (len(revisions) - 1) + ["resolved"]
        assert sorted(revisions, key=lambda r: RANK[r.risk]) == revisions
    assert not book.state.by_cause
