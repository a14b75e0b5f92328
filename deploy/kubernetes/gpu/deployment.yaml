apiVersion: apps/v1
kind: Deployment
metadata:
  name: tolka
spec:
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: tolka
          image: tolka
          resources:
            # The CPUs split, tokenise and join text.
            requests: {cpu: "4", memory: 8Gi}
            limits: {cpu: "4", memory: 8Gi, nvidia.com/gpu: 1}
