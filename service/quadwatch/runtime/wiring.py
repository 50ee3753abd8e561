"""Builds each part of a live gateway from what it needs."""

from collections.abc import Callable
from dataclasses import dataclass

from quadwatch.domain.events import Loss
from quadwatch.domain.incidents import Incident
from quadwatch.ingest.mqtt.connection import Connection
from quadwatch.metrics import Metrics
from quadwatch.operations.audit.auditor import HeadPublisher
from quadwatch.operations.blocking.auto_block import AutoBlock
from quadwatch.operations.blocking.blocker import Blocker
from quadwatch.operations.housekeeping import Housekeeping
from quadwatch.operations.models.trainer import Trainer
from quadwatch.operations.notify.heartbeat import Heartbeat
from quadwatch.operations.notify.home_assistant import HomeAssistant
from quadwatch.operations.notify.lifeline import Lifeline
from quadwatch.operations.notify.notifier import Notifier, announce_regardless
from quadwatch.operations.reports.enclosures import Enclosures
from quadwatch.operations.service import Service
from quadwatch.operations.verdicts.over_mqtt import MqttVerdicts
from quadwatch.runtime.checkpointer import Checkpointer
from quadwatch.runtime.clock import Clock
from quadwatch.runtime.committer import Committer
from quadwatch.runtime.configuration import Configuration
from quadwatch.runtime.control import Control
from quadwatch.runtime.engine import Engine, Step
from quadwatch.runtime.error_boundary import ErrorBoundary
from quadwatch.runtime.gateway import Gateway
from quadwatch.runtime.gauges import Gauges
from quadwatch.runtime.outbox_publisher import OutboxPublisher
from quadwatch.runtime.queries import Queries
from quadwatch.runtime.session import Session
from quadwatch.runtime.warm_up import warm_up
from quadwatch.settings import Settings
from quadwatch.store.failures import explained


@dataclass(frozen=True)
class Assembly:
    """The parts that the ways in use. Each takes those that it needs."""

    configuration: Configuration
    metrics: Metrics
    gateway: Gateway
    control: Control
    queries: Queries
    connection: Connection
    notifier: Notifier
    blocker: Blocker

    @property
    def settings(self) -> Settings:
        return self.configuration.settings


def wire(engine: Engine, on_alert: Callable[[Incident], None] = lambda _: None, clock: Clock | None = None) -> Assembly:
    settings, db, metrics = engine.settings, engine.db, Metrics()
    boundary, checkpointer = ErrorBoundary(metrics.service_failures), Checkpointer(engine)
    with explained(settings.data_dir):
        warm_up(engine.pipeline)
        clock = clock or Clock(engine.pipeline.state.now)
        session = Session(settings, db, clock.now)
    connection = session.connection

    def committed(step: Step) -> None:
        _count(metrics, step)
        session.ask_retained(step.output.retained_wanted)
        for incident in step.output.incidents:
            with boundary.around("on_alert"):
                on_alert(incident)

    committer = Committer(engine, clock, metrics, session.hang_up, committed)
    control, submit = Control(db, committer, clock.now), committer.handle
    notifier = Notifier(db, settings, metrics, submit, Enclosures, session.view.sees)
    blocker = Blocker(db, settings, metrics)
    housekeeping = Housekeeping(db, settings, metrics, lambda: engine.pipeline.models.state.models.values())
    auto_block = AutoBlock(settings, blocker)
    lifeline = Lifeline(db, lambda: engine.settings)

    def hold_on(why: str, step: Step) -> None:
        with boundary.around("lifeline"):
            lifeline.hold_on(why, step.output.incidents)

    committer.while_unwritable = hold_on
    engine.hooks += [
        boundary.hook("notifier", notifier.record, instead=announce_regardless),
        boundary.hook("autoblock", auto_block.record),
        boundary.hook("housekeeping", housekeeping.record),
    ]
    services: tuple[Service, ...] = (
        notifier,
        lifeline,
        Heartbeat(settings, metrics, lambda: connection.subscribed),
        HomeAssistant(db, settings, connection, notifier.deliveries, lambda: engine.pipeline),
        Trainer(db, settings, metrics, submit, lambda: engine.pipeline.models.waiting, checkpointer.request),
        Gauges(engine, metrics, clock, connection),
        blocker,
        HeadPublisher(db, lambda: connection.connected),
        MqttVerdicts(db, settings, submit),
        housekeeping,
    )
    configuration = Configuration(engine, committer, boundary, (*services, auto_block), clock.now())
    services += (configuration,)
    publisher = OutboxPublisher(db, connection, settings.prefix)
    gateway = Gateway(engine, committer, session, publisher, checkpointer, control, clock, metrics, boundary, services)
    return Assembly(configuration, metrics, gateway, control, Queries(engine, control), connection, notifier, blocker)


def _count(metrics: Metrics, step: Step) -> None:
    if step.messages:
        metrics.received.inc(step.messages)
        metrics.rows.inc(step.output.rows)
        metrics.last_message.set_to_current_time()
    for rejection in step.rejections:
        metrics.rejected.labels(rejection.reason).inc()
    for loss in [event for event in step.output.events if type(event) is Loss]:
        metrics.lost.inc(loss.count or 1)
    for incident in step.output.incidents:
        if incident.revision == 1:
            metrics.incidents.labels(incident.kind, incident.risk).inc()
