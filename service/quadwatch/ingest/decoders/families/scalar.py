"""A bare value, named by the last level of its topic."""

from quadwatch.ingest.decoders.payload import Family, Payload, Readings


def decode(payload: Payload) -> Readings | None:
    if payload.json is not None:
        return None
    *device, attribute = payload.levels
    return {"/".join(device) or attribute: payload.whole(attribute or "value")}


FAMILY = Family("scalar", decode)
