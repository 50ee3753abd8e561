"""Tries the receivers with a test alert, and says who would hear of an incident."""

import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from msgspec import json
from msgspec.structs import replace

from quadwatch.domain.errors import QuadwatchError, UsageError
from quadwatch.domain.findings import Cause
from quadwatch.domain.incidents import Condition, Incident
from quadwatch.domain.kinds import Category, Kind
from quadwatch.domain.names import without_urls
from quadwatch.domain.rows import Risk
from quadwatch.domain.times import duration
from quadwatch.ingest.mqtt.probe import Probe
from quadwatch.operations.notify import notifications, silences, topics
from quadwatch.operations.notify.channel import Channel
from quadwatch.operations.notify.receiver import Undelivered
from quadwatch.operations.notify.receivers import Receivers
from quadwatch.operations.notify.routing import Match, Router
from quadwatch.operations.notify.silences import Silence
from quadwatch.settings import Settings
from quadwatch.settings.routes import DEFAULT
from quadwatch.store.outbox import MQTT

Recipient = tuple[str, str | None, str]  # a receiver, its route, and when it would hear


def imagined(
    now: float,
    summary: str = "",
    risk: Risk = "high",
    kind: Kind = Kind.TEST,
    category: Category | None = None,
    building: str | None = None,
    zone: str = "",
    lead: str = "test",  # of its id
) -> Incident:
    is_danger = kind is Kind.ALARM and risk == "high" and category in (None, Category.SAFETY)
    condition = Condition(
        cause=Cause(kind, "", "", "smoke" if is_danger else ""),
        kind=kind,
        risk=risk,
        score=1.0,
        summary=summary,
        zone=zone,
        devices=(),
        evidence=(),
        model=lead,
        category=category,
        building=building,
        starts_at=now,
        seen_at=now,
    )
    name = f"{lead}-{secrets.token_hex(4)}"
    incident = Incident(id=name, revision=1, status="firing", risk=risk, kind=kind, starts_at=now, updated_at=now)
    return replace(incident.of([condition]), fired_on=(incident.route,), fingerprint=name)


def send_test(
    router: Router, receivers: Receivers, route: str | None, author: str, now: float
) -> dict[str, str | None]:
    """To every receiver of a route, or to the broker and all receivers. Gives each one's problem, or None."""
    settings, firing = router.settings, imagined(now, f"A test alert from {author}. Nothing is wrong.")
    resolved = replace(firing, revision=2, status="resolved", ends_at=now, resolution="it was only a test")
    sends: dict[str, Callable[[], None]] = {}
    if route is None:
        sends[MQTT] = partial(_publish, settings, firing, resolved)
        sends |= {each.name: partial(each.send_test, firing, resolved) for each in receivers.of_alerts}
    for name in receivers.channels if route is None else _receivers_of(router, route):
        sends |= {each.name: partial(_write, each, firing) for each in receivers.channels[name]}
    with ThreadPoolExecutor(len(sends)) as pool:
        futures = {name: pool.submit(send) for name, send in sends.items()}
    return {name: _said(future.exception()) for name, future in futures.items()}


def recipients(
    router: Router, receivers: Receivers, in_force: Sequence[Silence], incident: Incident, now: float
) -> tuple[list[Recipient], Silence | None]:
    """Who would hear if it opened at this time and no one acknowledged it; or the silence that would hold it back."""
    heard, silence = silences.as_heard(in_force, incident)
    if silence:
        return [], silence
    found: list[Recipient] = [(MQTT, None, "at once")]
    found += [(each.name, None, "at once") for each in receivers.of_alerts if each.wants(heard.risk)]
    conditions = [each for each in heard.conditions if not each.is_over] or heard.conditions
    for match in router.matches(conditions, now):
        found += _steps(match, f"in the digest at {match.route.digest}" if match.route.digest else "at once")
    shift = "when working hours end" if router.is_working_time(now) else "when working hours begin"
    for match in router.matches(conditions, router.next_shift(now)):
        found += _steps(match, f"{shift}, if no one has acknowledged") if match.route.hours else []
    return found, None


def _steps(match: Match, first: str) -> list[Recipient]:
    name, route, _ = match
    again = f", then every {duration(route.remind_every)}" if route.remind_every else ""
    steps: list[Recipient] = [(receiver, name, first + again) for receiver in route.to]
    return steps + [
        (receiver, name, f"{duration(step * (route.escalate_after or 0))} later, if no one has acknowledged")
        for step, receiver in enumerate(route.escalate_to, 1)
    ]


def _receivers_of(router: Router, name: str) -> tuple[str, ...]:
    known = {name: (*route.to, *route.escalate_to) for name, route in router.routes.items()}
    known |= {DEFAULT: (DEFAULT,)} if router.settings.notify else {}
    if name not in known:
        raise UsageError(f"there is no route {without_urls(name)}; there are: {', '.join(known) or 'none'}")
    return known[name]


def _publish(settings: Settings, firing: Incident, resolved: Incident) -> None:
    with Probe(settings) as probe:
        for publication in (*topics.alerts(firing), *topics.alerts(resolved)):
            probe.publish(f"{settings.prefix}/{publication.topic}", publication.payload)


def _write(channel: Channel, firing: Incident) -> None:
    """Like a real page, but with nothing to chart. No resolution follows, or a pager would close it before it rang."""
    notification = notifications.of_incident(firing, "opened", (), firing.starts_at, channel.settings)
    notification = replace(
        notification, charted=None, link=channel.settings.console_url, fingerprint=firing.fingerprint
    )
    channel.send(json.encode(notification))


def _said(error: BaseException | None) -> str | None:
    if error is None:
        return None
    return str(error) if isinstance(error, Undelivered | QuadwatchError) else type(error).__name__
