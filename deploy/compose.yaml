# Ports are published on loopback only: nothing here asks for a key until TOLKA_API_KEY is set.
name: tolka

services:
  tolka:
    image: tolka:cpu
    build:
      context: ..
      target: cpu
      args:
        MODELS: ${MODELS:-google-t5/t5-base}
    environment:
      - TOLKA_API_KEY
      - TOLKA_ALLOWED_HOST=${TOLKA_ALLOWED_HOST:-localhost,tolka}
    ports:
      - 127.0.0.1:5000:5000
      - 127.0.0.1:50051:50051
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 130s # above the drain delay plus the shutdown timeout
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true" # as a viewer
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/tolka.json
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/tolka.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/tolka.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/tolka.json:ro
    ports:
      - 127.0.0.1:3000:3000
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  prometheus:
