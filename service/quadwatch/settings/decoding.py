"""Settings for how topics and payloads are read."""

from quadwatch.settings.section import Section


class DecodingSettings(Section):
    pass
