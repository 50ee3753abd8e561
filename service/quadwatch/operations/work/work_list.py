"""Ranks the standing problems, and writes them as a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from datetime import datetime, tzinfo

from quadwatch.domain.costs import Prices, daily_cost
from quadwatch.domain.incidents import Condition, Incident
from quadwatch.domain.kinds import Category
from quadwatch.domain.present import is_mended, present
from quadwatch.domain.rows import RANK
from quadwatch.domain.times import DAY
from quadwatch.operations.work import journal
from quadwatch.store import incidents
from quadwatch.store.database import Database

# What can hurt someone, then what can break, then what costs money, then what people feel, then blind spots.
FIRST_TO_LAST = (
    Category.SAFETY,
    Category.SECURITY,
    Category.GATEWAY,
    Category.EQUIPMENT,
    Category.ENERGY,
    Category.COMFORT,
    Category.SENSOR,
)
HEADINGS = (
    *("Rank", "Building", "Zone", "Device", "Problem", "Kind", "Category", "Risk", "Since", "Age in days", "Times"),
    *("Waste per day", "Waste unit", "Owner", "Notes", "Incident", "Cost per day", "Currency", "Assumed"),
)


def ranked(db: Database, prices: Prices, place: str | None = None, category: str | None = None) -> list[Incident]:
    """By risk, then category, then money, then energy, then age. What is mended comes last."""
    found = incidents.find(db, status="firing", standing=True, place=place, category=category, limit=-1)
    return sorted(map(present, found), key=lambda incident: _rank(incident, prices))


def to_mend(incident: Incident) -> list[Condition]:
    return [each for each in incident.conditions if not each.is_over]


def as_csv(db: Database, work: Iterable[Incident], prices: Prices, zone: tzinfo, now: float) -> str:
    """A row for each condition, since each is something to walk to."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(HEADINGS)
    for rank, incident in enumerate(work, 1):
        lines = journal.of(db, incident)
        notes = "\n".join(f"{line.author}: {line.text}" for line in lines if line.kind == "note")
        for each in to_mend(incident):
            what = each.summary, each.kind, each.category or each.kind.category, each.risk
            since = f"{datetime.fromtimestamp(each.starts_at, zone):%Y-%m-%d %H:%M}"
            age = since, int((now - each.starts_at) // DAY), each.count
            waste = (round(each.waste.per_day, 1), each.waste.unit) if each.waste else (None, None)
            where = each.building, each.zone, ", ".join(each.devices)
            cost = daily_cost([each.waste], prices)
            money = (cost.money, cost.currency, cost.assumed) if cost else (None, None, None)
            who = journal.owner(lines), notes, incident.id
            writer.writerow(map(_inert, (rank, *where, *what, *age, *waste, *who, *money)))
    return text.getvalue()


def _rank(incident: Incident, prices: Prices) -> tuple[bool, int, int, float, float, float]:
    money, kwh = cost.rank() if (cost := incident.cost(prices)) else (0.0, 0.0)
    stake = FIRST_TO_LAST.index(Category(incident.category))
    return is_mended(incident), -RANK[incident.risk], stake, -money, -kwh, incident.starts_at


def _inert(cell: object) -> object:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
