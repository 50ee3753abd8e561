"""Judges each activity label, learns from those that pass, and reports campaigns."""

from collections.abc import Collection, Iterator

from msgspec import Struct, field, json

from quadwatch.detect.contract import CONSUMED, Detector, Result, Results, mark
from quadwatch.detect.labels.authors import LIAR_FROM, Reputation
from quadwatch.detect.labels.campaigns import Campaigns
from quadwatch.detect.labels.judge import Claim, Judgement, judge
from quadwatch.detect.labels.room import Room
from quadwatch.detect.labels.sensor import Example
from quadwatch.domain.arrays import Array
from quadwatch.domain.commands import RevokeLabels
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry, Event
from quadwatch.domain.findings import Finding, Publication
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import Kind
from quadwatch.domain.labels import HELD, VETTED, Label, zone_topic
from quadwatch.domain.rows import Row
from quadwatch.domain.times import HOUR, MINUTE, iso
from quadwatch.domain.verdicts import GiveVerdict, RevokeVerdicts, Verdict

MAX_ROOMS = 2_000
MAX_AUTHORS = 20_000
MAX_LABELS_JUDGED = 8  # of one message
LONGEST_NAME = 80
STALE_AFTER = 15 * MINUTE  # an older label says nothing of the present readings
FULL_SAY = 6.0  # labels an hour; whoever sends more has less weight for each
MAX_SAY = 24.0  # past this, none
MAX_HELD_PUBLISHED = 60.0
NEWCOMER_WEIGHT = 0.5
PURGE_FROM = 0.25  # the share of lies from a room's newcomers
LEARN_EVERY = 4 * MINUTE  # for each activity, so that a crowd has one vote
GUESSES_A_TICK = 200
NEWCOMERS = ""  # the voice that they share


class Labels(Struct):
    rooms: dict[str, Room] = {}  # only zones that have had a label
    authors: dict[str, Reputation] = {}  # least recently heard first
    campaigns: Campaigns = field(default_factory=Campaigns)


class LabelDefence(Detector[Labels]):
    name = "labels"
    state_type = Labels

    def observe(self, entry: Entry, device: Device) -> Results:
        if "activity" in device.series:  # few devices have it, and a look at every row is slow
            for row in entry.rows:
                if row.activity is not None and row.attribute == "activity":
                    return self._take_labels(entry)
        if room := self.state.rooms.get(entry.zone):
            room.hear(entry, self.site.inventory)
        return None

    def tick(self, now: float) -> Iterator[Result]:
        due = [room for room in self.state.rooms.values() if room.is_due(now)]
        if due:
            slot, vacant = self.site.calendar.slot(now), self.site.settings.vacant_activities
            for room in sorted(due, key=lambda room: room.sensor.smoothed_at)[:GUESSES_A_TICK]:
                if news := room.guess(now, slot, vacant):
                    yield news
        yield from self.state.campaigns.ended(now)

    def apply(self, event: Event) -> Iterator[Result]:
        if isinstance(event, RevokeLabels):
            yield self._revoke(event.principal[:LONGEST_NAME], event.time)
        elif isinstance(event, RevokeVerdicts):
            self._take_back(event.incidents)
        elif isinstance(event, GiveVerdict) and (verdict := event.verdict).kind == Kind.POISONING:
            if verdict.is_true:
                self._take_back([verdict.incident])
            elif verdict.principal is not None:
                self._acquit(verdict.principal, verdict)

    def forget(self, device: Device) -> Iterator[Result]:
        if room := self.state.rooms.get(device.zone):
            had_channels = bool(room.sensor.channels)
            room.sensor.drop_device(device.name)
            room.held = []  # their columns may go to other channels
            if had_channels and not room.sensor.channels:
                yield self.state.rooms.pop(device.zone).retraction()

    def resume(self, condition: Condition) -> None:
        if condition.kind is Kind.POISONING:
            self.state.campaigns.last_strike.setdefault(condition.cause.subject, condition.seen_at)

    def knows(self, principal: str) -> bool:
        name = principal[:LONGEST_NAME]
        return any(_key(name, bound) in self.state.authors for bound in (False, True)) or self.examples_from(name) > 0

    def examples_from(self, principal: str) -> int:
        name, rooms = principal[:LONGEST_NAME], self.state.rooms.values()
        return sum(example.principal == name for room in rooms for example in room.sensor.examples)

    def _take_labels(self, entry: Entry) -> Iterator[Result]:
        rows = [row for row in entry.rows if row.activity is not None and row.attribute == "activity"]
        for row in [row for row in rows if entry.time - row.timestamp <= STALE_AFTER][-MAX_LABELS_JUDGED:]:
            yield from self._take(entry, row)
        if entry.family == "feedback" or len(rows) == len(entry.rows):
            yield CONSUMED

    def _take(self, entry: Entry, row: Row) -> Iterator[Result]:
        now, room, label = entry.time, self._room(entry.zone), _label(entry, row)
        author = self._author(_key(label.principal, label.principal_bound), now)
        is_known = author.is_known(now)
        voice = author if is_known else room.newcomers
        lie_share = author.lie_share() if is_known else author.lie_share(voice.lie_share())
        claim = Claim(label.activity, lie_share, is_known, room.echoes(label.activity, now))
        moment = room.sensor.moment(now, self.site.calendar.slot(now))
        example = Example(now, label.principal, label.principal if is_known else NEWCOMERS)
        if is_known:
            room.last_word = now, label.activity
        if not room.sensor.is_ready:
            author.note(contradiction=0.0)
        else:
            yield from self._judge(label, row, room, author, claim, moment, now)
        if label.reason:
            if not is_known and voice.lie_share() >= PURGE_FROM:
                room.purge_strangers(lambda principal: self._is_known(principal, now))
            room.hold(example, label.activity, moment)
            if voice.holds.add(1, now, HOUR) <= MAX_HELD_PUBLISHED:
                yield from (label, _publication(label, HELD))
            return
        if (pace := voice.passes.add(1, now, HOUR)) > MAX_SAY:
            return
        is_liar = lie_share >= LIAR_FROM
        if label.expected is not None and (not is_liar or label.activity == label.expected):
            yield _publication(label, VETTED)
        if not is_liar and now - room.sensor.last_time(label.activity) >= LEARN_EVERY:
            say = min(1.0, FULL_SAY / pace) * (1.0 if is_known else NEWCOMER_WEIGHT)
            room.learn(example, label.activity, moment, say, lie_share)

    def _judge(
        self, label: Label, row: Row, room: Room, author: Reputation, claim: Claim, moment: Array, now: float
    ) -> list[Finding]:
        """Judge a label, and put the outcome on it, on its row and on its author's record."""
        judgement = judge(room, moment, room.vacant(now, moment, self.site.settings.vacant_activities), claim)
        label.score, label.expected = round(judgement.score, 3), judgement.expected
        label.reason = self._reason(label, judgement, now) if judgement.is_held else None
        mark(row, label.score, "medium" if judgement.is_held else "low")
        for record in (author,) if claim.is_known else (author, room.newcomers):
            record.note(judgement.contradiction)
        return self.state.campaigns.note(label, judgement, author, None if claim.is_known else room, now)

    def _is_known(self, principal: str, now: float) -> bool:
        records = (self.state.authors.get(_key(principal, bound)) for bound in (False, True))
        return any(record and record.is_known(now) for record in records)

    def _reason(self, label: Label, judgement: Judgement, now: float) -> str:
        if judgement.is_odd_hour:
            return f'"{label.activity}" at {self.site.calendar.clock(now)}, expected only at other hours'
        doubt = "" if judgement.contradiction else ", and its author has no good record"
        return f'"{label.activity}" where the readings say "{judgement.expected}"{doubt}'

    def _room(self, zone: str) -> Room:
        rooms = self.state.rooms
        if zone not in rooms:
            if len(rooms) >= MAX_ROOMS:  # made-up zones then displace each other, and no room that has learned
                del rooms[min(rooms, key=lambda name: len(rooms[name].sensor.examples))]
            rooms[zone] = Room(zone)
        return rooms[zone]

    def _author(self, key: str, now: float) -> Reputation:
        authors = self.state.authors
        if key not in authors and len(authors) >= MAX_AUTHORS:
            by_worth = sorted(authors, key=lambda name: authors[name].is_known(now))
            for name in by_worth[: MAX_AUTHORS // 10]:
                del authors[name]
        record = authors[key] = authors.pop(key, Reputation(now))
        return record

    def _revoke(self, principal: str, now: float) -> Publication:
        for room in self.state.rooms.values():
            room.unlearn(lambda example: example.principal == principal)
        for bound in (False, True):
            self.state.authors.pop(_key(principal, bound), None)
        notice = {"timestamp": iso(now), "principal": principal}
        return Publication("labels/revoked", json.encode(notice))

    def _acquit(self, principal: str, verdict: Verdict) -> None:
        """The labels were honest, so it is the room that has changed."""
        for device in dict.fromkeys(sign.device for sign in verdict.signs):
            known = self.site.devices.get(device or "")
            if known and (room := self.state.rooms.get(known.zone)):
                room.release(principal, verdict.incident)
        if author := self.state.authors.get(_key(principal, verdict.bound)):
            author.contradictions = author.strikes.count = 0.0

    def _take_back(self, incidents: Collection[str]) -> None:
        unwanted = set(incidents)
        for room in self.state.rooms.values():
            room.unlearn(lambda example: example.released_by in unwanted)


def _label(entry: Entry, row: Row) -> Label:
    principal = row.principal or entry.device
    bound = entry.bound and bool(row.principal) and len(principal) <= LONGEST_NAME  # a cut name may be another's
    activity = " ".join(str(row.activity).casefold().split())[:LONGEST_NAME]
    return Label(iso(entry.time), entry.zone, entry.device, principal[:LONGEST_NAME], bound, activity)


def _key(principal: str, bound: bool) -> str:
    """Labels under a claimed name never touch the record of the login of that name."""
    return f"{'login' if bound else 'claim'} {principal}"


def _publication(label: Label, last_level: str) -> Publication:
    return Publication(zone_topic(label.zone, last_level), json.encode(label))
