"""Chooses the family for each message, then applies the rules, the limits and the guard on secrets."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace

from quadwatch.domain.broker import BROKER
from quadwatch.domain.errors import Refused
from quadwatch.domain.events import Entry
from quadwatch.domain.meanings import Claim, Meaning, Series
from quadwatch.domain.names import parent
from quadwatch.domain.rows import Message, Rejection, Row
from quadwatch.ingest.decoders import secrets
from quadwatch.ingest.decoders.bare import LONGEST, Bare
from quadwatch.ingest.decoders.broker.reports import BrokerReports
from quadwatch.ingest.decoders.descriptions import of_series
from quadwatch.ingest.decoders.discovery import Discovery
from quadwatch.ingest.decoders.families import owntracks, sparkplug
from quadwatch.ingest.decoders.families.sparkplug_data import OrdinaryNames, SparkplugData
from quadwatch.ingest.decoders.family_order import BY_NAME, FAMILIES, GENERAL
from quadwatch.ingest.decoders.flat import FlatJson
from quadwatch.ingest.decoders.layout import Layout, Layouts
from quadwatch.ingest.decoders.limits import LONGEST_NAME, LONGEST_TOPIC, MAX_LEVELS
from quadwatch.ingest.decoders.memory import Memory
from quadwatch.ingest.decoders.payload import Family, Payload, Readings, Topic, long_name
from quadwatch.ingest.decoders.rules import Rules, Ruling, globs
from quadwatch.ingest.decoders.secrets import Secrecy
from quadwatch.ingest.decoders.told import Told
from quadwatch.settings import Settings

CACHED_TOPICS, CACHED_NAMES = 65_536, 16_384
MAX_STATE_TOPICS = 65_536
LEARNS_AT_MISSES, LEARNS_EVERY = (2, 4, 16, 64), 256  # seldom, where the shape keeps changing
_NOT_TEXT = re.compile(r"[\0\ufffd\ud800-\udfff]")
_PLAIN = BY_NAME["scalar"], BY_NAME["json"]
_TABLE, _NO_MEANING = Family("table", lambda _: None), Meaning()
_JPEG = b"\xff\xd8\xff"
_shared = lru_cache(CACHED_NAMES)(str)  # not sys.intern: Python 3.12 never frees those, and anyone can invent levels

FastPath = Bare | Layout | SparkplugData


class Tabled(Message, kw_only=True):
    """Rows from a table or an export. Its topic is the device's name, and it had no payload."""

    rows: list[Row]
    claims: Sequence[Claim] = ()  # what the file says of the device and its columns


@dataclass(slots=True)
class _Route:
    """All that follows from a topic alone."""

    name: str  # the topic without any secret in it
    topic: Topic | None  # None until needed, where flat JSON takes the fast path
    families: tuple[Family, ...]
    ruling: Ruling | None
    flat: tuple[str, str, str] | None = None  # for that way: the device, its zone and the kind of message
    fast_path: FastPath | None = None
    misses: int = 0  # messages that might have taken a fast path
    shape: int = 0  # a hash of the last message's names and units: while it holds, there is nothing new to claim


class Decoder:
    def __init__(self, settings: Settings, memory: dict[str, bytes] | None = None) -> None:
        self._tz, self._keeps_positions = settings.tzinfo, settings.keep_positions
        self._not_traffic = ("$", f"{settings.prefix}/", settings.own_discovery)
        self._rules, self._ignored = Rules(settings), globs(settings.ignore_attributes)
        self.used_rules = self._rules.used
        self._memory = Memory(memory or {})
        self.changes = self._memory.changes  # to the memory, for the caller to store and clear
        self.claims: list[Claim] = []  # what the messages have newly said of their devices, for the caller to take
        self.state_topics: dict[Series, str] = {}  # of the series that those describe, for the caller to take too
        self._told, self._discovery = Told(), Discovery(self._try_out, self._memory)
        self.broker_entries = BrokerReports().entries  # for a message that is not traffic
        self._route = lru_cache(CACHED_TOPICS)(self._find_route)
        self._place = lru_cache(CACHED_TOPICS)(self._find_place)
        self._secrecy = lru_cache(CACHED_NAMES)(self._find_secrecy)
        self._flat_rows = FlatJson(self._tz, self._is_ordinary).rows
        self._layouts, self._metric_names = Layouts(), OrdinaryNames(self._is_ordinary)

    def is_traffic(self, topic: str) -> bool:
        return not topic.startswith(self._not_traffic)

    def decode(self, message: Message) -> list[Entry] | Rejection:
        try:
            route = self._route(message.topic)
            if (way := route.fast_path) and (rows := way.rows(message.payload, message.received)):
                return [_entry(message, route, way.device, way.zone, way.family, rows)]
            if route.flat and (rows := self._flat_rows(message.payload, message.received, route.flat[2])):
                device, zone, _ = route.flat
                return [_entry(message, route, device, zone, "json", rows)]
            return self._decode(message, route)
        except Refused as refusal:
            reason, detail = refusal.reason, str(refusal)
        except Exception as error:  # one family's bug must not stop the rest
            reason, detail = "decoder_error", type(error).__name__
        topic = secrets.masked_topic(message.topic[:LONGEST_TOPIC].encode(errors="replace").decode())
        return Rejection(message.received, topic, reason, detail, secrets.shape(message.payload), message.record)

    def _find_route(self, name: str) -> _Route:
        if len(name) > LONGEST_TOPIC:
            raise Refused("name_too_long", f"a topic may have {LONGEST_TOPIC} characters")
        if not name or _NOT_TEXT.search(name):
            raise Refused("bad_topic", "the topic is empty, or not UTF-8 text")
        name = secrets.masked_topic(name)
        levels = _levels(name)
        if len(levels) > MAX_LEVELS:
            raise Refused("too_deep", f"a topic may have {MAX_LEVELS} levels")
        ruling = self._rules.about(levels)
        if ruling and ruling.family:
            family = BY_NAME[ruling.family]
            renamed = [family.base, *levels[ruling.base_levels :]] if family.base else levels
            if family.owns is None or family.owns(Topic.of(renamed, is_forced=True)):
                return _Route(name, Topic.of(renamed, is_forced=True), (family, *_PLAIN), ruling)
        topic = Topic.of(levels)
        families = tuple(family for family in FAMILIES if family.owns is None or family.owns(topic))
        device = "/".join(topic.levels) if topic.command else name
        is_plain = families == GENERAL and not ruling and 0 < len(device) <= LONGEST_NAME
        if is_plain and secrets.device_secrecy(device) is Secrecy.NONE:
            zone = self._rules.zone_of(device) or parent(device)
            return _Route(name, None, GENERAL, None, (device, zone, topic.kind))
        return _Route(name, topic, families, ruling)

    def _find_place(self, device: str) -> tuple[str, str | None, Secrecy]:
        """The name to store, the zone that the settings give, and how far the name is that of a secret."""
        if len(device) > LONGEST_NAME:
            raise long_name()
        if device == BROKER:
            raise Refused("bad_topic", f"only the broker may speak as {BROKER}")
        return secrets.masked_topic(device), self._rules.zone_of(device), secrets.device_secrecy(device)

    def _find_secrecy(self, attribute: str) -> Secrecy | None:
        """None for an attribute to ignore."""
        if len(attribute) > LONGEST_NAME:
            raise long_name()
        return None if not attribute or self._ignored.match(attribute) else secrets.secrecy(attribute)

    def _decode(self, message: Message, route: _Route) -> list[Entry]:
        if not (payload := self._payload(message, route)):
            return []
        if isinstance(message, Tabled):
            entries = self._entries(message, route, _TABLE, {route.name: message.rows}, False)
            self._claim_from_table(message, route)
            return entries
        family, readings = self._read(payload, route)
        entries = self._entries(message, route, family, readings, payload.shows_life)
        if family.meanings or payload.units or payload.about or payload.unsent_units or payload.labels:
            self._claim_from_message(payload, route, family, entries)
        if payload.descriptions:
            for claim, state_topic in self._discovery.claims(payload.descriptions):
                if self._told.is_news(claim):
                    self.claims.append(claim)
                    if claim.attribute and len(self.state_topics) < MAX_STATE_TOPICS:
                        self.state_topics[claim.device, claim.attribute] = state_topic
            for announced in payload.availabilities:
                self._discovery.remember(announced)
                with suppress(Refused):
                    self._route(announced.topic).fast_path = None
        if family.owns is None and (will := self._discovery.will(route.name)):
            if will.device and (is_online := will.says_online(payload)) is not None:
                self._add_availability(message, route, entries, will.device, is_online)
        elif len(entries) == 1 and (way := self._fast_path(payload, route, family, entries[0])):
            is_ordinary = all(self._is_ordinary(row.attribute) for row in entries[0].rows)  # or the value matters
            route.fast_path = way if is_ordinary and self._place(way.device)[2] is Secrecy.NONE else None
        return entries

    def _fast_path(self, payload: Payload, route: _Route, family: Family, entry: Entry) -> FastPath | None:
        if family is not sparkplug.FAMILY:
            if entry.size <= LONGEST and (bare := Bare.learned(payload.data, entry)):
                return bare
            if not payload.outline:
                return None
        route.misses += 1
        if route.misses not in LEARNS_AT_MISSES and route.misses % LEARNS_EVERY:
            return None
        if not payload.outline:
            return None if route.ruling else SparkplugData.learned(payload, entry, self._metric_names)
        # Another family of this topic might take such a message for its values.
        is_contested = any(other.owns for other in route.families[: route.families.index(family)])
        return None if is_contested else self._layouts.learned(payload, payload.outline, entry)

    def _is_ordinary(self, attribute: str) -> bool:
        return self._secrecy(attribute) is Secrecy.NONE

    def _try_out(self, topic: str, data: bytes) -> list[Entry]:
        """What a message would give. It leaves no trace."""
        message = Message(0.0, topic, data)
        self._memory.is_frozen = True
        try:
            route = self._route(topic)
            payload = self._payload(message, route)
            return self._entries(message, route, *self._read(payload, route), False) if payload else []
        except Refused:
            return []
        finally:
            self._memory.is_frozen = False

    def _payload(self, message: Message, route: _Route) -> Payload | None:
        if (route.ruling and route.ruling.is_ignored) or message.payload.startswith(_JPEG):
            return None
        route.topic = route.topic or Topic.of(_levels(route.name))
        return Payload(message, route.topic, self._tz, self._memory)

    def _read(self, payload: Payload, route: _Route) -> tuple[Family, Readings]:
        for family in route.families:
            if (readings := family.decode(payload)) is not None:
                if family is owntracks.FAMILY and not self._keeps_positions:
                    readings = owntracks.without_positions(readings)
                return family, readings
        return family, {}

    def _entries(
        self, message: Message, route: _Route, family: Family, readings: Readings, shows_life: bool
    ) -> list[Entry]:
        ruling = route.ruling
        sent_as = next(iter(readings), None) if ruling and ruling.device else None
        if ruling and route.topic:
            readings = ruling.applied(readings, family.name, route.topic)
        entries = []
        for device, rows in readings.items():
            name, zone, secrecy = self._place(device)
            kept, had_document = self._kept(rows, secrecy)
            if kept or shows_life or had_document:
                name = name or route.name[:LONGEST_NAME]
                zone = zone or (ruling and ruling.zone) or parent(name)
                entries.append(_entry(message, route, name, zone, family.name, kept))
                if sent_as and sent_as != name:
                    entries[-1].sent_as = secrets.masked_topic(sent_as[:LONGEST_TOPIC])
        return entries

    def _kept(self, rows: list[Row], of_device: Secrecy) -> tuple[list[Row], bool]:
        """The rows that may be stored, and whether a document was left out: its sender and its size still count."""
        kept, had_document, secrecy_of, ordinary = [], False, self._secrecy, Secrecy.NONE
        for row in rows:
            level = secrecy_of(row.attribute)
            if of_device is not ordinary and secrets.fits_a_secret_name(of_device, row.attribute, row.value):
                continue
            if level is not ordinary and (level is None or secrets.is_secret(level, row.value)):
                continue
            if row.principal or row.activity:
                if len(row.principal or "") > LONGEST_NAME or len(row.activity or "") > LONGEST_NAME:
                    raise long_name()
                row.activity = row.activity and secrets.storable(row.activity)
            if type(row.value) is str:
                text = secrets.storable(row.value)
                if text is None and row.message != "command":  # that a command was given still matters
                    had_document = True
                    continue
                row.value = secrets.REDACTED if text is None else text
            kept.append(row)
        return kept, had_document

    def _add_availability(
        self, message: Message, route: _Route, entries: list[Entry], device: str, is_online: bool
    ) -> None:
        """It only adds a row, so that no announcement can take a reading away."""
        entry = next((entry for entry in entries if entry.device == device), None)
        if entry is None:
            entry = _entry(message, route, device, self._place(device)[1] or parent(device), "home-assistant", [])
            entries.append(entry)
        if all(row.attribute != "online" for row in entry.rows):
            entry.rows.append(Row(message.received, "online", is_online))

    def _claim_from_message(self, payload: Payload, route: _Route, family: Family, entries: list[Entry]) -> None:
        parts: list[object] = [payload.about, *payload.unsent_units.items(), *map(str, payload.labels.values())]
        for row, unit in payload.units:
            if type(unit) is str:
                parts += row.attribute, unit
        for entry in entries:
            parts.append(entry.device)
            parts += [row.attribute for row in entry.rows if type(row.value) is not str]
        if (shape := hash(tuple(parts))) != route.shape:
            route.shape, route.fast_path = shape, None
            self._claim(_said(payload, family, entries))

    def _claim_from_table(self, table: Tabled, route: _Route) -> None:
        for claim in table.claims:
            device = (route.ruling and route.ruling.device) or claim.device
            if claim.attribute is None or self._secrecy(claim.attribute) is not None:
                self._claim([replace(claim, device=self._place(device)[0])])

    def _claim(self, claims: Iterable[Claim]) -> None:
        self.claims += filter(self._told.is_news, claims)


def _said(payload: Payload, family: Family, entries: list[Entry]) -> Iterator[Claim]:
    """What a message says of its own rows. A unit in it stands above its family's usual one."""
    units = {id(row): unit for row, unit in payload.units}
    for entry in entries:
        if payload.about:
            yield replace(payload.about, device=entry.device)
        for attribute, label in payload.labels.items():
            yield replace(of_series("message", label=label), device=entry.device, attribute=attribute)
        for attribute, unit in payload.unsent_units.items():
            yield replace(of_series("message", unit=unit), device=entry.device, attribute=attribute)
        for row in {row.attribute: row for row in entry.rows if type(row.value) in (int, float)}.values():
            fixed = (family.meanings and family.meanings.of(row.attribute)) or _NO_MEANING
            role = None if fixed.role == "measured" else fixed.role
            claim = of_series("message", fixed.quantity, units.get(id(row), fixed.unit), None, role, fixed.context)
            yield replace(claim, device=entry.device, attribute=row.attribute)


def _levels(topic: str) -> list[str]:
    """A route is kept for each topic, and most of their levels are the same."""
    return list(map(_shared, topic.split("/")))


def _entry(message: Message, route: _Route, device: str, zone: str, family: str, rows: list[Row]) -> Entry:
    is_bound = route.ruling is not None and route.ruling.is_bound
    size = len(message.payload)
    return Entry(
        message.received, route.name, device, zone, family, size, rows, message.retain, is_bound, message.record
    )
