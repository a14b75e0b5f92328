# docs/operations.md gives each alert's remedy.
groups:
  - name: tolka
    rules:
      - alert: TolkaUnavailable
        expr: absent(tolka_ready == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica is ready.

      - alert: TolkaReplicaDown
        expr: up{job="tolka"} == 0 or tolka_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is out of reach or not ready."

      - alert: TolkaRestarting
        expr: changes(tolka_process_start_time_seconds[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} restarted {{ $value }} times in half an hour."

      - alert: TolkaFailingRequests
        expr: sum(rate(tolka_requests_total{status="INTERNAL"}[5m])) / sum(rate(tolka_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail inside the server."

      - alert: TolkaFailingSteps
        # A series that begins at 1 shows no increase, so the second half catches a first failure.
        expr: >-
          increase(tolka_step_failures_total[10m]) > 0
          or (tolka_step_failures_total > 0 unless last_over_time(tolka_step_failures_total[1h] offset 10m))
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} failed to run on {{ $labels.instance }}."

      - alert: TolkaOverloaded
        expr: >-
          sum(rate(tolka_requests_total{status=~"RESOURCE_EXHAUSTED|DEADLINE_EXCEEDED"}[5m]))
          / sum(rate(tolka_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests are refused or run out of time."

      - alert: TolkaQueueLong
        expr: avg_over_time(tolka_queue_backlog_seconds[5m]) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizeDuration }} of work queued."

      - alert: TolkaKvPoolFull
        expr: avg_over_time(tolka_kv_pool_used_bytes[5m]) / tolka_kv_pool_capacity_bytes > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "KV memory limits the batch on {{ $labels.instance }}."
