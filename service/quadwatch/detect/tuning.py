"""Answers how each series is tuned. An operator's adjustments stand above the settings, and the newest comes first."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from quadwatch.domain.adjustments import Adjustment, Alerts, Limit, Sensitivity
from quadwatch.domain.devices import Device
from quadwatch.domain.meanings import Series
from quadwatch.domain.patterns import PatternIndex, name_pattern
from quadwatch.domain.rows import Value
from quadwatch.settings import Settings
from quadwatch.settings.tuning import HardLimit, TuningRule

CACHED_SERIES = 262_144


class Tuning:
    """The pipeline judges all waiting readings before an answer changes."""

    has_sensitivities: bool  # False while every series has the site's own sensitivity
    has_alerts: bool
    has_limits: bool

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.used_limits: set[HardLimit] = set()  # those that a reading has met, perhaps under its name before a rule
        self._limits_by_attribute = PatternIndex([each.attribute for each in settings.hard_limits], _matches)
        self._limits_by_device = PatternIndex([each.device for each in settings.hard_limits], _matches)
        self._limits_on = lru_cache(CACHED_SERIES)(lambda attribute: set(self._limits_by_attribute.matching(attribute)))
        self.unfit: dict[
            Series, tuple[str | None, Value]
        ] = {}  # last readings that a limit cannot judge, and `sent_as`
        self._former: dict[Series, list[Series]] = {}
        self.adjust(())

    def follow(self, renamed: dict[Series, Series]) -> None:
        """From each old name to the present one. A series keeps the limits that were set for its old names."""
        self._former = {}
        for old, new in renamed.items():
            self._former.setdefault(new, []).append(old)
        self.adjust(self.adjustments[::-1])

    def meet_renamed(self, devices: Iterable[tuple[Device, str]]) -> None:
        """Count the limits that hold through a former name as used, before a reading does. Each device has its own."""
        for device, attribute in self._former:
            self.limits_of(device, None, attribute)
        for renamed, former in devices:
            for attribute in filter(self.may_limit, renamed.series):
                self.limits_of(renamed.name, former, attribute)

    def adjust(self, adjustments: Iterable[Adjustment]) -> None:
        """Replace the operators' adjustments. They are given oldest first."""
        self.adjustments = newest_first = list(adjustments)[::-1]
        self._adjusted: dict[str, list[Adjustment]] = {}
        for adjustment in newest_first:
            self._adjusted.setdefault(adjustment.device, []).append(adjustment)
        tuned: list[Adjustment | TuningRule] = [*newest_first, *self._settings.tuning]
        self.has_sensitivities = any(each.sensitivity for each in tuned)
        self.has_alerts = any(each.alerts for each in tuned)
        self.has_limits = bool(self._settings.hard_limits) or any(each.limit for each in newest_first)
        self.sensitivity_of = lru_cache(CACHED_SERIES)(self._sensitivity_of)
        self.alerts_of = lru_cache(CACHED_SERIES)(self._alerts_of)
        self.limits_of = lru_cache(CACHED_SERIES)(self._limits_of)
        self.may_limit = lru_cache(CACHED_SERIES)(self._may_limit)

    def _sensitivity_of(self, device: str, attribute: str) -> Sensitivity:
        chosen = (each.sensitivity for each in self._covering(device, attribute) if each.sensitivity)
        return next(chosen, self._settings.sensitivity)

    def _alerts_of(self, device: str, attribute: str | None) -> Alerts:
        """With no attribute, it answers for the device as a whole."""
        return next((each.alerts for each in self._covering(device, attribute) if each.alerts), "normal")

    def _may_limit(self, attribute: str) -> bool:
        """On any device. A large site has far fewer attribute names than series, and most of them have no limit."""
        names = {attribute, *(old[1] for new, olds in self._former.items() if new[1] == attribute for old in olds)}
        return any(map(self._limits_on, names)) or any(
            each.limit and each.attribute in names for each in self.adjustments
        )

    def _limits_of(self, device: str, sent_as: str | None, attribute: str) -> tuple[Limit, ...]:
        """Those that page come first. An operator's limit takes the place of the settings' limits."""
        names = [(name, attribute) for name in (device, sent_as) if name] + self._former.get((device, attribute), [])
        places = {at for name, key in names for at in self._limits_on(key) & {*self._limits_by_device.matching(name)}}
        written = [self._settings.hard_limits[place] for place in sorted(places)]
        self.used_limits.update(written)
        for name, key in names:
            for adjustment in self._adjusted.get(name, ()):
                if adjustment.limit and adjustment.attribute == key:
                    return (adjustment.limit,)
        return tuple(sorted((each.limit() for each in written), key=lambda limit: limit.risk != "high"))

    def _covering(self, device: str, attribute: str | None) -> Iterator[Adjustment | TuningRule]:
        yield from (each for each in self._adjusted.get(device, ()) if each.attribute in (None, attribute))
        # Only a pattern of nothing but stars matches the empty name.
        yield from (rule for rule in self._settings.tuning if rule.covers(device, attribute or ""))


def _matches(pattern: str, name: str) -> object:
    return name_pattern(pattern).match(name)
