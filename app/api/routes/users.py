"""/users"""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from app import answers
from app.api.fields import Id, Strict
from app.api.route import Routes, TheService
from app.api.routes.feedback import describe_rows
from app.db import feedback, users
from app.errors import NotFoundError
from app.serving.erasure import erase_user

routes = Routes("Users")


class OneUser(Strict):
    user: Id


class MergeRequest(Strict):
    guest: Id = Field(alias="from")
    into: Id


@routes.add("GET /users", "read", example="/users?user=1")
def get_user(service: TheService, query: Annotated[OneUser, Query()]) -> answers.UserRecord:
    """All that is held on a user. `aliases` are the guest ids that were merged into them."""
    with service.database.read() as reader:
        names = users.ids_of_account(reader, query.user).values()
        if not names:
            raise NotFoundError("user: Nothing is held on this user")
        own = feedback.Selector(user=query.user)
        return {
            "user": next(name.id for name in names if not name.is_alias),
            "aliases": [name.id for name in names if name.is_alias],
            "ratings": describe_rows("ratings", feedback.list_rows(reader, "ratings", own, None)),
            "events": describe_rows("events", feedback.list_rows(reader, "events", own, None)),
        }


@routes.add("POST /users/merge", "write", body={"from": "guest-41", "into": "ann"})
def merge_users(service: TheService, body: MergeRequest) -> answers.Merged:
    """Move a guest's history, and later writes under that id, to an account. Safe to repeat."""
    with service.write() as writer:
        moved = users.merge(writer, body.guest, body.into)
    return {
        "user": body.into,
        "ratings": moved["ratings"],
        "events": moved["events"],
        "revision": writer.state.revision,
    }


@routes.add("DELETE /users", "write", example="/users?user=ann")
def delete_user(service: TheService, query: Annotated[OneUser, Query()]) -> answers.Erasure:
    """Erase a user, their guest ids and all their rows. Safe to repeat."""
    return erase_user(service, query.user)
