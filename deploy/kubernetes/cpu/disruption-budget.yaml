apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tolka
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tolka}
