"""Tries what a gateway needs, with its settings, and says how to mend what fails."""

import os
import secrets
import shutil
import socket
import sqlite3
import ssl
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from statistics import median
from tempfile import TemporaryFile

from paho.mqtt.client import WebsocketConnectionError

from quadwatch.domain.errors import QuadwatchError
from quadwatch.domain.rows import Message, Rejection
from quadwatch.domain.times import MINUTE, duration
from quadwatch.ingest.decoders.decoder import Decoder
from quadwatch.ingest.mqtt.client import V5
from quadwatch.ingest.mqtt.probe import Denied, Probe, Unreachable
from quadwatch.ingest.mqtt.refusals import STRICT_X509_ADVICE, how_to_subscribe, is_too_strict
from quadwatch.operations.doctor.broker_log import check_broker_log
from quadwatch.operations.doctor.check import Check
from quadwatch.operations.doctor.unheard_clients import unheard_clients
from quadwatch.settings import Settings
from quadwatch.store import log
from quadwatch.store.database import open_for_reading

ENOUGH_MESSAGES = 20
ECHO_TIME = 3.0
TOO_LITTLE_ROOM, LITTLE_ROOM = 200e6, 2e9
CLOCKS_APART = 5 * MINUTE
SET_CLOCK = "Keep this machine's time with NTP, for example with `timedatectl set-ntp true`."
ACL = "In Mosquitto's ACL file, below `user {}`, add `topic {}`."
DEVICES_DENIED = (
    "If devices speak seldom, raise --wait. The ACL may also drop what devices publish, which they are not told. "
    "From Mosquitto 2.1 on, %u matches one topic "
    "level only, so a login such as alder/101/lamp needs `user` and `topic` lines of its own."
)


def checks(settings: Settings, wait: float) -> Iterator[Check]:
    heard: list[Message] = []
    try:
        with Probe(settings) as probe:
            yield _broker(settings, probe)
            yield Check("login", "ok", f"accepted as {settings.username}" if settings.username else "none is needed")
            yield _messages(settings, probe, wait, heard)
            yield _alerts(settings, probe)
        yield check_broker_log(settings)
    except Unreachable as error:
        yield Check("broker", "failed", str(error), _how_to_connect(error.__cause__))
        yield from (Check(name, "skipped", "needs the broker") for name in ("login", "messages", "alerts", "log"))
    except Denied as error:
        yield Check("broker", "ok", f"{settings.broker} answers")
        yield Check("login", "failed", str(error), error.advice)
        yield from (Check(name, "skipped", "needs a login") for name in ("messages", "alerts", "log"))
    yield _disk(settings)
    yield _clock(settings, heard)


def _broker(settings: Settings, probe: Probe) -> Check:
    detail, limits = f"{settings.broker} speaks MQTT {'5' if probe.protocol == V5 else '3.1.1'}", probe.limits
    if not limits.qos:
        return Check("broker", "warning", f"{detail}, at QoS 0 only", "Allow QoS 1, or messages can be lost unseen.")
    if not limits.retains:
        fix = f"Allow retained messages, or late subscribers miss {settings.prefix}/status and the open incidents."
        return Check("broker", "warning", f"{detail}, and retains nothing", fix)
    return Check("broker", "ok", detail)


def _how_to_connect(cause: BaseException | None) -> str:
    if is_too_strict(cause):
        return STRICT_X509_ADVICE
    if isinstance(cause, WebsocketConnectionError):
        return "Check that the port is a WebSocket listener, and that the path in --broker is the broker's."
    if isinstance(cause, ssl.SSLCertVerificationError):
        return "Set ca_file to the certificate that signed the broker's, and use a host name that is in the broker's."
    if isinstance(cause, socket.gaierror | UnicodeError):
        return "Correct the host name in --broker."
    if cause is None or isinstance(cause, ssl.SSLError | ConnectionResetError):
        return "Use mqtts:// for a TLS port and mqtt:// for a plain one. A broker may also want cert_file and key_file."
    return "Start the broker, or name it with --broker mqtt://HOST:PORT. Check that no firewall is between."


def _messages(settings: Settings, probe: Probe, wait: float, heard: list[Message]) -> Check:
    decoder, filters = Decoder(settings), ", ".join(settings.topic)
    allow = ACL.format(settings.username or "NAME", f"read {settings.topic[0]}")
    for one in settings.topic:
        try:
            probe.subscribe([one])
        except Denied as error:
            return Check("messages", "failed", str(error), how_to_subscribe(one, settings.username))
    probe.wait(lambda: sum(decoder.is_traffic(message.topic) for message in probe.live) >= ENOUGH_MESSAGES, wait)
    heard += [message for message in probe.live if decoder.is_traffic(message.topic)]
    if not heard:
        fix = f"A broker grants a subscription that its ACL denies, then sends nothing. {allow} Also check --topic."
        detail = f"no new message on {filters} in {duration(wait)}"
        if clients := unheard_clients(settings):
            return Check("messages", "failed", f"{detail}, though {clients}", f"{DEVICES_DENIED} {fix}")
        return Check("messages", "failed", detail, f"{fix} If the site is quiet, raise --wait.")
    decoded = [decoder.decode(message) for message in heard]
    reasons = Counter(each.reason for each in decoded if isinstance(each, Rejection))
    usable = sum(isinstance(each, list) and any(entry.rows for entry in each) for each in decoded)
    detail = f"{len(heard)} arrived on {filters}, and {usable} gave rows"
    if reasons:
        detail += "; rejected: " + ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
    if not usable or 2 * reasons.total() > len(heard):
        return Check(
            "messages", "warning", detail, "See why on the console's Rejected page, or with `quadwatch decode`."
        )
    return Check("messages", "ok", detail)


def _alerts(settings: Settings, probe: Probe) -> Check:
    """Not on an alert's own topic, where it might page someone."""
    topic, payload = f"{settings.prefix}/doctor", secrets.token_hex(8).encode()
    allow = ACL.format(settings.username or "NAME", f"readwrite {settings.prefix}/#")
    with suppress(Denied):  # a gateway need not read its own topics
        probe.subscribe([topic])
    try:
        probe.publish(topic, payload)
    except Denied as error:
        return Check("alerts", "failed", str(error), allow)
    if probe.protocol == V5 or probe.wait(lambda: any(m.payload == payload for m in probe.live), ECHO_TIME):
        return Check("alerts", "ok", f"the broker took a message on {topic}")
    return Check("alerts", "warning", f"a message on {topic} did not come back, so it may have been dropped", allow)


def _disk(settings: Settings) -> Check:
    folder = settings.data_dir.absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110 - never raises
    try:
        with TemporaryFile(dir=nearest, buffering=0) as trial:
            trial.write(bytes(4096))
            os.fsync(trial.fileno())
        free = shutil.disk_usage(nearest).free
    except OSError as error:
        fix = "Run as the user who owns the folder, make room, or choose another with --data-dir."
        return Check("disk", "failed", f"cannot write in {nearest}: {error.strerror}", fix)
    detail = f"{free / 1e9:.1f} GB free for {folder}"
    if free < LITTLE_ROOM:
        return Check(
            "disk", "failed" if free < TOO_LITTLE_ROOM else "warning", detail, "Make room, or move --data-dir."
        )
    return Check("disk", "ok", detail)


def _clock(settings: Settings, heard: list[Message]) -> Check:
    """Compared with what is at hand: the stored log, and the devices' own time stamps."""
    if (ahead := _last_logged(settings) - time.time()) > MINUTE:
        detail = f"the stored log ends {duration(ahead)} in the future, and timers stand still until then"
        return Check(
            "clock", "failed", detail, f"{SET_CLOCK} If it is right now, restore a backup or use a new folder."
        )
    decoder = Decoder(settings)
    entries = [entry for message in heard if isinstance(found := decoder.decode(message), list) for entry in found]
    offsets = {e.device: e.rows[-1].timestamp - e.time for e in entries if e.rows and e.rows[-1].timestamp != e.time}
    local = f"{datetime.now(settings.tzinfo):%a %Y-%m-%d %H:%M} in {settings.timezone}"
    if not offsets:
        return Check("clock", "ok", f"it is {local}; no device sent a time to compare with")
    if abs(offset := median(offsets.values())) > CLOCKS_APART:
        detail = f"it is {local}, but devices' clocks are {duration(abs(offset))} {'ahead' if offset > 0 else 'behind'}"
        return Check("clock", "warning", detail, f"If that is whole hours, set --timezone to the site's. {SET_CLOCK}")
    return Check("clock", "ok", f"it is {local}, and the devices' own clocks agree")


def _last_logged(settings: Settings) -> float:
    with suppress(QuadwatchError, OSError, sqlite3.Error), closing(open_for_reading(settings.data_dir)) as db:
        return max((event.time for page in log.pages(db, log.end(db) - 1) for event in page), default=0.0)
    return 0.0
