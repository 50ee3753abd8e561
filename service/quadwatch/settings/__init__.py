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
    """The address of the console, the API and the metrics."""
    auth_proxy: AuthProxy = AuthProxy()
    """A proxy that logs people in."""
    timezone: Annotated[str, AfterValidator(_zone_name)] = Field(default_factory=lambda: get_localzone_name() or "UTC")
    """The site's IANA time zone, or else the machine's. It also reads time stamps that name none."""
    sensitivity: Annotated[Sensitivity, BeforeValidator(lambda text: str(text).strip().lower())] = "normal"
    """How readily readings count as faults: `low`, `normal` or `high`."""
    holidays: Annotated[Holidays, NoDecode, BeforeValidator(split_list)] = frozenset()
    """Dates, ranges such as `"2026-12-21..2027-01-06"`, and iCalendar files."""
    weekend: Weekdays = (5, 6)
    """The days on which the site rests, which are learned apart from workdays."""
    balance: Balance = "weights"
    """How training evens out faults and normal readings: by weights, or by a resampler such as `smote`."""
    prices: Prices = Prices()
    """What a kWh and a m³ of water cost, to turn waste into money."""

    @property
    def tzinfo(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)
