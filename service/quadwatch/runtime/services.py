"""The services of a live gateway."""

from quadwatch.runtime.auditing import HeadPublisher
from quadwatch.runtime.auto_block import AutoBlock
from quadwatch.runtime.blocker import Blocker
from quadwatch.runtime.gauges import Gauges
from quadwatch.runtime.mqtt_verdicts import MqttVerdicts
from quadwatch.runtime.notifier import Notifier
from quadwatch.runtime.service import Service
from quadwatch.runtime.trainer import Trainer

SERVICES: tuple[type[Service], ...] = (Notifier, Trainer, Gauges, Blocker, AutoBlock, HeadPublisher, MqttVerdicts)
