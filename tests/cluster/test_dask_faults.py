"""A cluster that is missing, incomplete or failing: a job survives it, or says what is wrong."""

import subprocess
import sys
from contextlib import closing

import pytest

from app.compute.cluster import crew_at
from app.compute.cluster.dispatch import DaskCrew
from app.compute.crew import ClusterError, Means
from app.evaluation.tuning import tune
from app.models.context import Context
from app.models.registry import Spec
from tests.support.dask_cluster import DaskCluster
from tests.support.dask_tasks import describe_machine, work_until_cancelled
from tests.support.generated import RULES, matrix, tastes
from tests.support.server import free_port


@pytest.fixture
def cluster(tmp_path):
    with DaskCluster(tmp_path) as started:
        yield started


@pytest.fixture
def crew(cluster):
    with closing(DaskCrew(cluster.address, patience=1)) as connected:
        yield connected


def once_past(share, action):
    """A report that acts the first time that more than this share is done."""
    pending = [action]
    return lambda done: pending.pop()() if done > share and pending else None


def test_a_fit_survives_the_loss_of_any_worker_but_the_last(cluster, crew):
    victim, last = cluster.add_workers(2)
    als, data = Spec(algorithm="als"), matrix(tastes())
    remote = als.train(data, Context(report=once_past(0.3, victim.kill), crew=crew))
    local = als.train(data, Context())
    assert cluster.size() == 1
    assert remote.user_factors.tobytes() == local.user_factors.tobytes()
    assert remote.item_factors.tobytes() == local.item_factors.tobytes()

    with pytest.raises(ClusterError, match="no workers"):
        crew.run(work_until_cancelled, [(0.5,)], Means(report=once_past(0, last.kill)))


def test_a_job_ends_when_the_scheduler_is_lost(cluster, crew):
    cluster.add_workers(1)
    with pytest.raises(ClusterError, match=f"scheduler at {cluster.address}"):
        crew.run(work_until_cancelled, [(0.5,)], Means(report=once_past(0, cluster.scheduler.kill)))


def test_a_worker_of_another_release_is_named(cluster, crew, tmp_path):
    metadata = tmp_path / "other" / "penchant-0.0.1.dist-info" / "METADATA"
    metadata.parent.mkdir(parents=True)
    metadata.write_text("Name: penchant\nVersion: 0.0.1\n")
    cluster.add_workers(1, first_on_path=tmp_path / "other")
    with pytest.raises(ClusterError, match=r"worker at tcp://127.0.0.1:\d+ has Penchant 0.0.1"):
        crew.run(describe_machine, [()], Means())


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{port}", "nonsense://127.0.0.1:{port}"])
def test_an_unreachable_scheduler_fails_the_job_and_not_each_trial(address, monkeypatch):
    monkeypatch.setattr("app.compute.cluster.connection._CONNECT_SECONDS", 0.2)
    context = Context(crew=DaskCrew(address.format(port=free_port())))
    with pytest.raises(ClusterError, match=r"cannot be reached.*PENCHANT_DASK_SCHEDULER"):
        tune(Spec(algorithm="baseline"), tastes(), RULES, context, trials=2)


def test_a_missing_extra_is_named(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("app.compute.cluster.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ClusterError, match=r"distributed is not installed.*\[cluster\]"):
        crew_at("tcp://127.0.0.1:8786")


def test_one_machine_never_imports_dask():
    script = (
        "import sys, app.worker.main, app.compute.cluster as cluster; cluster.crew_at(None);"
        "assert not {'dask', 'distributed'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
