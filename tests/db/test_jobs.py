import pytest

from app.db import jobs, leases
from app.db.jobs import Priority
from app.errors import ConflictError, TooManyJobsError


def claim(database, *kinds):
    with database.write() as writer:
        return leases.claim(writer, kinds)


def test_a_model_has_one_queued_training_and_a_request_hurries_it(database):
    with database.write() as writer:
        first = jobs.enqueue_training(writer, "ratings", Priority.AUTOMATIC)
        second = jobs.enqueue_training(writer, "ranking", Priority.AUTOMATIC)
        assert jobs.enqueue_training(writer, "ranking", Priority.REQUESTED).id == second.id
    assert [claim(database, "train").id for _ in range(2)] == [second.id, first.id]


def test_imports_and_one_models_jobs_run_one_at_a_time(database):
    with database.write() as writer:
        for kind, model in [("import", None)] * 2 + [("train", "ratings"), ("tune", "ratings")]:
            jobs.enqueue(writer, kind, {}, model)
    claimed = [claim(database, "import", "train", "tune") for _ in range(3)]
    assert [job and job.id for job in claimed] == [1, 3, None]


def test_a_worker_whose_lease_was_taken_is_fenced_out(database):
    with database.write() as writer:
        jobs.enqueue(writer, "compare", {})
    paused = claim(database, "compare")
    assert claim(database, "compare") is None
    with database.write() as writer:
        jobs.change(writer, paused, leased_until=0)
    taker = claim(database, "compare")
    assert (taker.attempt, taker.crashes) == (2, 1)
    with pytest.raises(leases.LeaseLostError), database.write() as writer:
        leases.renew(writer, paused)


def test_an_import_that_is_storing_cannot_be_cancelled(database):
    with database.write() as writer:
        jobs.change(writer, jobs.enqueue(writer, "import", {}), resume_from={"batches": 0})
        assert leases.import_is_storing(writer)
        with pytest.raises(ConflictError):
            jobs.cancel(writer, jobs.get(writer, 1))


def test_the_queue_is_bounded(database, monkeypatch):
    monkeypatch.setattr(jobs, "QUEUED_JOBS", 1)
    with database.write() as writer:
        jobs.enqueue(writer, "compare", {})
        with pytest.raises(TooManyJobsError):
            jobs.enqueue(writer, "compare", {})
