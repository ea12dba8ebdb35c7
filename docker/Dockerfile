# From the project's root: docker build -f docker/Dockerfile -t tidemark .
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
COPY docker/build-packages.txt /tmp/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive xargs -a /tmp/build-packages.txt \
    apt-get install -y --no-install-recommends
WORKDIR /src
COPY . .
RUN cmake --preset release && cmake --build build && docker/gather.sh build/tidemark /image \
 && mkdir -p /owned/tidemark

FROM scratch
COPY --from=build /image/ /
COPY --from=build --chown=65532:65532 /owned/ /var/lib/
LABEL org.opencontainers.image.title="tidemark" \
      org.opencontainers.image.description="Freshness, buckets and merged rows of Hudi and Paimon tables over HTTP"
# This address takes effect with TIDEMARK_TOKEN_FILE or TIDEMARK_NO_AUTH; until then it is loopback.
ENV PATH=/usr/bin \
    TIDEMARK_LISTEN=0.0.0.0:8080 \
    TIDEMARK_LOOPBACK_FALLBACK=true \
    TIDEMARK_STATE=/var/lib/tidemark
USER 65532:65532
VOLUME /var/lib/tidemark
EXPOSE 8080
HEALTHCHECK --interval=15s --timeout=5s --start-period=10s CMD ["/usr/bin/tidemark", "health"]
ENTRYPOINT ["/usr/bin/tidemark"]
CMD ["serve", "/lake"]
