"""Turns a suspicion into a finding.

Invariant: no finding is bound to a login, so nothing that a broker's log says can lead to an automatic block. Its
severity puts it ahead of the odd payloads that it may be joined with, for the same reason.
"""

from collections.abc import Mapping
from itertools import islice

from quadwatch.detect.contract import SCORES, Site
from quadwatch.detect.security import model
from quadwatch.detect.security.surge import FADES_OVER
from quadwatch.detect.security.suspicion import Grade, Suspicion, quoted
from quadwatch.domain.broker import BROKER
from quadwatch.domain.devices import Device
from quadwatch.domain.findings import ONLINE, Cause, Evidence, Finding
from quadwatch.domain.kinds import Kind
from quadwatch.domain.names import common_zone, parent
from quadwatch.domain.rows import Risk

DETECTOR = "security"
CAMPAIGN, NEW_TOPICS = "attack on the broker", "new topics"  # groups
MAX_DEVICES = 5  # a name that fits more is no device's own
_IN_THE_LOG = (Kind.REFUSED_LOGINS, Kind.NEW_LOGIN, Kind.ID_CLASH, Kind.IDLE_CONNECTIONS)


def finding(site: Site, suspicion: Suspicion, now: float, chance: float | None = None) -> Finding:
    """`chance` is given if the model sees this attack, which raises the rules' grade by one."""
    kind, grade = suspicion.kind, suspicion.grade + (chance is not None)
    risk: Risk = "high" if grade >= Grade.GROSS else "medium"
    devices = _devices(site.devices, suspicion)
    where = site.inventory.title(devices[0].name) if len(devices) == 1 else "Broker"
    name = f" This looks like {model.ATTACKS[kind]}." if kind in model.ATTACKS and (chance or risk == "high") else ""
    when = f"{'at' if kind is Kind.NEW_LOGIN else 'since'} {site.calendar.clock(suspicion.since, now)}"
    note = f"quadwatch export --device '{BROKER}' lists the addresses" if kind in _IN_THE_LOG else ""
    shared = {Kind.RECONNECTING: (kind.value,), Kind.TOPIC_SPRAY: (CAMPAIGN, NEW_TOPICS)}.get(kind, (CAMPAIGN,))
    observed, usual = round(suspicion.observed), round(suspicion.usual)
    return Finding(
        cause=Cause(kind, f"{BROKER} {suspicion.subject}".strip()),
        groups=(*(f"behaviour {device.name}" for device in devices), *shared),
        kind=kind,
        risk=risk,
        score=chance or SCORES[risk],
        summary=f"{where}: {suspicion.text} {when}, expected {suspicion.usual_text}.{name} Check {suspicion.advice}",
        zone=common_zone(device.zone for device in devices),
        devices=tuple(device.name for device in devices),
        evidence=(Evidence(DETECTOR, None, f"{kind} {suspicion.subject}".strip(), observed, 0, usual, note),),
        model=ONLINE if chance is None else model.NAME,
        severity=1.0,
        principal=suspicion.login if suspicion.login and quoted(suspicion.login)[1:-1] == suspicion.login else None,
        since=suspicion.since,
    )


def _devices(known: Mapping[str, Device], suspicion: Suspicion) -> list[Device]:
    """Those that speak on its topics, or have its login or client id as whole levels of their names."""
    if suspicion.kind in (Kind.MALFORMED, Kind.TOPIC_SPRAY):
        found = (known.get(name) for topic in suspicion.names for name in (topic, parent(topic)))
        older = (device for device in found if device and device.first_seen < suspicion.since - FADES_OVER)
        return list({device.name: device for device in older}.values())
    for wanted in filter(None, suspicion.names):
        fitting = (device for name, device in known.items() if wanted in name and f"/{wanted}/" in f"/{name}/")
        if 0 < len(devices := list(islice(fitting, MAX_DEVICES + 1))) <= MAX_DEVICES:
            return devices
    return []
