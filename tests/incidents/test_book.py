from collections import defaultdict

from hypothesis import given
from hypothesis import strategies as st

from quadwatch.domain.findings import Finding, Persistence, Recovery
from quadwatch.domain.rows import RANK
from quadwatch.domain.times import DAY, HOUR
from quadwatch.incidents import book as book_module
from quadwatch.incidents.book import Book
from quadwatch.operations.notify.topics import publications


def finding(cause="a", risk="medium", device="site/b/1/d", **more):
    zone = device.rpartition("/")[0]
    return Finding(
        cause=cause, kind="offset", risk=risk, score=0.7, summary="", zone=zone, devices=(device,), evidence=(), **more
    )


def test_an_incident_opens_escalates_and_resolves_on_every_topic_that_it_used():
    book = Book()
    revisions = [
        r
        for n, risk in enumerate(["low", "medium", "medium", "high", "medium"])
        for r in book.record([finding(risk=risk)], DAY + n)
    ]
    assert [(r.revision, r.risk) for r in revisions] == [(1, "medium"), (2, "high")]
    assert book.tick(DAY + HOUR) == []
    (resolved,) = book.tick(DAY + 2 * HOUR)
    routes = [(p.topic, bool(p.payload)) for p in publications(resolved)]
    assert routes == [("alerts/medium/offset", True), ("alerts/high/offset", True), (f"active/{resolved.id}", False)]


def test_persistence_keeps_an_incident_open_but_opens_none():
    book = Book()
    assert book.record([Persistence("a")], DAY) == []
    book.record([finding()], DAY)
    book.record([Persistence("a")], DAY + HOUR)
    assert book.tick(DAY + 1.5 * HOUR) == []


def test_past_the_cap_findings_join_an_open_incident(monkeypatch):
    monkeypatch.setattr(book_module, "MAX_OPEN", 2)
    book = Book()
    revisions = book.record([finding(str(n), device=f"site/b/{n}/d") for n in range(4)], DAY)
    assert (len(revisions), book.overflow, sum(len(r.devices) for r in revisions)) == (2, 2, 4)


causes = st.sampled_from("abc")
signs = st.one_of(
    st.builds(
        finding,
        causes,
        st.sampled_from(list(RANK)),
        st.sampled_from([f"site/b/{n % 3}/d{n}" for n in range(9)]),
        lasting=st.booleans(),
        zone_cause=st.none() | causes,
    ),
    st.builds(Recovery, causes),
    st.builds(Persistence, causes),
)


@given(st.lists(st.tuples(st.sampled_from([0, 60, HOUR, DAY]), st.lists(signs, max_size=3)), max_size=30))
def test_revisions_count_up_never_lose_risk_and_end_with_one_resolution(steps):
    book, now, by_id = Book(), 100 * DAY, defaultdict(list)
    for wait, found in [*steps, (0, [Recovery(cause) for cause in "abc"]), (2 * DAY, [])]:
        now += wait
        for revision in book.tick(now) + book.record(found, now):
            by_id[revision.id].append(revision)
    for revisions in by_id.values():
        assert [r.revision for r in revisions] == list(range(1, len(revisions) + 1))
        assert [r.status for r in revisions] == ["firing"] * (len(revisions) - 1) + ["resolved"]
        assert sorted(revisions, key=lambda r: (RANK[r.risk], len(r.devices))) == revisions
    assert not book.state.by_cause
