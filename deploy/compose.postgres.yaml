# Two nodes on one PostgreSQL. Add a POSTGRES_PASSWORD to .env, then from the project's folder:
#   docker compose --env-file .env -f deploy/compose.postgres.yaml up -d --build
# The image has no pg_dump, so back up in the database's container: in place of `up -d --build`,
#   exec -T database pg_dump --username assistant --format custom > assistant.dump
name: assistant-nodes

x-node: &node
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      EXTRAS: postgres
  env_file: ../.env
  environment: # these win over .env
    ASSISTANT_DATABASE_URL: postgresql://assistant@database/assistant
    PGPASSWORD: ${POSTGRES_PASSWORD:?add POSTGRES_PASSWORD to .env}
    ASSISTANT_DATA_DIR: /data
    ASSISTANT_HOST: 0.0.0.0
    ASSISTANT_PORT: "8000"
    ASSISTANT_CONSOLE_HOST: 0.0.0.0
  depends_on:
    database:
      condition: service_healthy
  stop_grace_period: 140s # above ASSISTANT_GRACE_SECONDS, so that paid calls can finish
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  node-a:
    <<: *node
    ports:
      - 127.0.0.1:8001:8001 # the console, if .env has ASSISTANT_CONSOLE_PORT=8001
  node-b:
    <<: *node
    ports:
      - 127.0.0.1:8002:8001

  balancer: # Socket Mode needs none, unless the reviewer is on
    image: caddy:2
    configs:
      - source: balancer
        target: /etc/caddy/Caddyfile
    ports:
      - 127.0.0.1:8000:8000 # events: put your TLS proxy in front
    restart: unless-stopped

  database:
    image: postgres:15
    environment:
      POSTGRES_USER: assistant
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?add POSTGRES_PASSWORD to .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=assistant]
      interval: 2s
      retries: 30
    restart: unless-stopped

configs:
  balancer:
    content: |
      {
        admin off
      }
      :8000 {
        reverse_proxy node-a:8000 node-b:8000 {
          lb_try_duration 1s
          health_uri /healthz
          health_interval 1s
          health_timeout 3s
          transport http {
            dial_timeout 500ms
            keepalive 60s
          }
        }
      }

volumes:
  database:
