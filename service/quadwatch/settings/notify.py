"""Settings for notifications."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, SecretStr, ValidationError, model_validator
from pydantic_settings import NoDecode

from quadwatch.settings.broker import split_list
from quadwatch.settings.channels import service
from quadwatch.settings.clock_times import span_of_day
from quadwatch.settings.routes import DEFAULT, Route, parsed_by
from quadwatch.settings.section import Section

DISCOVERY_PREFIX = "homeassistant"
_RECEIVER_NAME = re.compile(r"(?!(mqtt|webhook-\d+|alertmanager-\d+)$)\w[\w .-]{0,59}")


def _check_url(url: str) -> str:
    try:
        HttpUrl(url)
    except ValidationError:
        raise ValueError("expected a URL that starts with http:// or https://") from None
    return url.strip()


def _split_urls(value: Any) -> Any:
    """A URL may hold commas of its own."""
    is_plain = isinstance(value, str) and not value.startswith("[")
    return re.split(r"[,\s]+(?=\w+://)", value.strip()) if is_plain else split_list(value)


def _check_channel(url: SecretStr) -> SecretStr:
    service(text := url.get_secret_value().strip())
    return SecretStr(text)


def _check_names(receivers: Any) -> Any:
    """Before pydantic's own check, whose message would quote a URL that was put in a name's place."""
    if isinstance(receivers, dict) and not all(_RECEIVER_NAME.fullmatch(str(name)) for name in receivers):
        raise ValueError("a name has letters, digits, spaces, . _ or -, and is not mqtt, webhook-N or alertmanager-N")
    if isinstance(receivers, dict) and DEFAULT in receivers:
        raise ValueError("give the default receiver as `notify`, above the first [table] line")
    return receivers


def _check_site_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,60}", name):
        raise ValueError("a site's name has up to 60 letters, digits, . _ or -")
    return name


def _discovery_prefix(value: Any) -> str | None:
    word = str(value).strip()
    if word.lower() in ("true", "yes", "on", "1"):
        return DISCOVERY_PREFIX
    if word.lower() in ("false", "no", "off", "0", "none"):
        return None
    if not re.fullmatch(r"[\w-]+(/[\w-]+)*", word):
        raise ValueError("expected true, false or Home Assistant's discovery prefix")
    return word


# Secret, since a receiver's URL often holds its password.
_Url = Annotated[SecretStr, AfterValidator(lambda url: SecretStr(_check_url(url.get_secret_value())))]
Receivers = Annotated[tuple[_Url, ...], NoDecode, BeforeValidator(_split_urls)]
_Channel = Annotated[SecretStr, AfterValidator(_check_channel)]
Channels = Annotated[tuple[_Channel, ...], NoDecode, BeforeValidator(_split_urls)]
NamedChannels = Annotated[dict[str, Annotated[Channels, Field(min_length=1)]], BeforeValidator(_check_names)]


class NotifySettings(Section):
    alertmanager: Receivers = ()
    """The base URL of each Alertmanager instance."""
    webhook: Receivers = ()
    """URLs to which each alert is posted."""
    notify_risk: Annotated[Literal["medium", "high"], BeforeValidator(lambda text: str(text).strip().lower())] = "high"
    """The least risk for the default receiver, webhooks and Alertmanager: `high` or `medium`."""
    console_url: Annotated[str, AfterValidator(lambda url: _check_url(url).rstrip("/"))] | None = None
    """Where operators reach the console. With it, each notification links to its incident."""
    notify: Channels = ()
    """The Apprise URLs of the default receiver, which gets the pages that no route takes."""
    receivers: NamedChannels = Field(default_factory=dict)
    """Further receivers, each a name with its Apprise URLs."""
    routes: tuple[Route, ...] = ()
    """Who hears of what."""
    working_hours: Annotated[str, parsed_by(span_of_day)] = "08:00-17:00"
    """The hours that routes refer to. Weekends and holidays have none."""
    site_name: Annotated[str, AfterValidator(_check_site_name)] | None = None
    """Keeps this site's alerts apart from another's at a shared pager or Alertmanager."""
    heartbeat_url: _Url | None = None
    """A URL that is called every minute while the gateway works."""
    home_assistant: Annotated[str | None, BeforeValidator(_discovery_prefix)] = None
    """Announces sensors to Home Assistant. Give `true`, or your discovery prefix."""

    @property
    def channels(self) -> dict[str, tuple[SecretStr, ...]]:
        """By receiver."""
        return ({DEFAULT: self.notify} if self.notify else {}) | self.receivers

    @property
    def named_routes(self) -> dict[str, Route]:
        return {route.name or f"route-{number}": route for number, route in enumerate(self.routes, 1)}

    @property
    def own_discovery(self) -> str:
        """How the discovery topics of every gateway begin, and the statestream of the sensors that they make."""
        return f"{self.home_assistant or DISCOVERY_PREFIX}/binary_sensor/quadwatch"

    @model_validator(mode="after")
    def _routes_lead_somewhere(self) -> Self:
        if len(self.named_routes) < len(self.routes) or DEFAULT in self.named_routes:
            raise ValueError(f"routes: each needs a name of its own, other than {DEFAULT}")
        for number, route in enumerate(self.routes, 1):
            if not {*route.to, *route.escalate_to} <= self.channels.keys():
                known = ", ".join(self.channels) or "none"
                raise ValueError(f"routes[{number}] names a receiver that is not in [receivers]; there are: {known}")
        if self.receivers and not (self.notify or self.webhook or self.alertmanager):
            raise ValueError("set `notify` to the URL that gets the pages which no route takes")
        return self
