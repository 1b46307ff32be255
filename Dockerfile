FROM python:3.11-slim

ENV PATH=/opt/penchant/bin:$PATH \
    NUMBA_CACHE_DIR=/opt/penchant/kernels \
    PENCHANT_DATA_DIR=/data

WORKDIR /src
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY app app
COPY migrations migrations
RUN python -m venv /opt/penchant \
    && pip install --no-cache-dir --constraint requirements.lock '.[cluster]' \
    && penchant compile

# numba must be able to write to its cache, and does on a processor other than the builder's.
RUN useradd --system --uid 10001 penchant \
    && mkdir /data \
    && chown -R penchant /data /opt/penchant/kernels
USER penchant
WORKDIR /data
VOLUME /data

EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=120s \
    CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/ready')"]
CMD ["penchant", "serve", "--host", "0.0.0.0"]
