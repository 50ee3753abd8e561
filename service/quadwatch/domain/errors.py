"""Errors that a user can act on. Anything else is a bug."""


class QuadwatchError(Exception):
    """A failure whose message says what to do. Commands exit 1."""


class UsageError(QuadwatchError):
    """Bad usage or settings. Commands exit 2."""


class Refused(Exception):
    """One message cannot be used. `reason` is a fixed word, fit for a metric label."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
