name: penchant

x-program: &program
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 20s

x-penchant: &penchant
  <<: *program
  environment:
    PENCHANT_DATABASE_URL: postgresql://penchant@database/penchant
    PGPASSWORD: ${POSTGRES_PASSWORD:-penchant}
    PENCHANT_API_KEY: ${PENCHANT_API_KEY:-}
    PENCHANT_AUTO_TRAIN: ${PENCHANT_AUTO_TRAIN:-}
    PENCHANT_CORS_ORIGINS: ${PENCHANT_CORS_ORIGINS:-}
    PENCHANT_DASK_SCHEDULER: ${PENCHANT_DASK_SCHEDULER:-}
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

# These run whatever code reaches them, so they get no port, no data and a network of their own.
x-dask: &dask
  <<: *program
  profiles: [cluster]
  networks: [cluster]
  healthcheck:
    disable: true

services:
  # It holds the one published port, so that there can be any number of API containers.
  proxy:
    image: haproxy:3.2-alpine
    restart: unless-stopped
    ports:
      - 127.0.0.1:${PENCHANT_PORT:-8000}:8000
    volumes:
      - ./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    depends_on: [api]

  api:
    <<: *penchant
    command: [penchant, serve, --host, 0.0.0.0, --no-worker, --workers, "${API_PROCESSES:-1}"]

  worker:
    <<: *penchant
    command: [penchant, worker]
    networks: [default, cluster]
    healthcheck:
      # Succeeds while the database can be reached and has this release's schema.
      test: [CMD, penchant, migrate]
      interval: 60s
      start_period: 30s

  # It has no published port.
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

  scheduler:
    <<: *dask
    command: [dask, scheduler, --host, scheduler, --no-dashboard, --dashboard-address, "127.0.0.1:0"]

  # One task at a time, on all of the container's processors and memory.
  dask-worker:
    <<: *dask
    command: >-
      dask worker tcp://scheduler:8786 --nthreads 1 --memory-limit 0 --no-nanny
      --no-dashboard --dashboard-address 127.0.0.1:0
    environment:
      PENCHANT_THREADS: ${PENCHANT_THREADS:-}
    depends_on: [scheduler]

networks:
  cluster:
    internal: true

volumes:
  data:
  database:
