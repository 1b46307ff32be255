import csv
import io
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pytest

from app.data.batches import EventBatch
from app.files.options import ImportOptions
from app.files.report import ImportReport
from app.files.staging import stage


@dataclass
class Imported:
    report: ImportReport
    rows: list  # ratings or events in the file's order, as the tuples that an export takes
    items: list
    rejects: list

    @property
    def findings(self):
        return "\n".join(self.report.findings)

    @property
    def problems(self):
        return [(problem.line, problem.cause) for problem in self.report.problems]


def _read(content, *, scale=None, size=1_000, **options):
    with TemporaryDirectory() as folder:
        upload, scratch, rejects = (Path(folder, name) for name in ("upload", "scratch", "rejects"))
        upload.write_bytes(content.encode() if isinstance(content, str) else content)
        scratch.mkdir()
        with stage(upload, ImportOptions(**options), scale=scale, scratch=scratch) as staged:
            rows, items = {}, []
            for batch in staged.batches(size):
                if isinstance(batch, list):
                    items += batch
                    continue
                own = [batch.values, batch.timestamps]
                if isinstance(batch, EventBatch):
                    own = [batch.types, *own, batch.ids]
                tuples = zip(batch.users, batch.items, *own, strict=True)
                rows.update(zip(batch.positions, tuples, strict=True))
            staged.write_rejects(rejects)
        with rejects.open(encoding="utf-8-sig", newline="") as file:
            rejected = list(csv.DictReader(file))
    return Imported(staged.report, [rows[position] for position in sorted(rows)], items, rejected)


def _workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


@pytest.fixture(scope="session")
def read():
    """Stage text or bytes as a nameless upload, with import options as keywords."""
    return _read


@pytest.fixture(scope="session")
def workbook():
    """Make an xlsx file from each sheet's name and rows."""
    return _workbook
