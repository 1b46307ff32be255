"""One JSON object a line, or plain words on a terminal. Libraries' records take the same form."""

import logging
import sys
from typing import Any

import structlog
from pydantic_core import to_json


def configure_logs(level: str) -> None:
    stamps: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,
    ]
    renderer = (
        structlog.dev.ConsoleRenderer(sort_keys=False, repr_native_str=True)
        if sys.stderr.isatty()
        else _as_json
    )
    structlog.configure(
        processors=[*stamps, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=stamps)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)


def _as_json(_logger: object, _level: str, record: Any) -> str:
    return to_json(record, serialize_unknown=True).decode()
