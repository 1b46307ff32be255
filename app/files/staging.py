"""Checks a whole file before any of it is stored, and then hands it over in batches."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from app.data.batches import Batch
from app.errors import InvalidInputError
from app.files.escaping import guard
from app.files.feedback import Scale
from app.files.options import ImportOptions
from app.files.parts import SHOWN_PROBLEMS, Part, check_part
from app.files.report import ImportReport
from app.files.unpacking import unpack
from app.files.uploads import rejects_lock
from app.files.workspace import open_workspace


class StagedFile:
    """A checked file. Its rows can be read until the `stage` block ends."""

    def __init__(self, parts: list[Part], unread_members: str) -> None:
        self._parts = parts
        reports = [part.report for part in parts]
        findings = [
            f"{part.member}: {finding}" if part.member else finding
            for part in parts
            for finding in part.report.findings
        ]
        if unread_members:
            findings.append(f"These files of the zip were not read: {unread_members}.")
        self.report = ImportReport(
            kind=reports[0].kind,
            rows=sum(report.rows for report in reports),
            accepted=sum(report.accepted for report in reports),
            rejected=sum(report.rejected for report in reports),
            problems=[problem for r in reports for problem in r.problems][:SHOWN_PROBLEMS],
            columns=reports[0].columns,
            findings=findings,
            members={part.member: part.report for part in parts if part.member},
        )

    def batches(self, size: int, skip: int = 0) -> Iterator[Batch]:
        """Yield the accepted rows after the first `skip` batches, the same way every time."""
        starts = (
            (part.accepted, start)
            for part in self._parts
            if part.accepted
            for start in range(0, part.report.accepted, size)
        )
        for rows, start in islice(starts, skip, None):
            yield rows.batch(start, start + size)

    def write_rejects(self, path: Path) -> None:
        """Write every rejected row as CSV, with its line and cause."""
        # Excel reads UTF-8 only after a byte-order mark.
        with rejects_lock(path.parent), path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["line", "cause", "text"])
            for part in self._parts:
                prefix = f"{part.member}: " if part.member else ""
                for line, cause, text in part.checked.stream_rejects() if part.checked else ():
                    writer.writerow([line, guard(prefix + cause), guard(text)])


@contextmanager
def stage(
    path: Path,
    options: ImportOptions,
    *,
    scale: Scale | None = None,
    scratch: Path,
    rejects: Path | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Iterator[StagedFile]:
    """Check every row of the file at `path`, working in the empty folder `scratch`.

    A file that cannot be imported raises InvalidInputError or TooLargeError. `on_progress` is
    given the share of the check that is done, and may raise to cancel it. Any rejected rows are
    written to `rejects`, also when there are so many that the file is refused.
    """
    path = path.resolve()
    with open_workspace(path, scratch.resolve(), on_progress) as workspace:
        sources, unread_members = unpack(workspace, path, options)
        parts = [check_part(workspace, source, scale) for source in sources]
        on_progress(1.0)
        staged = StagedFile(parts, unread_members)
        if rejects and staged.report.rejected:
            staged.write_rejects(rejects)
        if refusal := next((part.refusal for part in parts if part.refusal), None):
            raise InvalidInputError(refusal)
        yield staged
