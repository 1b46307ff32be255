"""Files to and from the service, with a progress bar."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from app.cli.output import print_json, print_lines
from app.cli.remote import progress_bars


@contextmanager
def uploading(path: Path) -> Iterator[IO[bytes]]:
    with progress_bars() as bars, bars.open(path, "rb", description="Uploading") as file:
        yield file


def counted(chunks: Iterable[bytes], label: str) -> Iterator[bytes]:
    """Show how much has passed of a stream whose length is unknown."""
    with progress_bars() as bars:
        bar, size = bars.add_task(label, total=None), 0
        for chunk in chunks:
            size += len(chunk)
            bars.update(bar, description=f"{label} {size / 1e6:,.0f} MB")
            yield chunk


def save(chunks: Iterable[bytes], path: Path, as_json: bool) -> None:
    """Write a download to a file, or to standard output if the path is `-`."""
    if str(path) == "-":
        sys.stdout.buffer.writelines(chunks)
        return
    with _whole_file(path) as file:
        size = sum(map(file.write, counted(chunks, "Downloading")))
    if as_json:
        print_json({"file": str(path), "bytes": size})
    else:
        print_lines([f"Wrote {path} ({size:,} bytes)."])


@contextmanager
def _whole_file(path: Path) -> Iterator[IO[bytes]]:
    """A file for its owner's eyes only, which takes the name once the block has succeeded."""
    if path.exists() and not path.is_file():
        # A pipe or a device must not be replaced.
        with path.open("wb") as device:
            yield device
    else:
        path = path.resolve()
        handle, draft = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
        try:
            with os.fdopen(handle, "wb") as file:
                yield file
                file.flush()
                os.fsync(file)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
