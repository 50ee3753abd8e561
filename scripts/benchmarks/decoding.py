"""CPU time to read and decode a recording, beside the standard library's JSON parser. Usage: decoding_speed.py"""

import json
import resource
import struct
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from quadwatch.domain.rows import Message
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.ingest.recordings.reader import read
from quadwatch.settings import Settings

MESSAGES, DEVICES, REPEATS = 200_000, 2_000, 3


def best(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times) / MESSAGES * 1e6


def run_all(work: Callable[[Message], object], messages: list[Message]) -> None:
    deque(map(work, messages), 0)


def line(number: int) -> str:
    body = {"temperature": 20 + number % 50 / 10, "humidity": 41.5, "co2": 400 + number % 300}
    topic = f"campus/alder/{number % DEVICES}/climate"
    return json.dumps({"tst": 1_772_445_600 + number / 10, "topic": topic, "payload": json.dumps(body)}) + "\n"


def shapes(number: int) -> dict[str, tuple[str, bytes]]:
    """One message of each common shape besides flat JSON."""
    name, value, stamp = f"d{number % DEVICES}", 20 + number % 5_000 / 100, "2026-03-02T10:00:00"
    energy = {"TotalStartTime": stamp, "Total": value, "Today": 0.4, "Power": 64, "Voltage": 230, "Current": 0.28}
    uplink = {
        "end_device_ids": {"device_id": name, "dev_eui": f"{number % DEVICES:016}"},
        "received_at": f"{stamp}.250000417Z",
        "uplink_message": {
            "frm_payload": "AQDWAikGAnM=",
            "rx_metadata": [{"gateway_ids": {"gateway_id": "roof"}, "rssi": -97, "snr": 6.5}],
            "decoded_payload": {"temperature": value, "humidity": 41, "co2": 627},
        },
    }
    zigbee = {"temperature": value, "humidity": 41.5, "battery": 90, "linkquality": 120, "state": "ON"}
    metrics = (b"\x12\x0c\x0a\x01%c\x69" % letter + struct.pack("<d", value) for letter in b"abc")
    return {
        "bare value": (f"campus/alder/{name}/temperature", f"{value:.2f}".encode()),
        "Tasmota": (f"tele/{name}/SENSOR", json.dumps({"Time": stamp, "ENERGY": energy}).encode()),
        "Zigbee2MQTT": (f"zigbee2mqtt/{name}", json.dumps(zigbee).encode()),
        "Sparkplug": (f"spBv1.0/g/NDATA/{name}", b"".join(metrics)),
        "LoRaWAN": (f"v3/air/devices/{name}/up", json.dumps(uplink).encode()),
    }


def start_time(recording: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "quadwatch", "decode", recording], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(folder: Path) -> None:
    lines = [line(number) for number in range(MESSAGES)]
    ordered, reversed_, small = folder / "ordered.jsonl", folder / "reversed.jsonl", folder / "small.jsonl"
    ordered.write_text("".join(lines))
    reversed_.write_text("".join(reversed(lines)))
    small.write_text(lines[0])
    messages = [message for message in read([ordered], UTC) if isinstance(message, Message)]
    decode = Decoder(Settings(timezone="UTC")).decode
    reference = best(lambda: deque((json.loads(message.payload) for message in messages), 0))
    costs = {
        "json.loads of the payload": reference,
        "decode": best(partial(run_all, decode, messages)),
        "read, in order": best(lambda: deque(read([ordered], UTC), 0)),
        "read, reversed": best(lambda: deque(read([reversed_], UTC), 0)),
    }
    mixed = [shapes(number) for number in range(MESSAGES)]
    for shape in mixed[0]:
        batch = [Message(messages[0].received, *each[shape]) for each in mixed]
        costs[f"decode, {shape}"] = best(partial(run_all, decode, batch))
    for name, cost in costs.items():
        print(f"{name:28}{cost:5.1f} µs a message{cost / reference:6.2f} times json.loads")
    print(f"{'decode of one message':28}{min(start_time(small) for _ in range(REPEATS)):5.2f} s")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
