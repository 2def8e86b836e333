global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: edgewatch
    # docker compose exec -T edgewatch edgewatch tokens create Prometheus --metrics-only > prometheus/edgewatch.token
    authorization:
      credentials_file: edgewatch.token
    static_configs:
      - targets: ["edgewatch:8600"]
