"""Brings a database, new or old, to the schema of this release."""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import func, select

from app.db.database import Database
from app.errors import ConflictError

_ADVISORY_LOCK = 0x70656E63


def migrate(database: Database, revision: str = "head") -> None:
    """Any number of processes may call this at once."""
    config = _config()
    with database.exclusive() as connection, connection.begin():
        if not database.is_sqlite:
            connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, revision)
        except CommandError as error:
            raise ConflictError(
                f"This database is from a newer Penchant, or is not Penchant's ({error})"
            ) from error


def known_revisions() -> set[str]:
    return {script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()}


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(files("app.migrations")).replace("%", "%%"))
    return config
