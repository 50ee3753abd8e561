"""Sends an incident down its routes, and follows it up until someone acknowledges it.

Each receiver hears only of the conditions that its routes match. What is still to be done is stored with its time,
so a restart or a reload loses nothing.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct, json
from msgspec.structs import replace

from quadwatch.domain.findings import Cause
from quadwatch.domain.incidents import Condition, Incident
from quadwatch.domain.times import MINUTE
from quadwatch.operations.notify import acknowledgements, notifications, silences
from quadwatch.operations.notify.digests import Digests
from quadwatch.operations.notify.notification_log import Occasion, Why
from quadwatch.operations.notify.notifications import Notification
from quadwatch.operations.notify.receivers import Receivers
from quadwatch.operations.notify.routing import Match, Router, fitting
from quadwatch.operations.notify.shared_alerts import SharedAlerts
from quadwatch.settings.routes import Route
from quadwatch.store import incidents
from quadwatch.store.database import Database, transaction

FOLLOWED_AT_ONCE = 50
LOOK_AGAIN_AFTER = MINUTE  # while the trouble has stopped or is silenced, and its incident is still open


class Chase(Struct):
    """How far one route has gone."""

    escalations: int = 0
    escalate_at: float | None = None
    remind_at: float | None = None
    route: dict[str, Any] | None = None  # as it was, so that no change of the settings ends an escalation
    name: str = ""
    began_at: float = 0.0

    def reached(self, route: Route) -> tuple[str, ...]:
        return *route.to, *route.escalate_to[: self.escalations]


class Paging(Struct):
    risk: str
    told: dict[str, str] = {}  # by receiver: the headline that it last got
    chases: dict[str, Chase] = {}  # by `_key` of the route
    handover_at: float | None = None  # when the routes of the other hours get their turn
    saved_at: float = 0.0
    fingerprint: str = ""  # under which the pagers know it; empty if an older version told them

    @property
    def due(self) -> float | None:
        times = (time for chase in self.chases.values() for time in (chase.escalate_at, chase.remind_at))
        return min(filter(None, (self.handover_at, *times)), default=None)


@dataclass
class _Call:
    why: Why
    route: str
    conditions: dict[Cause, Condition] = field(default_factory=dict)


class _Calls(dict[str, _Call]):
    """By receiver, which gets one message however many routes lead to it."""

    def add(self, receivers: Iterable[str], why: Why, match: Match) -> None:
        for receiver in receivers:
            self.setdefault(receiver, _Call(why, match.name)).conditions |= {c.cause: c for c in match.conditions}


_decode = json.Decoder(Paging).decode


class Pager:
    def __init__(
        self, db: Database, router: Router, receivers: Receivers, digests: Digests, shared: SharedAlerts
    ) -> None:
        self._shared = shared
        self._db, self._router, self._receivers, self._digests = db, router, receivers, digests

    def announce(self, heard: Incident, news: Sequence[Condition], now: float) -> None:
        if not self._receivers.channels:
            return
        paging, calls, causes = self._paging(heard), _Calls(), {each.cause for each in news}
        taken = acknowledgements.latest(self._db, heard.id, heard.risk)
        for match in self._router.matches([each for each in heard.conditions if not each.is_over], now):
            if not any(each.cause in causes for each in match.conditions):
                continue
            if match.route.digest:
                self._digests.note(match.name, heard.of(match.conditions), now)
                continue
            chase = paging.chases.get(_key(match.route))
            joined = [each for each in match.conditions if each.cause in causes and each.joined == heard.revision]
            is_answered = bool(chase and taken and taken.time >= chase.began_at)
            is_unseen = taken is not None and any(not each.is_among(taken.seen) for each in match.conditions)
            has_new_danger = any(each.cause.is_danger for each in joined)
            if chase is None or heard.risk != paging.risk or has_new_danger or (is_answered and is_unseen):
                chase = paging.chases[_key(match.route)] = _begun(match, now)
            calls.add(chase.reached(match.route), "opened", match)
        if self._router.keeps_hours:
            paging.handover_at = self._router.next_shift(now)
        paging.risk = heard.risk
        self._call(heard, paging, calls, news, now)
        self._save(heard.id, paging, paging.due, now)

    def resolve(self, heard: Incident, now: float) -> None:
        if paging := self._load(heard.id):
            for receiver, headline in paging.told.items():
                notification = notifications.of_resolution(heard, headline, self._router.settings)
                self._post(receiver, heard, notification, Occasion(heard.id, now, "resolved", headline))
            self._db.execute("DELETE FROM pagings WHERE incident = ?", (heard.id,))

    def stand_down(self) -> None:
        """A backup's troubles may be long over. Those that are not come back as new incidents."""
        self._db.execute("UPDATE pagings SET due = NULL")

    def follow_clock(self, now: float, set_back_by: float = 0.0) -> None:
        """Keep each wait its length, also if the clock was set back while the gateway was stopped."""
        with transaction(self._db):
            for incident_id, body in self._db.execute("SELECT incident, body FROM pagings WHERE due").fetchall():
                paging = _decode(body)
                if (step := set_back_by or paging.saved_at - now) > 0:
                    for chase in paging.chases.values():
                        chase.escalate_at = chase.escalate_at and chase.escalate_at - step
                        chase.remind_at, chase.began_at = (
                            chase.remind_at and chase.remind_at - step,
                            chase.began_at - step,
                        )
                    paging.handover_at = paging.handover_at and self._router.next_shift(now)
                    self._save(incident_id, paging, paging.due, now)

    def stand_in(self, incident: Incident, receiver: str, instead_of: str, now: float) -> None:
        """Tell this receiver what another could not be told."""
        notification = notifications.of_incident(incident, "stand_in", (), now, self._router.settings)
        notification.lines.insert(0, notifications.Line(f"You get this because {instead_of} cannot be reached."))
        headline = incident.conditions[0].summary
        self._post(receiver, incident, notification, Occasion(incident.id, now, "stand_in", headline, is_page=True))
        if incident.status == "firing":
            paging = self._paging(incident)
            paging.told[receiver] = headline
            self._save(incident.id, paging, paging.due, now)
        else:
            resolution = notifications.of_resolution(incident, headline, self._router.settings)
            self._post(receiver, incident, resolution, Occasion(incident.id, now, "resolved", headline))

    def follow_up(self, now: float) -> None:
        db, query = self._db, "SELECT incident, body FROM pagings WHERE due <= ? ORDER BY due LIMIT ?"
        if not (due := db.execute(query, (now, FOLLOWED_AT_ONCE)).fetchall()):
            return
        in_force = silences.active(db, now)
        with transaction(db):
            for incident_id, body in due:
                paging, incident = _decode(body), incidents.get(db, incident_id)
                if incident is None or incident.status == "resolved" or acknowledgements.of(db, incident):
                    self._save(incident_id, paging, None, now)
                    continue
                heard, silence = silences.as_heard(in_force, incident)
                audible = set() if silence else {each.cause for each in heard.conditions}
                waiting = (each for each in acknowledgements.unanswered(db, incident) if each.cause in audible)
                holding = [each for each in waiting if each.is_active or not each.lasting]
                self._call(heard, paging, self._due_calls(paging, holding, now), (), now)
                self._save(incident_id, paging, paging.due, now)

    def _due_calls(self, paging: Paging, holding: list[Condition], now: float) -> _Calls:
        router, calls = self._router, _Calls()
        present = router.routes | {_key(route): route for route in router.routes.values()}
        for key, chase in list(paging.chases.items()):
            route = present.get(key)
            still_escalates = route and fitting(route, holding) and route.escalate_to[chase.escalations :]
            if chase.escalate_at and chase.route and not still_escalates:
                plan: dict[str, Any] = chase.route | {"remind_every": route and route.remind_every}
                route = Route.model_construct(**plan)
            if route:
                self._advance(chase, Match(chase.name or key, route, fitting(route, holding)), calls, now)
            else:
                del paging.chases[key]
        if paging.handover_at and paging.handover_at <= now:
            paging.handover_at = None if holding else now + LOOK_AGAIN_AFTER
            for match in router.matches(holding, now):
                if match.route.hours and _key(match.route) not in paging.chases:
                    paging.chases[_key(match.route)] = _begun(match, now)
                    calls.add(match.route.to, "handover", match)
        return calls

    def _advance(self, chase: Chase, match: Match, calls: _Calls, now: float) -> None:
        """An escalation goes on after its route's hours, since the page is still unanswered. Reminders wait."""
        route = match.route
        if chase.escalate_at and chase.escalate_at <= now:
            if match.conditions:
                calls.add(route.escalate_to[chase.escalations : chase.escalations + 1], "escalation", match)
                chase.escalations += 1
                has_more = chase.escalations < len(route.escalate_to)
                chase.escalate_at = _after(route.escalate_after, now) if has_more else None
            else:
                chase.escalate_at = now + LOOK_AGAIN_AFTER
        if chase.remind_at and chase.remind_at <= now:
            if not self._router.holds(route, now):
                chase.remind_at = self._router.next_shift(now)
                return
            if match.conditions and route.remind_every:
                calls.add(chase.reached(route), "reminder", match)
            chase.remind_at = _after(route.remind_every, now)

    def _call(self, heard: Incident, paging: Paging, calls: _Calls, news: Sequence[Condition], now: float) -> None:
        for receiver, call in calls.items():
            view = heard.of(list(call.conditions.values()))
            why = "news" if call.why == "opened" and receiver in paging.told else call.why
            notification = notifications.of_incident(view, why, news, now, self._router.settings)
            notification = replace(notification, is_update=receiver in paging.told)
            paging.told[receiver] = headline = view.conditions[0].summary
            occasion = Occasion(
                heard.id, now, why, headline, call.route, is_page=view.risk == "high" and why != "reminder"
            )
            self._post(receiver, heard, notification, occasion)

    def _post(self, receiver: str, incident: Incident, notification: Notification, occasion: Occasion) -> None:
        payload = json.encode(replace(notification, fingerprint=self._paging(incident).fingerprint))
        send = self._shared.end if occasion.why == "resolved" else self._shared.fire
        for channel in self._receivers.named(receiver):
            send(channel, incident, payload, occasion)

    def _paging(self, incident: Incident) -> Paging:
        return self._load(incident.id) or Paging(incident.risk, fingerprint=incident.fingerprint)

    def _load(self, incident_id: str) -> Paging | None:
        found = self._db.execute("SELECT body FROM pagings WHERE incident = ?", (incident_id,)).fetchone()
        return _decode(found[0]) if found else None

    def _save(self, incident_id: str, paging: Paging, due: float | None, now: float) -> None:
        paging.saved_at = now
        self._db.execute("INSERT OR REPLACE INTO pagings VALUES (?, ?, ?)", (incident_id, due, json.encode(paging)))


def _key(route: Route) -> str:
    """A route with no name is known by what it says, since its number changes when another is added."""
    return route.name or route.model_dump_json(exclude_defaults=True)


def _begun(match: Match, now: float) -> Chase:
    name, route, _ = match
    plan = route.model_dump(mode="json", exclude_defaults=True)
    return Chase(0, _after(route.escalate_after, now), _after(route.remind_every, now), plan, name, now)


def _after(wait: float | None, now: float) -> float | None:
    return now + wait if wait else None
