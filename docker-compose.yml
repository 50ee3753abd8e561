# docs/getting-started/deployment.md tells how to log in, add devices and open the broker to the network.

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

x-after-secrets: &after-secrets
  secrets: {condition: service_completed_successfully}

services:
  # Runs once at each `up`. Each secret can be read only by the user of the container that needs it.
  secrets:
    image: eclipse-mosquitto:2.0.22
    entrypoint: [sh, /mosquitto/config/logins]
    command: [init]
    network_mode: none
    volumes:
      - ./mosquitto:/mosquitto/config:ro
      - mosquitto:/mosquitto/data
      - secrets:/secrets

  mosquitto:
    <<: *confined
    image: eclipse-mosquitto:2.0.22
    user: "1883:1883"
    depends_on: *after-secrets
    ulimits:
      nofile: 65536
    ports:
      - "${MQTT_BIND:-127.0.0.1}:1883:1883"
      - "${MQTTS_BIND:-127.0.0.1}:8883:8883"
    volumes:
      - ./mosquitto:/mosquitto/config:ro
      - mosquitto:/mosquitto/data

  gateway:
    <<: *confined
    build: .
    init: true
    read_only: true
    tmpfs: [/tmp]
    stop_grace_period: 1m
    depends_on:
      <<: *after-secrets
      mosquitto: {condition: service_started}
    environment:
      QUADWATCH_BROKER: mqtt://mosquitto:1883
      QUADWATCH_USERNAME: gateway
      QUADWATCH_PASSWORD_FILE: /secrets/gateway
      QUADWATCH_BLOCK_USERNAME: gateway-admin
      QUADWATCH_BLOCK_PASSWORD_FILE: /secrets/gateway-admin
      QUADWATCH_ALERTMANAGER: http://alertmanager:9093
      QUADWATCH_CONSOLE_URL: http://127.0.0.1:9883
      QUADWATCH_TIMEZONE: ${QUADWATCH_TIMEZONE:-UTC}
    ports:
      - "127.0.0.1:9883:9883"
    volumes:
      - gateway:/var/lib/quadwatch
      - secrets:/secrets:ro

  # Prometheus and Alertmanager have no login, so they publish no port. Grafana shows their data.
  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    volumes:
      - ./monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  alertmanager:
    <<: *confined
    image: prom/alertmanager:v0.28.1
    volumes:
      - ./monitoring/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.1
    depends_on: *after-secrets
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports:
      - "127.0.0.1:3000:3000"
    volumes:
      - ./monitoring/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./monitoring/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
      - secrets:/secrets:ro

  simulator:
    <<: *confined
    profiles: [simulator]
    build: .
    command: [quadwatch, simulate, --broker, "mqtt://mosquitto:1883"]
    user: "10002:10002"
    read_only: true
    healthcheck: {disable: true}
    depends_on:
      gateway: {condition: service_healthy}
    environment:
      QUADWATCH_USERNAME: simulator
      QUADWATCH_PASSWORD_FILE: /secrets/simulator
      QUADWATCH_TIMEZONE: ${QUADWATCH_TIMEZONE:-UTC}
    volumes:
      - secrets:/secrets:ro

volumes:
  secrets:
  mosquitto:
  gateway:
  prometheus:
  alertmanager:
  grafana:
