"""Work on a healthy cluster, against the same work on one machine."""

import gc
import os
import pickle
from contextlib import closing
from dataclasses import replace

import pytest

from app.compute.cluster.dispatch import DaskCrew
from app.data.splits import Split
from app.errors import NoDataError, TrainingError
from app.evaluation.comparison import compare
from app.evaluation.tuning import tune
from app.models.blends.members import fit_members
from app.models.context import Context
from app.models.losses import recorded_losses
from app.models.registry import Spec
from app.snapshots.encoding import encode
from tests.support.dask_cluster import DaskCluster
from tests.support.dask_tasks import describe_machine, fail, work_until_cancelled
from tests.support.generated import EVENT, RULES, as_csv, matrix, tastes
from tests.support.server import Server, eventually

RATINGS, EVENTS = tastes(), tastes(kind=EVENT)
WORKER_MEMORY = 2**31


def spec(algorithm, *members, **params):
    if members:
        params["members"] = [{"algorithm": member} for member in members]
    return Spec(algorithm=algorithm, params=params)


def trained(wanted, context):
    """Every bit of the model, and the losses that its version would show."""
    with recorded_losses() as losses:
        model = wanted.train(matrix(RATINGS if wanted.task == "rating" else EVENTS), context)
    tree, arrays = encode(model)
    return tree, [array.tobytes() for array in arrays], losses


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("dask")) as started:
        started.add_workers(2, WORKER_MEMORY)
        yield started


@pytest.fixture
def crew(cluster):
    with closing(DaskCrew(cluster.address)) as connected:
        gc.disable()  # The cluster's memory must come free without a collection.
        yield connected
        gc.enable()


@pytest.mark.parametrize(
    "wanted",
    [
        spec("als", epochs=5),
        spec("implicit_als", epochs=3, frequency_scaling=0.5),
        spec("linear_blend", "als", "bias_svd", "baseline"),
        spec("ranking_blend", "implicit_als", "popular"),
        spec("auto_rating", effort=0.1),
    ],
    ids=lambda wanted: wanted.algorithm,
)
def test_a_model_is_the_same_to_the_bit(cluster, crew, wanted):
    before = cluster.tasks_run()
    assert trained(wanted, Context(crew=crew)) == trained(wanted, Context())
    assert cluster.tasks_run() != before
    eventually(cluster.is_idle)


def test_a_search_is_the_same(crew):
    remote, local = (
        tune(spec("popular"), EVENTS, RULES, context, trials=9)
        for context in (Context(crew=crew), Context())
    )
    assert remote == local
    assert {trial.status for trial in remote.trials} == {"complete", "pruned"}


def test_a_leaderboard_is_the_same(crew):
    entries = {"als": spec("als"), "base": spec("baseline")}
    entries["wild"] = spec("bias_svd", learning_rate=10.0)
    split = Split(method="kfold", folds=3)
    remote, local = (
        compare(entries, RATINGS, RULES, split, 5, context).model_dump(
            exclude={"entries": {"__all__": {"fit_seconds"}}}
        )
        for context in (Context(crew=crew), Context())
    )
    assert remote == local
    assert "diverged" in remote["entries"][-1]["error"]


@pytest.mark.parametrize("algorithm", ["als", "implicit_als"])
def test_each_worker_gets_its_rows_once(cluster, crew, algorithm):
    data, sent, share = matrix(tastes(400, 400, 300)), [], crew.share

    def measured(value, machine=None):
        sent.append((machine, len(pickle.dumps(value))))
        return share(value, machine)

    def moved():
        """The bytes that workers have fetched from each other."""
        logs = cluster.client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
        return sum(transfer["total"] for log in logs.values() for transfer in log)

    crew.share, before = measured, moved()
    spec(algorithm, epochs=5).train(data, Context(crew=crew))
    placed = [sum(size for home, size in sent if home == one) for one in cluster.client.nthreads()]
    # Both sides' columns and values; als adds weights, with its probe left out and put back.
    once = 2 * len(data) * (16 if algorithm == "als" else 8)
    assert placed == pytest.approx([once / 2] * 2, rel=0.05)
    broadcast = [size for home, size in sent if home is None]
    assert len(broadcast) == 2 * 5
    assert moved() - before == pytest.approx(sum(broadcast), rel=0.05)


def test_a_task_runs_elsewhere_with_serial_blas_and_no_cluster_of_its_own(crew):
    [machine] = crew.run(describe_machine, [()], Context())
    assert machine.pop("pid") != os.getpid()
    assert machine == {"blas": {1}, "nested": False}


@pytest.mark.parametrize("error", [NoDataError("No rows"), MemoryError("Full"), OSError("Gone")])
def test_an_error_keeps_its_type_and_message(crew, error):
    with pytest.raises(type(error), match=f"^{error}$"):
        crew.run(fail, [(error,)], Context())


def test_members_are_held_to_the_memory_of_the_machine_that_fits_them(crew):
    blend, data = spec("linear_blend", "als", "bias_svd"), matrix(RATINGS)
    too_little = blend.definition.memory(data, blend.parsed) - 1
    with pytest.raises(TrainingError, match="memory"):
        blend.train(data, Context(memory=too_little))
    blend.train(data, Context(memory=too_little, crew=crew))

    wide = replace(data, n_users=WORKER_MEMORY // 200)
    with pytest.raises(TrainingError, match=r"memory and 1,\d{3} MB are free"):
        fit_members(wide, [spec("als")], Context(crew=crew))


def test_progress_comes_back_and_cancelling_stops_the_tasks(cluster, crew):
    def cancel_when_both_have_reported(done):
        if done == 0.5:
            raise InterruptedError

    context = Context(report=cancel_when_both_have_reported, crew=crew)
    with pytest.raises(InterruptedError):
        context.run_tasks(work_until_cancelled, [(0.25,), (0.75,)])
    eventually(cluster.is_idle)


def test_a_service_trains_on_the_cluster_and_cancels_there(cluster, tmp_path):
    server = Server(tmp_path, dask_scheduler=cluster.address)
    server.environment["PYTHONPATH"] = cluster.python_path
    with server:
        server.import_text(as_csv(RATINGS))
        before = cluster.tasks_run()
        assert server.train("ratings", "als", epochs=2)["live"]
        assert all(count > before[worker] for worker, count in cluster.tasks_run().items())
        assert server.get("/predict", user=1, item=1)["source"] == "model"

        eventually(cluster.is_idle)
        server.put("/models/slow", {"algorithm": "baseline"})
        job = server.post("/models/slow/tune", {"trials": 500})
        eventually(lambda: server.get(f"/jobs/{job['id']}")["progress"] > 0)
        server.post(f"/jobs/{job['id']}/cancel")
        assert server.get(f"/jobs/{job['id']}", wait=60)["status"] == "cancelled"
        eventually(cluster.is_idle)
