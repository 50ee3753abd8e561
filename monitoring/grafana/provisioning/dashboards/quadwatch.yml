apiVersion: 1
providers:
  - name: quadwatch
    type: file
    options:
      path: /etc/grafana/dashboards
