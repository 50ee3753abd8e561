"""Works out a series' meaning and a device's place from all that has been said, and keeps those statements.

Anyone may publish a claim. So a claim that would take an alarm or a limit away from a series is recorded, but what
the series was stays in force above it, until the claim is withdrawn or the user decides.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from msgspec.structs import replace

from quadwatch.domain.comparisons import UNFOLLOWED
from quadwatch.domain.corrections import UNKNOWN, Answer, Correct
from quadwatch.domain.devices import Device
from quadwatch.domain.equipment import ROOM
from quadwatch.domain.meanings import Claim, Meaning, Place, Series
from quadwatch.domain.units import conversion, spelled
from quadwatch.inventory import recognition, statements
from quadwatch.inventory.building_model import BuildingModel, key_of
from quadwatch.inventory.inference import NOTHING_LEARNED, Learned
from quadwatch.inventory.naming import Hints, hints_of, meaning_of, within
from quadwatch.inventory.pieces import Piece
from quadwatch.inventory.places import NOWHERE, known
from quadwatch.inventory.records import Facts, UnitChange
from quadwatch.inventory.spreadsheet import Spreadsheet
from quadwatch.inventory.statements import PLACE_FACTS, USERS, WHOLE_DEVICE, Origin, Stack, Statement
from quadwatch.inventory.tags import Tag, point_of, tag_named, tag_of, tag_of_device
from quadwatch.inventory.words import CACHED_NAMES, plain, shape_of
from quadwatch.settings.spreadsheet import SheetRow

MAX_UNHEARD = 250_000  # devices and series that have been described and have not spoken
COUNT_EVERY = 100_000  # new statements


class Catalogue:
    def __init__(self, state: Facts, sheet: Spreadsheet, model: BuildingModel, devices: Mapping[str, Device]) -> None:
        self._state, self._sheet, self._model, self._devices = state, sheet, model, devices
        self._sheet_place = lru_cache(CACHED_NAMES)(sheet.of_device)
        self._answers = _as_sheet(state.answers)
        self.kept: set[Series] = set()  # the series that a claim would have disarmed
        self._unfollowed: set[Series] = set()  # alarms by a template that could not be read
        for device, subjects in state.statements.items():
            for subject, stack in subjects.items():
                subjects[subject] = statements.with_statement(stack, stack[0])
                if any(each.source == "kept" for each in stack):
                    self.kept.add((device, subject))
                if any(each.on == UNFOLLOWED for each in stack):
                    self._unfollowed.add((device, subject))

    def meaning(
        self,
        device: str,
        attribute: str,
        hints: Hints | None = None,
        without: Origin | None = None,
        learned: Learned | None = None,
        pieces: Mapping[str, Piece] | None = None,
    ) -> Meaning:
        """`pieces` are those of its device, by default as of the last review."""
        record, stack = self._state.records.get(device), self.stack(device, attribute)
        if learned is None:
            learned = record.learned.get(attribute, NOTHING_LEARNED) if record else NOTHING_LEARNED
        if without:
            stack = statements.with_statement(stack, Statement(without))
        return recognition.recognise(*self._read_as(device, attribute, hints, pieces), stack, learned)

    def tag(self, device: str, attribute: str) -> Tag:
        """What it belongs to, by its name or as the model and the spreadsheet say. An empty id is nothing."""
        tag = tag_of(device, attribute)
        if point := self._model.point(device, attribute):
            is_only_a_place = point.equipment_kind == ROOM and (tag.is_sure or not point.served_by)
            if point.equipment and not is_only_a_place:
                tag = _stated(tag, "model", point.equipment, point.equipment_kind, point.served_by)
        if self._sheet.has_equipment:
            name, kind, served_by = self._sheet.of_equipment(device, attribute)
            names = tuple(filter(None, map(str.strip, served_by.split(";"))))
            tag = _stated(tag, "spreadsheet", name, kind, names) if name or kind or names else tag
        return tag

    def _read_as(
        self, device: str, attribute: str, hints: Hints | None = None, pieces: Mapping[str, Piece] | None = None
    ) -> tuple[str, Hints]:
        """The point's own name, and what its device and its equipment say of it."""
        if pieces is None:
            pieces = record.pieces if (record := self._state.records.get(device)) else {}
        point, kind = point_of(shape_of(plain(attribute)))
        if pieces and (piece := pieces.get((tag := self.tag(device, attribute)).id)):
            return point, within(hints or self.hints(device), piece.equipment.kind, tag.is_sure)
        return point, within(hints or self.hints(device), kind)

    def undisputed(self, device: str, attribute: str) -> Meaning:
        """Without the users' statements, and without the claim that it is a switch. It is empty if there are none."""
        stack = self.stack(device, attribute)
        if not any(each.source in USERS or each.is_switch for each in stack):
            return Meaning()
        rest = tuple(replace(each, is_switch=None) for each in stack if each.source not in USERS)
        return recognition.recognise(*self._read_as(device, attribute), rest, NOTHING_LEARNED)

    def hints(self, device: str) -> Hints:
        place, (*zone, last) = self.place(device), device.split("/")
        hints = hints_of((place.name or "", shape_of(last), shape_of(place.room or "".join(zone[-1:]))))
        tag = tag_of_device(device)
        return within(hints, tag.kind if tag.is_sure else None)

    def place(self, device: str) -> Place:
        """What has been stated, without what the zone says."""
        return known(self.stated_place(device))

    def stated_place(self, device: str) -> Place:
        """The same, with UNKNOWN for a building or a room that it is said not to have."""
        return _place(stack) if (stack := self.stack(device, WHOLE_DEVICE)) else NOWHERE

    def stack(self, device: str, subject: str) -> Stack:
        stack = self._stored(device, subject)
        if (changes := self._state.unit_changes.get(device)) and subject in changes:
            stack = tuple(
                each if each.source in USERS or not each.unit else replace(each, unit=changes[subject].first)
                for each in stack
            )
        if self._model.points and subject != WHOLE_DEVICE:
            stack = statements.with_statement(stack, self._model.of_series(device, subject))
        if self._answers.rows and subject != WHOLE_DEVICE:
            stack = statements.with_statement(stack, replace(self._answers.of_series(device, subject), source="answer"))
        if not self._sheet.rows:
            return stack
        is_place = subject == WHOLE_DEVICE
        row = self._sheet_place(device, known(_place(stack))) if is_place else self._sheet.of_series(device, subject)
        return statements.with_statement(stack, row)

    def sources(self, device: str, attribute: str, meaning: Meaning) -> dict[str, Origin]:
        named = meaning_of(*self._read_as(device, attribute))
        found, stack = (
            recognition.sources(meaning, named, self.stack(device, attribute)),
            self.stack(device, WHOLE_DEVICE),
        )
        return found | {fact: source for fact in PLACE_FACTS if (source := statements.source_of(stack, fact))}

    def is_news(self, claim: Claim) -> bool:
        stored = ((self._stored(claim.device, subject), part) for subject, part in statements.parts_of(claim).items())
        return any(statements.with_more(stack, part) != stack for stack, part in stored)

    def claim(self, claim: Claim) -> None:
        name, device = claim.device, self._devices.get(claim.device)
        spoken = device.series if device else {}
        for subject, part in statements.parts_of(claim).items():
            stack = self._stored(name, subject)
            if (after := statements.with_more(stack, part)) == stack:
                continue
            known = {*spoken, *self._state.statements.get(name, ())} if subject == WHOLE_DEVICE else {subject}
            exposed = sorted(key for key in known - {WHOLE_DEVICE} if key in spoken or self._stored(name, key))
            before = {attribute: self.meaning(name, attribute) for attribute in exposed}
            if subject in spoken:
                self._follow_unit(name, subject, stack, part)
            self._store(name, subject, after)
            for attribute, meaning in before.items():
                self._protect(name, attribute, meaning, "kept", is_own=claim.source == "message")
        if self._state.new_statements >= COUNT_EVERY:
            self._drop_unheard()

    def take_building(self, device: str, building: str | None) -> None:
        """That of its siblings."""
        statement = Statement("siblings", building=building)
        self._store(device, WHOLE_DEVICE, statements.with_statement(self._stored(device, WHOLE_DEVICE), statement))

    def correct(self, correction: Correct) -> None:
        for fact, text in correction.facts.items():
            subject = WHOLE_DEVICE if fact in PLACE_FACTS else correction.attribute or WHOLE_DEVICE
            stack, text = (
                self._stored(correction.device, subject),
                spelled(text) if text and fact == "unit" else text,
            )
            statement = replace(statements.of_source(stack, "operator"), **{fact: text})
            self._store(correction.device, subject, statements.with_statement(stack, statement))

    def answer(self, answer: Answer) -> None:
        """It takes the place of an earlier answer for the same patterns."""
        patterns = answer.device, answer.attribute
        others = [each for each in self._state.answers if (each.device, each.attribute) != patterns]
        self._state.answers = [*others, answer] if any(answer.facts.values()) else others
        self._answers = _as_sheet(self._state.answers)

    def release(self, device: str, attribute: str, whatever_is_claimed: bool = False) -> None:
        """Stop keeping a series' old meaning once nothing disputes it, or its values show it to be no flag."""
        stack, record = self._stored(device, attribute), self._state.records.get(device)
        is_level = record is not None and record.learned.get(attribute, NOTHING_LEARNED).is_flag is False
        kept, claimed = self.meaning(device, attribute), self.meaning(device, attribute, without="kept")
        is_overruled = not recognition.is_watched(kept) or (is_level and kept.role == "alarm")
        if whatever_is_claimed or is_overruled or not recognition.disarms(kept, claimed):
            self._store(device, attribute, statements.with_statement(stack, Statement("kept")))

    def disputes(self) -> Iterator[str]:
        for device, attribute in sorted(self.kept):
            kept, claimed = self.meaning(device, attribute), self.meaning(device, attribute, without="kept")
            if recognition.disarms(kept, claimed):
                yield (
                    f"a message says that {device} {attribute} is {_in_words(claimed)}, which would end its watch; "
                    f"it stays {_in_words(kept)} until you correct it in the inventory"
                )
        for series in (each for each in sorted(self._unfollowed) if not self._is_settled(*each)):
            yield (
                f"discovery makes an alarm of {' '.join(series)} by a template that is not followed, so it pages no "
                "one; give it a hard limit or a rule, and then a role in the inventory"
            )

    def _is_settled(self, device: str, attribute: str) -> bool:
        is_stated = statements.source_of(self.stack(device, attribute), "role") in USERS
        return is_stated or self.meaning(device, attribute).role == "alarm"

    def inherit(self, old: Series, new: Series, meaning: Meaning) -> None:
        """The old name keeps its statements too: the renaming may be false, or be taken back."""
        for source, target in ((old, new), ((old[0], WHOLE_DEVICE), (new[0], WHOLE_DEVICE))):
            stack = self._stored(*source)
            for newer in self._stored(*target):
                stack = statements.with_more(stack, newer)
            self._store(*target, stack)
        self._protect(*new, meaning, "name")
        if recognition.is_watched(meaning):
            self._store(*old, statements.with_statement(self._stored(*old), recognition.as_statement(meaning, "name")))

    def _protect(self, device: str, attribute: str, before: Meaning, source: Origin, is_own: bool = False) -> None:
        after = self.meaning(device, attribute)
        if is_own:  # a device knows its own unit better than its name or its values do
            before = replace(before, unit=after.unit if conversion(before.unit, after.unit) else before.unit)
        if recognition.disarms(before, after):
            kept = recognition.as_statement(before, source)
            self._store(device, attribute, statements.with_statement(self._stored(device, attribute), kept))

    def _follow_unit(self, device: str, attribute: str, stack: Stack, part: Statement) -> None:
        """A source that gives another unit than before tells of a change. Another source only corrects the first."""
        claimed = tuple(each for each in stack if each.source in ("message", "discovery"))
        earlier = statements.summed(claimed).unit
        if not part.unit or not earlier or statements.source_of(claimed, "unit") != part.source:
            return
        changes = self._state.unit_changes.setdefault(device, {})
        change = changes.pop(attribute, None) or UnitChange(earlier, earlier, earlier)
        if conversion(part.unit, change.first):
            change.claimed, change.sent = part.unit, part.unit if part.source == "message" else change.sent
            if {change.sent, change.claimed} != {change.first}:
                changes[attribute] = change
        if not changes:
            del self._state.unit_changes[device]

    def _stored(self, device: str, subject: str) -> Stack:
        subjects = self._state.statements.get(device)
        return subjects.get(subject, ()) if subjects else ()

    def _store(self, device: str, subject: str, stack: Stack) -> None:
        subjects = self._state.statements.setdefault(device, {})
        self._state.new_statements += subject not in subjects
        subjects[subject] = stack
        if any(each.source == "kept" for each in stack):
            self.kept.add((device, subject))
        else:
            self.kept.discard((device, subject))
        if any(each.on == UNFOLLOWED for each in stack):
            self._unfollowed.add((device, subject))
        else:
            self._unfollowed.discard((device, subject))
        if not stack:
            del subjects[subject]
        if not subjects:
            del self._state.statements[device]

    def _drop_unheard(self) -> None:
        """Alarms may be silent for years. They stay longest, and a flood of them cannot push earlier ones out."""
        alarms, others = list[Series](), list[Series]()
        for name, subjects in self._state.statements.items():
            device = self._devices.get(name)
            for subject, stack in subjects.items():
                is_heard = device and (subject == WHOLE_DEVICE or subject in device.series)
                if not is_heard and stack[-1].source != "operator":
                    (alarms if statements.summed(stack).role == "alarm" else others).append((name, subject))
        for series in (alarms + others[::-1])[MAX_UNHEARD:]:
            self._store(*series, ())
        self._state.new_statements = 0


def _stated(tag: Tag, source: str, name: str, kind: str, served_by: tuple[str, ...]) -> Tag:
    """A name that only repeats the tag's own keeps its id: each building may have an AHU-1."""
    if name == UNKNOWN:
        return Tag("", "")
    if name and name != tag.id and key_of(name) != key_of(tag.name):
        tag = tag_named(name)._replace(served_by=tag.served_by)
    if kind:
        tag = tag._replace(kind=kind, is_sure=True)
    return tag._replace(
        source=source if served_by or not tag.served_by else "model", served_by=served_by or tag.served_by
    )


@lru_cache(CACHED_NAMES)
def _place(stack: Stack) -> Place:
    stated = statements.summed(stack)
    return Place(None if stated.name == UNKNOWN else stated.name, stated.building, stated.room)


def _as_sheet(answers: list[Answer]) -> Spreadsheet:
    rows = []
    for line, each in enumerate(answers):
        facts = {fact: text for fact, text in each.facts.items() if text}
        rows.append(SheetRow(line, each.device, each.attribute or "", **facts))
    return Spreadsheet(rows)


def _in_words(meaning: Meaning) -> str:
    role = None if meaning.role == "measured" else meaning.role
    words = " ".join(filter(None, (meaning.context, meaning.quantity, role, meaning.unit and f"in {meaning.unit}")))
    return words.replace("_", " ") or "of no known kind"
