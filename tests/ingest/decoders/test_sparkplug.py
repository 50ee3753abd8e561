import random
import struct

from quadwatch.domain.rows import Message, Row
from quadwatch.ingest.decoders import memory
from quadwatch.ingest.decoders.decoder import Decoder
from support.payloads import RECEIVED, decoder, long_way_only, values

INT16, FLOAT, STRING, TEMPLATE = 2, 9, 12, 19


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def metric(name=None, alias=None, datatype=None, integer=None, real=None, text=None, members=None, unit=None):
    properties = unit and field(1, b"engUnit") + field(2, field(8, unit))
    fields = {1: name, 2: alias, 4: datatype, 9: properties, 10: integer, 12: real, 15: text, 18: members}
    return field(2, b"".join(field(number, value) for number, value in fields.items() if value is not None))


def send(to, address, *metrics):
    return to.decode(Message(RECEIVED, f"spBv1.0/g/{address}", b"".join(metrics)))


def test_aliases_and_types_outlast_a_restart():
    before = decoder()
    send(before, "NBIRTH/n")
    send(before, "DBIRTH/n/d", metric(b"T", 0, INT16, 1))
    assert values(send(decoder(before.changes), "DDATA/n/d", metric(alias=0, integer=65529))) == {"T": -7}


def test_a_new_birth_of_the_node_voids_its_devices_aliases():
    one = decoder()
    send(one, "NBIRTH/n")
    send(one, "DBIRTH/n/d", metric(b"T", 1, INT16, 1))
    send(one, "NBIRTH/n")
    assert send(one, "DDATA/n/d", metric(alias=1, integer=5)).reason == "unknown_alias"


def test_known_metrics_survive_beside_unknown_ones():
    one = decoder()
    send(one, "NBIRTH/n", metric(b"T", 1, FLOAT, real=1.0))
    assert values(send(one, "NDATA/n", metric(alias=1, real=21.3), metric(alias=2, integer=5))) == {"T": 21.3}


def test_a_number_whose_sign_is_unknown_gives_no_row():
    rows = send(decoder(), "NDATA/n", metric(b"T", integer=2**32 - 7), metric(b"N", integer=7))
    assert values(rows) == {"N": 7}


def test_members_of_a_template_are_readings_and_secrets_are_not():
    members = metric(b"Speed", None, INT16, 9) + metric(b"Password", None, STRING, text=b"hunter2")
    rows = send(decoder(), "NBIRTH/n", metric(b"Fan", 1, TEMPLATE, members=members))
    assert values(rows) == {"online": True, "Fan/Speed": 9}


def test_invented_nodes_do_not_push_out_one_that_speaks(monkeypatch):
    monkeypatch.setattr(memory, "MAX_BYTES", 1_000)
    one = decoder()
    send(one, "NBIRTH/honest", metric(b"T", 1, INT16, 1))
    for number in range(200):
        send(one, f"NBIRTH/{number}", metric(b"X", 1, INT16, 1))
        assert values(send(one, "NDATA/honest", metric(alias=1, integer=2))) == {"T": 2}
    assert sum(len(key) + len(data) for key, data in one.changes.items() if data) <= 1_000


def test_a_birth_gives_units_even_without_values():
    one = decoder()
    send(one, "NBIRTH/n", metric(b"T", 1, FLOAT, real=1.0, unit=b"degC"), metric(b"P", 2, FLOAT, unit=b"kPa"))
    assert {claim.attribute: claim.unit for claim in one.claims} == {"T": "°C", "P": "kPa"}


def test_only_the_death_that_matches_the_birth_takes_the_node_and_its_devices_offline():
    before = decoder()
    send(before, "DBIRTH/n/gone")
    send(before, "NBIRTH/n", metric(b"bdSeq", integer=4))
    send(before, "DBIRTH/n/d")
    after = decoder(before.changes)
    assert send(after, "NDEATH/n", metric(b"bdSeq", integer=3)) == []
    connected_at = field(1, int(RECEIVED - 3_600) * 1_000)
    entries = send(after, "NDEATH/n", connected_at, metric(b"bdSeq", integer=4))
    offline = [Row(RECEIVED, "online", False)]
    assert {entry.device: entry.rows for entry in entries} == {"g/n": offline, "g/n/d": offline}


def test_the_family_is_not_asked_once_a_topic_is_known(monkeypatch):
    one = decoder()
    send(one, "NBIRTH/n", metric(b"T", 1, INT16, 1))
    for _ in range(2):
        send(one, "NDATA/n", metric(alias=1, integer=5))
    monkeypatch.setattr(Decoder, "_decode", None)
    assert values(send(one, "NDATA/n", metric(alias=1, integer=65529), metric(b"H", real=0.1))) == {"T": -7, "H": 0.1}


def test_the_fast_path_gives_what_the_family_would():
    rng = random.Random(1)

    def seldom(*choices):
        return rng.choice(choices) if rng.random() < 0.1 else None

    def stamp(number):
        return rng.choice([b"", field(number, 5), field(number, int(RECEIVED - rng.randrange(9)) * 1000)])

    def any_metric():
        name = seldom(b"pin", b"bdSeq", b"x" * 300, b"\xff") or rng.choice([b"T", b"H", None])
        value = rng.choice([{"integer": 7}, {"integer": 2**32 - 7}, {"real": 21.3}])
        value = seldom({"real": 3e38}, {"real": float("nan")}, {"text": b"5 W"}, {"unit": b"K", "real": 1.0}) or value
        body = metric(name, rng.choice([None, 0, 1]), seldom(INT16, 13), **value)[1:]
        body = body[1 if body[0] < 128 else 2 :]
        return field(2, body + stamp(3) + (seldom(field(7, 1)) or b""))

    for _ in range(60):
        short, long = decoder(), long_way_only()
        for _ in range(100):
            address = seldom("NBIRTH/n", "DBIRTH/n/d", "NDEATH/n", "DCMD/n/d") or rng.choice(["NDATA/n", "DDATA/n/d"])
            parts = [stamp(1), *(any_metric() for _ in range(rng.randrange(3)))]
            assert repr(send(short, address, *parts)) == repr(send(long, address, *parts))
            assert short.claims == long.claims
