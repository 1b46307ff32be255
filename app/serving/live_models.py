"""The version of each model that this process serves."""

import math
import threading
from contextlib import suppress

import structlog
from cachetools import TTLCache

from app.db import jobs, models, versions
from app.db.database import Database
from app.db.models import ModelRow
from app.db.versions import Version
from app.errors import SnapshotError, TooManyJobsError, UnavailableError
from app.serving.mirror import Mirror
from app.serving.viewer import LiveModel
from app.serving.warming import warm_model
from app.snapshots.shelf import Shelf

log = structlog.get_logger()

# After this long, a version that failed to load is tried again. Nor is its replacement asked for
# more often, or a process that cannot see the snapshot folder would keep the worker busy.
_RETRY_SECONDS = 60


class LiveModels:
    def __init__(self, database: Database, shelf: Shelf, mirror: Mirror) -> None:
        # Every registered model. Replaced whole, so that a request sees one version throughout.
        self.by_name: dict[str, LiveModel | None] = {}
        self._database, self._shelf, self._mirror = database, shelf, mirror
        self._models_changed = -1
        self._unreadable: TTLCache[str, bool] = TTLCache(math.inf, _RETRY_SECONDS)
        self._repairing: TTLCache[int, bool] = TTLCache(math.inf, _RETRY_SECONDS)
        self._lock = threading.Lock()

    @property
    def loaded(self) -> bool:
        return self._models_changed >= 0

    def refresh(self) -> None:
        """Serve what the database now says, loading and warming new versions first."""
        with self._lock:
            with self._database.read() as reader:
                changed = reader.state.models_changed
                if changed == self._models_changed and not self._unreadable.expire():
                    return
                stored = [(m, versions.of_model(reader, m.key)) for m in models.all_models(reader)]
            # A version must not know of users or items that the mirror does not.
            self._mirror.catch_up()
            self.by_name = {model.name: self._choose(model, kept) for model, kept in stored}
            self._models_changed = changed
            damaged = [model for model, _ in stored if self._needs_repair(model)]
            self._repairing.update((model.key, True) for model in damaged)
        # Serving must not wait for a write. The next try at loading asks again.
        for model in damaged:
            with suppress(TooManyJobsError, UnavailableError), self._database.write() as writer:
                jobs.enqueue_training(writer, model.name, jobs.Priority.REQUESTED)

    def _needs_repair(self, model: ModelRow) -> bool:
        """A newer version may serve in place of a pinned one, which no training would restore."""
        live = self.by_name[model.name]
        serving = live.version.number if live and live.version else 0
        return serving < (model.live_version or 0) and model.key not in self._repairing

    def _choose(self, model: ModelRow, kept: list[Version]) -> LiveModel | None:
        """The live version or, if its snapshot is lost, the newest good one."""
        wanted = [version for version in kept if version.number == model.live_version]
        others = [version for version in kept if not version.held_back and version not in wanted]
        return self._first_readable(model, wanted + others) if wanted else None

    def _first_readable(self, model: ModelRow, candidates: list[Version]) -> LiveModel | None:
        current = self.by_name.get(model.name)
        for version in candidates:
            if current and current.version and current.version.snapshot == version.snapshot:
                return current
            if version.snapshot not in self._unreadable:
                try:
                    return self._load(model, version)
                except Exception as error:
                    # Whatever is wrong with one version, the other models must be served.
                    log.error(
                        str(error),
                        model=model.name,
                        version=version.number,
                        exc_info=not isinstance(error, SnapshotError),
                    )
                    self._unreadable[version.snapshot] = True
        return None

    def _load(self, model: ModelRow, version: Version) -> LiveModel:
        recommender = self._shelf.load(version.snapshot).recommender
        warm_model(recommender)
        log.info("Serving", model=model.name, version=version.number, algorithm=version.algorithm)
        return LiveModel(model.name, version, recommender, self._mirror)
