rule_files: [rules.yml]
tests:
  - name: a worker that stops answering, but not one that restarts
    interval: 1m
    external_labels: &external {valuescope_url: "https://example.org/"}
    input_series:
      - {series: 'up{job="valuescope", instance="a"}', values: 1 0x20}
      - {series: 'up{job="valuescope", instance="b"}', values: 1 0 0 1x20}
    alert_rule_test:
      - {alertname: ValuescopeDown, eval_time: 4m}
      - alertname: ValuescopeDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: page, job: valuescope, instance: a}
            exp_annotations:
              summary: A valuescope worker is down or missing.
              runbook_url: https://example.org/#runbook-ValuescopeDown

  - name: no worker at all
    interval: 1m
    external_labels: *external
    input_series: []
    alert_rule_test:
      - alertname: ValuescopeDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: page, job: valuescope}
            exp_annotations:
              summary: A valuescope worker is down or missing.
              runbook_url: https://example.org/#runbook-ValuescopeDown

  - name: either stage stuck, but not one that is idle or busy
    interval: 1m
    external_labels: *external
    input_series:
      - {series: 'valuescope_worker_scoring_lag_messages{instance="a"}', values: 5x20}
      - {series: 'valuescope_worker_scoring_messages_total{instance="a"}', values: 9x20}
      - {series: 'valuescope_worker_monitoring_lag_messages{instance="b"}', values: 5x20}
      - {series: 'valuescope_worker_monitoring_messages_total{instance="b"}', values: 9x20}
      - {series: 'valuescope_worker_scoring_lag_messages{instance="idle"}', values: 0x20}
      - {series: 'valuescope_worker_scoring_messages_total{instance="idle"}', values: 9x20}
      - {series: 'valuescope_worker_scoring_lag_messages{instance="busy"}', values: 5x20}
      - {series: 'valuescope_worker_scoring_messages_total{instance="busy"}', values: 9+9x20}
    alert_rule_test:
      - {alertname: ValuescopeStalled, eval_time: 3m}
      - alertname: ValuescopeStalled
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations:
              summary: A valuescope worker has messages waiting and is handling none.
              runbook_url: https://example.org/#runbook-ValuescopeStalled
          - exp_labels: {severity: page, instance: b}
            exp_annotations:
              summary: A valuescope worker has messages waiting and is handling none.
              runbook_url: https://example.org/#runbook-ValuescopeStalled

  - name: a growing backlog, but not one that drains
    interval: 1m
    external_labels: *external
    input_series:
      - {series: 'valuescope_worker_scoring_lag_messages{instance="a"}', values: 600+10x40}
      - {series: 'valuescope_worker_monitoring_lag_messages{instance="b"}', values: 600+10x40}
      - {series: 'valuescope_worker_scoring_lag_messages{instance="draining"}', values: 9000-100x40}
    alert_rule_test:
      - {alertname: ValuescopeLagging, eval_time: 10m}
      - alertname: ValuescopeLagging
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: A valuescope worker is not keeping up.
              runbook_url: https://example.org/#runbook-ValuescopeLagging
          - exp_labels: {severity: warning, instance: b}
            exp_annotations:
              summary: A valuescope worker is not keeping up.
              runbook_url: https://example.org/#runbook-ValuescopeLagging

  - name: a live feed that stops, but not a running one or history
    interval: 1m
    external_labels: *external
    input_series:
      - {series: 'valuescope_event_time_seconds{community="stopped"}', values: 0x200}
      - {series: 'valuescope_live{community="stopped"}', values: 1x200}
      - {series: 'valuescope_event_time_seconds{community="running"}', values: 0+60x200}
      - {series: 'valuescope_live{community="running"}', values: 1x200}
      - {series: 'valuescope_event_time_seconds{community="history"}', values: 0x200}
      - {series: 'valuescope_live{community="history"}', values: 0x200}
    alert_rule_test:
      - {alertname: ValuescopeSourceGap, eval_time: 110m}
      - alertname: ValuescopeSourceGap
        eval_time: 130m
        exp_alerts:
          - exp_labels: {severity: warning, community: stopped}
            exp_annotations:
              summary: A live community's feed has stopped, or has missed comments.
              runbook_url: https://example.org/#runbook-ValuescopeSourceGap

  - name: comments out of reach, and a subreddit that has closed
    interval: 1m
    external_labels: *external
    input_series:
      - {series: 'valuescope_source_gaps_total{community="missed"}', values: 0 0 1x90}
      - {series: 'valuescope_source_open{community="closed"}', values: 1 0x20 1x70}
    alert_rule_test:
      - {alertname: ValuescopeSourceGap, eval_time: 80m}
      - alertname: ValuescopeSourceGap
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, community: missed}
            exp_annotations: &gap
              summary: A live community's feed has stopped, or has missed comments.
              runbook_url: https://example.org/#runbook-ValuescopeSourceGap
          - exp_labels: {severity: warning, community: closed}
            exp_annotations: *gap

  - name: a live feed without votes, but not one with them or history
    interval: 1m
    external_labels: *external
    input_series:
      - {series: 'valuescope_votes_mature_ratio{community="unvoted"}', values: 0x90}
      - {series: 'valuescope_live{community="unvoted"}', values: 1x90}
      - {series: 'valuescope_votes_mature_ratio{community="voted"}', values: 0.9x90}
      - {series: 'valuescope_live{community="voted"}', values: 1x90}
      - {series: 'valuescope_votes_mature_ratio{community="history"}', values: 0x90}
      - {series: 'valuescope_live{community="history"}', values: 0x90}
    alert_rule_test:
      - {alertname: ValuescopeVotesOverdue, eval_time: 50m}
      - alertname: ValuescopeVotesOverdue
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, community: unvoted}
            exp_annotations:
              summary: A live community's votes are not arriving.
              runbook_url: https://example.org/#runbook-ValuescopeVotesOverdue

  - name: failures that go on, but not a single one
    interval: 1m
    external_labels: *external
    input_series:
      - {series: 'valuescope_worker_delivery_failures_total{instance="a"}', values: 0+5x20}
      - {series: 'valuescope_worker_delivery_failures_total{instance="b"}', values: 0 1x20}
    alert_rule_test:
      - {alertname: ValuescopeDeliveryFailing, eval_time: 5m}
      - alertname: ValuescopeDeliveryFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations:
              summary: A valuescope worker cannot deliver its alerts.
              runbook_url: https://example.org/#runbook-ValuescopeDeliveryFailing
