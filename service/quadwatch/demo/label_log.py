"""A simulated activity log with poisoned labels, to the recipe of Bugeja and Persson (WEBIST 2022).

Their log has 600 rows from one room in November 2021, 35% of them poisoned: a meeting or gathering claimed before
08:00 or after 19:00, or a label from anyone but User1 and User2. They do not give the split between the two, nor
the mix of the honest rows: here the split is even, and the honest rows are a sample of the room's labels and commands.
"""

from datetime import UTC, datetime
from random import Random

from msgspec import json

from quadwatch.demo.campus import Campus, label
from quadwatch.demo.faults import flipped
from quadwatch.demo.room import CLOSES, GATHERING, MEETING, OPENS, USERS, Room
from quadwatch.domain.rows import Message, Value
from quadwatch.domain.times import DAY, iso

COLUMNS = ("timestamp", "principal", "device", "activity", "message", "attribute", "value", "anomaly")
ROWS, POISONED = 600, 210
START = datetime(2021, 11, 1, tzinfo=UTC).timestamp()
END = START + 30 * DAY


def poisoned_log(seed: int = 1) -> list[dict[str, Value]]:
    """Rows in order of time. `anomaly` is 1 for a poisoned one."""
    campus, rng = Campus(seed, rooms=1), Random(seed)
    by_people = [each for each in campus.messages(START, END) if each.topic.endswith(("/feedback", "/set"))]
    rows = [_row(each, 0) for each in rng.sample(by_people, ROWS - POISONED)]
    rows += [_row(_lie(campus.rooms[0], rng, after_hours=number % 2 == 0), 1) for number in range(POISONED)]
    return sorted(rows, key=lambda row: str(row["timestamp"]))


def _lie(room: Room, rng: Random, after_hours: bool) -> Message:
    now = rng.uniform(START, END)
    while (OPENS <= room.hour(now) < CLOSES) == after_hours:
        now = rng.uniform(START, END)
    if after_hours:
        return label(room, now, rng.choice(USERS), rng.choice((MEETING, GATHERING)))
    return label(room, now, f"User{rng.randint(3, 9)}", flipped(room.activity(now)))


def _row(sent: Message, anomaly: int) -> dict[str, Value]:
    body = json.decode(sent.payload)
    as_label = {"message": "data", "attribute": "activity", "value": body["activity"]}
    known = {"timestamp": iso(int(sent.received)), "device": sent.topic.rpartition("/")[0], "anomaly": anomaly}
    row = known | as_label | body
    return {column: row[column] for column in COLUMNS}
