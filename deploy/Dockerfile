# From the repository's root: docker build --file deploy/Dockerfile --tag edgewatch .
FROM python:3.12-slim-bookworm AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY edgewatch edgewatch
RUN python -m venv /opt/edgewatch \
    && /opt/edgewatch/bin/pip install --no-cache-dir --constraint constraints.txt ".[postgres,s3]"

FROM python:3.12-slim-bookworm
RUN useradd --uid 10001 --user-group --home-dir /data edgewatch \
    && install --directory --owner edgewatch --group edgewatch --mode 0700 /data
COPY --from=build /opt/edgewatch /opt/edgewatch
ENV PATH=/opt/edgewatch/bin:$PATH \
    EDGEWATCH_DATA_DIR=/data \
    EDGEWATCH_WEB__HOST=0.0.0.0 \
    EDGEWATCH_WEB__PORT=8600 \
    CREDENTIALS_DIRECTORY=/run/secrets \
    XDG_CACHE_HOME=/data/cache
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8600
HEALTHCHECK --start-period=15m CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8600/readyz')"]
ENTRYPOINT ["edgewatch"]
CMD ["run"]
