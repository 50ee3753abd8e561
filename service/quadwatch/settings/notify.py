"""Settings for notifications."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, HttpUrl, SecretStr, ValidationError
from pydantic_settings import NoDecode

from quadwatch.settings.broker import split_list
from quadwatch.settings.section import Section


def _check_url(url: str) -> str:
    try:
        HttpUrl(url)
    except ValidationError:
        raise ValueError("expected a URL that starts with http:// or https://") from None
    return url.strip()


def _split_urls(value: Any) -> Any:
    """A URL may hold commas of its own."""
    is_plain = isinstance(value, str) and not value.startswith("[")
    return re.split(r"[,\s]+(?=https?://)", value.strip()) if is_plain else split_list(value)


# Secret, since a receiver's URL often holds its password.
_Url = Annotated[SecretStr, AfterValidator(lambda url: SecretStr(_check_url(url.get_secret_value())))]
Receivers = Annotated[tuple[_Url, ...], NoDecode, BeforeValidator(_split_urls)]


class NotifySettings(Section):
    alertmanager: Receivers = ()
    webhook: Receivers = ()
    notify_risk: Annotated[Literal["medium", "high"], BeforeValidator(lambda text: str(text).strip().lower())] = "high"
    console_url: Annotated[str, AfterValidator(lambda url: _check_url(url).rstrip("/"))] | None = None
