"""The receivers that the settings name."""

from collections.abc import Callable

from quadwatch.operations.notify.alertmanager import Alertmanager
from quadwatch.operations.notify.channel import Channel
from quadwatch.operations.notify.notifications import Encloser
from quadwatch.operations.notify.receiver import AlertReceiver, Receiver
from quadwatch.operations.notify.webhook import Webhook
from quadwatch.settings import Settings
from quadwatch.settings.routes import DEFAULT


class Receivers:
    def __init__(self, settings: Settings, encloser: Callable[[Settings], Encloser]) -> None:
        self.of_alerts: list[AlertReceiver] = [
            kind(number, url.get_secret_value(), settings)
            for kind, urls in ((Alertmanager, settings.alertmanager), (Webhook, settings.webhook))
            for number, url in enumerate(urls, 1)
        ]
        # Each URL has a queue of its own, so that a dead one holds back no other.
        self.channels = {
            name: [
                Channel(
                    name if number == 1 else f"{name}#{number}", url.get_secret_value(), settings, encloser(settings)
                )
                for number, url in enumerate(urls, 1)
            ]
            for name, urls in settings.channels.items()
        }
        self.all: list[Receiver] = [*self.of_alerts, *(each for own in self.channels.values() for each in own)]

    def named(self, name: str) -> list[Channel]:
        """The default receiver stands in for one that the settings no longer have."""
        return self.channels.get(name) or self.channels.get(DEFAULT, [])
