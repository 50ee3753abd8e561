"""Makes one incident one alert at the services that keep alerts. Apprise alone sends each message by itself."""

from contextlib import suppress
from hashlib import blake2b
from http import HTTPStatus
from importlib import import_module
from typing import Any
from urllib.parse import parse_qs, quote

from quadwatch.operations.notify.notifications import Notification
from quadwatch.operations.notify.receiver import Undelivered, seconds_to_wait
from quadwatch.settings import Settings

PAGERDUTY, SPLUNK = "NotifyPagerDuty", "NotifySplunk"
OPSGENIE_ADDRESSES = {"NotifyOpsgenie": "OPSGENIE_API_LOOKUP", "NotifyJira": "JIRA_API_LOOKUP"}  # one API
PAGERS = (PAGERDUTY, SPLUNK, *OPSGENIE_ADDRESSES)
PRIORITIES = {"failure": 1, "warning": 3, "info": 5}  # Opsgenie's P1 to P5, by tone
SPLUNK_LONGEST_BODY = 4_000  # characters; Apprise stops at 400, which would leave out the link


def key(notification: Notification, settings: Settings) -> str:
    """What the service knows the alert by."""
    if notification.incident and not notification.fingerprint:  # as it was opened before there were fingerprints
        return f"{settings.prefix}/{notification.incident}"
    name = notification.fingerprint or blake2b(repr(notification).encode(), digest_size=8).hexdigest()
    return "-".join(filter(None, ("quadwatch", settings.site_name, name)))


def prepare(plugin: Any, url: str, notification: Notification, alert_key: str) -> None:
    kind = type(plugin).__name__
    if kind == PAGERDUTY:
        plugin.action, plugin.dedup = "map", alert_key
    elif kind == SPLUNK:
        plugin.action, plugin.entity_id, plugin.body_maxlen = "map", alert_key, SPLUNK_LONGEST_BODY
    elif kind in OPSGENIE_ADDRESSES:
        plugin.action, plugin.alias = "new", alert_key
        if "priority" not in _options(url):
            plugin.priority = PRIORITIES.get(notification.tone, plugin.priority)


def is_opsgenie(plugin: Any) -> bool:
    return type(plugin).__name__ in OPSGENIE_ADDRESSES


def close_at_opsgenie(plugin: Any, note: str) -> None:
    """Apprise would close by a request id, which it forgets at a restart and which is not the alert's."""
    _ask_opsgenie(plugin, "POST", "close", {"note": note})


def update_at_opsgenie(plugin: Any, note: str) -> None:
    """Creating an alert whose alias is open only counts it. That has succeeded, so a failure here is not retried."""
    for method, action, body in (
        ("POST", "notes", {"note": note}),
        ("PUT", "priority", {"priority": f"P{plugin.priority}"}),
    ):
        with suppress(Undelivered):
            _ask_opsgenie(plugin, method, action, body)


def _ask_opsgenie(plugin: Any, method: str, action: str, body: dict[str, str]) -> None:
    import requests  # as Apprise does, so that the same proxy and authorities apply

    addresses = getattr(import_module(type(plugin).__module__), OPSGENIE_ADDRESSES[type(plugin).__name__])
    try:
        answer = requests.request(
            method,
            f"{addresses[plugin.region_name]}/{quote(plugin.alias, safe='')}/{action}",
            params={"identifierType": "alias"},
            json=body,
            headers={"Authorization": f"GenieKey {plugin.apikey}"},
            verify=plugin.verify_certificate,
            timeout=plugin.request_timeout,
            allow_redirects=False,
        )
    except requests.RequestException as error:
        raise Undelivered(f"no answer ({type(error).__name__})") from None
    if answer.status_code not in (HTTPStatus.OK, HTTPStatus.ACCEPTED, HTTPStatus.NOT_FOUND):  # the last: closed already
        raise Undelivered.answered(answer.status_code, seconds_to_wait(answer.headers.get("Retry-After")))


def _options(url: str) -> dict[str, list[str]]:
    return parse_qs(url.partition("?")[2].lower())
