# Two servers on one PostgreSQL, behind Caddy for TLS. This file has not been run: see docs/deployment.md.
services:
  proxy:
    image: caddy:2
    environment:
      SITE: ${SITE:-localhost}
    ports: ["80:80", "443:443"]
    configs:
      - source: caddyfile
        target: /etc/caddy/Caddyfile
    volumes: ["certificates:/data"]
    depends_on: [service]
    restart: unless-stopped

  service:
    build: .
    command: ["postgresql://sclera@database/eyes"]
    environment:
      PGPASSWORD: ${PGPASSWORD:?}
      SCLERA_KERAS_ADMIN_TOKEN: ${SCLERA_KERAS_ADMIN_TOKEN:?}
      SCLERA_KERAS_VERIFY_TOKEN: ${SCLERA_KERAS_VERIFY_TOKEN:-}
    deploy:
      replicas: 2
    depends_on:
      database:
        condition: service_healthy
    read_only: true
    tmpfs: [/tmp]
    stop_grace_period: 90s
    restart: unless-stopped

  database:
    image: postgres:17
    environment:
      POSTGRES_DB: eyes
      POSTGRES_PASSWORD: ${PGPASSWORD:?}
    configs:
      - source: role
        target: /docker-entrypoint-initdb.d/role.sql
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "sclera", "--dbname", "eyes"]
      interval: 3s
      retries: 20
    volumes: ["gallery:/var/lib/postgresql/data"]
    restart: unless-stopped

configs:
  # The service's role owns one schema. The superuser then loses the password, and can log in only inside the container.
  role:
    content: |
      \getenv password POSTGRES_PASSWORD
      CREATE ROLE sclera LOGIN PASSWORD :'password';
      CREATE SCHEMA sclera_keras AUTHORIZATION sclera;
      ALTER ROLE postgres PASSWORD NULL;
  caddyfile:
    content: |
      {$$SITE} {
        reverse_proxy {
          dynamic a service 8000
          lb_policy least_conn
          lb_try_duration 5s
        }
      }

volumes:
  certificates:
  gallery:
