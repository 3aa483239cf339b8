# Postgres, the worker and the web page. docs/deployment.md gives the steps.
name: student-risk-scorer

x-scorer: &scorer
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-owner: &owner
  SCORER_DATABASE_URL: postgresql://scorer@postgres/scorer
  PGPASSWORD: ${SCORER_OWNER_PASSWORD:?Set it in deploy/.env}

services:
  postgres:
    image: postgres:17
    # A failed statement and its detail can quote a student's row.
    command: postgres -c log_error_verbosity=terse -c log_min_error_statement=panic -c shared_buffers=256MB
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in deploy/.env}
      POSTGRES_INITDB_ARGS: --auth-host=scram-sha-256
      SCORER_OWNER_PASSWORD: ${SCORER_OWNER_PASSWORD:?Set it in deploy/.env}
    volumes:
      - data:/var/lib/postgresql/data
      - ./create-owner.sql:/docker-entrypoint-initdb.d/create-owner.sql:ro
    # For BI tools on this machine.
    ports: ["127.0.0.1:${POSTGRES_PORT:-5433}:5432"]
    shm_size: 256mb
    healthcheck:
      # Over TCP, which the server opens only once it is set up.
      test: [CMD, pg_isready, --quiet, --host, 127.0.0.1]
      interval: 5s
      retries: 24
    restart: unless-stopped

  migrate:
    <<: *scorer
    command: [migrate]
    environment: *owner
    depends_on:
      postgres: {condition: service_healthy}

  worker:
    <<: *scorer
    command: [worker]
    environment:
      <<: *owner
      SCORER_WEBHOOK_URL: ${SCORER_WEBHOOK_URL:-}
      SCORER_NOTIFY_URLS: ${SCORER_NOTIFY_URLS:-}
      SCORER_SMTP_URL: ${SCORER_SMTP_URL:-}
    env_file: [{path: sources.env, required: false}]
    volumes: ["${SCORER_SITE:-./site}:/site:ro"]
    depends_on:
      migrate: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, scorer, status]
      interval: 5m
      start_period: 30m
    stop_grace_period: 1m
    restart: unless-stopped

  web:
    <<: *scorer
    command: [serve, --host, 0.0.0.0]
    environment:
      # People sign in with their own logins, so this service is not given the owner's password.
      SCORER_DATABASE_URL: ${SCORER_WEB_DATABASE_URL:-postgresql://postgres/scorer}
      SCORER_PUBLIC_URL: ${SCORER_PUBLIC_URL:-}
      SCORER_OIDC_ISSUER: ${SCORER_OIDC_ISSUER:-}
      SCORER_OIDC_CLIENT_ID: ${SCORER_OIDC_CLIENT_ID:-}
      SCORER_OIDC_CLIENT_SECRET: ${SCORER_OIDC_CLIENT_SECRET:-}
      SCORER_OIDC_CLAIM: ${SCORER_OIDC_CLAIM:-}
      SCORER_STATE: /home/scorer/state
    volumes: ["sign-ins:/home/scorer"]
    ports: ["127.0.0.1:8050:8050"]
    depends_on:
      migrate: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:8050/healthz')"]
    restart: unless-stopped

volumes:
  data:
  sign-ins:
