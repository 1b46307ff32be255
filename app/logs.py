"""One JSON object a line, or plain words on a terminal. Libraries' records take the same form."""

import logging
import os
import sys
from datetime import UTC, datetime
from typing import Any

import structlog
from pydantic_core import to_json

_STANDARD_ERROR = 2


class _StandardError:
    """One write for each line, so that processes' lines never mix."""

    def msg(self, line: str) -> None:
        try:
            os.write(_STANDARD_ERROR, f"{line}\n".encode(errors="replace"))
        except OSError:
            return  # A log on a full disk must not stop the work that it describes.

    debug = info = warning = error = critical = msg


def configure_logs(level: str) -> None:
    stamps: list[Any] = [_stamp, structlog.processors.format_exc_info]
    renderer = (
        structlog.dev.ConsoleRenderer(sort_keys=False, repr_native_str=True)
        if sys.stderr.isatty()
        else _as_json
    )
    structlog.configure(
        processors=[*stamps, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=_StandardError,
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=stamps)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)


def _stamp(_logger: object, level: str, record: dict[str, Any]) -> dict[str, Any]:
    """The time stays an object, which the renderer writes far faster than Python would."""
    record["level"], record["timestamp"] = level, datetime.now(UTC)
    return record


def _as_json(_logger: object, _level: str, record: Any) -> str:
    return to_json(record, serialize_unknown=True).decode()
