"""Finds out whether the gateway can see the broker's logins, by logging in once more and listening for that."""

from contextlib import suppress

from quadwatch.domain.errors import QuadwatchError
from quadwatch.ingest.mqtt.client import V5
from quadwatch.ingest.mqtt.probe import Denied, Probe
from quadwatch.ingest.mqtt.system_topics import EMQX_CLIENTS, MOSQUITTO_LOG, PROBE
from quadwatch.operations.doctor.check import Check
from quadwatch.settings.broker import BrokerSettings

ECHO_TIME = 2.0  # seconds


def _is_protected(probe: Probe) -> bool:
    try:
        probe.publish(PROBE, b"")
    except Denied:
        return probe.protocol == V5
    return False


def check_broker_log(settings: BrokerSettings) -> Check:
    """On a connection of its own, since some brokers hang up on a subscription to $SYS."""
    with suppress(QuadwatchError), Probe(settings) as probe:
        for one in (MOSQUITTO_LOG, *EMQX_CLIENTS):
            with suppress(QuadwatchError):
                probe.subscribe([one])
        with Probe(settings):
            if probe.wait(lambda: probe.live, ECHO_TIME):
                detail = f"the broker tells of its logins on {probe.live[0].topic}"
                if _is_protected(probe):
                    return Check("log", "ok", detail)
                detail += ", but does not refuse a client's message there, so the gateway does not believe it"
                return Check("log", "warning", detail, "Use MQTT 5, and let no login publish below $SYS.")
    name = settings.username or "NAME"
    return Check(
        "log",
        "skipped",
        "the broker does not tell of its logins, so guessed passwords and stolen logins are not watched for",
        "This is optional. In mosquitto.conf add `log_dest topic` beside the present log_dest, and in the ACL file, "
        f"below `user {name}` only, add `topic read $SYS/broker/#`. On EMQX, let {name} subscribe to $SYS/brokers/#.",
    )
