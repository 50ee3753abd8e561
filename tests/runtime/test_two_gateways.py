import json
import time

import pytest

from quadwatch.domain.models import RISK_JOB, TrainingRequest, TrainingResult
from quadwatch.domain.times import DAY
from quadwatch.operations.models.jobs import finish
from quadwatch.store import models
from support.blaster import Blaster, send
from support.engines import feed, learn, opened_engine
from support.processes import Peer, wait_for
from support.threaded import LIMIT, GatewayThread, logged
from support.traffic import climate, merged, opened


@pytest.mark.sampled(2)
@pytest.mark.parametrize(
    "prefixes", [("quadwatch", "ops/south"), ("quadwatch/a", "quadwatch/b"), ("north", "ops/south")]
)
@pytest.mark.parametrize("topic", [("#",), ("campus/#", "ops/#", "north/#")])
def test_neither_reads_what_the_other_publishes(tmp_path, broker, prefixes, topic):
    first, second = (
        GatewayThread(broker.url, tmp_path / str(n), prefix=prefix, topic=topic, hard_limits=LIMIT)
        for n, prefix in enumerate(prefixes)
    )
    with Peer(broker.port, "#") as peer:
        for last in (1, 2):  # a restart must not forget the other
            with first, second:
                peer.publish(f"campus/a/{last}/climate", {"co2": 9000})
                wait_for(lambda: sum("/active/" in name for name, _ in peer.received) >= 2 * last)  # noqa: B023
                send(broker, [last], "ops/south/pump")  # a device may share a level with a prefix
                first.wait_for_value(last)
    for live in (first, second):
        topics = {entry.topic for entry in logged(live.data_dir) if not entry.retain}
        assert topics - {"ops/south/pump"} == {"campus/a/1/climate", "campus/a/2/climate"}
        assert live.metric("messages_rejected_total") == 0


def test_a_prefix_is_announced_before_anything_is_published_below_it(tmp_path, broker):
    with Peer(broker.port, "#") as peer, GatewayThread(broker.url, tmp_path / "data", prefix="ops/south"):
        wait_for(lambda: len(peer.received) >= 2)
    assert peer.received[0][0].startswith("quadwatch/gateways/")


def building(name, start):
    """Nine days in which a sensor goes wrong, one falls silent, and a floor loses power."""
    shift = DAY / 2 if name == "south" else 0

    def during(when, first, last):
        return start + first * DAY + shift < when < start + last * DAY + shift

    def offset(when, body):
        return body | {"temperature": body["temperature"] + 15} if during(when, 7, 7.1) else body

    changes = {
        "1/climate": offset,
        "2/climate": lambda when, body: None if during(when, 6, 6.3) else body,
        **{f"3/{n}": lambda when, body: None if during(when, 5, 5.2) else body for n in "abc"},
        **{f"{n}/climate": lambda _, body: body for n in (4, 5, 6)},
    }
    return merged(*(climate(f"campus/{name}/{at}", 9, start=start, change=change) for at, change in changes.items()))


def outline(incidents):
    return {(one.kind, one.risk, one.zone, frozenset(one.devices)) for one in opened(incidents)}


@pytest.mark.slow
def test_two_gateways_on_different_buildings_give_the_incidents_of_one(tmp_path, broker):
    start = time.time() - 9 * DAY
    learn(tmp_path / "other", merged(*(climate(f"elsewhere/a/{n}/climate", 8) for n in range(4))))
    with opened_engine(tmp_path / "other") as engine:
        model = models.artifact(engine.db, engine.pipeline.models.risk.name)
    north, south = building("north", start), building("south", start)

    past = {}
    for name, traffic in {"north": north, "south": south, "both": merged(north, south)}.items():
        with opened_engine(tmp_path / name) as engine:
            result = TrainingResult("promoted", "fixed", model)
            past[name] = feed(engine, [finish(engine.db, TrainingRequest(RISK_JOB, start, ""), result, start)])
            past[name] += feed(engine, traffic)
            engine.pipeline.models.state.requests.clear()
            engine.checkpoint()
    assert outline(past["north"]) | outline(past["south"]) == outline(past["both"])
    assert {"silent", "outage"} < {kind for kind, *_ in outline(past["north"])}

    def gateway(name, topic):
        return GatewayThread(broker.url, tmp_path / name, prefix=f"watch/{name}", topic=(topic,))

    with (
        gateway("north", "campus/north/#") as one,
        gateway("south", "campus/south/#") as other,
        gateway("both", "#") as whole,
        Blaster(broker.port) as blaster,
        Peer(broker.port, "watch/+/alerts/#") as peer,
    ):
        latest = {m.topic: m.payload.decode() for m in (*north, *south)}
        for device, count in (("campus/north/5/climate", 3), ("campus/south/4/climate", 4)):
            blaster.send([(device, json.dumps(json.loads(latest[device]) | {"co2": 9000}))] * count)
        wait_for(lambda: [live.metric("messages_received_total") for live in (one, other, whole)] == [3, 4, 7])
        wait_for(lambda: one.alerts and other.alerts, 20)
        wait_for(lambda: {topic.split("/")[1] for topic, _ in peer.received} == {"north", "south", "both"})
    assert outline(one.alerts) | outline(other.alerts) == outline(whole.alerts)
    assert len({live.connection.client_id for live in (one, other, whole)}) == 3
    assert [live.connection.connects for live in (one, other, whole)] == [1, 1, 1]
