"""Whole messages through the engine, on a small site whose devices each have a login."""

import random
from contextlib import closing
from itertools import chain

import pytest
from msgspec import json

from quadwatch.detect.contract import report
from quadwatch.detect.security import model
from quadwatch.domain.broker import BROKER
from quadwatch.domain.events import Link, Tick
from quadwatch.domain.findings import Evidence
from quadwatch.domain.kinds import Kind
from quadwatch.domain.times import DAY, HOUR, MINUTE
from quadwatch.runtime.engine import Engine
from quadwatch.settings import Settings
from support import broker_log as log
from support.traffic import MONDAY, merged, message, opened, times

DEVICES = 12
T = MONDAY + 3 * DAY + 2 * HOUR + 7  # when the trouble begins
END = T + 20 * MINUTE
STRANGER = "192.0.2.66"


def login(time, n, client=None, address=None):
    return log.connected(time, client or f"id-{n}", f"dev{n}", address or f"10.0.{n // 250}.{n % 250}")


def routine():
    """Each device speaks twice an hour, and reconnects once a day."""
    for n in range(DEVICES):
        for time in times(3.1, every=1_800):
            yield message(time + n, f"campus/alder/dev{n}/door", {"state": "shut"})
        for day in range(4):
            start = MONDAY + day * DAY + (n * 300 if day else 0) + 1
            yield from (log.lost(start, f"id-{n}") if day else []) + login(start, n)
    for time in times(3.1, every=600):
        yield from log.counters(time + 2, DEVICES, time - MONDAY) if not T - 70 < time < END else ()


def each(count, every, make, start=T):
    return list(chain.from_iterable(make(start + n * every, n) for n in range(count)))


def junk(n):
    return f"{n:04} words that are no reading " * 3


def fight(time, n, logins=("dev1", "dev1")):
    return log.taken_over(time, "id-1") + log.connected(time, "id-1", logins[n % 2], "10.0.0.1")


GUESSING = each(200, 0.1, lambda time, _: log.refused(time, STRANGER))
SPRAY = each(1_200, 0.01, lambda time, n: [message(time, f"load/data/{n}/x{n}", junk(n))])
BROKEN = ('{"a": ', {"x" * 300: 1}, "[" * 40 + "]" * 40)
FUZZING = each(300, 0.2, lambda time, n: [message(time, "campus/alder/dev2/door", BROKEN[n % 3])])
HELD = each(400, 0.01, lambda time, n: log.connected(time, f"held{n}", "guest", STRANGER, n))
CASES = {
    "guessing": ("refused_logins", "high", GUESSING),
    "old password": ("refused_logins", "medium", each(200, 5, lambda time, _: log.refused(time, "10.0.0.3"))),
    "stolen login": ("new_login", "high", login(T, 4, "tool", STRANGER)),
    "new lease": ("new_login", "medium", log.lost(T, "id-4") + login(T + 5, 4, address="10.0.0.99")),
    "new id": ("new_login", "medium", log.lost(T, "id-4") + login(T + 5, 4, "other")),
    "disguise": ("new_login", "medium", login(T, 4, "x (p2, c1, k60, u'dev5').")),
    "copied id": ("id_clash", "medium", each(100, 2, fight)),
    "hijacked id": ("id_clash", "high", each(100, 2, lambda time, n: fight(time, n, ("dev1", "eve")))),
    "flapping": ("reconnecting", "medium", each(40, 20, lambda time, _: log.lost(time, "id-3") + login(time + 1, 3))),
    "held connections": ("idle_connections", "high", HELD),
    "spray": ("topic_spray", "high", SPRAY),
    "fuzzing": ("malformed", "high", FUZZING),
    "bad firmware": ("malformed", "medium", each(200, 5, lambda time, _: [message(time, "campus/x", '{"a": ')])),
}


def engine_in(folder, **settings):
    return closing(Engine(Settings(data_dir=folder, timezone="UTC", **settings)))


def play(engine, items, batch=5_000):
    found = []
    for first in range(0, len(items), batch):
        engine.commit(step := engine.process(items[first : first + batch]))
        found += step.output.incidents
    assert not engine.pipeline.detectors.failures
    return found


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    with engine_in(tmp_path_factory.mktemp("learned")) as engine:
        assert play(engine, [each for each in merged(routine()) if each.received < T]) == []
        return {name: part.dump() for name, part in engine.pipeline.parts.items()}


@pytest.fixture
def site(learned, tmp_path):
    with engine_in(tmp_path) as engine:
        for name, part in engine.pipeline.parts.items():
            part.load(learned[name])
        yield engine


def after(site, *trouble, batch=5_000):
    return play(site, merged(*trouble, [Tick(END)]), batch)


@pytest.mark.parametrize("case", CASES)
def test_each_trouble_is_one_incident_with_no_address_in_it(site, case):
    kind, risk, trouble = CASES[case]
    revisions = after(site, trouble)
    (incident,) = opened(revisions)
    assert (incident.kind, incident.risk, incident.category, incident.bound) == (kind, risk, "security", False)
    assert all(part in incident.summary for part in ("Thu 02:0", ", expected ", "Check ")) and len(revisions) <= 3
    kept = json.encode(revisions) + b"".join(part.dump() for part in site.pipeline.parts.values())
    assert b"192.0.2" not in kept and b"10.0.0" not in kept


@pytest.mark.parametrize("case", [name for name, (_, risk, _) in CASES.items() if risk == "high"])
def test_a_gross_attack_pages_without_the_model(site, case, monkeypatch):
    monkeypatch.setattr(model, "shipped", lambda: None)
    assert [(each.risk, each.model) for each in opened(after(site, CASES[case][2]))] == [("high", "online")]


def test_the_model_names_a_slow_attack_that_the_rules_pass(site):
    rng = random.Random(1)
    slow = each(18, 6, lambda time, n: log.refused(time + 6 * rng.random(), f"192.0.2.{n % 5}"))
    (incident,) = opened(after(site, slow))
    assert (incident.risk, incident.model) == ("medium", model.NAME) and "password guessing" in incident.summary


def test_the_broker_s_rows_are_no_traffic_and_no_device(site):
    step = site.process(GUESSING + HELD)
    assert (step.messages, step.output.rows, len(step.output.events)) == (0, 0, 600)
    assert BROKER not in site.pipeline.registry.devices and len(site.pipeline.registry.devices) == DEVICES


def test_a_campaign_is_one_incident_with_the_device_s_odd_payload(site):
    odd = message(T - 5, "campus/alder/dev4/door", {"state": "shut", "pad": [0] * 200})
    later = [message(each.received + 200, each.topic, each.payload.decode()) for each in SPRAY]
    (incident,) = opened(after(site, [odd], login(T, 4, "tool", STRANGER), later))
    assert {"payload_size", "new_login", "topic_spray"} <= {each.kind for each in incident.conditions}


def test_a_login_that_follows_guesses_joins_them(site):
    (incident,) = opened(after(site, GUESSING, login(T + 21, 4, address=STRANGER)))
    assert {(each.kind, each.risk) for each in incident.conditions} == {
        ("refused_logins", "high"),
        ("new_login", "high"),
    }


@pytest.mark.parametrize("restart", [[], [Link(T, up=False), Link(T + 20, up=True)], log.counters(T + 20, 1, 2)])
def test_a_building_that_comes_back_with_new_leases_and_ids_is_nothing(site, restart):
    back = each(DEVICES, 1, lambda time, n: login(time, n, f"boot-{n}", f"10.0.0.{100 + n}"), T + 30)
    assert after(site, restart, back, each(DEVICES, 0, lambda time, n: log.lost(time, f"id-{n}"), T + 90)) == []


@pytest.mark.parametrize("form", ["campus/{}/door/boot{}", "campus/{}/boot{}"])
def test_topics_that_devices_use_only_at_their_start_are_no_spray(tmp_path, form):
    doors = each(300, 0, lambda time, n: [message(time, f"campus/{n}/door", {"state": "shut"})] * 2, T - 2 * HOUR)
    boot = each(1_500, 0.01, lambda time, n: [message(time, form.format(n % 300, n // 300), {"note": junk(n)})])
    with engine_in(tmp_path) as engine:
        assert [each for each in play(engine, merged(doors, boot, [Tick(END)])) if each.category == "security"] == []


def test_a_spray_below_one_known_device_is_found(site):
    spray = each(1_200, 0.01, lambda time, n: [message(time, f"campus/alder/dev1/door/{n}", "1")])
    (incident,) = opened(after(site, spray))
    assert {each.kind for each in incident.conditions} == {"topic_spray", "flood"}


def test_a_spray_in_small_branches_is_found_and_names_none_of_them(site):
    spray = each(1_200, 0.01, lambda time, n: [message(time, f"load/{n // 40}/x{n % 40}", "1")])
    assert [(each.kind, each.devices) for each in opened(after(site, spray))] == [("topic_spray", ())]


def test_confirming_an_attack_under_a_device_s_id_cannot_block_that_device(site):
    command = {"device": "campus/alder/dev1/door", "message": "command", "attribute": "unlock", "value": 1}
    entry = site.decoder.decode(message(T - 5, "campus/alder/dev1/door", command | {"principal": "dev1"}))[0]
    entry.bound = True
    own = report(
        site.pipeline.site, entry, Kind.NEW_COMMAND, "medium", "odd", Evidence("x", None, None, 1), entry.rows[0]
    )
    assert site.pipeline.tracker.record(own, T - 5)[0].bound
    (incident,) = opened(after(site, each(20, 2, lambda time, _: log.connected(time, "dev1", "eve", STRANGER))))
    assert (len(incident.conditions), incident.kind, incident.bound) == (2, "id_clash", False)


def test_the_counters_alone_show_held_connections(site):
    held = each(10, 60, lambda time, _: log.counters(time, 900, time - MONDAY))
    assert [each.kind for each in opened(after(site, held))] == ["idle_connections"]


def test_sockets_that_never_log_in_are_held_connections(site):
    sockets = each(3_000, 0.15, lambda time, n: [log.opened(time, STRANGER, n)])
    counters = each(10, 60, lambda time, _: log.counters(time, DEVICES, time - MONDAY))
    assert [each.kind for each in opened(after(site, sockets, counters))] == ["idle_connections"]


def test_emqx_may_tell_of_a_takeover_after_the_new_connection(site):
    def take(time, n):
        topic, body = "$SYS/brokers/a/clients/id-1", {"clientid": "id-1", "username": "dev1", "ipaddress": "10.0.0.1"}
        return [message(time, f"{topic}/connected", body), message(time, f"{topic}/disconnected", body | old)]

    old = {"reason": "discarded"}
    assert [each.kind for each in opened(after(site, each(30, 2, take)))] == ["id_clash"]


def test_new_devices_that_speak_are_no_idle_connections(site):
    new = each(500, 0.1, lambda time, n: [*login(time, 100 + n), message(time, f"campus/birch/{n}/air", {"x": 1})])
    assert after(site, new) == []


def test_a_backlog_of_broken_messages_is_no_surge(site):
    backlog = each(200, 0.001, lambda time, _: [message(time, "campus/x", '{"a": ')], T + 1)
    assert after(site, [Link(T, up=True)], backlog, [message(T + 7 * MINUTE, "campus/x", '{"a": ')]) == []


def test_a_first_start_is_nothing(tmp_path):
    devices = each(1_500, 0.01, lambda time, n: [*login(time, n), message(time, f"c/{n}/note", junk(n))])
    meters = each(1_500, 0.01, lambda time, n: [message(time, f"m/{n}/meter", "1")], T + 50 * MINUTE)
    stale = each(700, 5, lambda time, _: [*log.refused(time, "10.9.0.3"), message(time, "c/camera", '{"a": ')])
    sleeper = each(200, 20, lambda time, _: login(time, 2_000) + log.lost(time + 1, "id-2000"))
    with engine_in(tmp_path) as engine:
        found = play(engine, merged(devices, meters, stale, sleeper, [Tick(T + 66 * MINUTE)]))
        assert engine.pipeline.detectors.security.state.sprays.surge.peak > 1_000
    assert [each for each in found if each.category == "security"] == []


def test_the_same_alerts_whatever_the_batch_or_restart(tmp_path):
    calm = [message(time, "campus/a", "1") for time in times(0.1, 60, T - 0.1 * DAY)]
    items, found = merged(calm, GUESSING, FUZZING, SPRAY, [Tick(END)]), []
    with engine_in(tmp_path / "whole") as engine:
        whole = play(engine, items)
    for first in range(0, len(items), 1_400):
        with engine_in(tmp_path / "cut") as engine:
            found += play(engine, items[first : first + 1_400], batch=97)
    assert found == whole and len(opened(whole)) == 1


def test_traces_of_addresses_go_with_the_log(tmp_path):
    with engine_in(tmp_path, retention_days=2) as engine:
        play(engine, [*login(MONDAY + HOUR, 1), Tick(MONDAY + 2 * HOUR)])
        state = engine.pipeline.detectors.security.state
        assert state.logins.sources and state.clients.known["id-1"].source
        play(engine, [Tick(MONDAY + 2 * DAY + HOUR)])
        assert not (state.logins.sources or state.logins.marks or state.clients.known["id-1"].source)
