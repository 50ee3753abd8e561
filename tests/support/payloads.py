"""Payload cases: their messages, and the check of what they expect."""

import json
from base64 import b64decode
from datetime import datetime
from pathlib import Path

from quadwatch.domain.rows import Message, Rejection
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.settings import Settings

RECEIVED = datetime.fromisoformat("2026-03-02T10:00:00Z").timestamp()


def read_cases(*paths):
    return [json.loads(line) for path in paths for line in path.read_text(encoding="utf-8").split("\n") if line]


CASES = read_cases(*sorted((Path(__file__).parents[1] / "ingest/decoders/cases").glob("*.jsonl")))


def decoder(memory=None, **settings):
    return Decoder(Settings(**{"timezone": "Europe/Stockholm"} | settings), memory)


def long_way_only(**settings):
    """It learns nothing of a topic from its messages."""
    one = decoder(**settings)
    one._fast_path = lambda *_: None
    return one


def messages_of(case):
    return [
        Message(
            RECEIVED,
            given["topic"],
            b64decode(given["payload_b64"]) if "payload_b64" in given else given["payload"].encode(),
            given.get("retain", False),
        )
        for given in case["messages"]
    ]


def decoded(topic, payload, **settings):
    payload = json.dumps(payload) if isinstance(payload, dict | list) else payload
    return decoder(**settings).decode(
        Message(RECEIVED, topic, payload.encode() if isinstance(payload, str) else payload)
    )


def values(entries):
    return {row.attribute: row.value for entry in entries for row in entry.rows}


def check(expect, result):
    assert not any(secret in repr(result) for secret in expect.get("hidden", [])), result
    assert isinstance(result, Rejection) == expect.get("rejected", False), result
    if isinstance(result, Rejection):
        assert result.reason != "decoder_error"
        return
    rows = [row.public(entry.device) | {"timestamp": row.timestamp} for entry in result for row in entry.rows]
    wanted = expect.get("rows", [])
    for partial in wanted:
        assert any(_matches(partial, row) for row in rows), (partial, rows)
    if expect.get("none") or expect.get("only"):
        assert len(rows) == len(wanted), rows
    assert not {row["attribute"] for row in rows} & set(expect.get("absent", []))


def _matches(partial, row):
    return all(
        abs(datetime.fromisoformat(value).timestamp() - row[field]) < 0.001
        if field == "timestamp"
        else row[field] == value and isinstance(row[field], bool) == isinstance(value, bool)
        for field, value in partial.items()
    )


def replacements(node, other):
    yield other
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        for replaced in replacements(node[key], other):
            copy = node.copy()
            copy[key] = replaced
            yield copy
