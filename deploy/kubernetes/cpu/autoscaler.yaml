# Needs an adapter that offers Prometheus's metrics through the custom metrics API.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: tolka
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: tolka}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    # The queue's depth in seconds of work, so one target suits every model and device.
    # CPU use would not do: a batch of one keeps the cores as busy as a full one.
    - type: Pods
      pods:
        metric: {name: tolka_queue_backlog_seconds}
        target: {type: AverageValue, averageValue: "2"}
  behavior:
    # Below capacity the queue is nearly empty, which would otherwise remove most replicas at once.
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}
