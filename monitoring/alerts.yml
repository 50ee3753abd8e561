groups:
  - name: quadwatch
    rules:
      - alert: QuadwatchDown
        expr: up{job="quadwatch"} == 0 or absent(up{job="quadwatch"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The gateway does not answer, so nothing is being watched.

      - alert: QuadwatchDisconnected
        expr: quadwatch_broker_connected == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The gateway has no connection to its broker. `quadwatch doctor` finds the cause.

      - alert: QuadwatchNoMessages
        expr: increase(quadwatch_messages_received_total[15m]) == 0 and quadwatch_broker_connected == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The gateway is connected, but no message comes. `quadwatch doctor` finds the cause.

      - alert: QuadwatchLagging
        expr: avg_over_time(quadwatch_ingest_lag_seconds[5m]) > 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The gateway is slow to commit messages. Look at its CPU and its disk.

      - alert: QuadwatchLostMessages
        expr: increase(quadwatch_messages_lost_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Messages never reached the gateway. Raise the broker's max_queued_messages.

      - alert: QuadwatchCannotWrite
        expr: quadwatch_store_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The gateway cannot write to its data folder, and waits. Make room on the disk.

      - alert: QuadwatchRetrainFailing
        expr: >-
          increase(quadwatch_retrains_total{result="failed"}[1d]) > 0
          unless ignoring (result)
          sum without (result) (increase(quadwatch_retrains_total{result!="failed"}[1d])) > 0
        labels: {severity: warning}
        annotations:
          summary: Every training run of the last day failed. The console's Models page says why.

      - alert: QuadwatchDeliveryFailing
        expr: >-
          increase(quadwatch_notifications_total{result="failed"}[5m]) > 0
          unless ignoring (result) increase(quadwatch_notifications_total{result="delivered"}[5m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.receiver }} takes no alerts. `quadwatch status` says why."

      - alert: QuadwatchAlertsDropped
        expr: >-
          increase(quadwatch_notifications_total{result="dropped"}[15m]) > 0
          or increase(quadwatch_outbox_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Alerts were given up undelivered. The gateway's log says why.

      # For sites that do not send incidents to Alertmanager; alertmanager.yml mutes it where they do.
      - alert: QuadwatchHighRiskOpen
        expr: quadwatch_incidents_open{risk="high"} - quadwatch_incidents_silenced{risk="high"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "High-risk incidents are open and not silenced: {{ $value }}."
