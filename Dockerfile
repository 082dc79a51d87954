FROM node:24-trixie-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-trixie-slim
# What common scripts, MCP servers and the sandbox need. npx comes with Node.
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git openssh-client python3 tini \
  && rm -rf /var/lib/apt/lists/*
COPY --from=astral/uv:0.9 /uv /uvx /usr/local/bin/

COPY --from=build /app/package.json /app/slack-manifest.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist/bin /app/dist/bin
COPY --from=build /app/dist/adapters/web/page /app/dist/adapters/web/page
COPY --from=build /app/recipes /app/recipes
COPY --from=build /app/schemas /app/schemas
COPY --from=build /app/adapters/web/static /app/adapters/web/static
RUN ln -s /app/dist/bin/skein.js /usr/local/bin/skein && install -d -o node -g node /data /config

# The user node. Kubernetes can tell only from a number that it is not root.
USER 1000:1000
# Mount skein.yaml, recipes and scripts here, read-only. Scripts write under SKEIN_DATA_DIR.
WORKDIR /config
ENV NODE_ENV=production HOME=/home/node HOST=0.0.0.0 PORT=3000 SKEIN_DATA_DIR=/data
VOLUME /data
EXPOSE 3000
HEALTHCHECK --interval=30s --timeout=5s --start-period=20s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:' + process.env.PORT + '/healthz').then((r) => process.exit(r.ok ? 0 : 1), () => process.exit(1))"]
ENTRYPOINT ["tini", "--", "skein"]
CMD ["start"]
