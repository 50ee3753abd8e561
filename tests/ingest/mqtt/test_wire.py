import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadwatch.ingest.mqtt import wire
from quadwatch.ingest.mqtt.wire import Malformed, Splitter
from support.blaster import publish_packet

PINGRESP, PUBACK = b"\xd0\0", b"\x40\2\0\7"
payloads = st.binary(max_size=20) | st.integers(100, 17_000).map(bytes)
properties = st.sampled_from([b"\0", b"\2\1\1", b"\x83\1\3\0\x80" + b"t" * 128])
messages = st.tuples(
    st.sampled_from([0, 1, 2, 3, 10]), st.integers(1, 65535), st.binary(max_size=9), properties, payloads
)


def split(stream, size, has_properties):
    splitter, found = Splitter(has_properties), []
    others = b"".join(splitter.feed(stream[at : at + size], found) for at in range(0, len(stream), size))
    return found, others


@given(st.lists(messages | st.sampled_from([PINGRESP, PUBACK]), max_size=6), st.integers(1, 300), st.booleans())
def test_a_stream_gives_the_same_packets_however_it_is_cut(packets, size, is_v5):
    expected = [
        (0x30 | p[0], p[1] if p[0] & 6 else 0, p[2], p[3] * is_v5, p[4]) for p in packets if isinstance(p, tuple)
    ]
    stream = b"".join(
        p if isinstance(p, bytes) else publish_packet(p[2], p[4], p[1], p[0], p[3] * is_v5) for p in packets
    )
    assert split(stream, size, is_v5) == (expected, b"".join(p for p in packets if isinstance(p, bytes)))


@pytest.mark.parametrize("size", [1, 7, 150, 10_000])
def test_only_the_start_of_a_huge_message_is_kept(monkeypatch, size):
    monkeypatch.setattr(wire, "LARGEST_PACKET", 105)
    found, _ = split(publish_packet(b"t", b"x" * 1000) + publish_packet(b"t", b"next"), size, False)
    assert [packet[4] for packet in found] == [b"x" * 100, b"next"]


@given(st.binary(max_size=40), st.booleans())
def test_any_bytes_give_packets_or_a_connection_error(data, is_v5):
    try:
        found, others = split(b"\x32" + data, 5, is_v5)
    except Malformed:
        return
    assert sum(len(packet[4]) for packet in found) + len(others) <= len(data)
