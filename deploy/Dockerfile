# From the project's folder: docker build -f deploy/Dockerfile -t assistant .
FROM python:3.15-slim AS build
# For PostgreSQL or MCP: --build-arg EXTRAS=postgres,mcp
ARG EXTRAS=""
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY assistant assistant
COPY migrations migrations
RUN python -m venv /opt/assistant \
 && /opt/assistant/bin/pip install --no-cache-dir -c constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.15-slim
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin assistant \
 && install -d -m 0700 -o assistant -g assistant /data
COPY --from=build /opt/assistant /opt/assistant
# `assistant forget` makes a temporary copy of the database, and /tmp may be in memory.
ENV PATH=/opt/assistant/bin:$PATH \
    ASSISTANT_DATA_DIR=/data \
    SQLITE_TMPDIR=/data \
    ASSISTANT_HOST=0.0.0.0 \
    ASSISTANT_PORT=8000
USER 10001:10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=20s CMD ["python", "-c", \
  "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['ASSISTANT_PORT'])); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["assistant"]
CMD ["serve"]
