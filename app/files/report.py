"""What checking a file found."""

from pydantic import BaseModel, Field

from app.data.batches import Kind


class Problem(BaseModel):
    """Why a row was rejected."""

    line: int = Field(description="From 1. In a JSON array or Parquet, the record's number.")
    cause: str
    file: str | None = Field(None, description="The member of the zip that holds the row.")


class TableReport(BaseModel):
    """What one table gave. Empty rows and the header are not counted."""

    kind: Kind
    rows: int
    accepted: int
    rejected: int
    problems: list[Problem] = Field(description="The first rejected rows.")
    columns: dict[str, str] = Field(description="The column from which each field was read.")
    findings: list[str] = Field(description="What is worth a look, in plain words.")


class ImportReport(TableReport):
    """What a file gave. For a zip, the counts cover every member that was read."""

    members: dict[str, TableReport] = Field({}, description="Each member of a zip that was read.")
