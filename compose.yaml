# Two replicas on Postgres. Put the tokens and POSTGRES_PASSWORD in .env, and skein.yaml and your recipes in config/.
# See docs/operations.md.
services:
  skein:
    build: .
    env_file: .env
    environment:
      DATABASE_URL: postgres://skein:${POSTGRES_PASSWORD:?set it in .env, to letters and digits}@postgres/skein
      # Over any values in .env that are meant for a run outside Docker.
      HOST: 0.0.0.0
      PORT: 3000
      SKEIN_DATA_DIR: /data
    volumes:
      - ./config:/config:ro
      # Shared, since a session's next turn may run on either replica.
      - sessions:/data
    ports:
      - 127.0.0.1:3000-3001:3000
    depends_on:
      postgres:
        condition: service_healthy
    deploy:
      replicas: 2
    restart: unless-stopped
    # Longer than limits.shutdown_grace.
    stop_grace_period: 165s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: skein
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username skein
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  sessions:
  postgres:
