"""Which settings a running gateway can take over."""

from typing import NamedTuple

from quadwatch.settings import Settings
from quadwatch.settings.broker import BrokerSettings

# The connections, the listening socket and the data folder are opened once.
NEED_RESTART = (
    *BrokerSettings.model_fields,
    "block_username",
    "block_password",
    "block_password_file",
    "mqtt_verdicts",
    "listen",
    "data_dir",
)


class Change(NamedTuple):
    settings: Settings  # the new ones, but with the old value of each that needs a restart
    changed: tuple[str, ...]
    need_restart: tuple[str, ...]


def change(old: Settings, new: Settings) -> Change:
    differing = [name for name in Settings.model_fields if getattr(old, name) != getattr(new, name)]
    if old.inventory_rows != new.inventory_rows and "inventory" not in differing:
        differing.append("inventory")
    if old.model_points != new.model_points and "building_models" not in differing:
        differing.append("building_models")
    if old.rule_tables != new.rule_tables and "rules_file" not in differing:
        differing.append("rules_file")
    waits_for_login = ["auto_block"] if old.block_username is None else []
    waiting = tuple(name for name in differing if name in (*NEED_RESTART, *waits_for_login))
    settings = new.model_copy(update={name: getattr(old, name) for name in waiting})
    return Change(settings, tuple(name for name in differing if name not in waiting), waiting)
