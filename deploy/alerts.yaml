# Prometheus rules for a scrape job called "assistant". docs/runbook.md says what to do.
# Nodes that share a database report the same stored figures, hence max() and never sum().
groups:
  - name: assistant
    rules:
      - alert: AssistantDown
        expr: up{job="assistant"} == 0 or absent(up{job="assistant"})
        for: 3m
        labels: { severity: page }
        annotations:
          summary: The service or its database does not answer.
      - alert: AssistantUnhealthy
        expr: assistant_healthy == 0
        for: 3m # longer than the grace period of a restart
        labels: { severity: page }
        annotations:
          summary: A worker, the store or the Slack socket is not working.
      - alert: AssistantBillingHalt
        expr: max(assistant_needs_a_person{kind="billing_halt"}) > 0
        labels: { severity: page }
        annotations:
          summary: Paid calls are halted until `assistant resume`.
      - alert: AssistantNeedsAPerson
        expr: max by (kind) (assistant_needs_a_person{kind!="billing_halt"}) > 0
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: "Waiting for a person: {{ $value }} of the kind {{ $labels.kind }}."
      - alert: AssistantQueueStuck
        expr: max(assistant_queue_age_seconds{kind="slack"}) > 600
        for: 5m
        labels: { severity: page }
        annotations:
          summary: A question has waited for over ten minutes.
      - alert: AssistantSlowAck
        expr: histogram_quantile(0.99, sum by (le) (rate(assistant_ack_seconds_bucket[10m]))) > 1
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: ACKs take over a second, and Slack waits for three.
      - alert: AssistantNearCap
        expr: max by (cap) (assistant_spend_usd / assistant_spend_cap_usd) >= 0.8
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "The cap {{ $labels.cap }} is at {{ $value | humanizePercentage }} today."
