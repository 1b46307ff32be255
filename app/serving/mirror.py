"""All that scoring needs from the database, in memory."""

import threading

from app.db import feed, items, keys, users
from app.db.database import Database
from app.db.transaction import Reader
from app.errors import UnavailableError
from app.serving.catalogue import Catalogue
from app.serving.directory import Directory
from app.serving.feedback_mirror import FeedbackMirror
from app.snapshots.shelf import Shelf


class Mirror:
    def __init__(self, database: Database, shelf: Shelf) -> None:
        self.revision = -1
        self.stale = False  # the last attempt to catch up failed
        self.users = Directory()
        self.catalogue = Catalogue()
        self.feedback = FeedbackMirror(shelf)
        self.api_keys: dict[str, keys.ApiKey] = {}  # by digest
        self._database = database
        self._lock = threading.Lock()

    def catch_up(self) -> None:
        """Reflect every write that was committed before this call."""
        try:
            with self._lock, self._database.read() as reader:
                self._follow_names(reader)
                self.feedback.catch_up(reader)
                if reader.state.keys_changed > self.revision:
                    self.api_keys = {key.digest: key for key in keys.all_keys(reader)}
                self.revision = reader.state.revision
        except UnavailableError:
            self.stale = True
            raise
        self.stale = False

    def _follow_names(self, reader: Reader) -> None:
        directory, catalogue, since = self.users, self.catalogue, self.revision
        if since < reader.state.pruned:
            directory, catalogue, since = Directory(), Catalogue(), -1
        removed_users, removed_items = feed.removed_since(reader, since)
        if reader.state.users_changed > since:
            directory.apply(removed_users, users.changed_since(reader, since))
        if reader.state.items_changed > since:
            catalogue.apply(removed_items, items.changed_since(reader, since))
        self.users, self.catalogue = directory, catalogue
