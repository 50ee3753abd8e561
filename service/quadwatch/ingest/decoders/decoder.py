"""Chooses the family for each message, then applies the rules, the limits and the guard on secrets."""

import re
from dataclasses import dataclass
from functools import lru_cache

from quadwatch.domain.errors import Refused
from quadwatch.domain.events import Entry
from quadwatch.domain.meanings import Claim
from quadwatch.domain.names import parent
from quadwatch.domain.rows import Message, Rejection, Row
from quadwatch.ingest.decoders import secrets
from quadwatch.ingest.decoders.families import owntracks
from quadwatch.ingest.decoders.family_order import BY_NAME, FAMILIES, GENERAL
from quadwatch.ingest.decoders.flat import FlatJson
from quadwatch.ingest.decoders.limits import LONGEST_NAME, LONGEST_TOPIC, MAX_LEVELS
from quadwatch.ingest.decoders.memory import Memory
from quadwatch.ingest.decoders.payload import Family, Payload, Readings, Topic, long_name
from quadwatch.ingest.decoders.rules import Rules, Ruling, globs
from quadwatch.ingest.decoders.secrets import Secrecy
from quadwatch.settings import Settings

CACHED_TOPICS, CACHED_NAMES = 65_536, 16_384
_NOT_TEXT = re.compile(r"[\0\ufffd\ud800-\udfff]")
_JPEG = b"\xff\xd8\xff"
_shared = lru_cache(CACHED_NAMES)(str)  # not sys.intern: Python 3.12 never frees those, and anyone can invent levels


class Tabled(Message, kw_only=True):
    """Rows from a table or an export. Its topic is the device's name, and it had no payload."""

    rows: list[Row]
    claims: list[Claim] = []  # what the file says of the device and its columns


@dataclass(slots=True)
class _Route:
    """All that follows from a topic alone."""

    topic: Topic | None  # None until needed, where flat JSON takes the short way
    families: tuple[Family, ...]
    ruling: Ruling | None
    flat: tuple[str, str, str] | None = None  # for that way: the device, its zone and the kind of message


class Decoder:
    def __init__(self, settings: Settings, memory: dict[str, bytes] | None = None) -> None:
        self._tz, self._keeps_positions = settings.tzinfo, settings.keep_positions
        self._not_traffic = ("$", f"{settings.prefix}/")
        self._rules, self._ignored = Rules(settings), globs(settings.ignore_attributes)
        self._memory = Memory(memory or {})
        self.changes = self._memory.changes  # to the memory, for the caller to store and clear
        self.claims: list[Claim] = []  # what the messages have newly said of their devices, for the caller to take
        self._route = lru_cache(CACHED_TOPICS)(self._find_route)
        self._place = lru_cache(CACHED_TOPICS)(self._find_place)
        self._secrecy = lru_cache(CACHED_NAMES)(self._find_secrecy)
        self._flat_rows = FlatJson(self._tz, lambda name: self._secrecy(name) is Secrecy.NONE).rows

    def is_traffic(self, topic: str) -> bool:
        return not topic.startswith(self._not_traffic)

    def decode(self, message: Message) -> list[Entry] | Rejection:
        try:
            route = self._route(message.topic)
            if route.flat and (rows := self._flat_rows(message.payload, message.received, route.flat[2])):
                device, zone, _ = route.flat
                return [_entry(message, device, zone, "json", rows, False)]
            return self._entries(message, route)
        except Refused as refusal:
            reason, detail = refusal.reason, str(refusal)
        except Exception as error:  # one family's bug must not stop the rest
            reason, detail = "decoder_error", type(error).__name__
        topic = message.topic[:LONGEST_TOPIC].encode(errors="replace").decode()
        return Rejection(
            message.received, topic, reason, detail, secrets.sample(topic, message.payload), message.record
        )

    def _find_route(self, name: str) -> _Route:
        if len(name) > LONGEST_TOPIC:
            raise Refused("name_too_long", f"a topic may have {LONGEST_TOPIC} characters")
        if not name or _NOT_TEXT.search(name):
            raise Refused("bad_topic", "the topic is empty, or not UTF-8 text")
        levels = _levels(name)
        if len(levels) > MAX_LEVELS:
            raise Refused("too_deep", f"a topic may have {MAX_LEVELS} levels")
        ruling = self._rules.about(levels)
        if ruling and ruling.family:
            family = BY_NAME[ruling.family]
            renamed = [family.base, *levels[ruling.base_levels :]] if family.base else levels
            if family.claims is None or family.claims(Topic.of(renamed, is_forced=True)):
                return _Route(Topic.of(renamed, is_forced=True), (family, BY_NAME["scalar"], BY_NAME["json"]), ruling)
        topic = Topic.of(levels)
        families = tuple(family for family in FAMILIES if family.claims is None or family.claims(topic))
        device = "/".join(topic.levels) if topic.command else name
        is_plain = families == GENERAL and not ruling and 0 < len(device) <= LONGEST_NAME
        if is_plain and not secrets.is_named_as_secret(device):
            return _Route(None, GENERAL, None, (device, self._rules.zone_of(device) or parent(device), topic.kind))
        return _Route(topic, families, ruling)

    def _find_place(self, device: str) -> tuple[str | None, bool]:
        """The zone that the settings give, and whether the name is that of a secret."""
        if len(device) > LONGEST_NAME:
            raise long_name()
        return self._rules.zone_of(device), secrets.is_named_as_secret(device)

    def _find_secrecy(self, attribute: str) -> Secrecy | None:
        """None for an attribute to ignore."""
        if len(attribute) > LONGEST_NAME:
            raise long_name()
        return None if not attribute or self._ignored.match(attribute) else secrets.secrecy(attribute)

    def _entries(self, message: Message, route: _Route) -> list[Entry]:
        ruling = route.ruling
        if (ruling and ruling.is_ignored) or message.payload.startswith(_JPEG):
            return []
        topic = route.topic = route.topic or Topic.of(_levels(message.topic))
        family, readings = self._read(message, topic, route.families)
        if family == owntracks.FAMILY.name and not self._keeps_positions:
            readings = owntracks.without_positions(readings)
        sent_as = next(iter(readings), None) if ruling and ruling.device else None
        if ruling:
            readings = ruling.applied(readings, family, topic)
        entries = []
        for device, rows in readings.items():
            zone, has_secret_name = self._place(device)
            if kept := self._kept(rows, has_secret_name):
                name = device or message.topic[:LONGEST_NAME]
                zone = zone or (ruling and ruling.zone) or parent(name)
                entries.append(_entry(message, name, zone, family, kept, bool(ruling and ruling.is_bound)))
                entries[-1].sent_as = None if sent_as == name else sent_as
        return entries

    def _read(self, message: Message, topic: Topic, families: tuple[Family, ...]) -> tuple[str, Readings]:
        if isinstance(message, Tabled):
            self.claims += message.claims
            return "table", {message.topic: message.rows}
        payload = Payload(message, topic, self._tz, self._memory)
        for family in families:
            if (readings := family.decode(payload)) is not None:
                return family.name, readings
        return "", {}

    def _kept(self, rows: list[Row], has_secret_name: bool) -> list[Row]:
        kept = []
        for row in rows:
            level = self._secrecy(row.attribute)
            if has_secret_name and secrets.fits_a_secret_name(row.attribute, row.value):
                continue
            if level is not Secrecy.NONE and (level is None or secrets.is_secret(level, row.value)):
                continue
            if type(row.value) is str:
                row.value = secrets.scrubbed(row.value)
            if row.activity:
                row.activity = secrets.scrubbed(row.activity)
            if len(row.principal or "") > LONGEST_NAME or len(row.activity or "") > LONGEST_NAME:
                raise long_name()
            kept.append(row)
        return kept


def _levels(topic: str) -> list[str]:
    """A route is kept for each topic, and most of their levels are the same."""
    return list(map(_shared, topic.split("/")))


def _entry(message: Message, device: str, zone: str, family: str, rows: list[Row], is_bound: bool) -> Entry:
    return Entry(
        message.received,
        message.topic,
        device,
        zone,
        family,
        len(message.payload),
        rows,
        message.retain,
        is_bound,
        message.record,
    )
