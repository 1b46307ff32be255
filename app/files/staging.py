"""Checks a whole file before any of it is stored, and then hands it over in batches."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from app.data.batches import Batch
from app.errors import InvalidInputError, TooLargeError
from app.files.catalogue import Catalogue
from app.files.escaping import guard_message
from app.files.feedback import Feedback, Scale
from app.files.options import ImportOptions
from app.files.parts import SHOWN_PROBLEMS, Part, check_part
from app.files.report import ImportReport
from app.files.unpacking import Unpacked, list_members, unpack
from app.files.uploads import rejects_lock
from app.files.workspace import Workspace, open_workspace


class StagedFile:
    """A checked file. Its rows can be read until the `stage` block ends."""

    def __init__(self, parts: list[Part], zip_findings: list[str]) -> None:
        self._parts = parts
        reports = [part.report for part in parts]
        findings = [
            f"{part.member}: {finding}" if part.member else finding
            for part in parts
            for finding in part.report.findings
        ]
        self.report = ImportReport(
            kind=reports[0].kind,
            rows=sum(report.rows for report in reports),
            accepted=sum(report.accepted for report in reports),
            rejected=sum(report.rejected for report in reports),
            problems=[problem for r in reports for problem in r.problems][:SHOWN_PROBLEMS],
            columns=reports[0].columns,
            findings=findings + zip_findings,
            members={part.member: part.report for part in parts if part.member},
        )

    def batches(self, size: int, skip: int = 0, item_size: int | None = None) -> Iterator[Batch]:
        """Yield the accepted rows after the first `skip` batches, the same way every time."""
        for rows, start, stop in self._spans(size, item_size)[skip:]:
            yield rows.batch(start, stop)

    def count_batches(self, size: int, item_size: int | None = None) -> int:
        return len(self._spans(size, item_size))

    def _spans(
        self, size: int, item_size: int | None
    ) -> list[tuple[Feedback | Catalogue, int, int]]:
        spans = []
        for part in self._parts:
            step = item_size if item_size and part.report.kind == "items" else size
            if part.accepted:
                starts = range(0, part.report.accepted, step)
                spans += [(part.accepted, start, start + step) for start in starts]
        return spans

    def write_rejects(self, path: Path) -> None:
        """Write every rejected row as CSV, with its line and cause."""
        # Excel reads UTF-8 only after a byte-order mark.
        with rejects_lock(path.parent), path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["line", "cause", "text"])
            for part in self._parts:
                prefix = f"{part.member}: " if part.member else ""
                for line, cause, text in part.checked.stream_rejects() if part.checked else ():
                    writer.writerow([line, guard_message(prefix + cause), guard_message(text)])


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
        parts, zip_findings = _check_parts(workspace, unpack(workspace, path, options), scale)
        on_progress(1.0)
        staged = StagedFile(parts, zip_findings)
        if rejects and staged.report.rejected:
            staged.write_rejects(rejects)
        if refusal := parts[0].refusal:
            raise InvalidInputError(refusal)
        yield staged


def _check_parts(
    workspace: Workspace, unpacked: Unpacked, scale: Scale | None
) -> tuple[list[Part], list[str]]:
    """Check each table, and say what was left out. Nobody asked for a companion, so it may fail."""
    asked, *companions = unpacked.sources
    parts = [check_part(workspace, asked, scale)]
    failures = dict(unpacked.failures)
    for source in companions:
        try:
            part = check_part(workspace, source, scale)
            if part.refusal:
                raise InvalidInputError(part.refusal)
            parts.append(part)
        except (InvalidInputError, TooLargeError) as error:
            failures[source.member or ""] = str(error)
    findings = [
        f"{name} was left out. If it is the catalogue, import it on its own with member={name} "
        f"and kind=items. {cause.removeprefix(f'{name}: ')}"
        for name, cause in failures.items()
    ]
    read = {part.member for part in parts}
    if unread := [name for name in unpacked.members if name not in read]:
        findings.append(f"These files of the zip were not read: {list_members(unread)}.")
    return parts, findings
