"""API keys. Only their digests are stored."""

import hashlib
import secrets
from dataclasses import asdict, dataclass

from sqlalchemy import delete, insert, select

from app.answers import Scope
from app.data.timestamps import now_microseconds
from app.db.tables import api_keys
from app.db.transaction import Reader, Writer
from app.errors import NotFoundError


@dataclass(frozen=True)
class ApiKey:
    id: str
    digest: str
    name: str
    scope: Scope
    created_at: int


def digest(secret: bytes) -> str:
    """A key is long and random, so a slow hash would add nothing."""
    return hashlib.sha256(secret).hexdigest()


def all_keys(reader: Reader) -> list[ApiKey]:
    return list(reader.rows(ApiKey, select(api_keys).order_by(api_keys.c.created_at)))


def create(writer: Writer, name: str, scope: Scope) -> tuple[ApiKey, str]:
    """Return the key's record, and its secret, which cannot be read again."""
    secret = f"pk_{secrets.token_urlsafe(32)}"
    key = ApiKey(secrets.token_hex(4), digest(secret.encode()), name, scope, now_microseconds())
    writer.connection.execute(insert(api_keys), asdict(key))
    writer.touch("keys")
    return key, secret


def revoke(writer: Writer, key_id: str) -> ApiKey:
    key = next((key for key in all_keys(writer) if key.id == key_id), None)
    if key is None:
        raise NotFoundError(f"There is no key with the id {key_id!r}. GET /keys lists them")
    writer.connection.execute(delete(api_keys).where(api_keys.c.id == key_id))
    writer.touch("keys")
    return key
