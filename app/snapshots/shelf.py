"""The folder that holds all snapshots, each under a name that is never used twice."""

import shutil
import tempfile
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from app.kernels.shared.arrays import Records
from app.snapshots import store


@dataclass(frozen=True)
class Shelf:
    folder: Path

    def add(self, value: object) -> str:
        name = uuid.uuid4().hex
        store.save(value, self.folder / name)
        return name

    def load(self, name: str) -> Any:
        return store.load(self.folder / name)

    def spill(self, blocks: Iterable[Records], dtype: np.dtype[np.void]) -> Records:
        """The blocks as one array in a file with no name, which the system can page out."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=self.folder) as file:
            file.writelines(block.view(np.uint8).data for block in blocks)
            file.flush()
            return np.asarray(np.memmap(file, dtype, "c")) if file.tell() else np.empty(0, dtype)

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def names_before(self, instant: float) -> set[str]:
        """The snapshots, finished or not, that were written before this Unix time."""
        paths = self.folder.glob("[0-9a-f]" * 32 + "*")
        return {path.name for path in paths if modified_before(path, instant)}

    def remove(self, names: Iterable[str]) -> None:
        """A process that has one of them mapped can go on using it."""
        for name in names:
            shutil.rmtree(self.folder / name, ignore_errors=True)


def modified_before(path: Path, instant: float) -> bool:
    try:
        return path.stat().st_mtime < instant
    except FileNotFoundError:
        return False
