"""Two gateways that judge the same traffic, and tell the same receivers."""

import time

import pytest

from quadwatch.domain.events import Link, Neighbour, Start
from quadwatch.domain.times import HOUR, MINUTE
from quadwatch.ingest.mqtt import neighbour_view
from support.console import Site
from support.desk import UNUSED
from support.pagers import PagerDuty
from support.processes import wait_for
from support.traffic import message

OVEN = "campus/alder/101/oven"
RECEIVERS = {"notify": [PagerDuty.url, UNUSED], "alertmanager": "http://127.0.0.1:9"}


def told(desk):
    """Who got an ending, and who got anything else."""
    sent = [(name, "endsAt" in body[0]) for name, body in desk.take("alertmanager-1")]
    return sent + sorted((name, body["tone"] == "success") for name, body in desk.take("apprise %"))


@pytest.fixture
def shared(desk):
    """An incident that both have told of."""
    desk.start(**RECEIVERS).hear(OVEN, heat=99)
    desk.seen_elsewhere.add(desk.open()[0].fingerprint)
    desk.take()
    return desk


def recover(desk):
    desk.hear(OVEN, heat=20)
    desk.wait(2 * HOUR, step=20 * MINUTE)


def test_an_ending_waits_through_a_restart_until_the_other_is_done(shared):
    recover(shared)
    assert told(shared) == [("default#2", True)]  # which keeps no alerts
    shared.start(**RECEIVERS).wait(MINUTE)
    assert told(shared) == []
    shared.seen_elsewhere.clear()
    shared.wait(2 * MINUTE)
    assert told(shared) == [("alertmanager-1", True), ("default", True)]


def test_trouble_that_comes_anew_is_a_new_alert_though_the_old_ending_was_held(shared):
    recover(shared)
    shared.take()
    shared.hear(OVEN, heat=99)
    assert [body["tone"] for _, body in shared.take("apprise default")] == ["success", "failure"]
    shared.seen_elsewhere.clear()
    shared.wait(MINUTE)
    assert ["endsAt" in alert for _, [alert] in shared.take("alertmanager-1")] == [True, False]


def test_a_silence_on_one_gateway_does_not_end_the_other_s_alert(shared):
    shared.silence(device=OVEN)
    assert told(shared) == []
    shared.end_silence()
    shared.seen_elsewhere.clear()
    shared.wait(MINUTE)
    assert told(shared) == [("alertmanager-1", False)]


def test_a_neighbour_is_missed_after_more_than_a_restart_and_only_if_it_was_seen(desk):
    def say(prefix, status, minutes):
        desk.send(Neighbour(desk.now, prefix, status))
        desk.wait(minutes * MINUTE)
        return [(each.kind, each.risk) for each in desk.open()]

    desk.start()
    assert say("old", "offline", 10) == say("b", "online", 1) == say("b", "offline", 2) == say("b", "online", 10) == []
    for status in ("online", "retired"):
        say("b", "online", 0)
        assert say("b", "offline", 4) == [("gateway_down", "medium")]
        assert say("b", status, 6) == []


def test_a_neighbour_gets_time_to_come_back_after_the_broker_has(desk):
    desk.start().send(Neighbour(desk.now, "b", "online"), Neighbour(desk.now, "b", "offline"))
    desk.now += HOUR
    desk.send(Start(desk.now), Link(desk.now, up=True))
    desk.wait(2 * MINUTE)
    assert desk.open() == []
    desk.wait(2 * MINUTE)
    assert [each.kind for each in desk.open()] == ["gateway_down"]


@pytest.mark.sampled(1)
@pytest.mark.parametrize(("prefixes", "topic"), [(("quadwatch", "quadwatch/b"), "#"), (("one", "ops/two"), "campus/#")])
def test_a_live_pair_shares_one_alert_and_each_misses_the_other(tmp_path, broker, peer, monkeypatch, prefixes, topic):
    def held(site):
        return site.ask(lambda: site.db.execute("SELECT count(*) FROM held_endings").fetchone()[0])

    def rounds_pass(site):
        for _ in range(2):
            due = site.assembly.notifier._round_at
            wait_for(lambda: site.assembly.notifier._round_at > due)  # noqa: B023

    monkeypatch.setattr(neighbour_view, "RETAINED_TIME", 0.5)
    with PagerDuty(monkeypatch) as pager:
        one, other = (
            Site(broker, tmp_path / str(n), prefix=prefix, topic=(topic,), notify=pager.url)
            for n, prefix in enumerate(prefixes)
        )
        with other:
            with one:
                peer.publish(OVEN, {"heat": 99})
                wait_for(lambda: pager.requests == 2)
                view = one.gateway._session.view
                wait_for(lambda: one.ask(lambda: view._open and view.online))
                one.resolve_all()
                rounds_pass(one)
            with one:
                rounds_pass(one)
                assert (held(one), len(pager.open())) == (1, 1)
                other.resolve_all()
                wait_for(lambda: pager.requests == 4)
                assert (len(pager.alerts), pager.open()) == (1, [])
            watches = other.pipeline.parts["neighbours"].state.by_prefix
            wait_for(lambda: other.ask(lambda: watches[prefixes[0]].offline_since))
            other.send(message(time.time() + 4 * MINUTE, OVEN, {"heat": 20}))
            [missed] = other.get("/incidents", status="firing", kind="gateway_down")
            assert f"The gateway {prefixes[0]} has been offline" in missed["summary"]
