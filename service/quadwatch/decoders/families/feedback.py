"""Occupants' activity labels, on `<device>/feedback`."""

from quadwatch.decoders.payload import Payload, Readings


def decode(payload: Payload) -> Readings | None:
    body = {"activity": payload.text} if payload.json is None else payload.json
    if not payload.topic.endswith("/feedback") or not isinstance(body, dict) or "activity" not in body:
        return None
    principal = body.get("principal")
    rows = list(payload.rows("", {k: v for k, v in body.items() if k != "principal"}, payload.time(body)))
    for row in rows:
        row.principal, row.activity = None if principal is None else str(principal), str(body["activity"])
    return {payload.topic.removesuffix("/feedback"): rows}
