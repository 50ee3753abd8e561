"""Finds the limits, tunings, zones and rules that match nothing. Such a setting looks armed, and is not."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from functools import cache, partial
from heapq import nlargest
from itertools import islice

from quadwatch.detect.contract import Site
from quadwatch.detect.rules.coverage import fits, why_unarmed
from quadwatch.domain.devices import Device
from quadwatch.domain.patterns import name_pattern
from quadwatch.domain.times import HOUR, MINUTE, duration
from quadwatch.ingest.decoders.rules import globs
from quadwatch.rulebook.files import in_force
from quadwatch.settings.tuning import Selection

DEVICES_KNOWN_AFTER = 15 * MINUTE  # from the site's first message; until then, most may not have spoken
TOPICS_HEARD_AFTER = HOUR  # of traffic since the settings were read; topics are not kept across a restart
MOST_TOLD = 20
LONGEST_SHOWN = 40  # characters of a reading
MOST_COMPARED = 2_000  # names, in the search for a near one


def unmatched(site: Site, used_rules: Collection[int], heard_for: float) -> list[str]:
    """A sentence for each. `heard_for` is the time from reading the settings to the latest message."""
    found: list[str] = []
    for sentence in _sentences(site, used_rules, heard_for):
        if len(found) == MOST_TOLD:
            return [*found, "More settings match nothing; mend these to see them."]
        found.append(sentence)
    return found


def _sentences(site: Site, used_rules: Collection[int], heard_for: float) -> Iterator[str]:
    settings, devices = site.settings, site.devices
    for made in site.tuning.adjustments:
        if made.device not in devices or (made.attribute and made.attribute not in devices[made.device].series):
            series = " ".join(filter(None, (made.device, made.attribute)))
            advice = "A renamed series keeps only its limit, so tune any new name before you undo it"
            yield f"The tuning {made.id} is for {series}, which is gone or renamed. {advice}."
    yield from _unfit(site)
    if not (
        devices
        and (settings.hard_limits or settings.tuning or settings.zones or settings.rules or settings.rule_tables)
    ):
        return
    first, last = min(each.first_seen for each in devices.values()), max(each.last_seen for each in devices.values())
    if last - first < DEVICES_KNOWN_AFTER:
        return
    attributes = cache(partial(_attributes, devices))
    # A limit also holds under the name that a device has without a rule, and only a message shows that name.
    if heard_for >= TOPICS_HEARD_AFTER or not settings.rules:
        for number, limit in enumerate(settings.hard_limits, 1):
            if limit not in site.tuning.used_limits and (
                why := _why_unmatched(limit, devices, attributes(limit.device))
            ):
                yield f"The limit hard_limits[{number}] watches nothing: {why}."
    for number, rule in enumerate(settings.tuning, 1):
        if why := _why_unmatched(rule, devices, attributes(rule.device)):
            yield f"The table tuning[{number}] changes nothing: {why}."
    for own in (each for each in in_force(settings.all_rules()).values() if not each.is_shipped):
        found = fits([own], site.inventory, devices)
        if not (nearest := next(found, None)) or (nearest.lack and all(each.lack for each in found)):
            yield f"The rule {own.id} watches nothing: {why_unarmed(own, nearest)}."
    for zone, patterns in settings.zones.items():
        if not (any(name in devices for name in patterns) or any(map(globs(patterns).match, devices))):
            yield f"The zone {zone} is empty: no device matches {', '.join(patterns)}."
    for number, topic_rule in enumerate(settings.rules if heard_for >= TOPICS_HEARD_AFTER else (), 1):
        if number - 1 not in used_rules:
            yield f"The rule rules[{number}] is unused: no topic matched {topic_rule.topic} in {duration(heard_for)}."


def _unfit(site: Site) -> Iterator[str]:
    """A pattern may well take in a device's texts beside its numbers, so it is told of only if it has nothing else."""
    tuning, devices = site.tuning, site.devices
    exact = {each.attribute for each in site.settings.hard_limits}
    exact |= {each.attribute for each in tuning.adjustments if each.limit and each.attribute}
    for (device, attribute), (sent_as, value) in sorted(tuning.unfit.items()):
        if device not in devices or not (limits := tuning.limits_of(device, sent_as, attribute)):
            continue
        others = (key for key in devices[device].series if (device, key) not in tuning.unfit)
        if attribute in exact or not any(limits[0] in tuning.limits_of(device, sent_as, key) for key in others):
            shown = (
                f'the text "{value[:LONGEST_SHOWN]}"'
                if isinstance(value, str)
                else "true and false, which count as 1 and 0"
            )
            limit = next((each for each in limits if not each.tells_on_from_off), limits[0])
            yield f"The limit on {device} {attribute} ({limit.expected()}) cannot apply: it sends {shown}."


def _attributes(devices: Mapping[str, Device], pattern: str) -> set[str] | None:
    """Those of all devices that match. None if no device does."""
    names = [pattern] if pattern in devices else list(filter(name_pattern(pattern).match, devices))
    return set().union(*(devices[name].series for name in names)) if names else None


def _why_unmatched(selection: Selection, devices: Collection[str], attributes: set[str] | None) -> str | None:
    if attributes is None:
        is_filter = not {"+", "#"}.isdisjoint(selection.device.split("/"))
        hint = "; names take * and ?, not + and #" if is_filter else _nearest(selection.device, devices)
        return f"no device matches {selection.device}{hint}"
    if selection.attribute == "*" or any(map(name_pattern(selection.attribute).match, attributes)):
        return None
    whose = "no device" if selection.device == "*" else f"no device that matches {selection.device}"
    return f"{whose} has sent {selection.attribute}{_nearest(selection.attribute, attributes)}"


def _nearest(pattern: str, names: Collection[str]) -> str:
    """Comparing is slow, so only the names with the most letter pairs in common are tried."""
    pairs = {pattern[at : at + 2] for at in range(len(pattern) - 1)}
    likely = nlargest(3, islice(names, MOST_COMPARED), key=lambda name: sum(pair in name for pair in pairs))
    return "".join(f"; the nearest is {name}" for name in get_close_matches(pattern, likely, 1))
