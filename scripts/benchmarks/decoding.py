"""CPU time to read and decode a recording, beside the standard library's JSON parser."""

import json
import resource
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing.mix import shapes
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
    now = messages[0].received
    mixed = [shapes(number % DEVICES, now, 20 + number % 5_000 / 100) for number in range(MESSAGES)]
    for shape in mixed[0]:
        batch = [Message(now, *each[shape]) for each in mixed]
        costs[f"decode, {shape}"] = best(partial(run_all, decode, batch))
    for name, cost in costs.items():
        print(f"{name:28}{cost:5.1f} µs a message{cost / reference:6.2f} times json.loads")
    print(f"{'decode of one message':28}{min(start_time(small) for _ in range(REPEATS)):5.2f} s")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
