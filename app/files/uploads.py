"""Files on their way in. One is kept until its import ends, and its rejected rows for a while."""

import csv
import re
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from app.errors import full_disk_named

ERASED = "[erased]"

_REJECTS = ".rejects.csv"


@dataclass(frozen=True)
class Upload:
    folder: Path
    name: str

    @classmethod
    def new(cls, folder: Path) -> "Upload":
        folder.mkdir(parents=True, exist_ok=True)
        return cls(folder, uuid.uuid4().hex)

    @property
    def file(self) -> Path:
        return self.folder / self.name

    @property
    def rejects(self) -> Path:
        return self.folder / f"{self.name}{_REJECTS}"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder. A worker that lost its lease may still be using an earlier one."""
        scratch = self.folder / f"{self.name}.scratch-{uuid.uuid4().hex}"
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def discard(self) -> None:
        """Remove all but the rejected rows."""
        self.file.unlink(missing_ok=True)
        for scratch in self.folder.glob(f"{self.name}.scratch-*"):
            shutil.rmtree(scratch, ignore_errors=True)


def rejects_lock(folder: Path) -> FileLock:
    """Held while any file of rejected rows is written."""
    return FileLock(folder / "rejects.lock")


def erase_from_rejects(folder: Path, mention: re.Pattern[str]) -> None:
    """Replace each mention of someone in the rejected rows."""
    csv.field_size_limit(sys.maxsize)
    with full_disk_named(), rejects_lock(folder):
        # What a killed process left may mention them too.
        for draft in folder.glob("*.rejects.draft"):
            draft.unlink(missing_ok=True)
        for path in folder.glob(f"*{_REJECTS}"):
            with suppress(FileNotFoundError):
                if any(any(map(mention.search, cells[1:])) for cells in _rows(path)):
                    _rewrite(path, mention)


def _rows(path: Path) -> Iterator[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        yield from csv.reader(file)


def _rewrite(path: Path, mention: re.Pattern[str]) -> None:
    draft = path.with_suffix(".draft")
    with draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [line, *(mention.sub(ERASED, cell) for cell in rest)] for line, *rest in _rows(path)
        )
    draft.replace(path)
