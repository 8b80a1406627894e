# conform, with what most servers need. With no RUN, one machine builds it for every platform.
FROM docker.io/library/node:22-bookworm-slim AS node
FROM docker.io/astral/uv:0.12.21 AS uv

FROM docker.io/library/python:3.12-slim-bookworm
ARG TARGETARCH
COPY --from=node /usr/local /usr/local
COPY --from=uv /uv /uvx /usr/local/bin/
COPY --chmod=755 linux-$TARGETARCH/conform /usr/local/bin/
# It runs as the caller's user, who has no home here.
ENV HOME=/var/tmp
ENTRYPOINT ["conform"]
