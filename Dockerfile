# The HTTP service, without TensorFlow. This file has not been built: see docs/deployment.md.
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/sclera \
  && /opt/sclera/bin/pip install --no-cache-dir -r /source/requirements-runtime.txt \
  && /opt/sclera/bin/pip install --no-cache-dir --no-deps /source

FROM python:3.11-slim
COPY --from=build /opt/sclera /opt/sclera
ENV PATH="/opt/sclera/bin:$PATH"
RUN useradd --system sclera && install --directory --owner sclera --mode 700 /data
USER sclera
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=30s --timeout=10s \
  CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["sclera-keras", "serve", "--host", "0.0.0.0"]
CMD ["/data/people.db"]
