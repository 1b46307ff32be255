"""Files on their way in. One is kept until its import ends, and its rejected rows for a while."""

import csv
import re
import shutil
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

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

    def new_scratch(self) -> Path:
        """An empty folder. A worker that lost its lease may still be using an earlier one."""
        scratch = self.folder / f"{self.name}.scratch-{uuid.uuid4().hex}"
        scratch.mkdir()
        return scratch

    def discard(self) -> None:
        """Remove all but the rejected rows."""
        self.file.unlink(missing_ok=True)
        for scratch in self.folder.glob(f"{self.name}.scratch-*"):
            shutil.rmtree(scratch, ignore_errors=True)


def erase_from_rejects(folder: Path, mention: re.Pattern[str]) -> None:
    """Blank the rejected rows that mention someone."""
    csv.field_size_limit(sys.maxsize)
    for path in folder.glob(f"*{_REJECTS}"):
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        with path.open(encoding="utf-8", newline="") as old:
            with draft.open("w", encoding="utf-8", newline="") as new:
                csv.writer(new).writerows(
                    [line, ERASED, ERASED] if any(map(mention.search, rest)) else [line, *rest]
                    for line, *rest in csv.reader(old)
                )
            draft.replace(path)
