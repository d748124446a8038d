# Replace each address under example.invalid and the PagerDuty key, and delete the receivers that you do not use.
# Show only annotations in messages: workers have made those safe for chat, and the `community` label is raw text.
route:
  receiver: webhook
  group_by: [alertname, community, incident, instance]
  group_wait: 10s
  group_interval: 1m
  repeat_interval: 96h
  routes:
    - matchers: [severity="page"]
      receiver: pagerduty
      continue: true
    # A route for each community, in any case.
    - matchers: ['community=~"(?i)first_example"']
      receiver: discord
    - matchers: ['community=~"(?i)second_example|third_example"']
      receiver: slack
    - receiver: webhook

receivers:
  - name: webhook
    webhook_configs:
      - url: https://example.invalid/webhook
        send_resolved: true

  - name: discord
    discord_configs:
      - webhook_url: https://example.invalid/discord
        send_resolved: true
        title: &title '{{ if eq .Status "resolved" }}Over: {{ end }}{{ printf "%.240s" .CommonAnnotations.summary }}'
        message: &body |-
          {{ with .CommonAnnotations.description }}{{ . }}{{ else -}}
          {{ .CommonLabels.instance }} {{ reReplaceAll "[^\\w-]" "" .CommonLabels.community }}
          What to do: {{ .CommonAnnotations.runbook_url }}{{ end }}

  - name: slack
    slack_configs:
      - api_url: https://example.invalid/slack
        send_resolved: true
        title: *title
        fallback: *title
        title_link: "{{ .CommonAnnotations.runbook_url }}"
        text: *body

  - name: pagerduty
    pagerduty_configs:
      - routing_key: replace-me
        url: https://example.invalid/pagerduty  # delete this line to use PagerDuty's own address
        description: "{{ .CommonAnnotations.summary }}"
        severity: critical
        details:
          evidence: *body
        links:
          - {href: "{{ .CommonAnnotations.runbook_url }}", text: Runbook}
