global:
  scrape_interval: 30s
  external_labels:
    valuescope_url: http://127.0.0.1:9464/  # the workers' public_url; runbook links start with it

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: [127.0.0.1:9093]

scrape_configs:
  - job_name: valuescope
    static_configs:
      - targets: [127.0.0.1:9464]
