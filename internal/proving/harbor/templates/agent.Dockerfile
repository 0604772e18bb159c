FROM debian:bookworm-slim
# Tools to read evidence with, and those that Harbor's agents expect.
RUN apt-get update && apt-get install --yes --no-install-recommends asciinema binutils bzip2 ca-certificates curl file gawk jq less procps python3 sleuthkit tmux unzip xxd xz-utils zstd && rm -rf /var/lib/apt/lists/*

COPY host.tar.gz case.tar.gz /tmp/
RUN mkdir -p /app {{.Evidence}}/.case
# A rootless build may be unable to set the owners. The bodyfile has them either way.
RUN tar -xzpf /tmp/host.tar.gz -C {{.Evidence}} --numeric-owner 2>/dev/null || tar -xzpf /tmp/host.tar.gz -C {{.Evidence}} --no-same-owner
RUN tar -xzf /tmp/case.tar.gz -C {{.Evidence}}/.case && rm /tmp/host.tar.gz /tmp/case.tar.gz
WORKDIR /app
