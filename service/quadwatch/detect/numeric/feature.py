"""The table of features. A name here is the feature's column. Stored models are retrained when the table changes."""

from typing import NamedTuple


class Feature(NamedTuple):
    name: str
    unit: str
    meaning: str
    direction: int = 0  # 1 if more of it never makes a fault less likely, and -1 if more never makes it likelier


VIEWS: list[Feature] = []
MEASURES: list[Feature] = []


def _add(table: list[Feature], name: str, unit: str, meaning: str, direction: int = 0) -> int:
    table.append(Feature(name, unit, meaning, direction))
    return len(table) - 1


# A view is one way of looking at a series. Those from VOLATILITY on have only an upper extreme.
VALUE = _add(VIEWS, "value", "own", "the reading")
STEP = _add(VIEWS, "step", "own", "the change since the last reading")
LEVEL = _add(VIEWS, "level", "own", "the mean of two hours")
TREND = _add(VIEWS, "trend", "own", "the mean of two hours, less that of twelve")
LIFT = _add(VIEWS, "lift", "own", "the mean of half an hour, less that of 36")
RESIDUAL = _add(VIEWS, "residual", "own", "the distance from this hour's usual mean, over half an hour")
SLOW_RESIDUAL = _add(VIEWS, "slow_residual", "own", "the same over four hours")
VOLATILITY = _add(VIEWS, "volatility", "own", "the mean size of a step")
ZIGZAG = _add(VIEWS, "zigzag", "own", "the mean size of a step that reverses the one before")
FLAT = _add(VIEWS, "flat", "hours", "how long the reading has not changed")

# Each view gives one feature for each measure. A view's scale is its usual daily extent.
USUAL = _add(MEASURES, "usual", "scales", "how far it is beyond its usual daily extreme")
RECORD = _add(MEASURES, "record", "scales", "how far it is beyond the fortnight's learned record")
SEEN = _add(MEASURES, "seen", "scales", "how far it is beyond all that it has been, learned or not")
SIZE = _add(MEASURES, "size", "ranges, or days if flat", "how large it is")
TAIL = _add(MEASURES, "tail", "ratio", "where it is between a quiet day's extreme (0) and the record (1)")

TABLE = [Feature(f"{v.name}_{m.name}", m.unit, f"{v.meaning}: {m.meaning}", 1) for v in VIEWS for m in MEASURES]
HOUR_EXCESS = _add(TABLE, "hour_excess", "ranges", "how far the value is outside this hour's band", 1)
HOUR_TAIL = _add(TABLE, "hour_tail", "band widths", "the same, against the band's width", 1)
MOVE_EXCESS = _add(TABLE, "move_excess", "ranges", "how far two hours' movement is outside this hour's band", 1)
MOVE_TAIL = _add(TABLE, "move_tail", "band widths", "the same, against that band's width", 1)
HOUR_WIDTH = _add(TABLE, "hour_width", "ranges", "the width of the band of movement", -1)
RESIDUAL_Z = _add(TABLE, "residual_z", "spreads", "the distance from this hour's mean", 1)
HOUR_DAYS = _add(TABLE, "hour_days", "days", "days of this kind that the hour's mean rests on", 1)
DAYS = _add(TABLE, "days", "days", "days that the extremes rest on", 1)
RESOLUTION = _add(TABLE, "resolution", "ranges", "the sensor's smallest step")
STILL_SHARE = _add(TABLE, "still_share", "share", "readings that equal the one before")
POSITION = _add(TABLE, "position", "ranges", "how far the value is inside the usual daily extremes")
STRAYS = _add(TABLE, "strays", "count", "the last week's trips far beyond the record", -1)
OUTWARD = _add(TABLE, "outward", "ranges", "the last step, away from this hour's mean")
SKEW = _add(TABLE, "skew", "ranges", "how much further the series usually goes to this side than to the other")
JUMPINESS = _add(TABLE, "jumpiness", "ranges", "a usual day's largest step")
WILDNESS = _add(TABLE, "wildness", "range-days", "the last week's time outside the hourly bands", -1)
ENTRY_JUMP = _add(TABLE, "entry_jump", "ranges", "the largest step since the value left its band", 1)
EXCURSION = _add(TABLE, "excursion", "hours", "how long the value has been outside its band")
PACE = _add(TABLE, "pace", "log2(1 + minutes)", "the usual time between readings")
GAP = _add(TABLE, "gap", "log2(1 + usual gaps)", "the time since the last reading", -1)
PEERS = _add(TABLE, "peers", "ranges", "how far this attribute has moved the same way elsewhere in the building", -1)
NEIGHBOURS = _add(TABLE, "neighbours", "ranges", "how far the zone's other series are outside their bands", -1)
JOINT = _add(TABLE, "joint", "0 to 1", "the score of the zone's readings taken together", 1)
# A model from before a feature was added here ignores it.
MATTERS = _add(TABLE, "matters", "least sizes", "how far the value is outside its band; -1 if its unit is unknown")
FOLLOWS_WEATHER = _add(TABLE, "follows_weather", "0 or 1", "whether weather moves it", -1)
FOLLOWS_PEOPLE = _add(TABLE, "follows_people", "0 or 1", "whether people move it")
UNEXPLAINED = _add(
    TABLE, "unexplained", "ranges", "how far it is outside its virtual sensor's band, or else its hour's", 1
)
TOLERANCE = _add(TABLE, "tolerance", "ranges", "half the width of its virtual sensor's band; 0 if it has none")
IS_IDLE = _add(TABLE, "is_idle", "0 or 1", "whether its equipment is off or starting")

NAMES = tuple(each.name for each in TABLE)
COUNT, VIEW_COUNT, MEASURE_COUNT = len(TABLE), len(VIEWS), len(MEASURES)


def column(view: int, measure: int) -> int:
    return view * MEASURE_COUNT + measure
