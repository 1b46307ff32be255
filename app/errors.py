"""Errors whose message is for the user: it names the cause and, where there is one, the cure."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic_core import ErrorDetails

_SHOWN_FAULTS = 5


class PenchantError(Exception):
    """The root of every expected failure."""


class InvalidInputError(PenchantError, ValueError):
    """A value, a row or a file is wrong."""


class TooLargeError(PenchantError):
    """The input passes a stated limit."""


class TooManyJobsError(PenchantError):
    """The job queue is full."""


class UnauthorizedError(PenchantError):
    """The request has no valid key."""


class ForbiddenError(PenchantError):
    """The request's key or origin does not allow it."""


class NotFoundError(PenchantError):
    """The named model, version or job does not exist."""


class ConflictError(PenchantError):
    """The request is sound, but the present state does not allow it."""


class UnavailableError(PenchantError):
    """The database cannot be used just now; the same call may work later."""


class DiskFullError(UnavailableError):
    """There is no room to write."""

    def __init__(self, message: str = "The disk is full. Make room on it, and try again") -> None:
        super().__init__(message)


class TrainingError(PenchantError):
    """A model could not be fitted."""


class NoDataError(TrainingError):
    """There are no rows that this model could learn from."""


class SnapshotError(PenchantError):
    """A snapshot is missing, damaged or of another format."""


@contextmanager
def full_disk_named() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFullError from error
        raise


def describe_faults(faults: list[ErrorDetails]) -> str:
    """Put pydantic's findings into one line, as `[2].rating: Input should be a finite number`."""
    lines = []
    for fault in faults[:_SHOWN_FAULTS]:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"])
        place = "".join(steps).removeprefix(".")
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            cause = "Unknown name; check its spelling"
        elif fault["type"] == "string_pattern_mismatch":
            cause = f"It has a character that is not allowed there. {cause}"
        lines.append(f"{place}: {cause}" if place else cause)
    if len(faults) > _SHOWN_FAULTS:
        lines.append(f"and {len(faults) - _SHOWN_FAULTS} more")
    return "; ".join(lines)
