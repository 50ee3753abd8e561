"""Shelly from the second generation on: JSON-RPC below a prefix of any depth."""

import re

from quadwatch.domain.rows import Row
from quadwatch.ingest.decoders.families.shelly_meanings import GEN2
from quadwatch.ingest.decoders.payload import Body, Family, Payload, Readings, Topic, part, signed, without
from quadwatch.ingest.decoders.values import as_name

_COMPONENT = re.compile(r"[a-z][a-z0-9_]*:\d+|sys|wifi|cloud|mqtt|ble|eth|ws|bthome|knx|matter|modbus|zigbee|\w+_ui")
_NOT_READINGS = (".id", ".minute_ts", ".unixtime", ".last_sync_ts", ".timer_started_at", ".last_updated_ts")
_QUESTIONS = ("get", "list", "check")


def owns(topic: Topic) -> bool:
    levels = topic.levels
    is_component = len(levels) > 2 and levels[-2] in ("status", "command") and _COMPONENT.fullmatch(levels[-1])
    return bool(is_component) or (len(levels) > 1 and levels[-1] == "rpc")


def decode(payload: Payload) -> Readings | None:
    *prefix, before, last = payload.levels
    if last != "rpc":
        if payload.json is None and ":" not in last:
            return None
        if before == "command":
            payload.kind = "command"
        return {"/".join(prefix): _readings(payload.whole(last))}
    body = payload.body
    method, params = body.get("method"), part(body, "params")
    if not isinstance(method, str):
        return {} if "src" in body and ("result" in body or "error" in body) else None
    if before == "events" and prefix:
        rows = _events(payload, params) if method == "NotifyEvent" else payload.rows("", params, payload.received)
        return {"/".join(prefix): _readings(rows)}
    return {"/".join([*prefix, before]): signed(_request(payload, method, params), body.get("src"))}


def _readings(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not row.attribute.endswith(_NOT_READINGS)]


def _events(payload: Payload, params: Body) -> list[Row]:
    events, rows = params.get("events"), []
    for event in events if isinstance(events, list) else []:
        if component := as_name(part(event).get("component")):
            rows += payload.rows(f"{component}.event", event.get("event"), payload.time(event, payload.time(params)))
    return rows


def _request(payload: Payload, method: str, params: Body) -> list[Row]:
    component, _, action = method.rpartition(".")
    if action.lower().startswith(_QUESTIONS):
        return []
    payload.kind, channel = "command", as_name(params.get("id"))
    name = (component.lower() or "rpc") + (f":{channel}" if channel else "")
    if action.lower() == "set":
        return payload.rows(name, without(params, "id"), payload.received)
    return payload.rows(f"{name}.method", action, payload.received)


FAMILY = Family("shelly-gen2", decode, owns, meanings=GEN2)
