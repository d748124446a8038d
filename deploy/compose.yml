# docker compose --profile demo up    simulated communities; needs only GRAFANA_PASSWORD
# docker compose --profile live up    Reddit through Kafka; see docs/deploy.md
name: valuescope

x-valuescope: &valuescope
  build: {context: .., dockerfile: deploy/Dockerfile, target: "${TARGET:-cpu}"}
  restart: unless-stopped
  stop_grace_period: 40s

services:
  kafka:
    image: apache/kafka:4.1.2
    profiles: [live]
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: [kafka:/var/lib/kafka/data]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:9092"]
      interval: 15s
      timeout: 15s
      retries: 8

  ingest:
    <<: *valuescope
    profiles: [live]
    command: ingest --reddit ${SUBREDDITS:-}
    environment:
      VALUESCOPE_BROKER: kafka:9092
      VALUESCOPE_REDDIT_CLIENT_ID: ${REDDIT_CLIENT_ID:-}
      VALUESCOPE_REDDIT_CLIENT_SECRET: ${REDDIT_CLIENT_SECRET:-}
      VALUESCOPE_REDDIT_USER_AGENT: ${REDDIT_USER_AGENT:-}
    volumes: [ingest:/state]
    depends_on: {kafka: {condition: service_healthy}}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9465/healthz')"]

  worker:
    <<: *valuescope
    profiles: [live]
    command: worker
    environment:
      VALUESCOPE_BROKER: kafka:9092
      VALUESCOPE_ALERTMANAGER_URL: http://alertmanager:9093
      VALUESCOPE_PUBLIC_URL: ${PUBLIC_URL:-http://127.0.0.1:9464/}
    ports: ["127.0.0.1:${WORKER_PORTS:-9464}:9464"]
    deploy: {replicas: "${WORKERS:-1}"}
    depends_on: {kafka: {condition: service_healthy}}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/healthz')"]

  demo:
    <<: *valuescope
    profiles: [demo]
    command: demo --port 9464
    ports: ["127.0.0.1:9464:9464"]
    networks: {default: {aliases: [worker]}}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=100y  # anything shorter, or a limit on size, deletes backfilled history first
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    volumes:
      - ./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set GRAFANA_PASSWORD}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/overview.json
    volumes:
      - ./grafana-datasource.yml:/etc/grafana/provisioning/datasources/valuescope.yml:ro
      - ./grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/valuescope.yml:ro
      - ../dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

volumes: {kafka: {}, ingest: {}, prometheus: {}, alertmanager: {}, grafana: {}}
