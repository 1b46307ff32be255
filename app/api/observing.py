"""A request id, a log line and a latency sample for every request; and the other metrics."""

import collections
import os
import re
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import count
from operator import itemgetter

import structlog
from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.data.timestamps import MICROSECONDS, now_microseconds
from app.db import jobs
from app.errors import UnavailableError
from app.serving.service import Service

_LATENCY = Histogram(
    "penchant_request_duration_seconds",
    "The time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 30),
)
_ANSWERS = Counter(
    "penchant_answers",
    "Predictions and lists, by source: model, fresh or fallback.",
    ["model", "source"],
)
_latency_of = cache(_LATENCY.labels)
answers_from = cache(_ANSWERS.labels)

_PLAIN_ID = re.compile(rb"[\w.\-]{1,128}")
_PROBES = frozenset({"/health", "/ready", "/metrics"})


def count_answers(model: str, answers: Iterable[Mapping[str, object]]) -> None:
    for source, number in collections.Counter(map(itemgetter("source"), answers)).items():
        answers_from(model, source).inc(number)


class Observing:
    """Logs name the route, never the query, which holds users' ids."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._log = app, structlog.get_logger().bind()
        self._prefix, self._numbers = secrets.token_hex(4), count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), 499
        scope["request_id"] = request_id = self._request_id(scope)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        finally:
            elapsed = time.perf_counter() - started
            method, route = scope["method"], getattr(scope.get("route"), "path", "other")
            _latency_of(method, route, status).observe(elapsed)
            if route not in _PROBES:
                self._log.info(
                    "Request",
                    method=method,
                    route=route,
                    status=status,
                    ms=int(elapsed * 1e5) / 100,
                    request_id=request_id,
                )

    def _request_id(self, scope: Scope) -> str:
        for name, value in scope["headers"]:
            if name == b"x-request-id" and _PLAIN_ID.fullmatch(value):
                return value.decode()
        return f"{self._prefix}-{next(self._numbers)}"


class _ServiceCollector(Collector):
    """Read from the database at each scrape, and so the same on every process."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        ages = GaugeMetricFamily(
            "penchant_snapshot_age_seconds", "Since the live version's cut-off.", labels=["model"]
        )
        for name, live in self._service.models.by_name.items():
            if live and live.version:
                ages.add_metric(
                    [name], (now_microseconds() - live.version.cutoff_at) / MICROSECONDS
                )
        yield ages
        try:
            with self._service.database.read() as reader:
                counts = jobs.count_by_outcome(reader)
        except UnavailableError:
            counts = None
        yield GaugeMetricFamily("penchant_database_up", "1 if it answers.", counts is not None)
        if counts is not None:
            queued = sum(number for _, status, number in counts if status == "queued")
            yield GaugeMetricFamily("penchant_queue_depth", "Jobs that wait for a worker.", queued)
            outcomes = GaugeMetricFamily(
                "penchant_jobs", "The jobs of the last week.", labels=["kind", "status"]
            )
            for kind, status, number in counts:
                outcomes.add_metric([kind, status], number)
            yield outcomes


def render_metrics(service: Service) -> bytes:
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    registry.register(_ServiceCollector(service))
    return generate_latest(registry)
