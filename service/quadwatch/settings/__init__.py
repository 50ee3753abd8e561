"""Every setting. `load` reads them from flags, variables and a file."""

from typing import Annotated
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_settings import NoDecode
from tzlocal import get_localzone_name

from quadwatch.settings.auth_proxy import AuthProxy
from quadwatch.settings.broker import Address, BrokerSettings, split_list
from quadwatch.settings.decoding import DecodingSettings
from quadwatch.settings.detection import Balance, Sensitivity
from quadwatch.settings.holidays import Holidays
from quadwatch.settings.inventory import InventorySettings
from quadwatch.settings.joint import JointSettings
from quadwatch.settings.notify import NotifySettings
from quadwatch.settings.prices import Prices
from quadwatch.settings.response import ResponseSettings
from quadwatch.settings.rules import RuleSettings
from quadwatch.settings.storage import StorageSettings
from quadwatch.settings.tuning import TuningSettings
from quadwatch.settings.week import Weekdays


def listen_address(text: str) -> Address:
    parts = urlsplit(f"//{text}")
    if parts.port is None:
        raise ValueError("expected HOST:PORT, such as 127.0.0.1:9883")
    return Address(parts.hostname or "127.0.0.1", parts.port)


def _check_listen(text: str) -> str:
    listen_address(text)
    return text


def _zone_name(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.strip().lower():
                return known
    raise ValueError(f"{name!r} is not an IANA time zone, such as Europe/Stockholm")


class Settings(
    BrokerSettings,
    StorageSettings,
    DecodingSettings,
    ResponseSettings,
    JointSettings,
    NotifySettings,
    TuningSettings,
    InventorySettings,
    RuleSettings,
):
    listen: Annotated[str, AfterValidator(_check_listen)] = "127.0.0.1:9883"
    auth_proxy: AuthProxy = AuthProxy()
    timezone: Annotated[str, AfterValidator(_zone_name)] = Field(default_factory=lambda: get_localzone_name() or "UTC")
    sensitivity: Annotated[Sensitivity, BeforeValidator(lambda text: str(text).strip().lower())] = "normal"
    holidays: Annotated[Holidays, NoDecode, BeforeValidator(split_list)] = frozenset()
    weekend: Weekdays = (5, 6)
    balance: Balance = "weights"
    prices: Prices = Prices()

    @property
    def tzinfo(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)
