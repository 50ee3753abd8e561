"""A danger is a device's own report of smoke, fire, gas, carbon monoxide, water, frost or a call for help.

Grouping, learning and muting are for anomalies. Five rules keep dangers apart from them:

1. Each new danger is announced by its own name, to the route for its category, and escalates by itself.
   `may_share_incident` and `is_new_danger` below, which the incident tracker obeys.
2. Nothing learned, judged, grouped or acknowledged before it began can hold it back or lower it.
   `detect/alarms` sees each message before any other step, `may_be_quieted` takes its findings past tunings and
   verdicts, and what an operator does covers only the conditions that they saw (`Condition.is_among`).
3. Only a silence that says it covers dangers can hold one back. `may_be_silenced`.
4. Whatever takes an alarm's meaning away is told by name, and stays a problem until someone confirms it.
   `pipeline/disarming.py`.
5. If its receiver cannot be reached, or the gateway cannot watch, someone else is told.
   `operations/notify/stand_ins.py` and `operations/notify/lifeline.py`.

`tests/dangers/test_five_rules.py` checks all five after each step of random sequences of events.
"""

from collections.abc import Iterable

from quadwatch.domain.findings import Cause, Description
from quadwatch.domain.incidents import Condition
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.times import MINUTE

CHATTER = MINUTE  # a contact that closes again this soon has only bounced


def may_share_incident(new: Cause, others: Iterable[Cause]) -> bool:
    """For an incident that holds a danger, or would. It holds no other alarm or hard limit, and no other series."""
    return all(each.series == new.series and not {each.kind, new.kind} <= {Kind.ALARM, Kind.LIMIT} for each in others)


def is_new_danger(old: Condition, is_acknowledged: bool, now: float) -> bool:
    """Whether a danger that is reported again, while its incident is still open, is another one."""
    if old.ends_at is None or not old.cause.is_danger:
        return False
    return is_acknowledged or old.ending is not Ending.RECOVERED or now - old.ends_at >= CHATTER


def may_be_quieted(found: Description) -> bool:
    """By a tuning, a verdict or anything learned."""
    return not found.cause.is_danger


def may_be_silenced(condition: Condition, silence_covers_dangers: bool) -> bool:
    return silence_covers_dangers or not condition.cause.is_danger
