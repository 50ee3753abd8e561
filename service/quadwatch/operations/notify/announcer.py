"""Compares an incident with what has been told of it, and queues the difference.

Invariants: whoever heard of an incident hears of its end, and no one else does. No one hears of a silenced condition,
and one that still holds when its silence ends is announced then. Each alert has a revision of its own.
`active/<id>` shows every open incident, silenced or not.
"""

import logging
from collections.abc import Sequence
from enum import Enum, auto

from msgspec.structs import replace

from quadwatch.domain.costs import Prices
from quadwatch.domain.incidents import Condition, Incident
from quadwatch.domain.kinds import Ending
from quadwatch.operations.notify import notices, notification_log, silences, topics
from quadwatch.operations.notify.notices import Notice
from quadwatch.operations.notify.notification_log import Occasion, Why
from quadwatch.operations.notify.pager import Pager
from quadwatch.operations.notify.receiver import AlertReceiver
from quadwatch.operations.notify.shared_alerts import SharedAlerts
from quadwatch.operations.notify.silences import Silence
from quadwatch.store import outbox
from quadwatch.store.database import Database

log = logging.getLogger(__name__)


class Outcome(Enum):
    TOLD = auto()
    UNCHANGED = auto()
    STALE = auto()  # only its readings have changed, which can wait for `refresh`
    NEEDS_REVISION = auto()  # it has news, but its revision has gone out without that
    NEEDS_SPLIT = auto()  # all that was told of it is over, and only silenced conditions keep it open


class Announcer:
    def __init__(
        self, db: Database, receivers: Sequence[AlertReceiver], pager: Pager, shared: SharedAlerts, prices: Prices
    ) -> None:
        self._db, self._receivers, self._pager, self._shared = db, receivers, pager, shared
        self._prices = prices

    def tell(self, incident: Incident, notice: Notice, in_force: Sequence[Silence], now: float) -> Outcome:
        """Inside a transaction."""
        announced, (heard, silence) = notice.announced, silences.as_heard(in_force, incident)
        if incident.status == "resolved":
            self._resolve(incident, notice, now)
            return Outcome.TOLD
        before, notice = notice, notice.with_held(incident, () if silence else {c.cause for c in heard.conditions}, now)
        if notice.held != before.held:
            notices.put(self._db, incident.id, notice)
        if silence:
            if announced and not any(each.cause in notice.told for each in incident.conditions if not each.is_over):
                return Outcome.NEEDS_SPLIT
            if notice.withheld:
                return Outcome.STALE
            self._withhold(incident, notice, silence, now)
        elif news := notice.news_in(heard):
            if announced and heard.revision <= announced.revision:
                return Outcome.NEEDS_REVISION
            self._announce(_without_bygones(heard, notice), incident, notice, news, now)
        elif announced is None:
            return Outcome.STALE
        elif notice.withheld or heard.risk != announced.risk:
            self._restate(heard, announced, notice, now)
        else:
            return Outcome.UNCHANGED if heard.summary == announced.summary else Outcome.STALE
        return Outcome.TOLD

    def refresh(self, incident: Incident, notice: Notice, in_force: Sequence[Silence]) -> None:
        """Show the latest readings in `active/<id>` and in Alertmanager, whose labels must stay as they were told."""
        heard, silence = silences.as_heard(in_force, incident)
        outbox.publish_state(self._db, topics.active(heard, self._prices, silence))
        if notice.announced and not silence and heard.summary != notice.announced.summary:
            announced = replace(notice.announced, summary=heard.summary, devices=heard.devices)
            notices.put(self._db, incident.id, notice._replace(announced=announced))

    def _announce(self, heard: Incident, whole: Incident, notice: Notice, news: list[Condition], now: float) -> None:
        announced = notice.announced
        heard = replace(heard, fired_on=tuple(dict.fromkeys([*(announced.fired_on if announced else ()), heard.route])))
        notices.put(self._db, heard.id, notice.after(heard, whole))
        why: Why = "news" if announced else "opened"
        is_page = any(each.risk == "high" for each in news)
        self._send(heard, announced, Occasion(heard.id, now, why, heard.summary, is_page=is_page))
        self._pager.announce(heard, news, now)

    def _resolve(self, heard: Incident, notice: Notice, now: float) -> None:
        notices.remove(self._db, heard.id)
        if notice.announced:
            told = [each for each in heard.conditions if each.cause in notice.told or each.cause not in notice.held]
            if 0 < len(told) < len(heard.conditions):
                heard = replace(heard.of(told), ends_at=max(each.ends_at or now for each in told))
                if (ending := heard.conditions[0].ending) and ending is not Ending.CONTINUED:
                    heard = replace(heard, resolution=ending.value)
            heard = replace(heard, fired_on=notice.announced.fired_on)
            self._send(heard, notice.announced, Occasion(heard.id, now, "resolved", heard.resolution or ""))
            self._pager.resolve(heard, now)
        elif notice.withheld:  # otherwise only a replay had it
            outbox.publish_state(self._db, topics.active(heard, self._prices))

    def _withhold(self, incident: Incident, notice: Notice, silence: Silence, now: float) -> None:
        db, occasion = (
            self._db,
            Occasion(incident.id, now, "silenced", f"silenced by {silence.author}: {silence.reason}"),
        )
        log.info("Incident %s is %s", incident.id, occasion.detail)
        notices.put(db, incident.id, notice._replace(withheld=True))
        outbox.publish_state(db, topics.active(incident, self._prices, silence))
        notification_log.add(db, occasion)
        if notice.announced:
            for receiver in self._receivers:
                payload = receiver.payload_of_silence(notice.announced, silence, now)
                self._shared.end(receiver, notice.announced, payload, occasion)

    def _restate(self, heard: Incident, announced: Incident, notice: Notice, now: float) -> None:
        """A silence has ended, or has hidden the worst part. That is no news, but Alertmanager must follow it."""
        heard = replace(heard, revision=announced.revision, fired_on=announced.fired_on)
        notices.put(self._db, heard.id, notice._replace(announced=heard, withheld=False))
        outbox.publish_state(self._db, topics.active(heard, self._prices))
        for receiver in self._receivers:
            payload = receiver.payload(heard, announced)
            self._shared.fire(receiver, heard, payload, Occasion(heard.id, now, "news", heard.summary))

    def _send(self, heard: Incident, announced: Incident | None, occasion: Occasion) -> None:
        db, key = self._db, f"{heard.id} {heard.revision}"
        if ids := [outbox.put(db, outbox.MQTT, publication, key) for publication in topics.alerts(heard, self._prices)]:
            notification_log.add(db, occasion._replace(is_page=False), outbox.MQTT, ids[-1])
        outbox.publish_state(db, topics.active(heard, self._prices))
        send = self._shared.fire if heard.status == "firing" else self._shared.end
        for receiver in self._receivers:
            send(receiver, heard, receiver.payload(heard, announced), occasion)


def _without_bygones(heard: Incident, notice: Notice) -> Incident:
    kept = [each for each in heard.conditions if each.cause in notice.told or not notice.is_bygone(each)]
    return heard if len(kept) == len(heard.conditions) else heard.of(kept)
