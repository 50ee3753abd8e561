"""Settings for how topics and payloads are read."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from pydantic_settings import NoDecode

from quadwatch.settings.broker import split_list
from quadwatch.settings.section import Section

FamilyName = Literal[
    "activity-row",
    "axis",
    "chirpstack",
    "esphome",
    "feedback",
    "frigate",
    "home-assistant",
    "homie",
    "influx",
    "json",
    "owntracks",
    "rtl_433",
    "scalar",
    "senml",
    "shelly-gen1",
    "shelly-gen2",
    "sparkplug-b",
    "tasmota",
    "things-stack",
    "udmi",
    "zigbee2mqtt",
]
PLACEHOLDER = re.compile(r"\{(\w+)\}")


def _check_pattern(pattern: str) -> str:
    levels = pattern.split("/")
    for at, level in enumerate(levels, 1):
        is_wild = level == "+" or PLACEHOLDER.fullmatch(level) or (level == "#" and at == len(levels))
        if not pattern or (not is_wild and re.search("[+#{}]", level)):
            raise ValueError(f"{pattern!r} is not a pattern: + and {{name}} stand for a whole level, and # comes last")
    names = PLACEHOLDER.findall(pattern)
    if len(set(names)) < len(names):
        raise ValueError(f"{pattern!r} uses a name twice")
    return pattern


Pattern = Annotated[str, AfterValidator(_check_pattern)]
Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(split_list)]


class Rule(Section):
    """How to read the topics that match. `device`, `zone` and `principal` may use the pattern's {names}."""

    topic: Pattern
    family: Annotated[FamilyName, BeforeValidator(lambda text: str(text).strip().lower())] | None = None
    device: str | None = None
    zone: str | None = None
    principal: str | None = None
    ignore_attributes: Names = ()

    @model_validator(mode="after")
    def _names_are_captured(self) -> Self:
        captured = PLACEHOLDER.findall(self.topic)
        for template in filter(None, (self.device, self.zone, self.principal)):
            if re.search("[{}]", PLACEHOLDER.sub(lambda name: "" if name[1] in captured else name[0], template)):
                raise ValueError(f"{template!r} uses a name that is not in {self.topic!r}")
        return self


class DecodingSettings(Section):
    rules: tuple[Rule, ...] = ()
    """How to read the topics that match."""
    zones: dict[str, Names] = Field(default_factory=dict)  # the devices of each zone, with * and ?
    """Each zone's devices, with `*` and `?`. It stands above topic rules, and below the inventory's rooms."""
    ignore_topics: Annotated[tuple[Pattern, ...], NoDecode, BeforeValidator(split_list)] = ()
    """Topic filters whose messages give no rows and are not rejected."""
    ignore_attributes: Names = ()
    """Attributes to drop from all devices, with `*` and `?`."""
    keep_positions: bool = False
    """Whether to store and score OwnTracks positions."""
