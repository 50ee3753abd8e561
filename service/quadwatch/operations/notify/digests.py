"""What routes send at set times: the digest of medium incidents, and the weekly report.

One that fell due while the gateway was stopped goes out when it starts.
"""

from quadwatch.domain.incidents import Incident
from quadwatch.domain.times import DAY
from quadwatch.operations.notify import notifications
from quadwatch.operations.notify.deliveries import post
from quadwatch.operations.notify.notification_log import Occasion
from quadwatch.operations.notify.notifications import Notification
from quadwatch.operations.notify.receivers import Receivers
from quadwatch.operations.notify.routing import Router
from quadwatch.settings.clock_times import recurring
from quadwatch.settings.routes import Route
from quadwatch.store.database import Database, fact, set_fact, transaction

MAX_ENTRIES = 20_000  # of all digests; the oldest give way
REPORTED = 7 * DAY


class Digests:
    def __init__(self, db: Database, router: Router, receivers: Receivers) -> None:
        self._db, self._router, self._receivers = db, router, receivers
        routes = router.routes.items()
        self._digests = {name: recurring(route.digest) for name, route in routes if route.digest}
        self._reports = {name: recurring(route.weekly_report) for name, route in routes if route.weekly_report}

    def note(self, route: str, view: Incident, now: float) -> None:
        """For the route's next digest."""
        self._db.execute(
            "INSERT INTO digest_entries VALUES (NULL, ?, ?, ?, ?) "
            "ON CONFLICT (route, incident) DO UPDATE SET headline = excluded.headline",
            (route, view.id, now, view.summary),
        )
        self._db.execute(
            "DELETE FROM digest_entries WHERE id <= (SELECT max(id) FROM digest_entries) - ?", (MAX_ENTRIES,)
        )

    def send_what_is_due(self, now: float) -> None:
        db, tz = self._db, self._router.tz
        for name, when in self._digests.items():
            (first,) = db.execute("SELECT min(time) FROM digest_entries WHERE route = ?", (name,)).fetchone()
            if first is not None and when.after(first, tz) <= now:
                with transaction(db):
                    self._send_digest(name, now)
        for name, when in self._reports.items():
            last = fact(db, key := f"weekly report {name}")
            is_due = last is not None and when.after(float(last), tz) <= now
            if is_due or last is None or float(last) > now + REPORTED:  # which a wrong clock may have left
                with transaction(db):
                    set_fact(db, key, now)
                    if is_due:
                        self._send_reports(self._router.routes[name], now)

    def _send_reports(self, route: Route, now: float) -> None:
        for building in route.building or (None,):
            self._post(
                route,
                notifications.of_report(notifications.Period(now - REPORTED, now, building), self._router.settings),
                [],
            )

    def _send_digest(self, name: str, now: float) -> None:
        query = (
            "SELECT incident, headline, status = 'firing' FROM digest_entries "
            "JOIN incidents ON incidents.id = incident WHERE route = ? ORDER BY status, time"
        )
        entries = [notifications.DigestEntry(*columns) for columns in self._db.execute(query, (name,))]
        self._db.execute("DELETE FROM digest_entries WHERE route = ?", (name,))
        if entries:
            occasions = [Occasion(each.incident, now, "digest", each.headline, name) for each in entries]
            self._post(self._router.routes[name], notifications.of_digest(entries, self._router.settings), occasions)

    def _post(self, route: Route, notification: Notification, occasions: list[Occasion]) -> None:
        for receiver in route.to:
            post(self._db, self._receivers.named(receiver), notification, occasions)
