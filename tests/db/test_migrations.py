from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from app.db import models
from app.db.database import Database
from app.db.migrate import migrate
from app.db.tables import metadata
from app.errors import ConflictError, InvalidInputError
from app.settings import Settings


def test_the_migrations_build_the_declared_tables(database):
    with database.read() as reader:
        context = MigrationContext.configure(reader.connection, opts={"compare_type": True})
        assert compare_metadata(context, metadata) == []


def test_migrating_again_changes_nothing(database):
    migrate(database)
    with database.read() as reader:
        found = [(model.name, model.spec.task) for model in models.all_models(reader)]
    assert found == [("ratings", "rating"), ("ranking", "ranking")]


def test_a_database_from_a_newer_release_is_refused(database):
    with database.write() as writer:
        writer.connection.execute(text("UPDATE alembic_version SET version_num = 'later'"))
    with pytest.raises(ConflictError, match="newer Penchant"):
        migrate(database)


def test_writers_on_separate_connections_take_consecutive_revisions(
    database, database_url, tmp_path
):
    def write_some(_):
        with closing(Database(Settings(database_url=database_url, data_dir=tmp_path))) as own:
            for _ in range(20):
                with own.write() as writer:
                    writer.touch("keys")
                yield writer.revision

    with ThreadPoolExecutor(4) as threads:
        revisions = threads.map(lambda number: list(write_some(number)), range(4))
    assert sorted(revision for own in revisions for revision in own) == list(range(1, 81))


@pytest.mark.parametrize("url", ["mysql://ann:secret@db/x", "secret", "sqlite://"])
def test_an_unusable_url_is_refused_without_repeating_it(url):
    with pytest.raises(InvalidInputError, match="PENCHANT_DATABASE_URL") as refusal:
        Database(Settings(database_url=url))
    assert "secret" not in str(refusal.value)
