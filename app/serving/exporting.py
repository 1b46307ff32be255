"""The rows of each export."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from app.compute.pool import Pool
from app.data.batches import Kind
from app.db import feedback, items
from app.db.settled import read_settled
from app.db.transaction import Reader
from app.files.export import ExportFormat, ExportKind, Page, write_table
from app.files.scratch import scratch_folder
from app.serving.listing import Lister
from app.serving.service import Service

_PAGE_ROWS = 2_000
_LISTED_ROWS = 20_000

Rows = Iterable[Sequence[Any]]


def export_table(
    service: Service, kind: Kind, format: ExportFormat, wait: float, check: Callable[[], None]
) -> Generator[bytes]:
    """A file of all rows at one revision. `check` may raise to stop the work."""
    with read_settled(service.database, wait, check) as reader:
        yield from _file(service, kind, _stored_rows(reader, kind), format, check)


def export_lists(
    service: Service,
    lister: Lister,
    active_since: float | None,
    format: ExportFormat,
    check: Callable[[], None],
) -> Generator[bytes]:
    return _file(service, "topn", _listed_rows(lister, active_since, service.pool), format, check)


def _stored_rows(reader: Reader, kind: Kind) -> Rows:
    if kind == "items":
        return (
            (item.id, item.title, list(item.categories), item.available, item.properties)
            for item in items.list_items(reader)
        )
    return chain.from_iterable(feedback.stream_rows(reader, kind))


def _listed_rows(lister: Lister, active_since: float | None, pool: Pool) -> Rows:
    live = lister.live
    accounts = (
        (key, user)
        for key, user in live.mirror.users.accounts()
        if active_since is None
        or (live.mirror.feedback.histories.of(key)["time"] >= active_since).any()
    )
    while block := list(islice(accounts, max(_LISTED_ROWS // lister.rules.n, 1))):
        pages = lister.pages([key for key, _ in block], [()] * len(block), pool)
        for (_, user), (_, page) in zip(block, pages, strict=True):
            for rank, listed in enumerate(page, 1):
                yield user, rank, listed["item"], listed["score"]


def _file(
    service: Service, kind: ExportKind, rows: Rows, format: ExportFormat, check: Callable[[], None]
) -> Generator[bytes]:
    def pages(remaining: Iterator[Sequence[Any]]) -> Iterator[Page]:
        while page := list(islice(remaining, _PAGE_ROWS)):
            check()
            yield page

    with scratch_folder(service.settings.upload_dir) as scratch:
        yield from write_table(kind, pages(iter(rows)), format, scratch)
