apiVersion: v1
kind: Service
metadata:
  name: tolka
spec:
  selector: {app.kubernetes.io/name: tolka}
  ports:
    - {name: http, port: 5000, targetPort: http, appProtocol: http}
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c}
