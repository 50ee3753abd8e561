"""Settings for labels, verdicts and blocking."""

from quadwatch.settings.section import Section


class ResponseSettings(Section):
    pass
