"""A snapshot is a folder of .npy arrays and a JSON manifest. It appears whole or not at all."""

import json
import os
import shutil
import zlib
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.errors import SnapshotError
from app.snapshots.encoding import decode, encode

# Raise it when stored fields keep their names but change their meaning.
FORMAT = 1

_MANIFEST = "manifest.json"
# A mapping holds a file descriptor, which a small array is not worth.
_MAPPED_FROM_BYTES = 2**17


def save(value: object, folder: Path) -> None:
    tree, arrays = encode(value)
    draft = folder.with_name(f"{folder.name}.draft")
    draft.mkdir(parents=True)
    try:
        paths = [draft / f"{number}.npy" for number in range(len(arrays))]
        for path, array in zip(paths, arrays, strict=True):
            _save_array(path, array)
        manifest = {"format": FORMAT, "checksums": [_checksum(p) for p in paths], "root": tree}
        manifest["root_checksum"] = tree_checksum(tree)
        (draft / _MANIFEST).write_text(json.dumps(manifest))
        make_durable(*draft.iterdir(), draft)
        draft.rename(folder)
        make_durable(folder.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def load(folder: Path) -> Any:
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise ValueError(f"its format is {manifest['format']}, not {FORMAT}")
        if manifest["root_checksum"] != tree_checksum(manifest["root"]):
            raise ValueError(f"{_MANIFEST} is damaged")
        checksums = enumerate(manifest["checksums"])
        arrays = [_load_array(folder / f"{number}.npy", checksum) for number, checksum in checksums]
        return decode(manifest["root"], arrays)
    except (OSError, ValueError, LookupError, TypeError, ImportError) as error:
        raise SnapshotError(f"The snapshot {folder.name} cannot be read: {error}") from error


def make_durable(*paths: Path) -> None:
    """Flush files, or the entries of folders, to the disk."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def tree_checksum(tree: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(tree).encode())


def _save_array(path: Path, array: NDArray[Any]) -> None:
    with path.open("wb") as file:
        # Given a real file, numpy writes through C, which loses the cause of a failed write.
        np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)


def _load_array(path: Path, checksum: int) -> NDArray[Any]:
    if _checksum(path) != checksum:
        raise ValueError(f"{path.name} is damaged")
    # Copy-on-write, since numba would compile every kernel again for read-only arrays.
    array = np.load(path, mmap_mode="c" if path.stat().st_size >= _MAPPED_FROM_BYTES else None)
    # The file does not say that records are aligned, and to numba that is another type again.
    dtype = np.dtype(array.dtype.descr, align=True) if array.dtype.names else array.dtype
    return array.view(dtype, np.ndarray)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum
