from contextlib import ExitStack, closing

import pytest
from hypothesis import settings

from app.compute.resources import keep_blas_serial
from app.db.database import Database
from app.db.migrate import migrate
from app.settings import Settings
from tests.support.postgres import Cluster, find_programs
from tests.support.programs import require
from tests.support.server import Server

# Compiling a kernel would pass any deadline.
settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")
keep_blas_serial()


def pytest_addoption(parser):
    faults = parser.getgroup("faults")
    faults.addoption("--kills", type=int, default=4, help="Kills on each database.")
    faults.addoption("--kill-seed", type=int, default=0, help="Chooses the victims and moments.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A module's tests stay on one process, where they share its servers."""
    for item in items:
        if item.get_closest_marker("xdist_group") is None:
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))


@pytest.fixture(scope="session")
def postgres():
    cluster = Cluster(
        require(find_programs(), "PostgreSQL is not installed: only SQLite is tested")
    )
    cluster.start()
    yield cluster
    cluster.destroy()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """Of an empty database; None stands for the default SQLite file."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_database()
    return None


@pytest.fixture
def database(database_url, tmp_path):
    with closing(Database(Settings(database_url=database_url, data_dir=tmp_path))) as opened:
        migrate(opened)
        yield opened


@pytest.fixture
def serve(tmp_path):
    """Starts servers, which share a data folder and stop when the test ends."""
    with ExitStack() as stack:
        yield lambda *arguments, **given: stack.enter_context(Server(tmp_path, *arguments, **given))


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    """A server that a module's tests share."""
    with Server(tmp_path_factory.mktemp("empty")) as server:
        yield server


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    """A shared server with the demo data, whose default models are quick ones, trained."""
    with Server(tmp_path_factory.mktemp("films"), "--demo") as server:
        server.train("ratings", "bias_svd")
        server.train("ranking", "implicit_als")
        yield server
