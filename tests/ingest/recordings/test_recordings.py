import gzip
import json
import random
import time
from datetime import UTC
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.rows import Message, Rejection
from quadwatch.domain.times import DAY
from quadwatch.ingest.recordings import ordering
from quadwatch.ingest.recordings.json_lines import line_of
from quadwatch.ingest.recordings.reader import read
from support.payloads import RECEIVED, check, decoder, messages_of, read_cases

CASES = read_cases(Path(__file__).with_name("recordings.jsonl"))
SAVED = {
    "plain": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}
reuses_its_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def items(tmp_path):
    def read_all(*contents):
        paths = [tmp_path / f"capture{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read(paths, UTC))

    return read_all


def lines(*times):
    return "".join(json.dumps({"tst": time, "topic": "a/b", "payload": "1"}) + "\n" for time in times)


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case, saved, items):
    found = items(SAVED[saved](case["text"]))
    assert [(m.topic, m.payload, m.retain) for m in found] == [
        (m.topic, m.payload, m.retain) for m in messages_of(case)
    ]
    check(case["expect"], decoder().decode(found[-1]))


def test_payloads_as_json_with_blank_lines(items):
    start = '{"tst":1772445600,"topic":"a/b",'
    found = items(f'\n{start}"payloadlen":14,"payload":{{"t":1}}}}\n\n{start}"payloadlen":4,"payload":"ON"}}\n')
    assert [(m.record, m.payload) for m in found] == [(1, b'{"t":1}'), (2, b"ON")]


def test_a_payload_cut_at_a_nul_is_refused_and_the_rest_is_read(items):
    line = b'{"tst":1772445600,"topic":"a/b","payloadlen":%d,"payload":"%s"}\n'
    cut, image, text = items(line % (40, b"\\b\xa8\xe4") + line % (900, b"\xff\xd8\xff\xe0") + line % (3, b"21"))
    assert (cut.reason, decoder().decode(image), text.payload) == ("cut_payload", [], b"21")


def test_the_hex_form_keeps_every_byte(items):
    assert items("1772445600.250000000 1 00ff0a a/room 2/map\n1772445601.000000000 0  a/b\n") == [
        Message(RECEIVED + 0.25, "a/room 2/map", b"\0\xff\n", True, 1),
        Message(RECEIVED + 1, "a/b", b"", False, 2),
    ]


def test_the_verbose_form_splits_messages_and_follows_their_stamps(items):
    now = round(time.time()) - 1000
    expected = [
        ("temp", "21", now),
        ("a/metrics", "air t=1\ncpu,host=x load=2", now),
        ("a/cut", '{"t":', now),
        ("a/log", "see [1] and {2}", now),
        ("a/b", f'{{"ts":{now}}}', now),
        ("a/b", '{"ts":12}', now),
        ("a/b", f'{{\n"ts": {now + 60},\n"url": "a/b c"\n}}', now + 60),
    ]
    found = items("".join(f"{topic} {payload}\n" for topic, payload, _ in expected))
    assert [(m.topic, m.payload.decode(), m.received) for m in found] == expected


@reuses_its_folder
@given(st.text(min_size=1), st.binary(), st.booleans())
def test_a_recorded_message_comes_back_whole(items, topic, payload, retain):
    message = Message(RECEIVED + 0.123456, topic, payload, retain, 1)
    assert items(line_of(message)) == [message]


@pytest.mark.parametrize("run_bytes", [1, ordering.RUN_BYTES])
def test_files_merge_in_time_order_and_equal_times_keep_theirs(items, monkeypatch, run_bytes):
    monkeypatch.setattr(ordering, "RUN_BYTES", run_bytes)
    rng = random.Random(1)
    times = [RECEIVED + rng.randrange(300) for _ in range(5_000)] + [RECEIVED + step // 9 for step in range(3_000)]
    found = items(lines(*times[:5_000]), lines(*times[5_000:]))
    assert [(m.received, m.record) for m in found] == sorted((at, number) for number, at in enumerate(times, 1))


@pytest.mark.parametrize(
    "wrong",
    [
        0,
        734211,
        -5,
        1e15 * 9,
        1e300,
        "9999-01-01",
        "1999-01-01",
        "soon",
        pytest.param(time.time() + 9 * DAY, id="next-week"),
    ],
)
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_far_off_time_is_refused(items, wrong, place):
    times = [RECEIVED, RECEIVED + 60]
    found = items(lines(*times[:place], wrong, *times[place:]))
    assert [m.received for m in found if isinstance(m, Message)] == times
    assert [m.record for m in found if isinstance(m, Rejection)] == [place + 1]


def test_a_lone_time_months_from_a_dense_recording_is_refused_but_sparse_readings_are_not(items):
    found = items(lines(RECEIVED - 200 * DAY, *[RECEIVED - 300 * DAY] * 200))
    assert [item.record for item in found if isinstance(item, Rejection)] == [1]
    assert all(isinstance(item, Message) for item in items(lines(*[RECEIVED - n * 91 * DAY for n in range(30)])))


def test_two_real_stretches_years_apart_are_both_kept(items):
    times = [RECEIVED - years * 365 * DAY + step for years in (3, 0) for step in range(150)]
    assert [m.received for m in items(lines(*times)) if isinstance(m, Message)] == times


def test_a_broken_line_keeps_its_place_and_comments_have_none(items):
    found = items("# capture\n" + lines(RECEIVED) + '{"tst":\n[1]\n' + lines(RECEIVED + 1))
    assert [(type(item), item.record) for item in found] == [(Message, 1), (Rejection, 2), (Rejection, 3), (Message, 4)]


def test_a_gzipped_file_that_is_cut_short_keeps_what_it_has(items, caplog):
    assert len(items(gzip.compress(lines(*[RECEIVED] * 100).encode())[:-8])) == 100
    assert "cut short" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ('{"topic":"a","payload":"1"}', "needs `tst`"),
        ('{"tst":"noon","topic":"a"}', "neither an epoch"),
        ('[{"tst":1,"topic":"a"}]', "one JSON list"),
        ("Dear reader\nthis is a letter\n", "neither a recording"),
        (b"PK\x03\x04rest", "workbook"),
        (b"\x1f\x8bnot really gzip", "cannot read"),
    ],
)
def test_a_file_with_nothing_to_read_names_the_cause(items, content, cause):
    with pytest.raises(QuadwatchError, match=f"(?=.*capture1).*{cause}"):
        items(lines(RECEIVED), content)


PIECES = [
    *(case["text"] for case in CASES),
    *("time", "value", "device", "attribute", "topic", "payload", "id", "2026-03-02 10:00", "03/02/26", "1772445600"),
    *("1,234", "1.5", "a/b", " 0 ff ", '{"attribute":"a","device":"d","timestamp":1772445600,"value":', "\\ud800"),
    *",,,;;\t\n\n\n\r \"{}[#\0'",
]


@settings(reuses_its_folder, max_examples=500)
@given(st.lists(st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=2), max_size=25).map(b"".join))
def test_any_file_gives_messages_or_a_clear_error(items, content):
    try:
        found = items(content)
    except QuadwatchError as error:
        assert "capture0" in str(error)
    else:
        assert sorted(item.record for item in found) == list(range(1, len(found) + 1))
