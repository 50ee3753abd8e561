"""Sensors written as functions of the day, and the pipeline run over them with restarts."""

import math
import random

from quadwatch.domain.rows import Message
from quadwatch.domain.times import DAY
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.settings import Settings
from support.traffic import MONDAY, merged, message, opened, run_online

HOURS, MINUTES = 1 / 24, 1 / 1440  # in days


def sensor(topic, days, body, every=600):
    """`body` is given the days since Monday 00:00. It gives the payload, or None for no message."""
    moments = range(7, int(days * DAY), every)
    return [message(MONDAY + at, topic, payload) for at in moments if (payload := body(at / DAY)) is not None]


def on_change(messages):
    """As from a device that speaks only when it has something new to say."""
    return [new for old, new in zip([None, *messages], messages, strict=False) if not old or old.payload != new.payload]


def wavy(level, swing, day, digits=2):
    """A daily wave with a little noise."""
    noise = random.Random(f"{level} {day}").gauss(0, 0.05)
    return round(level + swing * (math.sin(2 * math.pi * day) + noise), digits)


def hour_of(day):
    return 24 * (day % 1)


def is_working(day, start=8, end=17):
    return day % 7 < 5 and start <= hour_of(day) < end


def fahrenheit(celsius):
    return round(1.8 * celsius + 32, 1)


def totalled(per_day, start=1000.0):
    """A meter's reading, from its rate. It must be asked in the order of time."""
    total, last = start, 0.0

    def reading(day):
        nonlocal total, last
        steps = max(round((day - last) / (15 * MINUTES)), 1)
        total += sum(per_day(day - n * (day - last) / steps) for n in range(steps)) * (day - last) / steps
        last = day
        return round(total, 3)

    return reading


def day_of(time):
    return (time - MONDAY) / DAY


def alerts(*streams, **settings):
    """Every revision."""
    return run_online(merged(*streams), **settings).incidents


def told(revisions):
    """The risk and the kind that each incident came to."""
    return [(incident.risk, incident.kind.value) for incident in opened(revisions)]


def of_kind(kind, revisions):
    """The revisions of the incidents in which a condition has had this kind."""
    ids = {each.id for each in revisions if any(condition.kind == kind for condition in each.conditions)}
    return [each for each in revisions if each.id in ids]


def pages(revisions):
    return [each for each in revisions if (each.risk, each.status) == ("high", "firing")]


def restarted(old, **settings):
    """A new pipeline from what a checkpoint would hold."""
    new = Pipeline(Settings(**{"timezone": "UTC"} | settings), {}.__getitem__)
    for name, part in new.parts.items():
        part.load(old.parts[name].dump())
    for name, array in new.bank.arrays().items():
        array[:] = old.bank.arrays()[name]
    new.resume()
    return new


def fed(pipeline, items):
    decoder = Decoder(pipeline.site.settings)
    output = pipeline.process(e for item in items for e in (decoder.decode(item) if type(item) is Message else [item]))
    assert not pipeline.detectors.failures
    return output


def fresh(**settings):
    return Pipeline(Settings(**{"timezone": "UTC"} | settings), {}.__getitem__)


def steady_alerts(*streams, restarts=4, **settings):
    """Every revision, having checked that restarts all along the way change none."""
    items, pipeline, found = merged(*streams), fresh(**settings), []
    straight = alerts(items, **settings)
    # Also just before and after the first alert, and halfway to the last: in mid-trouble.
    moments = [straight[0].updated_at, (straight[0].updated_at + straight[-1].updated_at) / 2] if straight else []
    near = [sum(item.received < time for item in items) + step for time in moments for step in (-1, 1)]
    cuts = sorted({*range(0, len(items), len(items) // restarts + 1), *(cut for cut in near if cut > 0)})
    for start, end in zip(cuts, [*cuts[1:], None], strict=True):
        found += fed(pipeline, items[start:end]).incidents
        pipeline = restarted(pipeline, **settings)
    assert found == straight, "a restart changed the alerts"
    return straight
