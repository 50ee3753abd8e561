FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md ./
COPY service service
RUN python -m venv /opt/quadwatch \
    && /opt/quadwatch/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 quadwatch \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/quadwatch --no-create-home quadwatch \
    && install -d -o 10001 -g 10001 -m 700 /var/lib/quadwatch
COPY --from=build /opt/quadwatch /opt/quadwatch
# The cache holds the compiled kernel, which is built for this machine's processor at the first start.
ENV PATH=/opt/quadwatch/bin:$PATH \
    QUADWATCH_DATA_DIR=/var/lib/quadwatch/data \
    QUADWATCH_LISTEN=0.0.0.0:9883 \
    XDG_CACHE_HOME=/var/lib/quadwatch/cache
USER 10001:10001
VOLUME /var/lib/quadwatch
EXPOSE 9883
HEALTHCHECK --interval=10s --timeout=5s --start-period=2m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 9883); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["quadwatch", "run"]
