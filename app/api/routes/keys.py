"""/keys"""

from typing import Annotated

from fastapi import Path
from pydantic import Field

from app import answers
from app.api.fields import Id, Strict
from app.api.route import Routes, TheService
from app.data.timestamps import iso_time
from app.db import keys

routes = Routes("Keys")


class KeyRequest(Strict):
    name: Id = Field("unnamed", description="What the key is for.")
    scope: answers.Scope = Field("read", description="Each includes the ones before it.")


def _describe(key: keys.ApiKey) -> answers.KeyInfo:
    created_at = iso_time(key.created_at)
    return {"id": key.id, "name": key.name, "scope": key.scope, "created_at": created_at}


@routes.add("POST /keys", "admin", body={"name": "storefront", "scope": "write"})
def create_key(service: TheService, body: KeyRequest) -> answers.NewKey:
    """Make a key. This is the only time that it is shown."""
    with service.write() as writer:
        key, secret = keys.create(writer, body.name, body.scope)
    return {**_describe(key), "key": secret}


@routes.add("GET /keys", "admin")
def list_keys(service: TheService) -> list[answers.KeyInfo]:
    """The keys that have been made, without their secrets."""
    with service.database.read() as reader:
        return list(map(_describe, keys.all_keys(reader)))


@routes.add("DELETE /keys/{key_id}", "admin", example="/keys/1f3a9c07")
def revoke_key(service: TheService, key_id: Annotated[str, Path(max_length=64)]) -> answers.KeyInfo:
    """Revoke a key, on every process within a second."""
    with service.write() as writer:
        return _describe(keys.revoke(writer, key_id))
