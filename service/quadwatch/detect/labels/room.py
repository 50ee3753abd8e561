"""A zone that has had labels, and what its virtual sensor says of it."""

from collections.abc import Callable, Collection

import numpy as np
from msgspec import Struct, field, json
from msgspec.structs import replace

from quadwatch.detect.labels.authors import USUAL_LIE_SHARE, Reputation, credit
from quadwatch.detect.labels.sensor import READY_EXAMPLES, Example, Sensor
from quadwatch.domain.arrays import Array
from quadwatch.domain.events import Entry
from quadwatch.domain.findings import Publication
from quadwatch.domain.labels import ACTIVITY, zone_topic
from quadwatch.domain.times import HOUR, MINUTE, iso
from quadwatch.inventory.inventory import Inventory

TREES = 12
GUESS_EVERY = 5 * MINUTE
REPEAT_EVERY = HOUR  # when nothing moves
STILLEST_EVERY = 6 * HOUR
ECHO_WITHIN = HOUR
CAUTION = 30.0  # the more lies may have slipped through, the less one example counts
NOISE_LABELS = 20
MAX_HELD = 24


class Held(Struct, array_like=True):
    """A label that was held back, in case an operator finds it honest."""

    example: Example
    activity: str
    moment: bytes


class Room(Struct):
    zone: str
    sensor: Sensor = field(default_factory=Sensor)
    newcomers: Reputation = field(default_factory=Reputation)
    suspects: list[str] = []  # the newcomers whose labels were held back last
    held: list[Held] = []
    last_word: tuple[float, str] = (0.0, "")  # from a known author
    blur: float = 0.2  # the root of the fit that the least likely activity usually has
    noise: float = 0.0  # the share of lies from those whom it has lately learned from
    has_purged: bool = False
    heard_at: float = 0.0
    guessed_at: float = 0.0
    published_at: float = 0.0
    activity: str | None = None
    occupied: bool | None = None
    stillest: str = ""
    stillest_at: float = 0.0

    def hear(self, entry: Entry, inventory: Inventory) -> None:
        channels = self.sensor.channels.get(entry.device) or {}
        for row in entry.rows:
            if not isinstance(row.value, str) and row.message == "data":
                if channel := channels.get(row.attribute):
                    channel.value = float(row.value)
                elif self.sensor.has_room and inventory.is_sensed(entry.device, row.attribute):
                    channels = self.sensor.add_channel(entry.device, row.attribute, float(row.value))
        self.heard_at = entry.time

    def is_due(self, now: float) -> bool:
        return self.heard_at >= self.sensor.smoothed_at and now - self.sensor.smoothed_at >= GUESS_EVERY

    def guess(self, now: float, slot: float, named_vacant: Collection[str]) -> Publication | None:
        """Answers when the activity has changed, and once an hour."""
        sensor = self.sensor
        moved = sensor.smooth(now)
        if not sensor.is_ready:
            was_published, self.activity, self.occupied = self.activity is not None, None, None
            return self.retraction() if was_published else None
        if not moved and now - self.guessed_at < REPEAT_EVERY:
            return None
        moment = sensor.moment(now, slot)
        belief = sensor.belief(moment, TREES, caution=1 + CAUTION * max(0.0, self.noise - USUAL_LIE_SHARE / 2))
        sensor.note_guess()
        before, self.activity, self.guessed_at = self.activity, max(belief, key=belief.__getitem__), now
        if self.activity == before and now - self.published_at < REPEAT_EVERY:
            return None
        self.published_at, self.occupied = now, self.activity not in self.vacant(now, moment, named_vacant)
        news = {
            "timestamp": iso(now),
            "zone": self.zone,
            "activity": self.activity,
            "occupied": self.occupied,
            "confidence": round(belief[self.activity], 2),
        }
        return Publication(zone_topic(self.zone, ACTIVITY), json.encode(news), retain=True)

    def retraction(self) -> Publication:
        return Publication(zone_topic(self.zone, ACTIVITY), b"", retain=True)

    def vacant(self, now: float, moment: Array, named: Collection[str]) -> Collection[str]:
        """The words for an empty room."""
        if not named and now - self.stillest_at >= STILLEST_EVERY:
            self.stillest, self.stillest_at = self.sensor.stillest_activity(moment), now
        return named or [self.stillest]

    def echoes(self, activity: str, now: float) -> bool:
        return self.last_word[1] == activity and now - self.last_word[0] < ECHO_WITHIN

    def learn(self, example: Example, activity: str, moment: Array, say: float, lie_share: float) -> None:
        self.noise += (lie_share - self.noise) / NOISE_LABELS
        self.sensor.learn(example, activity, say * credit(lie_share), moment)

    def hold(self, example: Example, activity: str, moment: Array) -> None:
        self.held = [*self.held, Held(example, activity, moment.tobytes())][-MAX_HELD:]

    def release(self, principal: str, incident: str) -> None:
        """Learn from a principal's held-back labels after all."""
        for held in [held for held in self.held if held.example.principal == principal]:
            self.held.remove(held)
            example = replace(held.example, released_by=incident)
            self.sensor.learn(example, held.activity, 1.0, np.frombuffer(held.moment, np.float32))
            self._think_again()

    def purge_strangers(self, is_known: Callable[[str], bool]) -> None:
        """Once: a room's first labels were learned unjudged, so those from names that earned no record go."""
        if not self.has_purged and sum(bool(example.voice) for example in self.sensor.examples) >= READY_EXAMPLES:
            self.has_purged = True
            self.unlearn(lambda example: not example.voice and not is_known(example.principal))

    def unlearn(self, is_unwanted: Callable[[Example], bool]) -> None:
        self.held = [held for held in self.held if not is_unwanted(held.example)]
        if self.sensor.unlearn(is_unwanted):
            self._think_again()

    def _think_again(self) -> None:
        self.stillest_at = self.guessed_at = self.published_at = self.sensor.smoothed_at = 0.0
