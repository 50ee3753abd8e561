"""A spray of new topics.

A new building also brings many at once, but its topics carry readings. Devices that come back from a power cut
publish on topics that they use only when they start, but each has just a few.
"""

import re
from collections import Counter
from collections.abc import Collection

from msgspec import Struct, field

from quadwatch.detect.security.surge import FADES_OVER, Surge
from quadwatch.detect.security.suspicion import Grade, Suspicion, quoted
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.kinds import Kind

FAINT_FROM = 40  # in ten minutes, as are the next three
JUNK_ODD_FROM, READINGS_ODD_FROM, GROSS_FROM = 200, 1_000, 1_000
MOSTLY = 0.9
FEW_TOPICS, FEW_SERIES = 20, 50  # new ones in a known zone, and all those of a known device
LONGEST_STATE = 24  # characters; longer text is no state or reading
_MADE_UP = re.compile(r"\d+|[0-9a-f-]{8,}", re.IGNORECASE)


class Sprays(Struct):
    surge: Surge = field(default_factory=Surge)
    topic: str = ""  # the latest

    def see(self, entry: Entry, device: Device) -> bool:
        """An entry that brought a new series. A new field on an old topic is no new topic."""
        row, last_level = entry.rows[0], entry.topic.rpartition("/")[2]
        is_named_by_topic = len(entry.rows) == 1 and row.attribute.endswith(last_level)
        has_room = entry.time - device.first_seen > FADES_OVER and len(device.series) <= FEW_SERIES
        is_its_own = device.messages > 1 and (has_room or not is_named_by_topic)
        if entry.family == "table" or entry.topic == self.topic or is_its_own:
            return False
        self.topic = entry.topic
        return self.surge.add(
            entry.time,
            entry.topic.partition("/")[0],
            junk=entry.size > LONGEST_STATE and all(_is_junk(each.attribute, each.value) for each in entry.rows),
            numbered=bool(_MADE_UP.fullmatch(last_level)),
            several_fields=len(entry.rows) > 1,
        )

    def readings(self, now: float) -> float:
        """About how many new topics have lately brought readings."""
        return self.surge.at(now) * (1 - self.surge.episode.share("junk")) if self.surge.episode else 0.0

    def suspicion(self, devices: Collection[Device]) -> Suspicion | None:
        surge, episode = self.surge, self.surge.episode
        if episode is None:
            return None
        is_junk = episode.share("junk") >= MOSTLY
        if (grade := surge.grade(FAINT_FROM, JUNK_ODD_FROM if is_junk else READINGS_ODD_FROM)) is None:
            return None
        if _in_known_zones(devices, episode.since) >= MOSTLY * episode.count:
            return None
        if grade is Grade.ODD and is_junk and surge.level >= GROSS_FROM:
            grade = Grade.GROSS
        branch, share = episode.main_source()
        where = f" below {quoted(branch)}" if share >= MOSTLY else f", such as {quoted(self.topic)},"
        text = f"{episode.count} new topics{where}{' with no readings in them' * is_junk}"
        advice = "whether equipment is being installed, and which login may publish there"
        figures = episode.since, episode.count, surge.peak
        return Suspicion(Kind.TOPIC_SPRAY, grade, text, surge.usual_text(), advice, *figures, names=(self.topic,))


def _in_known_zones(devices: Collection[Device], since: float) -> int:
    """How many of the devices that are new since then stand, a few at a time, beside or below older ones."""
    new = Counter(device.zone for device in devices if device.first_seen >= since)
    known = {name for device in devices if device.first_seen < since for name in (device.zone, device.name)}
    return sum(min(count, FEW_TOPICS) for zone, count in new.items() if zone in known)


def _is_junk(attribute: str, value: object) -> bool:
    """A message that gave no row has only `online`."""
    return attribute == "online" or (isinstance(value, str) and len(value) > LONGEST_STATE)
