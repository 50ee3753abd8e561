import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import msgpack

from quadwatch.domain.rows import Message, Rejection
from quadwatch.domain.times import DAY
from quadwatch.ingest.decoders import limits
from support.payloads import CASES, RECEIVED, decoded, decoder, messages_of, replacements, values

KNOWN = [message for case in CASES for message in messages_of(case)]
DECODERS = (
    decoder(),
    decoder(
        rules=[{"topic": "campus/{building}/{device}", "principal": "{device}"}, {"topic": "x/#", "family": "udmi"}]
    ),
)
SIZE = limits.LARGEST_PAYLOAD

levels = st.sampled_from(sorted({level for message in KNOWN for level in message.topic.split("/")} | {"", "x"}))
leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.just(10**400)
odd_values = leaves | st.sampled_from([[], {}, [[]], [None], {"value": {}}, [{"id": 1, "v": []}]])


def assert_sound(message):
    for one in DECODERS:
        result = one.decode(message)
        msgpack.encode((result, one.claims))
        one.claims.clear()
        if isinstance(result, Rejection):
            assert result.reason != "decoder_error", (message, result)
            continue
        for entry in result:
            assert 0 < len(entry.device) <= limits.LONGEST_NAME
            for row in entry.rows:
                assert 0 < len(row.attribute) <= limits.LONGEST_NAME
                assert abs(row.timestamp - RECEIVED) <= 90 * DAY
                assert isinstance(row.value, str) or (math.isfinite(row.value) and abs(row.value) <= 1e30)


@settings(max_examples=400)
@given(
    st.lists(levels, max_size=6).map("/".join) | st.text(st.characters()),
    st.binary() | st.sampled_from([m.payload for m in KNOWN]),
)
def test_any_topic_and_bytes_give_rows_or_a_rejection(topic, payload):
    assert_sound(Message(RECEIVED, topic, payload))


@settings(max_examples=400)
@given(st.sampled_from(KNOWN), st.integers(0, 999), st.integers(0, 5), st.binary(max_size=3))
def test_damaged_payloads(message, at, cut, patch):
    at %= len(message.payload) + 1
    assert_sound(Message(RECEIVED, message.topic, message.payload[:at] + patch + message.payload[at + cut :]))


@settings(max_examples=40)
@given(odd_values)
def test_any_value_in_any_place_of_any_family(other):
    for message in KNOWN:
        try:
            body = json.loads(message.payload)
        except ValueError:
            continue
        for changed in replacements(body, other):
            assert_sound(Message(RECEIVED, message.topic, json.dumps(changed).encode()))


def test_every_part_of_every_topic_with_each_kind_of_payload():
    for topic in {message.topic for message in KNOWN}:
        parts = topic.split("/")
        for end in range(1, len(parts) + 1):
            for ending in ([], ["set"], ["command"], [""]):
                for payload in (b"", b"1", b"online", b"{}", b"[]", b'{"value":1}'):
                    assert_sound(Message(RECEIVED, "/".join(parts[:end] + ending), payload))


@settings(max_examples=200)
@given(
    st.dictionaries(
        st.sampled_from(["a", "b", "ts", "time", "value", "device", "seq", "pin", "attribute", "principal", ""]),
        leaves | st.just(RECEIVED - 5),
    )
)
def test_the_fast_path_for_flat_json_gives_the_same_rows(body):
    def rows(payload):
        result = DECODERS[0].decode(Message(RECEIVED, "a/b/set", payload.encode()))
        if isinstance(result, Rejection):
            return result.reason
        return [(entry.device, entry.zone, entry.family, entry.rows) for entry in result]

    assert rows(json.dumps(body)) == rows(" " + json.dumps(body))


@pytest.mark.parametrize(
    ("reason", "topic", "payload"),
    [
        ("too_large", "a/b", "1" * (SIZE + 1)),
        ("too_large", "spBv1.0/g/NDATA/n", "1" * (SIZE + 1)),
        ("too_deep", "a/b", '{"a":' * 17 + "1" + "}" * 17),
        ("too_deep", "a/b", "[" * SIZE),
        ("too_deep", "a/" * 32, "1"),
        ("too_many_fields", "a/b", {str(n): 1 for n in range(limits.MAX_FIELDS + 1)}),
        ("too_many_fields", "a/b", [{}] * 100_000),
        ("too_many_fields", "a/b", [{"attribute": "a", "value": []}] * 20_000),
        ("too_many_fields", "a/b", "m a=1\n" * 100_000),
        ("too_many_fields", "spBv1.0/g/NDATA/n", b"\x12\x00" * 100_000),
        ("name_too_long", "a/b", {"x" * 257: 1}),
        ("name_too_long", "a/b", {"device": "x" * 257, "t": 1}),
        ("name_too_long", "a/b/feedback", {"principal": "x" * 257, "activity": "a"}),
        ("name_too_long", "a/" * 600, "1"),
        ("bad_topic", "a/\ufffd", "1"),
        ("bad_topic", "a/\udcff", "1"),
    ],
    ids=lambda value: str(value)[:20].encode(errors="replace").decode(),
)
def test_past_a_limit_the_message_is_refused(reason, topic, payload):
    assert decoded(topic, payload).reason == reason


def test_at_the_limits_it_is_read():
    assert len(values(decoded("a/b", {str(n): 1 for n in range(limits.MAX_FIELDS)}))) == limits.MAX_FIELDS
    assert list(values(decoded("a/b", '{"a":' * 16 + "1" + "}" * 16)).values()) == [1]
    assert values(decoded("a/b", {"note": "x" * 5_000, "t": 1})) == {"t": 1}


@pytest.mark.timeout(120)
@pytest.mark.parametrize("start", ["", '{"', "m a=", 'm a="', "m,"])
@pytest.mark.parametrize("filler", ['\\"', "1", " ", "a=", "a=1,", "://a:", "\n#"])
def test_no_payload_takes_quadratic_time(start, filler):
    """At this size, a pattern that backtracks would run for hours."""
    assert_sound(Message(RECEIVED, "a/b", (start + filler * SIZE)[: SIZE - 1].encode() + b"="))


TEXT_TOPICS = sorted({m.topic for m in KNOWN if not m.topic.startswith("spBv1.0")} | {"a/pin", "a/code/state"})
BARE = st.sampled_from(["0", "7", "-0", "21.5", "4711", "1e3", "1e99", "007", " 5\n", "5 W", "ON", "off", "online", ""])


@settings(max_examples=300)
@given(st.sampled_from(TEXT_TOPICS), st.lists(BARE, min_size=2))
def test_the_fast_path_for_bare_values_gives_the_same_rows(topic, payloads):
    """A tab does not change the value, and twenty of them are too many for the fast path."""
    results = []
    for padding in ("", "\t" * 20):
        one = decoder()
        found = [one.decode(Message(RECEIVED, topic, (text + padding).encode())) for text in payloads]
        results.append([[(e.device, e.zone, e.family, e.rows) for e in each] for each in found if type(each) is list])
    assert repr(results[0]) == repr(results[1])
