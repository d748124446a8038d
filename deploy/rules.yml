# These watch the monitor itself. Workers push the alerts on norms straight to Alertmanager.
groups:
  - name: valuescope
    rules:
      - alert: ValuescopeDown
        expr: up{job="valuescope"} == 0 or absent(up{job="valuescope"})
        for: 5m
        labels: {severity: page}
        annotations:
          summary: A valuescope worker is down or missing.
          runbook_url: "{{ $externalLabels.valuescope_url }}#runbook-ValuescopeDown"

      - alert: ValuescopeStalled
        expr: >-
          (valuescope_worker_scoring_lag_messages > 0 and rate(valuescope_worker_scoring_messages_total[5m]) == 0)
          or (valuescope_worker_monitoring_lag_messages > 0 and rate(valuescope_worker_monitoring_messages_total[5m]) == 0)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: A valuescope worker has messages waiting and is handling none.
          runbook_url: "{{ $externalLabels.valuescope_url }}#runbook-ValuescopeStalled"

      - alert: ValuescopeLagging
        expr: >-
          (valuescope_worker_scoring_lag_messages > 500 and deriv(valuescope_worker_scoring_lag_messages[10m]) >= 0)
          or (valuescope_worker_monitoring_lag_messages > 500 and deriv(valuescope_worker_monitoring_lag_messages[10m]) >= 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A valuescope worker is not keeping up.
          runbook_url: "{{ $externalLabels.valuescope_url }}#runbook-ValuescopeLagging"

      - alert: ValuescopeSourceGap
        expr: >-
          max by (community) (time() - valuescope_event_time_seconds > 7200 and valuescope_live == 1)
          or max by (community) (increase(valuescope_source_gaps_total[1h]) > 0 or valuescope_source_open == 0)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A live community's feed has stopped, or has missed comments.
          runbook_url: "{{ $externalLabels.valuescope_url }}#runbook-ValuescopeSourceGap"

      - alert: ValuescopeVotesOverdue
        expr: max by (community) (valuescope_votes_mature_ratio < 0.2 and valuescope_live == 1)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A live community's votes are not arriving.
          runbook_url: "{{ $externalLabels.valuescope_url }}#runbook-ValuescopeVotesOverdue"

      - alert: ValuescopeDeliveryFailing
        expr: rate(valuescope_worker_delivery_failures_total[5m]) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: A valuescope worker cannot deliver its alerts.
          runbook_url: "{{ $externalLabels.valuescope_url }}#runbook-ValuescopeDeliveryFailing"
