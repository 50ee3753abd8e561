"""Sends notifications through Apprise: e-mail, Slack, Teams, ntfy, Telegram, PagerDuty and the rest."""

import logging
import re
import threading
from contextvars import ContextVar
from functools import cache, cached_property
from typing import Any

from msgspec import json
from msgspec.structs import replace

from quadwatch.operations.notify import layout, pagers
from quadwatch.operations.notify.notifications import Enclosed, Encloser, Line, Notification
from quadwatch.operations.notify.receiver import TIMEOUT, Receiver, Undelivered, seconds_to_wait
from quadwatch.settings import Settings
from quadwatch.settings.channels import service

KIND = "apprise"
SMTP_TOO_LARGE = 552
ONE_LINE_TITLES = ("NotifyWorkflows",)  # Teams, where a phone shows some 30 characters of it
_HTTP_CODE = re.compile(r"error=([1-5]\d\d)")
_SMTP_CODE = re.compile(r"(?:Exception: (?:\{'[^']*': )?\(|was refused: )([45]\d\d)\b")
_CAUSE = re.compile(r"Connection refused|timed out|Name or service not known|certificate verify failed|unreachable")
_waits: ContextVar[list[float]] = ContextVar("waits")
_decode = json.Decoder(Notification).decode


class Channel(Receiver):
    def __init__(self, name: str, url: str, settings: Settings, encloser: Encloser) -> None:
        super().__init__(name, f"{KIND} {name}", url, settings)
        self._lock = threading.Lock()  # a test alert comes from another thread, and a plugin has state
        self._encloser = encloser

    @property
    def joins_alerts(self) -> bool:
        return type(self._plugin).__name__ in pagers.PAGERS

    def send(self, payload: bytes) -> None:
        import apprise
        from apprise.attachment.memory import AttachMemory

        with self._lock:
            plugin, notification = self._plugin, _decode(payload)
            extras = self._encloser.of(notification, with_files=self._is_mail)
            self._tie_to_incident(notification)
            headline = [Line(notification.title)] * self._cuts(notification.title)
            notification = replace(notification, lines=[*headline, *notification.lines, *extras.lines])
            body, body_format = self._body(notification, extras)
            if pagers.is_opsgenie(plugin) and notification.tone == "success":
                pagers.close_at_opsgenie(plugin, body)
                return
            files = [AttachMemory(file.content, file.name, file.type) for file in extras.files]  # type: ignore[no-untyped-call]
            said: list[Any] = []
            waits = _watch_for_retry_after()
            is_sent = apprise.Apprise(plugin, asset=plugin.asset).notify(
                title=layout.inert(notification.title),
                body=body,
                body_format=body_format,
                notify_type=notification.tone,
                attach=files or None,
                log_callback=lambda entry, _: said.append(entry),
                log_level=logging.DEBUG,
            )
            if is_sent and pagers.is_opsgenie(plugin) and notification.is_update:
                pagers.update_at_opsgenie(plugin, f"{layout.inert(notification.title)}\n{body}")
        if not is_sent:
            failure = _failure(said)
            failure.retry_after = max(waits, default=0.0)
            raise failure

    @cached_property
    def _plugin(self) -> Any:
        plugin = service(self.url)
        if "cto=" not in self.url and "rto=" not in self.url:
            plugin.socket_connect_timeout = plugin.socket_read_timeout = max(plugin.socket_connect_timeout, TIMEOUT)
        if type(plugin).__name__ == "NotifyEmail":
            plugin.inline = True
        return plugin

    @property
    def _is_mail(self) -> bool:
        """By SMTP, or by a mail service's API."""
        return bool(self._plugin.attachment_support and self._plugin.title_maxlen and self._first_format == "html")

    @property
    def _first_format(self) -> str:
        return str(self._plugin.resolve_format().value)

    def _cuts(self, title: str) -> bool:
        """Then the body must say what is wrong."""
        return type(self._plugin).__name__ in ONE_LINE_TITLES or 0 < self._plugin.title_maxlen < len(title)

    def _body(self, notification: Notification, extras: Enclosed) -> tuple[str, str]:
        plugin = self._plugin
        if self._is_mail:
            is_shown = extras.caption is not None and getattr(plugin, "inline", False)
            return layout.as_html(
                notification, (extras.files[0].name, extras.caption or "") if is_shown else None
            ), "html"
        most = plugin.body_maxlen - (0 if plugin.title_maxlen else len(notification.title) + 2)
        if plugin.resolve_format("text").value == "markdown":  # Apprise would escape the link out of use
            return layout.as_markdown(notification, most), "markdown"
        return layout.as_text(notification, most), "text"

    def _tie_to_incident(self, notification: Notification) -> None:
        """Where the service can: a tap opens the incident, and a resolution closes the pager's own alert."""
        plugin, kind = self._plugin, type(self._plugin).__name__
        if kind in ("NotifyNtfy", "NotifyPagerDuty") and "click=" not in self.url:
            plugin.click = notification.link
        pagers.prepare(plugin, self.url, notification, pagers.key(notification, self.settings))


def _watch_for_retry_after() -> list[float]:
    """The list gets the pauses that services ask for during this thread's next send."""
    _hook_into_requests()
    _waits.set(waits := list[float]())
    return waits


@cache
def _hook_into_requests() -> None:
    """Apprise shows no header of an answer, and makes a new session of `requests` for each call."""
    from requests import sessions

    def note(answer: Any, **_: Any) -> None:
        _waits.get([]).append(seconds_to_wait(answer.headers.get("Retry-After")))

    vars(sessions)["default_hooks"] = lambda: {"response": [note]}


def _failure(log: list[Any]) -> Undelivered:
    """Apprise tells why only in its log, which quotes parts of the URL. So only codes and set words are taken."""
    # Its other debugging lines quote the message, in which a device's name could pass for a code.
    said = [entry.message for entry in log if entry.level != "DEBUG" or entry.message.startswith("Socket Exception")]
    text, is_final = "\n".join(said), False
    if found := _HTTP_CODE.search(text):
        refusal = Undelivered.answered(int(found[1]))
        why, is_final = str(refusal), refusal.is_final
    elif found := _SMTP_CODE.search(text):
        why, is_final = f"the mail server answered {found[1]}", int(found[1]) == SMTP_TOO_LARGE
    else:
        why = f"no answer ({found[0]})" if (found := _CAUSE.search(text)) else "the service did not take the message"
    if any(line.startswith("Sent ") for line in said):  # trying again would flood those who have it
        return Undelivered(f"only some of its recipients were reached: {why}", is_final=True)
    return Undelivered(why, is_final)
