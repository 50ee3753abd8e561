import json
import subprocess
import sys
import tomllib
from datetime import UTC

import pytest

from quadwatch.ingest.recordings.json_lines import line_of
from quadwatch.ingest.recordings.reader import read
from support.console import run
from support.payloads import CASES, messages_of
from support.processes import QUADWATCH, free_port

FIELDS = ("timestamp", "principal", "device", "activity", "message", "attribute", "value")


def rows(done):
    found = [json.loads(line) for line in done.stdout.splitlines()]
    return sorted(json.dumps([row[field] for field in FIELDS]) for row in found if "rejected" not in row)


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replayed")
    recording = folder / "cases.jsonl"
    recording.write_bytes(b"".join(line_of(message) for case in CASES for message in messages_of(case)))
    run("replay", recording, "--data-dir", folder / "data", "--timezone", "UTC")
    return folder


def export(folder, *flags, **options):
    return run("export", "--data-dir", folder / "data", "--timezone", "UTC", *flags, **options)


@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_an_export_gives_the_same_rows_again(replayed, form):
    (saved := replayed / f"log.{form}").write_text(export(replayed, "--format", form).stdout)
    stored = rows(export(replayed))
    assert len(stored) > 150 and rows(run("decode", saved)) == stored


def test_positions_are_printed_by_decode_and_not_stored(replayed):
    assert "55.5001" in run("decode", replayed / "cases.jsonl").stdout
    assert "55.5001" not in export(replayed).stdout


def test_export_filters_by_the_rows_own_time_and_by_device(replayed):
    done = export(replayed, "--device", "tank-*", "--since", "2026-03-02 09:59:40", "--until", "2026-03-02 09:59:55")
    assert [json.loads(row)[2:] for row in rows(done)] == [["tank-1", None, "data", "level", 102.5]]
    assert "not a time" in export(replayed, "--since", "last week", expect=2).stderr


def test_replay_does_not_write_over_its_input(tmp_path):
    (capture := tmp_path / "capture").write_text("a/b/t 21.5\n")
    assert "overwritten" in run("replay", capture, "--rows", capture, expect=2).stderr
    assert capture.read_text() == "a/b/t 21.5\n"


def test_decode_reads_a_pipe_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "quadwatch", "decode", "/dev/stdin"]
    done = subprocess.run(command, input="a/b/t 21.5\n", capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["value"] == 21.5
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "msgspec" in imported and not imported & {"numpy", "numba", "lightgbm", "google.protobuf", "dateutil"}


def listen(peer, messages, *arguments):
    command = [*QUADWATCH, *map(str, arguments), "--count", str(len(messages))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "Listening" in process.stderr.readline()
            for topic, payload in messages:
                peer.publish(topic, payload)
            output, errors = process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode == 0, errors
    return output


def test_record_keeps_every_byte(broker, peer, tmp_path):
    sent, file = [("a/kök 1", bytes(range(256))), ("a/b", b""), ("a/c", b'{"t":1}\0\r\n')], tmp_path / "capture.gz"
    listen(peer, sent, "record", file, "--broker", broker.url)
    assert [(message.topic, message.payload) for message in read([file], UTC)] == sent
    assert file.stat().st_mode & 0o077 == 0
    assert "exists" in run("record", file, "--broker", broker.url, expect=2).stderr


def test_discover_reports_and_drafts_settings_that_work(broker, peer, tmp_path):
    sent = [
        ("tele/plug/SENSOR", '{"ENERGY":{"Power":5},"\\u001b[2J\\nprefix = 1":1}'),
        ("z2m/bridge/state", "online"),
        ("a/map", b"\xfe\xff"),
    ]
    output = listen(peer, sent, "discover", "--broker", broker.url, "--duration", 120)
    assert "3 messages from 2 devices" in output and "\x1b" not in output
    assert all(word in output for word in ("plug", "tasmota", "ENERGY.Power", "a/map", "binary"))
    assert set(tomllib.loads(output)) == {"broker", "topic", "timezone", "rules"}
    assert not peer.received
    (config := tmp_path / "draft.toml").write_text(output)
    (capture := tmp_path / "capture").write_text('z2m/lamp {"state":"ON"}\n')
    assert json.loads(run("decode", capture, "--config", config).stdout)["device"] == "lamp"


def test_no_broker_is_an_error_that_leaves_no_file(tmp_path):
    done = run("record", tmp_path / "capture", "--broker", f"mqtt://127.0.0.1:{free_port()}", expect=1)
    assert "cannot connect" in done.stderr and not list(tmp_path.iterdir())
