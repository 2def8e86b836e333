# docker compose run --rm edgewatch init   writes the config into the volume
# docker compose up --detach               edgewatch alone
# docker compose --profile stack up        with Mosquitto, Prometheus and Grafana; prometheus/prometheus.yml needs a token
name: edgewatch

services:
  edgewatch:
    image: edgewatch
    pull_policy: build
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    init: true
    environment:
      EDGEWATCH_CONFIG: /data/edgewatch.yaml
    ports:
      - "8600:8600"
    volumes:
      - data:/data
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Half the usual weight: the recorder comes first.
    cpu_shares: 512

  # Mosquitto and Prometheus have no login and Grafana has a default one, so only this machine reaches them.
  mosquitto:
    profiles: [stack]
    image: eclipse-mosquitto:2.0
    restart: unless-stopped
    ports:
      - "127.0.0.1:1883:1883"
    volumes:
      - ./mosquitto/mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - mosquitto:/mosquitto/data

  prometheus:
    profiles: [stack]
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports:
      - "127.0.0.1:9090:9090"
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    profiles: [stack]
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports:
      - "127.0.0.1:3000:3000"
    environment:
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/edgewatch.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/edgewatch.json:/etc/grafana/dashboards/edgewatch.json:ro
      - grafana:/var/lib/grafana

volumes:
  data:
  mosquitto:
  prometheus:
  grafana:
