"""A category, command or principal that a device has never had, or a command that a principal has never sent.

A vocabulary is closed once it has gone long without a new word. Only then is a new word a finding, so free text
and ever-changing users stay quiet.
"""

from collections.abc import Iterator

from msgspec import Struct

from quadwatch.detect.contract import Detector, Result, Results, report
from quadwatch.domain.devices import Device
from quadwatch.domain.events import Entry
from quadwatch.domain.findings import Evidence
from quadwatch.domain.kinds import Kind
from quadwatch.domain.rows import Row
from quadwatch.domain.times import DAY, HOUR

MAX_WORDS = 64
LONGEST_WORD = 80
MAX_PRINCIPALS = 20_000
FORGET_AFTER = 90 * DAY
FIRST_COMMAND_AFTER = 7 * DAY
ADVICE = {
    Kind.NEW_VALUE: "Check what that means for this device.",
    Kind.NEW_COMMAND: "Check who sent it, and why.",
    Kind.NEW_PRINCIPAL: "Check that they may use it.",
}
_COMMANDS, _PRINCIPALS = "\0commands", "\0principals"  # beside attribute names


class Vocabulary(Struct, array_like=True, gc=False):
    grew_at: float
    words: dict[str, float] = {}  # with the time of last use
    uses: int = 0  # since it last grew
    closed_until: float = 0.0

    def is_news(self, word: str, now: float) -> bool:
        if now - self.words.get(word, -FORGET_AFTER) < FORGET_AFTER:
            self.words[word] = now
            self.uses += 1
            return False
        still_for, needed = now - self.grew_at, 1 + len(self.words) / 8
        closed = (
            self.uses >= 500 * needed
            or (still_for >= 2 * DAY and self.uses >= 100 * needed)
            or (still_for >= 5 * DAY and self.uses >= 20 * needed)
        )
        if closed:
            self.closed_until = now + HOUR  # an intruder's second word counts too
        self.words[word], self.grew_at, self.uses = now, now, 0
        if len(self.words) > MAX_WORDS:
            del self.words[min(self.words, key=self.words.__getitem__)]
            return False
        return now < self.closed_until

    def listing(self, without: str) -> str:
        recent = sorted((word for word in self.words if word != without), key=self.words.__getitem__, reverse=True)
        return ", ".join(recent[:4]) + (", ..." if len(recent) > 4 else "") or "none"


class Vocabularies(Struct):
    devices: dict[int, dict[str, Vocabulary]] = {}
    principals: dict[str, Vocabulary] = {}


class Novelty(Detector[Vocabularies]):
    name = "novelty"
    state_type = Vocabularies
    sees_routine = False

    def observe(self, entry: Entry, device: Device) -> Results:
        found: list[Result] = []
        for row in entry.rows:
            if row.message == "command":
                found += self._command(entry, device, row)
            elif type(row.value) is str:
                word = row.value[:LONGEST_WORD]
                found += self._judge(
                    entry, row, self._of(device, row.attribute, entry.time), word, Kind.NEW_VALUE, f"{row.attribute} is"
                )
            if row.principal is not None and row is entry.rows[0]:
                users = self._of(device, _PRINCIPALS, entry.time)
                found += self._judge(entry, row, users, row.principal[:LONGEST_WORD], Kind.NEW_PRINCIPAL, "used by")
        return found

    def forget(self, device: Device) -> None:
        self.state.devices.pop(device.id, None)

    def _of(self, device: Device, facet: str, now: float) -> Vocabulary:
        facets = self.state.devices.setdefault(device.id, {})
        if facet not in facets:
            facets[facet] = Vocabulary(now)
            if facet == _COMMANDS and now - device.first_seen >= FIRST_COMMAND_AFTER and device.is_ready(now):
                facets[facet].closed_until = now + HOUR
        return facets[facet]

    def _command(self, entry: Entry, device: Device, row: Row) -> Iterator[Result]:
        word = (f"{row.attribute}={row.value}" if isinstance(row.value, str) else row.attribute)[:LONGEST_WORD]
        yield from self._judge(
            entry, row, self._of(device, _COMMANDS, entry.time), word, Kind.NEW_COMMAND, "got the command"
        )
        if row.principal is not None:
            principals = self.state.principals
            own = principals[row.principal] = principals.pop(row.principal, Vocabulary(entry.time))
            if len(principals) > MAX_PRINCIPALS:
                del principals[next(iter(principals))]
            yield from self._judge(entry, row, own, word, Kind.NEW_COMMAND, f"{row.principal} sent the command")

    def _judge(
        self, entry: Entry, row: Row, vocabulary: Vocabulary, word: str, kind: Kind, lead: str
    ) -> Iterator[Result]:
        is_told = kind is Kind.NEW_VALUE and row.risk != "low"  # as an alarm
        if vocabulary.is_news(word, entry.time) and not is_told:
            usual = vocabulary.listing(without=word)
            evidence = Evidence(self.name, entry.device, row.attribute, word, note=f"usual: {usual}")
            before = f", and until now only {usual}" if len(vocabulary.words) > 1 else ""
            text = f'{lead} "{word}" for the first time{before}. {ADVICE[kind]}'
            yield from report(self.site, entry, kind, "medium", text, evidence, row)
