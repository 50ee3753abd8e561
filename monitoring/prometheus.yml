global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  # The rules and the dashboard rely on this job's name.
  - job_name: quadwatch
    static_configs:
      - targets: ["gateway:9883"]
