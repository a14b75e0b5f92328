apiVersion: 1
providers:
  - name: Tolka
    type: file
    options:
      path: /etc/grafana/dashboards
