"""A background thread that outlives the failures of its work."""

import threading
from collections.abc import Callable

import structlog

from app.errors import UnavailableError

log = structlog.get_logger()

_RETRY_SECONDS = 1


class Repeating(threading.Thread):
    def __init__(
        self, step: Callable[[], bool | None], pause_seconds: float, stopping: threading.Event
    ) -> None:
        """A step that returns True has more to do, and is called again without a pause."""
        super().__init__(daemon=True)
        self._step, self._pause_seconds, self._stopping = step, pause_seconds, stopping

    def run(self) -> None:
        last_failure = None
        while not self._stopping.is_set():
            try:
                pause = 0 if self._step() else self._pause_seconds
                last_failure = None
            except Exception as error:
                # An outage is logged once, not on every retry.
                if type(error) is not last_failure:
                    log.error(str(error), exc_info=not isinstance(error, UnavailableError))
                pause, last_failure = _RETRY_SECONDS, type(error)
            self._stopping.wait(pause)
