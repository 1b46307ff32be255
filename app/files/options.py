"""What a user can say about a file, where the file does not say it itself."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from app.data.batches import Kind

NO_COLUMN = "none"

Text = Annotated[str, StringConstraints(min_length=1, max_length=256, pattern=r"^[^\x00]*$")]


def _column(content: str) -> Any:
    return Field(None, description=f"The column of {content}: its name, or its number from 1.")


class ImportOptions(BaseModel):
    """How to read a file. Whatever is left out is worked out from the file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Kind = Field("ratings", description="What the rows are.")

    user_column: Text | None = _column("user ids")
    item_column: Text | None = _column("item ids")
    rating_column: Text | None = _column("ratings")
    timestamp_column: Text | None = _column(f"times (`{NO_COLUMN}` to read no times)")
    type_column: Text | None = _column("event types")
    value_column: Text | None = _column("event values")
    id_column: Text | None = _column("event ids")
    title_column: Text | None = _column("item titles")
    categories_column: Text | None = _column("item categories")
    available_column: Text | None = _column("item availability")

    event_type: Text | None = Field(None, description="The type of events that name none.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        None, description="The order of day, month and year in a date such as 01/02/03."
    )
    timestamp_format: Text | None = Field(
        None,
        description="`unix`, `excel` (a spreadsheet's day numbers), or a strptime pattern.",
    )
    decimal: Literal["point", "comma"] | None = Field(
        None, description="The decimal mark, which settles what 1,234 and 1.234 mean."
    )
    delimiter: Text | None = Field(
        None, description="What separates the cells of a text file; `tab` and `space` work too."
    )
    header: bool | None = Field(None, description="Whether the table has a row of column names.")
    encoding: Text | None = Field(None, description="The text's encoding, such as `cp1251`.")
    sheet: Text | None = Field(None, description="The name of the workbook's sheet to read.")
    member: Text | None = Field(None, description="The name of the one file to read from a zip.")
