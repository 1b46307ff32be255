"""Commits the writes that arrive together in one transaction, and so with one flush to disk."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import fields
from itertools import chain, groupby
from typing import Any

from app.data.batches import Batch
from app.db.transaction import Writer
from app.db.writing import store
from app.errors import InvalidInputError
from app.limits import BATCH_ROWS

_MOST_GATHERING_SECONDS = 0.005


class Committer:
    def __init__(self, write: Callable[[], AbstractContextManager[Writer]]) -> None:
        self._write = write
        self._waiting: list[tuple[Batch, asyncio.Future[int]]] = []
        self._draining: asyncio.Task[None] | None = None

    async def store(self, batch: Batch) -> int:
        """Return a revision that holds the batch, once it is durable."""
        stored: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._waiting.append((batch, stored))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await asyncio.shield(stored)

    async def _drain(self) -> None:
        while self._waiting:
            count = rows = 0
            while count < len(self._waiting) and rows < BATCH_ROWS:
                batch = self._waiting[count][0]
                rows += len(batch if isinstance(batch, list) else batch.users)
                count += 1
            group, self._waiting = self._waiting[:count], self._waiting[count:]
            started = time.perf_counter()
            await self._settle(group)
            if count > 1 or self._waiting:
                # Others are writing too. Letting them gather leaves time for every other request.
                await asyncio.sleep(min(time.perf_counter() - started, _MOST_GATHERING_SECONDS))

    async def _settle(self, group: Sequence[tuple[Batch, asyncio.Future[int]]]) -> None:
        try:
            revision = await asyncio.to_thread(self._commit, [batch for batch, _ in group])
        except Exception as error:
            if isinstance(error, InvalidInputError) and len(group) > 1:
                # One caller's fault must not fail the others.
                for entry in group:
                    await self._settle([entry])
            else:
                for _, stored in group:
                    stored.set_exception(error)
        else:
            for _, stored in group:
                stored.set_result(revision)

    def _commit(self, batches: list[Batch]) -> int:
        with self._write() as writer:
            for _, alike in groupby(sorted(batches, key=lambda b: type(b).__name__), type):
                store(writer, _joined(list(alike)))
        return writer.state.revision


def _joined(batches: list[Any]) -> Batch:
    if isinstance(batches[0], list):
        return list(chain.from_iterable(batches))
    columns: dict[str, Sequence[Any]] = {
        field.name: list(chain.from_iterable(getattr(batch, field.name) for batch in batches))
        for field in fields(batches[0])
    }
    return type(batches[0])(**columns | {"positions": range(len(columns["users"]))})
