"""Seeded traffic, and the pipeline run over it in memory."""

import json
import math
import random
from datetime import UTC, datetime

from quadwatch.domain.events import TrainingEnded
from quadwatch.domain.models import RISK_JOB
from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY, HOUR
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings import Settings

MONDAY = datetime(2026, 1, 5, tzinfo=UTC).timestamp()


def message(time, topic, payload, retain=False):
    return Message(time, topic, (payload if isinstance(payload, str) else json.dumps(payload)).encode(), retain)


def times(days, every=600, start=MONDAY):
    return [start + step * every for step in range(int(days * DAY / every))]


def office(time):
    """How busy an office is: 0 at night and at weekends, 1 at a workday's noon."""
    moment = datetime.fromtimestamp(time, UTC)
    return max(0.0, math.sin(math.pi * (time % DAY / HOUR - 7) / 11)) * (
        moment.weekday() < 5 and 7 < time % DAY / HOUR < 18
    )


def climate(device, days, every=600, start=MONDAY, change=lambda time, body: body):
    """A room's sensor. `change` may alter a reading, or drop it by giving None."""
    rng = random.Random(device)
    messages = []
    for time in times(days, every, start):
        busy = office(time) * random.Random(f"{device}{time // DAY}").uniform(0.7, 1.1)
        body = {
            "temperature": round(20 + 2 * busy + 0.5 * math.sin(time / DAY * 2 * math.pi) + rng.gauss(0, 0.05), 2),
            "co2": round(430 + 500 * busy + rng.gauss(0, 8)),
        }
        if (body := change(time, body)) is not None:
            messages.append(message(time, device, body))
    return messages


def merged(*streams):
    return sorted(
        (item for stream in streams for item in stream), key=lambda m: m.received if isinstance(m, Message) else m.time
    )


def write_recording(path, messages):
    lines = (json.dumps({"tst": m.received, "topic": m.topic, "payload": m.payload.decode()}) for m in messages)
    path.write_text("\n".join(lines) + "\n")
    return path


def run_online(items, model=None, **settings):
    """The pipeline's output for messages and events, with no trainer and no store. `model` is a risk artifact."""
    settings = Settings(**{"timezone": "UTC"} | settings)
    decoder, pipeline = Decoder(settings), Pipeline(settings, lambda _: model)
    events = [event for item in items for event in (decoder.decode(item) if isinstance(item, Message) else [item])]
    output = pipeline.process([TrainingEnded(events[0].time, RISK_JOB, "dart-1", "given")] * bool(model) + events)
    assert not pipeline.detectors.failures
    return output


def opened(incidents):
    """The last firing revision of each incident."""
    return list({incident.id: incident for incident in incidents if incident.status == "firing"}.values())
