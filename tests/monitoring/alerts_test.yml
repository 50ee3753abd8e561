# For `promtool test rules`. Each rule has a case where it fires, beside one that looks alike and must stay quiet.
rule_files: [../../monitoring/alerts.yml]
tests:
  - name: the gateway
    interval: 1m
    input_series:
      - {series: 'up{job="quadwatch", instance="dead"}', values: 1 0x40}
      - {series: 'up{job="quadwatch", instance="restarted"}', values: 1x38 0 0}
      - {series: 'quadwatch_broker_connected{instance="cut"}', values: 1 0x40}
      - {series: 'quadwatch_broker_connected{instance="deaf"}', values: 1x40}
      - {series: 'quadwatch_broker_connected{instance="slow"}', values: 1x37 0 0 1}
      - {series: 'quadwatch_messages_received_total{instance="cut"}', values: 5x40}
      - {series: 'quadwatch_messages_received_total{instance="deaf"}', values: 5x40}
      - {series: 'quadwatch_messages_received_total{instance="slow"}', values: 5x25 6x15}
      - {series: 'quadwatch_ingest_lag_seconds{instance="behind"}', values: 5x40}
      - {series: 'quadwatch_ingest_lag_seconds{instance="hiccup"}', values: 0x37 20 0 0}
      - {series: 'quadwatch_messages_lost_total{instance="losing"}', values: 0x35 7x5}
      - {series: 'quadwatch_messages_lost_total{instance="long ago"}', values: 0 7x40}
      - {series: 'quadwatch_store_writable{instance="full"}', values: 1x30 0x10}
      - {series: 'quadwatch_store_writable{instance="cleared"}', values: 0x30 1x10}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="QuadwatchDown", instance="dead"}', value: 1}
          - {labels: '{alertname="QuadwatchDisconnected", instance="cut"}', value: 1}
          - {labels: '{alertname="QuadwatchNoMessages", instance="deaf"}', value: 1}
          - {labels: '{alertname="QuadwatchLagging", instance="behind"}', value: 1}
          - {labels: '{alertname="QuadwatchLostMessages", instance="losing"}', value: 1}
          - {labels: '{alertname="QuadwatchCannotWrite", instance="full"}', value: 1}

  - name: training, deliveries and incidents
    interval: 1m
    input_series:
      - {series: 'up{job="quadwatch"}', values: 1x40}
      - {series: 'quadwatch_retrains_total{instance="failing", result="failed"}', values: 0x5 1x35}
      - {series: 'quadwatch_retrains_total{instance="failing", result="promoted"}', values: 2x40}
      - {series: 'quadwatch_retrains_total{instance="mended", result="failed"}', values: 0x5 1x35}
      - {series: 'quadwatch_retrains_total{instance="mended", result="refused"}', values: 0x20 1x20}
      - {series: 'quadwatch_notifications_total{instance="a", receiver="webhook-1", result="failed"}', values: 0+2x40}
      - {series: 'quadwatch_notifications_total{instance="a", receiver="webhook-1", result="delivered"}', values: 3x40}
      - {series: 'quadwatch_notifications_total{instance="a", receiver="webhook-2", result="failed"}', values: 0+1x40}
      - {series: 'quadwatch_notifications_total{instance="a", receiver="webhook-2", result="delivered"}', values: 0+1x40}
      - {series: 'quadwatch_notifications_total{instance="b", receiver="webhook-1", result="dropped"}', values: 0x35 1x5}
      - {series: 'quadwatch_outbox_dropped_total{instance="c"}', values: 0x35 1x5}
      - {series: 'quadwatch_outbox_dropped_total{instance="d"}', values: 4x40}
      - {series: 'quadwatch_incidents_open{instance="open", risk="high"}', values: 3x40}
      - {series: 'quadwatch_incidents_silenced{instance="open", risk="high"}', values: 1x40}
      - {series: 'quadwatch_incidents_open{instance="silenced", risk="high"}', values: 1x40}
      - {series: 'quadwatch_incidents_silenced{instance="silenced", risk="high"}', values: 1x40}
      - {series: 'quadwatch_incidents_open{instance="silenced", risk="medium"}', values: 4x40}
      - {series: 'quadwatch_incidents_silenced{instance="silenced", risk="medium"}', values: 0x40}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="QuadwatchRetrainFailing", instance="failing"}', value: 1}
          - {labels: '{alertname="QuadwatchDeliveryFailing", instance="a"}', value: 1}
          - {labels: '{alertname="QuadwatchAlertsDropped", instance="b"}', value: 1}
          - {labels: '{alertname="QuadwatchAlertsDropped", instance="c"}', value: 1}
          - {labels: '{alertname="QuadwatchHighRiskOpen", instance="open"}', value: 1}
    alert_rule_test:
      - alertname: QuadwatchHighRiskOpen
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: open, risk: high, severity: critical}
            exp_annotations: {summary: "High-risk incidents are open and not silenced: 2."}

  - name: no gateway is scraped at all
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="QuadwatchDown"}', value: 1}
