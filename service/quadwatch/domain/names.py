"""Device and zone names."""

import re
from collections.abc import Iterable
from itertools import takewhile
from urllib.parse import quote


def parent(name: str) -> str:
    """A device's zone, or a zone's building. A name with one level is its own parent."""
    return name.rpartition("/")[0] or name


def common_zone(zones: Iterable[str]) -> str:
    levels = zip(*(zone.split("/") for zone in zones), strict=False)
    return "/".join(level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels))


def short(device: str) -> str:
    """`campus/alder/101/climate` as `alder/101 climate`."""
    *zone, last = device.split("/")
    return f"{'/'.join(zone[-2:])} {last}".strip()


def topic_safe(name: str) -> str:
    """Escape wildcards and control characters, which a payload may put in a name."""
    return quote(name, safe="/")


def printable(text: str) -> str:
    """Escape what a terminal or a log would act on."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def without_urls(text: str) -> str:
    """For quoting what a user wrote in a name's place: a receiver's URL holds its password.

    >>> without_urls("routes[1].slack://T0/B0/secret is not known")
    'routes[1].a URL is not known'
    """
    return re.sub(r"\w+://\S*", "a URL", text)


def is_within(name: str, zone: str) -> bool:
    return f"{name}/".startswith(f"{zone}/")


def covers(wide: str, narrow: str) -> bool:
    """Every topic that matches `narrow` matches `wide`. `narrow` may be a plain topic."""
    if narrow.startswith("$") and wide.startswith(("+", "#")):
        return False
    wides, narrows = wide.split("/"), narrow.split("/")
    for depth, level in enumerate(wides):
        if level == "#":
            return True
        if depth == len(narrows) or narrows[depth] == "#" or level not in ("+", narrows[depth]):
            return False
    return len(wides) == len(narrows)
