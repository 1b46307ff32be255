"""Erasing a user: their rows, and every other place that could spell their id."""

import json
import re
from typing import Any

from app.answers import Erasure
from app.data.timestamps import iso_time, now_microseconds
from app.db import jobs, users
from app.db.transaction import Writer
from app.files.escaping import spellings_of
from app.files.uploads import ERASED, erase_from_rejects
from app.serving.service import Service

_LOG_PATIENCE_SECONDS = 1


def erase_user(service: Service, user: str) -> Erasure:
    with service.write() as writer:
        ids, counts = users.erase(writer, user)
        mention = _mention_of([user, *ids])
        _erase_from_imports(writer, mention)
    erase_from_rejects(service.settings.upload_dir, mention)
    service.database.empty_log(_LOG_PATIENCE_SECONDS)
    return {
        "user": user,
        "erased": bool(ids),
        "ratings": counts["ratings"],
        "events": counts["events"],
        "erased_at": iso_time(now_microseconds()),
        "revision": writer.state.revision,
    }


def _mention_of(ids: list[str]) -> re.Pattern[str]:
    """Matches an id as a word of its own, so not the 5 of 4.5; also as CSV or JSON escapes it."""
    spellings = {
        spelling
        for text in ids
        for quoted in (text, text.replace('"', '""'), json.dumps(text)[1:-1])
        for spelling in spellings_of(quoted)
    }
    anyone = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    return re.compile(rf"(?<![^\W_])(?<![\d.]\.)({anyone})(?![^\W_]|\.[\d.])")


def _erase_from_imports(writer: Writer, mention: re.Pattern[str]) -> None:
    """An import's messages quote the cells that it could not read."""

    def without(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: without(member) for name, member in value.items()}
        if isinstance(value, list):
            return [without(element) for element in value]
        return mention.sub(ERASED, value) if isinstance(value, str) else value

    for job in jobs.list_jobs(writer, kind="import"):
        told = {"result": job.result, "error": job.error}
        if (cleaned := without(told)) != told:
            jobs.change(writer, job, **cleaned)
