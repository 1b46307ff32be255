"""The job that checks a whole file and then stores it, in short transactions that it can resume."""

from app.compute.ahead import one_ahead
from app.data.batches import EventBatch
from app.db import jobs
from app.db.event_types import register_types
from app.db.ids import ItemMemory
from app.db.writing import store
from app.files.options import ImportOptions
from app.files.staging import StagedFile, stage
from app.files.uploads import Upload
from app.limits import UPLOAD_BYTES
from app.worker.running import RunningJob
from app.worker.workshop import Workshop

# Each takes well under 250 ms, so live writes get their turn.
_BATCH_ROWS = {"ratings": 25_000, "events": 15_000, "items": 4_000}
_CHECKING_SHARE = 0.3
# No file has more rows than this, so its arrivals never mix with those of later writes.
_ARRIVALS = UPLOAD_BYTES


def run_import(shop: Workshop, running: RunningJob) -> None:
    payload = running.job.payload
    upload = Upload(shop.settings.upload_dir, payload["upload"])
    with (
        upload.scratch() as scratch,
        stage(
            upload.file,
            ImportOptions.model_validate(payload["options"]),
            scale=payload["scale"] and tuple(payload["scale"]),
            scratch=scratch,
            rejects=upload.rejects,
            on_progress=lambda done: running.report(_CHECKING_SHARE * done),
        ) as staged,
    ):
        if not payload["dry_run"]:
            _store_all(staged, running)
        result = staged.report.model_dump(mode="json") | {"dry_run": payload["dry_run"]}
    with running.write() as writer:
        if not payload["dry_run"]:
            writer.set_state(imported=writer.state.revision)
        jobs.succeed(writer, running.job, result | {"revision": writer.state.revision})


def _store_all(staged: StagedFile, running: RunningJob) -> None:
    place = running.job.resume_from or _begin(staged, running)
    size, item_size, done = place["batch_rows"], place["item_batch_rows"], place["batches"]
    total, memory = staged.count_batches(size, item_size), ItemMemory()
    with one_ahead(staged.batches(size, done, item_size)) as batches:
        for number, batch in enumerate(batches, done + 1):
            with running.write(resume_from=place | {"batches": number}, crashes=0) as writer:
                store(writer, batch, place["first_arrival"], memory.item_keys)
            running.report(_CHECKING_SHARE + (1 - _CHECKING_SHARE) * number / total)


def _begin(staged: StagedFile, running: RunningJob) -> dict[str, int]:
    """The last chance to cancel or to refuse. From here on the import runs to its end."""
    size = _BATCH_ROWS[staged.report.kind]
    types: dict[str, None] = {}
    if staged.report.kind == "events":
        for batch in staged.batches(size):
            types |= dict.fromkeys(batch.types if isinstance(batch, EventBatch) else ())
            running.report(_CHECKING_SHARE)
    with running.write() as writer:
        register_types(writer, types)
        place = {"batch_rows": size, "item_batch_rows": _BATCH_ROWS["items"], "batches": 0}
        place["first_arrival"] = writer.take("arrival", _ARRIVALS)
        jobs.change(writer, running.job, resume_from=place)
    return place
