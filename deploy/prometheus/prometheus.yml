global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: edgewatch
    static_configs:
      - targets: ["edgewatch:8600"]
