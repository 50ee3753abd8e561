"""The gateway's metrics. The only label value that comes from traffic is `building`, and their number is capped."""

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, disable_created_metrics

from quadwatch.domain.kinds import Kind

disable_created_metrics()  # type: ignore[no-untyped-call]

REJECTIONS = (
    *("bad_json", "bad_line_protocol", "bad_protobuf", "bad_senml", "bad_topic", "binary", "unknown_alias"),
    *("name_too_long", "too_deep", "too_large", "too_many_fields"),
    *("branch_series_limit", "device_series_limit", "series_limit", "decoder_error", "internal_error"),
)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.received = self.counter("messages_received", "Messages taken from the broker.")
        self.rejected = self.counter("messages_rejected", "Messages that could not be used.", "reason")
        self.rows = self.counter("rows_scored", "Rows that passed the scorer, learning ones too.")
        self.incidents = self.counter("incidents", "Incidents opened.", "kind", "risk")
        self.incidents_open = self.gauge("incidents_open", "Incidents open now.", "risk")
        self.open_by_building = self.gauge(
            "building_incidents_open", "Incidents open now in a building.", "building", "category", "risk"
        )
        self.incident_overflow = self.counter(
            "incident_overflows", "Findings put in another's incident because too many were open."
        )
        self.drift = self.counter("drift_events", "Times that ADWIN saw the readings drift.")
        self.retrains = self.counter("retrains", "Training runs.", "result")
        self.model = self.gauge("model_info", "The risk model in use.", "model")
        self.connected = self.gauge("broker_connected", "1 while connected to the broker.")
        self.last_message = self.gauge("last_message_timestamp_seconds", "When the last message arrived.")
        self.lag = self.gauge("ingest_lag_seconds", "From receipt to commit, for the last batch.")
        self.series = self.gauge("series", "Known series.", "state")
        self.series_counts = (0, 0)  # ready and learning; `status` shows the same two
        self.series.labels("ready").set_function(lambda: self.series_counts[0])
        self.series.labels("learning").set_function(lambda: self.series_counts[1])
        self.detector_failures = self.counter("detector_failures", "Errors inside a detector.", "detector")
        self.lost = self.counter("messages_lost", "Messages that never came. A loss of unknown size counts as one.")
        self.repeats = self.counter("messages_redelivered", "Redeliveries of stored messages, which were left out.")
        self.service_failures = self.counter("service_failures", "Errors in work beside ingest.", "service")
        self.writable = self.gauge("store_writable", "0 while the data folder cannot be written.")
        self.store_bytes = self.gauge("store_bytes", "What counts against max_disk.")
        self.outbox = self.gauge("outbox_waiting", "Messages not yet delivered.", "channel")
        self.outbox_dropped = self.counter("outbox_dropped", "Undelivered messages dropped from a full outbox.")
        self.clock_offset = self.gauge("clock_offset_seconds", "How far the machine's clock is ahead of the gateway's.")
        self.writable.set(1)
        # A counter that first appears at 1 shows no increase.
        for result in ("promoted", "refused", "failed"):
            self.retrains.labels(result)
        for reason in REJECTIONS:
            self.rejected.labels(reason)
        for kind in Kind:
            for risk in ("medium", "high") if kind is not Kind.UNUSUAL else ():
                self.incidents.labels(kind.value, risk)

    def counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(name, text, labels, namespace="quadwatch", registry=self.registry)

    def gauge(self, name: str, text: str, *labels: str) -> Gauge:
        return Gauge(name, text, labels, namespace="quadwatch", registry=self.registry)
