from contextlib import ExitStack, closing

import pytest

from app.db.database import Database
from app.settings import Settings


@pytest.fixture
def temp_dir(tmp_path, monkeypatch):
    """The temporary folder of the processes that the test starts."""
    folder = tmp_path / "temp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def connect():
    """Opens a server's database."""
    with ExitStack() as stack:

        def opened(server):
            url = server.environment.get("PENCHANT_DATABASE_URL")
            settings = Settings(data_dir=server.data_dir, database_url=url)
            return stack.enter_context(closing(Database(settings)))

        yield opened
