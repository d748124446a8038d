global:
  scrape_interval: 30s
  external_labels:
    valuescope_url: http://127.0.0.1:9464/  # the workers' public_url; runbook links start with it

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

# The names are those of compose.yml. Elsewhere, list your own addresses under static_configs.
scrape_configs:
  - job_name: valuescope
    dns_sd_configs: [{names: [worker], type: A, port: 9464}]
  - job_name: valuescope-ingest
    dns_sd_configs: [{names: [ingest], type: A, port: 9465}]
