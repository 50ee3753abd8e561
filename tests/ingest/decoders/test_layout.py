import json
import random

import pytest

from quadwatch.domain.rows import Message, Rejection
from quadwatch.ingest.decoders import layout
from quadwatch.ingest.decoders.decoder import Decoder
from support.payloads import CASES, RECEIVED, decoder, long_way_only, messages_of, replacements

TASMOTA = {"Time": "2026-03-02T10:59:00", "ENERGY": {"Power": [5, 7.5], "Total": 1.5}, "TempUnit": "C"}
UPLINK = {
    "end_device_ids": {"device_id": "air", "dev_eui": "01"},
    "received_at": "2026-03-02T09:59:00.250000417Z",
    "uplink_message": {"rx_metadata": [{"rssi": -97}], "decoded_payload": {"co2": 627}},
}
CHIRPSTACK = {"time": "2026-03-02T09:59:00Z", "deviceInfo": {"deviceName": "air"}, "object": {"co2": 627}}
COMMON = [
    ("tele/plug/SENSOR", TASMOTA),
    ("zigbee2mqtt/lamp", {"state": "ON", "power": 3, "effect": None, "update": {"state": "idle"}}),
    ("v3/lab/devices/air/up", UPLINK),
    ("application/1/device/01/event/up", CHIRPSTACK),
    ("campus/alder/pump", {"device": "pump-1", "seq": 1, "ts": RECEIVED - 5, "motor": {"amps": 3.5}, "mode": "auto"}),
]
OTHER_VALUES = [None, True, 0, 4711, 21.5, 1e31, 2**64, "", "ON", "idle", "21 °F", "token=s3same", "{'a'}", [], {}, [1]]
OTHER_VALUES += ["location", "online", RECEIVED - 9, "2026-03-02T09:00:00Z", {"value": 1, "unit": "K"}]


def message(topic, body):
    return Message(RECEIVED, topic, json.dumps(body).encode())


def known_json():
    for each in (each for case in CASES for each in messages_of(case)):
        try:
            yield each.topic, json.loads(each.payload)
        except ValueError:
            continue


def assert_alike(messages, **settings):
    short, long = decoder(**settings), long_way_only(**settings)
    for each in messages:
        assert repr(short.decode(each)) == repr(long.decode(each)), each
        assert (short.claims, short.changes) == (long.claims, long.changes), each


@pytest.mark.parametrize(("topic", "body"), COMMON)
def test_the_families_are_not_asked_once_a_topic_is_known(topic, body, monkeypatch):
    one = decoder()
    first, _ = one.decode(message(topic, body)), one.decode(message(topic, body))
    monkeypatch.setattr(Decoder, "_decode", None)
    assert not isinstance(first, Rejection)
    assert one.decode(message(topic, body)) == first


@pytest.mark.parametrize("settings", [{}, {"ignore_attributes": ["*ower*"], "rules": [{"topic": "campus/{device}/#"}]}])
def test_any_change_to_a_known_message_gives_what_the_families_would(settings):
    rng = random.Random(1)
    for topic, body in [*COMMON, *known_json()]:
        usual, others = message(topic, body), OTHER_VALUES if (topic, body) in COMMON else rng.sample(OTHER_VALUES, 3)
        changes = [changed for other in others for changed in replacements(body, other)]
        if isinstance(body, dict):
            changes += [body | {key: 1} for key in ("new", "value", "ts", "principal")]
            changes += [
                body | {"attribute": "a", "value": 1},
                *({k: v for k, v in body.items() if k != g} for g in body),
            ]
        for start in range(0, min(len(changes), 400), 8):
            changed = [message(topic, each) for each in changes[start : start + 8]]
            assert_alike([usual, usual, *changed, usual], **settings)


def test_a_small_number_under_a_doubtful_name_opens_no_way_for_a_secret():
    assert_alike([message("zigbee2mqtt/lock", {"pin": pin, "battery": 90}) for pin in (1, 2, 3, 4711)])


def test_a_lorawan_name_that_has_passed_to_another_application_is_noticed():
    replaced = UPLINK | {"end_device_ids": {"device_id": "air", "dev_eui": "02"}}
    old, moved = message("v3/lab/devices/air/up", UPLINK), message("v3/hall/devices/air/up", UPLINK)
    assert_alike([old, old, moved, message(moved.topic, replaced), old])


def test_ever_new_shapes_fill_no_more_than_the_table(monkeypatch):
    monkeypatch.setattr(layout, "MAX_SHAPES", 3)
    one = decoder()
    for number in list(range(9)) * 3:
        (entry,) = one.decode(message(f"zigbee2mqtt/d{number}", {f"level{number}": 1}))
        assert entry.rows[0].attribute == f"level{number}"
    assert len(one._layouts._shapes) == 3
