"""A few words for a trouble, for a list or a lock screen."""

from quadwatch.domain.findings import Description
from quadwatch.domain.kinds import Kind
from quadwatch.domain.quantities import about

# While it holds, and once it is over. `{it}` is the series' quantity.
_BY_KIND = {
    Kind.SPIKE: ("{it} has jumped", "{it} jumped"),
    Kind.OFFSET: ("{it} has shifted", "{it} shifted"),
    Kind.DRIFT: ("{it} is drifting", "{it} drifted"),
    Kind.NOISE: ("{it} is erratic", "{it} was erratic"),
    Kind.STUCK: ("{it} is stuck", "{it} was stuck"),
    Kind.ODD_HOUR: ("{it} is unusual for the hour", "{it} was unusual for the hour"),
    Kind.COMBINATION: ("Readings disagree", "Readings disagreed"),
    Kind.LIMIT: ("{it} is past its limit", "{it} was past its limit"),
    Kind.FAULT: ("Equipment has a fault", "Equipment had a fault"),
    Kind.RULE: ("A site rule is broken", "A site rule was broken"),
    Kind.SILENT: ("Device is silent", "Device was silent"),
    Kind.OUTAGE: ("Devices are down", "Devices were down"),
    Kind.NEW_VALUE: ("A state is new", "A state was new"),
    Kind.INGEST_GAP: ("Messages are being missed", "Messages were missed"),
    Kind.TEST: ("This is a test", "That was a test"),
    Kind.CAPACITY: ("Gateway is at a limit", "Gateway was at a limit"),
    Kind.ALARM: ("Device reports a fault", "Device reported a fault"),
    Kind.TOO_WARM: ("It is too warm", "It was too warm"),
    Kind.TOO_COLD: ("It is too cold", "It was too cold"),
    Kind.DAMP: ("It is damp", "It was damp"),
    Kind.BAD_AIR: ("Air is bad", "Air was bad"),
    Kind.STOPPED: ("Plant has stopped", "Plant had stopped"),
    Kind.RUNNING_ON: ("Plant keeps running", "Plant kept running"),
    Kind.SET_POINT_MISSED: ("Set point is missed", "Set point was missed"),
    Kind.COMMAND_IGNORED: ("Command is ignored", "Command was ignored"),
    Kind.UNLIKE_PEERS: ("{it} is unlike its peers", "{it} was unlike its peers"),
    Kind.WASTE: ("Use is wasteful", "Use was wasteful"),
    Kind.BROKEN_SENSOR: ("Sensor is broken", "Sensor was broken"),
    Kind.MISSING: ("{it} is missing", "{it} was missing"),
    Kind.LOW_BATTERY: ("Battery is low", "Battery was low"),
    Kind.OFFLINE: ("Device is offline", "Device was offline"),
    Kind.REFUSED_LOGINS: ("Logins are being refused", "Logins were refused"),
    Kind.NEW_LOGIN: ("A new login is in use", "A new login was used"),
    Kind.ID_CLASH: ("Two clients share an id", "Two clients shared an id"),
    Kind.RECONNECTING: ("Client keeps reconnecting", "Client kept reconnecting"),
    Kind.IDLE_CONNECTIONS: ("Idle connections pile up", "Idle connections piled up"),
    Kind.TOPIC_SPRAY: ("New topics pour in", "New topics poured in"),
    Kind.MALFORMED: ("Messages are malformed", "Messages were malformed"),
    Kind.NEW_DEVICE: ("A new device has appeared", "A new device appeared"),
    Kind.FLOOD: ("Messages flood in", "Messages flooded in"),
    Kind.OFF_SCHEDULE: ("Device speaks off schedule", "Device spoke off schedule"),
    Kind.PAYLOAD_SIZE: ("A payload is unusually large", "A payload was unusually large"),
    Kind.NEW_COMMAND: ("A new command has come", "A new command came"),
    Kind.NEW_PRINCIPAL: ("A new sender has appeared", "A new sender appeared"),
    Kind.FOREIGN_TOPIC: ("Name is used on another topic", "Name was used on another topic"),
    Kind.POISONING: ("Labels look false", "Labels looked false"),
}
_ALARMS = {
    "smoke": ("Smoke is detected", "Smoke was detected"),
    "heat": ("Fire is detected", "Fire was detected"),
    "gas": ("Gas is detected", "Gas was detected"),
    "carbon_monoxide": ("Carbon monoxide is detected", "Carbon monoxide was detected"),
    "moisture": ("Water is leaking", "Water was leaking"),
    "cold": ("Frost alarm is on", "Frost alarm was on"),
    "safety": ("Someone calls for help", "Someone called for help"),
    "tamper": ("Device is tampered with", "Device was tampered with"),
}
# For the titles of rules. The first of these that a title has is taken for its verb.
_PAST = {
    "is": "was",
    "are": "were",
    "has": "had",
    "have": "had",
    "does": "did",
    "may freeze": "was close to freezing",
    "falls": "fell",
    "passes": "passed",
    "hunts": "hunted",
    "short-cycles": "short-cycled",
    "fights": "fought",
    "takes": "took",
    "lacks": "lacked",
    "stays": "stayed",
    "disagree": "disagreed",
    "runs": "ran",
    "Runs": "Ran",
}


def _in_the_past(title: str) -> str:
    """
    >>> [_in_the_past(each) for each in ("Cooling falls short", "Count of runs is high", "Low pressure")]
    ['Cooling fell short', 'Count of runs was high', 'Low pressure (ended)']
    """
    for present, past in _PAST.items():
        if f" {present} " in f" {title} ":
            return f" {title} ".replace(f" {present} ", f" {past} ", 1).strip()
    return f"{title} (ended)"


def title_of(trouble: Description, is_over: bool = False) -> str:
    if trouble.own_title:
        return _in_the_past(trouble.own_title) if is_over else trouble.own_title
    tenses = _ALARMS.get(trouble.cause.variant.partition(" ")[0]) if trouble.kind is Kind.ALARM else None
    quantity = next((piece.quantity for piece in trouble.evidence), None)
    return tenses[is_over] if tenses else title_of_kind(trouble.kind, quantity, is_over)


def title_of_kind(kind: Kind, quantity: str | None, is_over: bool) -> str:
    """A kind that has no entry goes by its own word."""
    tenses = _BY_KIND.get(kind, (kind.replace("_", " "),) * 2)
    text = tenses[is_over].format(it=(about(quantity).label or quantity or "reading").replace("_", " "))
    return text[0].upper() + text[1:]
