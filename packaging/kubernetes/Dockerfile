# Build it in the folder that holds the .deb from scripts/package.
FROM debian:12-slim
COPY sonde_*.deb /tmp/
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates /tmp/sonde_*.deb \
    && rm -rf /tmp/sonde_*.deb /var/lib/apt/lists/*
ENTRYPOINT ["sonde"]
