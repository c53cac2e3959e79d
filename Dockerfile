FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built

# Node.js is for the agents, and Python for the scripts of packs.
FROM node:22-bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git python3 \
    && rm -rf /var/lib/apt/lists/*

# Give an empty value for an image that runs only offline checks.
ARG AGENTS="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3"
RUN if [ -n "$AGENTS" ]; then npm install --global --no-audit --no-fund $AGENTS && npm cache clean --force; fi

COPY --from=build /built/bin/skillgate /usr/local/bin/skillgate

# The store and the reports go here, so that /pack can be read-only.
RUN install --directory --owner node --group node /project
WORKDIR /project
# The image's `node` user, by number so that Kubernetes can tell that it is not root.
USER 1000:1000

ENTRYPOINT ["skillgate"]
CMD ["check", "/pack"]
