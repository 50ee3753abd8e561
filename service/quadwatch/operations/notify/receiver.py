"""What every kind of receiver does."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib.metadata import version
from ipaddress import ip_address
from typing import Any, ClassVar

import httpx
from msgspec import json
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from quadwatch.domain.incidents import Incident
from quadwatch.operations.notify.silences import Silence
from quadwatch.settings import Settings
from quadwatch.settings.channels import keep_urls_out_of_the_log

TIMEOUT = 10.0
REFUSED_FOR_GOOD = (400, 413, 422)  # the fault is in this payload, so it must not block the next


class Undelivered(Exception):
    """Its text never holds the receiver's URL, which may be a secret."""

    def __init__(self, why: str, is_final: bool = False, retry_after: float = 0.0) -> None:
        super().__init__(why)
        self.is_final, self.retry_after = is_final, retry_after

    @classmethod
    def answered(cls, code: int, retry_after: float = 0.0) -> "Undelivered":
        phrase = httpx.codes.get_reason_phrase(code)
        return cls(f"answered {code} {phrase}".strip(), code in REFUSED_FOR_GOOD, retry_after)


def seconds_to_wait(retry_after: str | None) -> float:
    """The header Retry-After gives seconds or a date."""
    try:
        return Retry().parse_retry_after(retry_after or "0")
    except (InvalidHeader, ValueError, OverflowError):
        return 0.0


class Receiver:
    resend_every: ClassVar[float | None] = None

    def __init__(self, name: str, queue: str, url: str, settings: Settings) -> None:
        # The queue, a channel of the outbox, goes by the name. So a corrected URL gets what is waiting.
        self.name, self.queue, self.url, self.settings = name, queue, url, settings

    @property
    def joins_alerts(self) -> bool:
        """It keeps one alert for each fingerprint, whichever gateway tells of it."""
        return False

    def send(self, payload: bytes) -> None:
        """Blocks, and raises Undelivered."""
        raise NotImplementedError

    def reminders(self, firing: Iterable[Incident]) -> Iterator[bytes]:
        """What to send every `resend_every` seconds."""
        return iter(())


class AlertReceiver(Receiver):
    """A program that takes every alert of `notify_risk` or more as JSON, whatever the routes say."""

    kind: ClassVar[str]

    def __init__(self, number: int, url: str, settings: Settings) -> None:
        super().__init__(f"{self.kind}-{number}", f"{self.kind}-{number}", url, settings)
        self._http = Http(url)

    def wants(self, risk: str) -> bool:
        return risk in ("high", self.settings.notify_risk)

    def payload(self, incident: Incident, announced: Incident | None) -> bytes | None:
        """What to send for a revision, given the last one that went out. After a silence they may be the same."""
        raise NotImplementedError

    def payload_of_silence(self, announced: Incident, silence: Silence, now: float) -> bytes | None:
        """What to send when an announced incident is silenced."""
        return None

    def send_test(self, firing: Incident, resolved: Incident) -> None:
        for incident, announced in ((firing, None), (resolved, firing)):
            if payload := self.payload(incident, announced):
                self.send(payload)


class Http:
    def __init__(self, url: str) -> None:
        self._url = url
        keep_urls_out_of_the_log()

    def post(self, url: str, body: Any, headers: dict[str, str] | None = None) -> None:
        self.request("POST", url, json.encode(body), {"Content-Type": "application/json"} | (headers or {}))

    def request(self, method: str, url: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> None:
        try:
            with self._client.stream(method, url, content=body, headers=headers) as answer:
                # The answer's body is not read: it could be endless.
                code, wait = answer.status_code, seconds_to_wait(answer.headers.get("Retry-After"))
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            reason = str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
            raise Undelivered(f"no answer ({reason})") from None
        if not httpx.codes.is_success(code):
            raise Undelivered.answered(code, wait)

    @cached_property
    def _client(self) -> httpx.Client:
        headers = {"User-Agent": f"quadwatch/{version('quadwatch')}"}
        return httpx.Client(timeout=TIMEOUT, headers=headers, trust_env=not _is_local(httpx.URL(self._url).host))


def _is_local(host: str) -> bool:
    """A proxy named in the environment cannot reach this machine's loopback."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
