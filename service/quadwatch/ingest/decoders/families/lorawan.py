"""What the LoRaWAN network servers share: a device's name is unique only within its application."""

from quadwatch.ingest.decoders.limits import LONGEST_NAME
from quadwatch.ingest.decoders.payload import Payload, long_name


def device_name(payload: Payload, name: str, application: str, title: str, eui: str | None) -> str:
    """The first to use a name keeps it, also when it moves. In other applications it is `<title>/<name>`."""
    eui = (eui or "").lower()
    if max(len(name), len(title), len(eui)) > LONGEST_NAME:
        raise long_name()
    for candidate in (name, f"{title}/{name}"):
        key = memory_key(candidate)
        holder = payload.memory.get(key, tuple[str, str])
        if holder is None or holder[0] == application or (eui and holder[1] == eui):
            if holder is None or (eui and holder != (application, eui)):
                payload.memory.put(key, (application, eui))
            return candidate
    return f"{application}/{name}"


def memory_key(device: str) -> str:
    return f"lorawan {device}"
