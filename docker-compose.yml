# Postgres, the migration step and the service. docs/admin/docker.md has the steps.
name: steadyrank

x-steadyrank: &steadyrank
  build: .
  environment:
    STEADYRANK_DB: postgresql://steadyrank@db/steadyrank
    # Outside the URL, a password needs no escaping.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?Put a password in .env, as docs/admin/docker.md shows}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  db:
    image: postgres:17
    environment:
      POSTGRES_USER: steadyrank
      POSTGRES_DB: steadyrank
      POSTGRES_PASSWORD: *password
    volumes:
      - data:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on the socket before it is done.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, steadyrank, --dbname, steadyrank]
      interval: 2s
      timeout: 5s
      retries: 60
    restart: unless-stopped

  migrate:
    <<: *steadyrank
    command: [db, upgrade]
    depends_on:
      db:
        condition: service_healthy

  service:
    <<: *steadyrank
    command: [serve, --host, 0.0.0.0, --port, "8000", --no-first-token]
    ports:
      - ${STEADYRANK_ADDRESS:-127.0.0.1:8000}:8000
    depends_on:
      migrate:
        condition: service_completed_successfully
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import httpx; httpx.get("http://127.0.0.1:8000/health", trust_env=False).raise_for_status()
      interval: 10s
      timeout: 10s
      start_period: 60s
    stop_grace_period: 40s
    restart: unless-stopped

volumes:
  data:
