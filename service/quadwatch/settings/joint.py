"""Settings for the models that judge readings together."""

from quadwatch.settings.section import Section


class JointSettings(Section):
    pass
