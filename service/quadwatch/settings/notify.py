"""Settings for notifications."""

from quadwatch.settings.section import Section


class NotifySettings(Section):
    pass
