apiVersion: apps/v1
kind: Deployment
metadata:
  name: tolka
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: tolka}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tolka}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "5000"
    spec:
      # Or a Service named tolka-grpc would set TOLKA_GRPC_PORT to a URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 135 # above the preStop pause, the drain delay and the shutdown timeout together
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tolka
          image: tolka
          ports:
            - {name: http, containerPort: 5000}
            - {name: grpc, containerPort: 50051}
          envFrom:
            - secretRef: {name: tolka, optional: true} # for TOLKA_API_KEY
          resources:
            # The CPU limit sets the number of workers.
            # t5-base peaks at 1.2 GB, and a full KV pool and sentence cache can add 0.5. The limit is 1.5 times that.
            requests: {cpu: "2", memory: 2560Mi}
            limits: {cpu: "2", memory: 2560Mi}
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            preStop:
              # Requests keep coming until every node has heard that the pod is leaving.
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
