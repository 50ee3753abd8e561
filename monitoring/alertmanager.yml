route:
  receiver: on-call
  # Incidents in one zone share a notification. A route of your own can also match `building` and `category`.
  group_by: [alertname, site, zone]
  group_wait: 10s
  group_interval: 5m
  repeat_interval: 4h

receivers:
  # Nothing leaves Alertmanager until you add your own channel here, for example:
  #
  #   webhook_configs:
  #     - url: https://pager.example.org/hook
  - name: on-call

inhibit_rules:
  # An incident's own alert says more than the count does.
  - source_matchers: ['alertname="QuadwatchIncident"', 'risk="high"', 'kind!="test"']
    target_matchers: ['alertname="QuadwatchHighRiskOpen"']
  # The gateway raises an ingest_gap incident of its own for these.
  - source_matchers: ['alertname="QuadwatchIncident"', 'kind="ingest_gap"']
    target_matchers: ['alertname=~"QuadwatchDisconnected|QuadwatchNoMessages|QuadwatchLostMessages"']
