"""Settings for what series measure, and where they are."""

from quadwatch.settings.section import Section


class InventorySettings(Section):
    pass
