"""The services of a live gateway."""

from quadwatch.runtime.gauges import Gauges
from quadwatch.runtime.notifier import Notifier
from quadwatch.runtime.service import Service
from quadwatch.runtime.trainer import Trainer

SERVICES: tuple[type[Service], ...] = (Notifier, Trainer, Gauges)
