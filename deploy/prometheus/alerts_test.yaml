# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]

tests:
  - name: one replica stops being ready, and later the other disappears
    interval: 1m
    input_series:
      - {series: 'tolka_ready{job="tolka", instance="a"}', values: 1x4 0x40}
      - {series: 'up{job="tolka", instance="a"}', values: 1x45}
      - {series: 'tolka_ready{job="tolka", instance="b"}', values: 1x19 stale}
      - {series: 'up{job="tolka", instance="b"}', values: 1x19 0x25}
    alert_rule_test:
      - {eval_time: 14m, alertname: TolkaReplicaDown}
      - {eval_time: 21m, alertname: TolkaUnavailable}
      - eval_time: 22m
        alertname: TolkaUnavailable
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No replica is ready.}
      - eval_time: 30m
        alertname: TolkaReplicaDown
        exp_alerts:
          - exp_labels: {severity: warning, job: tolka, instance: a}
            exp_annotations: {summary: a is out of reach or not ready.}
          - exp_labels: {severity: warning, job: tolka, instance: b}
            exp_annotations: {summary: b is out of reach or not ready.}

  - name: a crash loop, beside a single upgrade
    interval: 1m
    input_series:
      - {series: 'tolka_process_start_time_seconds{instance="a"}', values: 0x4 300x4 600x4 900x4}
      - {series: 'tolka_process_start_time_seconds{instance="b"}', values: 0x4 300x14}
    alert_rule_test:
      - eval_time: 16m
        alertname: TolkaRestarting
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: a restarted 3 times in half an hour.}

  - name: callers' own mistakes raise nothing
    interval: 1m
    input_series:
      - {series: 'tolka_requests_total{status="OK"}', values: 0+600x20}
      - {series: 'tolka_requests_total{status="INVALID_ARGUMENT"}', values: 0+600x20}
      - {series: 'tolka_requests_total{status="INTERNAL"}', values: 0+6x20}
      - {series: 'tolka_requests_total{status="RESOURCE_EXHAUSTED"}', values: 0+30x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: TolkaFailingRequests}
      - {eval_time: 20m, alertname: TolkaOverloaded}

  - name: failures, refusals and missed deadlines
    interval: 1m
    input_series:
      - {series: 'tolka_requests_total{status="OK"}', values: 0+300x20}
      - {series: 'tolka_requests_total{status="INTERNAL"}', values: 0+60x20}
      - {series: 'tolka_requests_total{status="RESOURCE_EXHAUSTED"}', values: 0+180x20}
      - {series: 'tolka_requests_total{status="DEADLINE_EXCEEDED"}', values: 0+60x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: TolkaOverloaded}
      - eval_time: 10m
        alertname: TolkaFailingRequests
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 10% of requests fail inside the server.}
      - eval_time: 10m
        alertname: TolkaOverloaded
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 40% of requests are refused or run out of time.}

  - name: a first failed step, a quiet spell, and a second
    interval: 1m
    input_series:
      - {series: 'tolka_step_failures_total{instance="a", model="m"}', values: _x5 1x24 2x5}
    alert_rule_test:
      - eval_time: 6m
        alertname: TolkaFailingSteps
        exp_alerts: &failed
          - exp_labels: {severity: warning, instance: a, model: m}
            exp_annotations: {summary: m failed to run on a.}
      - {eval_time: 25m, alertname: TolkaFailingSteps}
      - {eval_time: 31m, alertname: TolkaFailingSteps, exp_alerts: *failed}

  - name: a lasting queue and a full pool, beside a burst
    interval: 1m
    input_series:
      - {series: 'tolka_queue_backlog_seconds{instance="a"}', values: 8x20}
      - {series: 'tolka_queue_backlog_seconds{instance="b"}', values: 0x9 10x10}
      - {series: 'tolka_kv_pool_used_bytes{instance="a"}', values: 90x20}
      - {series: 'tolka_kv_pool_capacity_bytes{instance="a"}', values: 100x20}
      - {series: 'tolka_kv_pool_used_bytes{instance="b"}', values: 0x9 100x10}
      - {series: 'tolka_kv_pool_capacity_bytes{instance="b"}', values: 100x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: TolkaQueueLong
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: a has 8s of work queued.}
      - eval_time: 20m
        alertname: TolkaKvPoolFull
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: KV memory limits the batch on a.}
