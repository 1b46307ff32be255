"""The versions that training has made."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import ColumnElement, delete, insert, select, update

from app.db.tables import versions
from app.db.transaction import Reader, Writer


@dataclass(frozen=True)
class Version:
    model_key: int
    number: int
    algorithm: str
    params: dict[str, Any]
    stand_in: bool  # a quick algorithm's, serving until the model's own has trained
    snapshot: str
    # The data cut-off.
    revision: int
    last_arrival: int
    cutoff_at: int
    created_at: int
    summary: dict[str, Any]  # sizes and timings
    details: dict[str, Any]
    validation: dict[str, Any] | None
    held_back: str | None


def of_model(reader: Reader, model_key: int) -> list[Version]:
    """Newest first."""
    query = select(versions).where(versions.c.model_key == model_key)
    return list(reader.rows(Version, query.order_by(versions.c.number.desc())))


def snapshots_in_use(reader: Reader) -> set[str]:
    names = set(reader.connection.scalars(select(versions.c.snapshot)))
    return names | {reader.state.checkpoint} if reader.state.checkpoint else names


def add(writer: Writer, version: Version) -> None:
    writer.connection.execute(insert(versions), asdict(version))


def release(writer: Writer, version: Version) -> None:
    writer.connection.execute(update(versions).where(_is(version)), {"held_back": None})


def remove(writer: Writer, unwanted: Iterable[Version]) -> list[str]:
    """Delete versions, and return their snapshots, to be removed after the commit."""
    snapshots = []
    for version in unwanted:
        writer.connection.execute(delete(versions).where(_is(version)))
        snapshots.append(version.snapshot)
    return snapshots


def _is(version: Version) -> ColumnElement[bool]:
    return (versions.c.model_key == version.model_key) & (versions.c.number == version.number)
