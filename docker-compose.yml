name: penchant

x-penchant: &penchant
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 20s
  environment:
    PENCHANT_DATABASE_URL: postgresql://penchant@database/penchant
    PGPASSWORD: ${POSTGRES_PASSWORD:-penchant}
    PENCHANT_API_KEY: ${PENCHANT_API_KEY:-}
    PENCHANT_AUTO_TRAIN: ${PENCHANT_AUTO_TRAIN:-}
    PENCHANT_CORS_ORIGINS: ${PENCHANT_CORS_ORIGINS:-}
    PENCHANT_KEEP_VERSIONS: ${PENCHANT_KEEP_VERSIONS:-}
    PENCHANT_LIKE_THRESHOLD: ${PENCHANT_LIKE_THRESHOLD:-}
    PENCHANT_LOG_LEVEL: ${PENCHANT_LOG_LEVEL:-}
    PENCHANT_SCALE: ${PENCHANT_SCALE:-}
    PENCHANT_THREADS: ${PENCHANT_THREADS:-}
  volumes:
    - data:/data
  depends_on:
    database:
      condition: service_healthy

services:
  api:
    <<: *penchant
    command: [penchant, serve, --host, 0.0.0.0, --no-worker, --workers, "${API_PROCESSES:-1}"]
    ports:
      - 127.0.0.1:${PENCHANT_PORT:-8000}:8000

  worker:
    <<: *penchant
    command: [penchant, worker]
    healthcheck:
      # Succeeds while the database can be reached and has this release's schema.
      test: [CMD, penchant, migrate]
      interval: 60s
      start_period: 30s

  # Only the other two services can reach it.
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: penchant
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-penchant}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, penchant]
      interval: 5s
      start_period: 30s

volumes:
  data:
  database:
