"""Which column of a table holds what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from quadwatch.domain.errors import QuadwatchError, UsageError
from quadwatch.ingest.decoders.points import FLAGS
from quadwatch.ingest.decoders.values import from_text
from quadwatch.ingest.recordings.scales import is_unit
from quadwatch.ingest.recordings.sheet import TIME_NAMES, NoTable, Sheet, plain
from quadwatch.ingest.recordings.tags import telling_columns

_DEVICE = ("device", "deviceid", "devicename", "entityid")
MANY_ROWS = 20
_BITS = {"0", "1", "0.0", "1.0"}
_PLACE = ("site", "building", "floor", "zone", "room", "location")
_SOURCE = ("id", "source", "host", "node", "station", "meter", "tags")
_NUMBERED = ("site", "building", "room", "node", "station", "sensorid")  # never the heading of a reading
_SENSOR = ("sensor", "sensorid", "sensorname", "name", "tag", "point", "series")
_ATTRIBUTE = ("attribute", "property", "field", "metric", "measurement", "variable", "parameter", "quantity", "key")
_OBJECT_NAME = "objectname"
_PATH = ("namepathreference", "itemreference", "objectreference")  # the device's name, and then the object's
_VALUE = ("value", "reading", "val", "state", "objectvalue", "presentvalue")
DEVICE_HEADINGS = (*_DEVICE, *_PLACE, *_SOURCE, *_SENSOR)
UNIT_TITLE = "uom|units?(?: of measure(?:ment)?)?"
_SIDE, _BOUND = "(?:high|hi|low|lo|upper|lower|max|min)", "(?:alarm|limit|threshold)"
_LIMIT = re.compile(rf".*(?:{_SIDE}{_BOUND}|{_BOUND}{_SIDE})(?:limit|level|threshold|rh|[cf])?")
_NOT_READINGS = ("id", "index", "unnamed0", "indexlevel0", "seq", "msgid", "accountnumber", "accountno", "account")
UNIT_HEADINGS = (
    "unit",
    "units",
    "uom",
    "unitofmeasure",
    "unitofmeasurement",
    "einheit",
    "eenheid",
    "enhet",
    "unité",
    "unidad",
)
SERIAL = re.compile(
    r"(?:meter|logger|sensor|station|device|node|zähler)(?:serial)?(?:number|nummer|num|no|nr|id|serial)"
    r"|serial(?:number|no)?|seriennummer|mpan|mprn|nmi|ean|deveui"
)
_COUNTER = re.compile(
    r"(?:entry|row|record|rec|sample|line|scan|sequence|seq|s|lfd)?(?:id|number|num|no|nr|index|idx)?"
)
_OTHER_TIME = re.compile(r"(?:interval|period)?(?:end|stop)(?:time|date)?|to")
_OPC_QUALITY = re.compile(r"^(?:good|bad|uncertain|valid|invalid)", re.IGNORECASE)
_DATE = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{2,4}(?!\d)|[A-Za-z]{3,9}\.?[- ]\d.*\d\d|\d[- .]+[A-Za-z]{3,9}\.?[- ,]+\d\d"
)
_CLOCK = re.compile(r"\d:\d\d")
_EPOCH = re.compile(r"[12]\d{9}(\d{3}){0,3}([.,]\d+)?")


@dataclass(frozen=True)
class Hints:
    """What the user says of the tables, where they do not tell by themselves."""

    time_column: Sequence[str] = ()
    device_column: Sequence[str] = ()
    attribute_column: str | None = None
    value_column: Sequence[str] = ()
    ignore_column: Sequence[str] = ()
    device: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    encoding: str | None = None


def find_column(header: list[str], name: str, file: str) -> int:
    for spelling in (str.strip, lambda text: text.strip().casefold(), plain):
        names = [spelling(column) for column in header]
        if spelling(name) and spelling(name) in names:
            return names.index(spelling(name))
    if name.isdecimal() and 1 <= int(name) <= len(header):
        return int(name) - 1
    raise UsageError(f"{file} has no column {name!r}; it has {_listing(header)}")


def _listing(header: list[str]) -> str:
    return ", ".join(name[:40] or str(at + 1) for at, name in enumerate(header[:50]))


def _mostly(sheet: Sheet, column: int, pattern: re.Pattern[str], whole: bool = False) -> bool:
    cells = [row[column][:80] for row in sheet.sample if row[column]]
    return 2 * sum(bool(pattern.fullmatch(cell) if whole else pattern.search(cell)) for cell in cells) > len(cells)


def is_time_column(sheet: Sheet, column: int) -> bool:
    return plain(sheet.header[column]) in TIME_NAMES or _mostly(sheet, column, _DATE) or _mostly(sheet, column, _CLOCK)


def date_column(sheet: Sheet) -> int | None:
    dates = [at for at in range(len(sheet.header)) if _mostly(sheet, at, _DATE)]
    return next(iter(dates or [at for at, name in enumerate(sheet.header) if plain(name) in TIME_NAMES]), None)


class Columns:
    """A long table has an `attribute` column and one of `values`. A wide one has a column for each attribute."""

    def __init__(self, sheet: Sheet, hints: Hints) -> None:
        self._sheet = sheet
        self._free = {at: plain(name) for at, name in enumerate(sheet.header)}
        self._given(hints.ignore_column)
        time, device, values = map(self._given, (hints.time_column, hints.device_column, hints.value_column))
        attribute = self._given([hints.attribute_column] if hints.attribute_column else [])
        self.time = time or self._time()
        self.topic = self.payload = None
        if {"topic", "payload"} <= set(self._free.values()):
            self.topic, self.payload = self._take("topic"), self._take("payload")
        has_value = not set(_VALUE).isdisjoint(self._free.values())
        self._is_long = is_long = len(values) == 1 or (has_value and not values)
        self.carried: int | None = None  # a column of the device that is filled only where its value changes
        self.path = None if device or not is_long else self._take(*_PATH)
        self.device = device or self._list(self.path) or self._device()
        self.attribute = attribute[0] if attribute else self._take(*_ATTRIBUTE) if is_long else None
        if self.attribute is None and is_long:
            self.attribute = self._take(_OBJECT_NAME)
        if self.attribute is None and is_long and (self.device or hints.device) and "state" not in self._free.values():
            self.attribute = next(iter(self._take_names("type") or self._take_names(*_SENSOR)), None)
        if not device and set(_DEVICE).isdisjoint(plain(sheet.header[at]) for at in self.device):
            self.device += self._take_names(*_SENSOR)
        self.principal = self._take("principal")
        self.activity, self.message = (self._take(name) if is_long else None for name in ("activity", "message"))
        self.quality = self._quality(values)
        self._drop_counters()
        self._drop_limits()
        self._take_tags(is_named=bool(device or hints.device))
        self.unit = self._take(*UNIT_HEADINGS)
        self.values = values or (self._wide() if self.attribute is None else self._list(self._take(*_VALUE)))
        if self.payload is None and not self.values:
            raise self._unclear("no column of values", "--value-column")

    def name(self, column: int) -> str:
        return self._sheet.header[column] or ("value" if len(self.values) == 1 else f"column{column + 1}")

    def _given(self, names: Sequence[str]) -> list[int]:
        columns = [find_column(self._sheet.header, name, self._sheet.source.name) for name in names]
        for column in columns:
            self._free.pop(column, None)
        return columns

    def _take(self, *names: str) -> int | None:
        column = next((at for name in names for at, free in self._free.items() if free == name), None)
        if column is not None:
            del self._free[column]
        return column

    def _take_names(self, *names: str) -> list[int]:
        """The columns with these headings that hold names, and not readings or row numbers."""
        columns = [at for name in names for at, free in self._free.items() if free == name and self._holds_names(at)]
        self._drop(columns)
        return columns

    def _holds_names(self, column: int) -> bool:
        cells, heading = [row[column] for row in self._sheet.sample if row[column]], self._free[column]
        if heading == "id":
            counts_rows = any(cells == [str(start + n) for n in range(len(cells))] for start in (0, 1))
            return not counts_rows and not len(set(cells)) == len(cells) > MANY_ROWS
        if all(cell.isdigit() for cell in cells):
            return bool(cells) and (self._is_long or heading in _NUMBERED)
        return not all(re.fullmatch(r"[-+\d.,]*", cell) for cell in cells)

    def _device(self) -> list[int]:
        """A device column alone, unless its names come back in other places."""
        named = self._take(*_DEVICE, "topic")
        serials = [at for at, name in self._free.items() if SERIAL.fullmatch(name) and name not in _SENSOR]
        self._drop(serials)
        if named is None:
            return self._take_names(*_PLACE, *_SOURCE) + [at for at in serials[:1] if self._tells_loggers_apart(at)]
        places = self._take_names(*_PLACE)
        pairs = {tuple(row[at] for at in (named, *places)) for row in self._sheet.sample}
        return [*places, named] if len(pairs) > len({pair[0] for pair in pairs}) else [named]

    def _tells_loggers_apart(self, serial: int) -> bool:
        """A logger writes its serial number in its first row only. Several such files may have been joined."""
        sample = self._sheet.sample
        if not sample[0][serial] or all(row[serial] for row in sample[:2]):
            return True
        self.carried = serial
        return any(cells[serial] not in ("", sample[0][serial]) for _, cells in self._sheet.rows())

    def _drop_limits(self) -> None:
        """A logger repeats its alarm limits in each row. Columns of 0 and 1 under such headings are real alarms."""
        sheet = self._sheet
        named = [at for at, name in self._free.items() if _LIMIT.fullmatch(name) and at in sheet.figures]
        cells = {at: {row[at] for row in sheet.sample} - {""} for at in named}
        steady = [at for at in named if len(cells[at]) == 1 or cells[at].isdisjoint(_BITS)]
        has_readings = any(at in sheet.figures and at not in named for at in self._free)
        if has_readings and not all(cells[at] <= _BITS for at in steady):
            self._drop(steady)

    def _take_tags(self, is_named: bool) -> None:
        """Columns of the site's own that name the device. `is_named`: the user has said what does."""
        sheet, known = self._sheet, self._sheet.source.tags
        tags = [at for at in self._free if sheet.header[at] in known]
        if is_named:
            telling = []
        elif known:
            telling = [at for at in tags if known[sheet.header[at]] or not self.device]
        else:
            key = [*self.time, *self.device, *self._list(self.attribute)]
            words = [at for at, name in self._free.items() if name not in (*_VALUE, "risk") and self._holds_words(at)]
            telling = telling_columns(sheet, key, words if len(words) < len(self._free) else [])
        self.device += telling
        self._drop(tags or telling)

    def _holds_words(self, column: int) -> bool:
        cells = {row[column] for row in self._sheet.sample} - {""}
        is_figure = column in self._sheet.figures
        return bool(cells) and not is_figure and all(type(from_text(c)) is str and not is_unit(c) for c in cells)

    def _quality(self, given: list[int]) -> list[int]:
        """The columns that say whether a row's one value can be trusted."""
        found = [
            at
            for at, name in self._free.items()
            if _mostly(self._sheet, at, FLAGS, whole=True)
            or (name in ("quality", "statuscode") and _mostly(self._sheet, at, _OPC_QUALITY))
        ]
        if not self._is_long and len([at for at in (*self._free, *given) if at in self._sheet.figures]) > 1:
            return []
        self._drop(found)
        return found

    def _drop_counters(self) -> None:
        """A column that numbers the rows is no sensor. Its name or its place before the time must say so too."""

        def counts_rows(column: int) -> bool:
            cells = [row[column].removesuffix(".0") for row in self._sheet.sample if any(row[at] for at in self.time)]
            if not all(cell.isdecimal() and len(cell) < 20 for cell in cells):
                return False
            restart = None if self.carried is None else "1"  # of the next logger in a joined file
            steps = {int(later) - int(earlier) for earlier, later in pairwise(cells) if later != restart}
            if self._sheet.header[column] and _COUNTER.fullmatch(
                re.sub(r"[\W_]", "", self._sheet.header[column].lower())
            ):
                return all(0 < step <= MANY_ROWS for step in steps) or steps == {-1}
            return column < min(self.time) and steps == {1}

        self._drop([at for at, name in self._free.items() if name not in _VALUE and counts_rows(at)])

    def _drop(self, columns: list[int]) -> None:
        for column in columns:
            del self._free[column]

    @staticmethod
    def _list(column: int | None) -> list[int]:
        return [] if column is None else [column]

    def _time(self) -> list[int]:
        """One column, or a date and a time of day."""
        sheet = self._sheet
        rank = {name: at for at, name in enumerate(TIME_NAMES)}
        others = (*_VALUE, *_DEVICE, *_ATTRIBUTE, "principal", "activity", "message", "topic", "payload")
        free = sorted(
            (at for at in self._free if self._free[at] not in others),
            key=lambda at: rank.get(self._free[at], len(rank)),
        )
        named = [at for at in free if self._free[at] in rank]
        dates = [at for at in free if _mostly(sheet, at, _DATE)]
        clocks = [at for at in free if _mostly(sheet, at, _CLOCK)]
        epochs = [at for at in free if _mostly(sheet, at, _EPOCH, whole=True)]
        whole = [at for at in free if (at in dates and at in clocks) or (at in epochs and at in named)]
        days = [at for at in named if at in dates] or [at for at in named if at not in clocks] or dates
        found = whole[:1] or (days[:1] + clocks[:1] if days else epochs[:1] or named[:1])
        if not found:
            raise self._unclear("no column of times", "--time-column")
        ends = [at for at in (*dates, *clocks) if _OTHER_TIME.fullmatch(self._free[at])]
        self._drop([*{*found, *named, *whole, *ends}])
        return found

    def _wide(self) -> list[int]:
        header = self._sheet.header
        if not self._sheet.has_header:
            return list(self._free)
        columns = [at for at, name in self._free.items() if header[at] and name not in (*_NOT_READINGS, *UNIT_HEADINGS)]
        names = [header[at] for at in columns]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise QuadwatchError(
                f"{self._sheet.source.name} has two columns named {twice!r}; rename one, or give its number "
                "to --ignore-column"
            )
        return columns

    def _unclear(self, what: str, flag: str) -> QuadwatchError:
        sheet = self._sheet
        return NoTable(f"{sheet.source.name}: found {what} among {_listing(sheet.header)}; name it with {flag}")
