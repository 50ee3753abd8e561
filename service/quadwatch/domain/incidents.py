"""Conditions, the incidents that group them, and the alerts that describe those."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from quadwatch.domain.corrections import UNKNOWN
from quadwatch.domain.costs import Cost, Prices, daily_cost
from quadwatch.domain.findings import ONLINE, Cause, Description, Evidence, Suspect
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.names import common_zone
from quadwatch.domain.rows import RANK, Risk
from quadwatch.domain.times import DAY, iso
from quadwatch.domain.titles import title_of

MAX_DEVICES_NAMED, MAX_CONDITIONS_SHOWN, MAX_EVIDENCE, MAX_SUSPECTS = 500, 20, 8, 5

Seen = frozenset[tuple[Cause, float]]  # the conditions that an operator saw, each by its cause and its start


class Condition(Description, frozen=True, kw_only=True):
    """One kind of trouble on one series or device, from its own start to its own end."""

    building: str | None = None
    starts_at: float
    seen_at: float  # of its latest finding
    ends_at: float | None = None
    ending: Ending | None = None
    is_over: bool = False  # it has ended, and has not come back in the time that it is held for
    count: int = 1  # how often it has come lately
    first_at: float = 0.0  # the start of the first of those occurrences
    peak: float = 0.0  # its highest severity
    told: float = 0.0  # its severity when it was last announced
    revision: int = 0  # of its incident, when it last was news
    is_effect: bool = False  # of a fault in the equipment that serves its own
    joined: int = 0  # the first revision that showed it at its present risk

    @property
    def is_active(self) -> bool:
        return self.ends_at is None

    @property
    def title(self) -> str:
        return title_of(self, is_over=self.is_over or (self.lasting and not self.is_active))

    def is_among(self, seen: Seen) -> bool:
        """That a series in trouble is unusual too is nothing that the operator has not seen."""
        if (self.cause, self.starts_at) in seen:
            return True
        others = (cause for cause, _ in seen if cause.kind is not Kind.UNUSUAL)
        return self.cause.kind is Kind.UNUSUAL and any(cause.series == self.cause.series for cause in others)

    def names(self, other: "Condition") -> bool:
        """Whether it says more exactly what is wrong with the same series."""
        is_same_series = self.cause.series == other.cause.series
        is_more_exact = other.cause.kind is Kind.UNUSUAL and self.cause.kind is not Kind.UNUSUAL
        return is_same_series and is_more_exact and RANK[self.risk] >= RANK[other.risk]

    def explains(self, other: "Condition") -> bool:
        """A series that is known to be in trouble is of course unusual too."""
        is_explained = self.is_active and self.names(other)
        return is_explained and not (self.kind is Kind.WASTE and other.is_rise_since(self.starts_at + DAY))

    def is_rise_since(self, time: float) -> bool:
        """A dripping tap does not explain a burst pipe."""
        first, high = self.evidence[0].first, self.evidence[0].high
        return self.starts_at > time and isinstance(first, int | float) and high is not None and first > high

    def rank(self) -> tuple[bool, bool, bool, int, bool, bool, float, float]:
        is_current = self.is_active or not self.lasting
        is_cause = not self.is_effect, bool(self.suspects)
        return not self.is_over, is_current, self.cause.is_danger, RANK[self.risk], *is_cause, self.severity, self.score

    def public(self, prices: Prices | None = None) -> dict[str, Any]:
        shown: dict[str, Any] = {
            "kind": self.kind.value,
            "risk": self.risk,
            "category": (self.category or self.kind.category).value,
            "danger": self.cause.is_danger,
            "title": self.title,
            "summary": self.summary,
            "devices": list(self.devices[:MAX_CONDITIONS_SHOWN]),
            "starts_at": iso(self.starts_at),
            "ends_at": None if self.ends_at is None else iso(self.ends_at),
            "ending": self.ending and self.ending.value,
            "standing": self.standing,
            "count": self.count,
            "waste": self.waste and {"per_day": self.waste.per_day, "unit": self.waste.unit},
            "evidence": to_builtins(list(self.evidence)),
        }
        if self.suspects:
            shown["suspects"] = to_builtins(list(self.suspects))
        if cost := daily_cost([self.waste], prices):
            shown["cost"] = to_builtins(cost)
        return shown


class Incident(Struct, frozen=True, kw_only=True):
    """One revision of an incident. Most of it follows from its conditions."""

    id: str
    revision: int
    status: Literal["firing", "resolved"]
    risk: Risk
    kind: Kind
    summary: str = ""
    starts_at: float
    updated_at: float
    ends_at: float | None = None
    zone: str = ""
    devices: tuple[str, ...] = ()
    score: float = 0.0
    model: str = ONLINE
    evidence: tuple[Evidence, ...] = ()
    principal: str | None = None
    bound: bool = False
    features: tuple[float, ...] = ()
    fired_on: tuple[str, ...] = ()  # each `<risk>/<kind>` that it has been announced under
    conditions: tuple[Condition, ...] = ()  # the worst comes first
    resolution: str | None = None  # why it ended
    fingerprint: str = ""  # of the cause that opened it; empty if an older version did

    @property
    def category(self) -> str:
        return ((self.conditions and self.conditions[0].category) or self.kind.category).value

    @property
    def building(self) -> str | None:
        buildings = {condition.building for condition in self.conditions}
        return buildings.pop() if len(buildings) == 1 else None

    @property
    def title(self) -> str:
        """A few words, in the past tense once the trouble has ended."""
        return self.conditions[0].title if self.conditions else self.kind.replace("_", " ").capitalize()

    @property
    def place(self) -> str:
        """Such as `cedar 105`, or `cedar roof AHU-1`. It goes with the title."""
        where, piece = self._where(), self._piece()
        return where if not piece or where.endswith(piece) else f"{where} {piece}".strip()

    def _piece(self) -> str | None:
        """The name of the one piece that is at fault, or that is in trouble among the several of a controller."""
        causes = [each for each in self.conditions if not each.is_effect]
        if len({each.equipment for each in causes}) != 1 or not (piece := causes[0].equipment):
            return None
        is_named = causes[0].suspects or piece.startswith(f"{causes[0].cause.subject}/")
        return piece.rpartition("/")[2] if is_named else None

    def _where(self) -> str:
        if len(self.devices) == 1 and "/" not in self.zone:
            return self.devices[0]
        levels = self.zone.split("/")
        levels = levels[-2:] if len(levels) > 2 or levels[0] == self.building else levels[-1:]
        return " ".join(level for level in levels if level != UNKNOWN)

    @property
    def standing(self) -> bool:
        return bool(self.conditions) and self.conditions[0].standing

    @property
    def route(self) -> str:
        return f"{self.risk}/{self.kind}"

    @property
    def suspects(self) -> tuple[Suspect, ...]:
        """Those of its causes, and none of their effects."""
        causes = [each for each in self.conditions if not each.is_effect] or self.conditions
        return tuple(dict.fromkeys(suspect for each in causes for suspect in each.suspects))[:MAX_SUSPECTS]

    @property
    def affected(self) -> tuple[str, ...]:
        """The devices that suffer from a fault upstream."""
        return tuple(dict.fromkeys(device for each in self.conditions if each.is_effect for device in each.devices))

    @property
    def has_danger(self) -> bool:
        return any(condition.cause.is_danger for condition in self.conditions)

    def cost(self, prices: Prices | None) -> Cost | None:
        """Of a day, for what is still to be mended, or else for all that there was."""
        counted = [each for each in self.conditions if not each.is_over] or self.conditions
        return daily_cost((each.waste for each in counted), prices)

    def seen(self, revision: int | None = None) -> Seen:
        """What someone has seen who looked at that revision, or who looks now."""
        is_current = revision is None or revision >= self.revision
        shown = (each for each in self.conditions if is_current or each.joined <= (revision or 0))
        return frozenset((each.cause, each.starts_at) for each in shown)

    def of(self, conditions: Sequence[Condition]) -> "Incident":
        """The incident as these conditions describe it. The worst heads it, and the latest news follows."""
        ranked = sorted(conditions, key=Condition.rank, reverse=True)
        heads = Condition.names if ranked[0].is_over else Condition.explains
        ranked.insert(0, ranked.pop(next((n for n, each in enumerate(ranked) if heads(each, ranked[0])), 0)))
        worst, *others = ranked
        summary = worst.summary
        if worst.standing and worst.count > 1:
            summary = f"{summary.removesuffix('.')}. It has come {worst.count} times lately."
        if others := [each for each in others if not (each.is_over or worst.explains(each))]:
            summary = f"{summary.removesuffix('.')}. Also: {max(others, key=lambda each: each.revision).summary}"
            summary += f" ({len(others) - 1} more)" if others[1:] else ""
        return replace(
            self,
            conditions=tuple(ranked),
            risk=max((each.risk for each in ranked), key=RANK.__getitem__),
            kind=worst.kind,
            summary=summary,
            starts_at=min(each.starts_at for each in ranked),
            zone=common_zone({each.zone for each in ranked}),
            devices=tuple(dict.fromkeys(device for each in conditions for device in each.devices)),
            score=max(each.score for each in ranked),
            model=worst.model,
            evidence=tuple(piece for each in ranked[:MAX_EVIDENCE] for piece in each.evidence)[:MAX_EVIDENCE],
            principal=worst.principal,
            bound=worst.bound,
            features=worst.features,
        )

    def alert(self, prices: Prices | None = None) -> dict[str, Any]:
        alert = {
            "schema": 1,
            "id": self.id,
            "fingerprint": self.fingerprint or self.id,
            "revision": self.revision,
            "status": self.status,
            "risk": self.risk,
            "kind": self.kind.value,
            "category": self.category,
            "danger": self.has_danger,
            "standing": self.standing,
            "title": self.title,
            "place": self.place,
            "summary": self.summary,
            "starts_at": iso(self.starts_at),
            "updated_at": iso(self.updated_at),
            "ends_at": None if self.ends_at is None else iso(self.ends_at),
            "resolution": self.resolution,
            "building": self.building,
            "zone": self.zone,
            "devices": list(self.devices[:MAX_DEVICES_NAMED]),
            "score": round(self.score, 3),
            "model": self.model,
            "evidence": to_builtins(list(self.evidence)),
            "conditions": [condition.public(prices) for condition in self.conditions[:MAX_CONDITIONS_SHOWN]],
        }
        if self.suspects:
            alert |= {"suspects": to_builtins(list(self.suspects)), "affected": list(self.affected)}
        if cost := self.cost(prices):
            alert |= {"cost": to_builtins(cost)}
        if self.principal is not None:
            alert |= {"principal": self.principal, "principal_bound": self.bound}
        return alert
