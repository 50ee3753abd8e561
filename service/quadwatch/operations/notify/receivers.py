"""The kinds of receiver. Each has a setting of its name."""

from quadwatch.operations.notify.alertmanager import Alertmanager
from quadwatch.operations.notify.receiver import Receiver
from quadwatch.operations.notify.webhook import Webhook
from quadwatch.settings import Settings

KINDS: tuple[type[Receiver], ...] = (Alertmanager, Webhook)


def receivers(settings: Settings) -> list[Receiver]:
    return [
        kind(number, url.get_secret_value(), settings)
        for kind in KINDS
        for number, url in enumerate(getattr(settings, kind.kind), 1)
    ]
