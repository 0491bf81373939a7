# From the project's folder, with its .env: docker compose -f deploy/compose.yaml up -d --build
name: assistant

services:
  assistant:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: ../.env
    environment: # these win over .env
      ASSISTANT_DATA_DIR: /data
      ASSISTANT_HOST: 0.0.0.0
      ASSISTANT_PORT: "8000"
      ASSISTANT_CONSOLE_HOST: 0.0.0.0
    ports:
      - 127.0.0.1:8000:8000 # events: put your TLS proxy in front, or use Socket Mode
      - 127.0.0.1:8001:8001 # the console, if .env has ASSISTANT_CONSOLE_PORT=8001
    volumes:
      - data:/data
    stop_grace_period: 140s # above ASSISTANT_GRACE_SECONDS, so that paid calls can finish
    restart: unless-stopped
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
