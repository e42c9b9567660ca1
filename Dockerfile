FROM python:3.13-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
# The dependencies first, so that a change to the source leaves their layer as it is.
COPY requirements.lock ./
RUN python -m venv /opt/closs \
 && /opt/closs/bin/pip install --no-deps --only-binary :all: -r requirements.lock
COPY pyproject.toml README.md LICENSE ./
COPY service service
RUN /opt/closs/bin/pip install --no-deps . && /opt/closs/bin/pip check

FROM python:3.13-slim
RUN useradd --uid 10001 --create-home --home-dir /data closs
COPY --from=build /opt/closs /opt/closs
# All that closs writes goes under /data: the job store, and the caches of Numba and Matplotlib.
ENV PATH=/opt/closs/bin:$PATH HOME=/data XDG_DATA_HOME=/data
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=30s \
  CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["closs"]
CMD ["serve", "--host", "0.0.0.0"]
