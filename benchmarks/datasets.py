"""Data sets, read from folders that the caller names, and their benchmark splits."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

# The file within a data folder, its separator, and its header rows. Any other is NAME.csv.
_FILES = {
    "ml-1m": ("ml-1m/ratings.dat", "::", 0),
    "ml-100k": ("ml-100k/u.data", "\t", 0),
    "ml-100k/u1.base": ("ml-100k/u1.base", "\t", 0),
    "ml-100k/u1.test": ("ml-100k/u1.test", "\t", 0),
    "ml-latest-small": ("ml-latest-small/ratings.csv", ",", 1),
    "movietweetings": ("movietweetings-100k/ratings.dat", "::", 0),
    "lastfm": ("lastfm-2k/user_artists.dat", "\t", 1),
}
USER, ITEM, VALUE, TIME = range(4)

Table = NDArray[np.float64]


@dataclass(frozen=True)
class Folders:
    paths: Sequence[Path]

    def read(self, name: str) -> Table:
        """Rows of user, item, value and, where there is one, time; in file order."""
        file, separator, header_rows = _FILES.get(name, (f"{name}.csv", ",", 1))
        path = next((found for folder in self.paths if (found := folder / file).exists()), None)
        if path is None:
            raise SystemExit(f"No --data folder holds {file}")
        table = duckdb.read_csv(str(path), sep=separator, header=bool(header_rows))
        return np.stack(list(table.select("COLUMNS(*)::DOUBLE").fetchnumpy().values()), axis=1)

    def split(self, name: str, method: str, *, as_events: bool = False) -> tuple[Table, Table]:
        """The training rows and the test rows."""
        if method == "u1":
            return self.read(f"{name}/u1.base"), self.read(f"{name}/u1.test")
        rows = self.read(name)
        if as_events and name != "lastfm":
            rows[:, VALUE] = 1
        if as_events and method == "last":
            # The order of equal timestamps must give nothing away.
            rows = np.random.default_rng(0).permutation(rows)
        if method == "random":
            is_test = np.random.default_rng(0).random(len(rows)) < 0.1
        else:
            order = np.lexsort((rows[:, TIME], rows[:, USER]))
            _, counts = np.unique(rows[:, USER], return_counts=True)
            held_out = counts // 10 if method == "last" else 1
            is_test = np.empty(len(rows), np.bool_)
            is_test[order] = np.arange(len(rows)) >= np.repeat(counts.cumsum() - held_out, counts)
        return rows[~is_test], rows[is_test]


def renumbered(*tables: Table) -> list[Table]:
    """The same rows, with users and items that count from 1 without gaps."""
    rows = np.concatenate(tables)
    for column in (USER, ITEM):
        ids = rows[:, column].astype(np.int64)
        rows[:, column] = np.cumsum(np.bincount(ids) > 0)[ids]
    return np.split(rows, np.cumsum([len(table) for table in tables[:-1]], dtype=int))


def write_csv(rows: Table, path: Path, value: str | None = "rating") -> None:
    names = ["user", "item", value, "timestamp"]
    columns = {
        name: np.ascontiguousarray(column, float if name == value else np.int64)
        for name, column in zip(names, rows.T, strict=False)
        if name
    }
    with duckdb.connect() as connection:
        connection.register("log", columns).table("log").write_csv(str(path))


def as_json(rows: Table, value: str | None = "rating") -> list[dict[str, Any]]:
    return [
        {"user": int(row[USER]), "item": int(row[ITEM])}
        | ({value: row[VALUE]} if value else {})
        | ({"timestamp": int(row[TIME])} if len(row) > TIME else {})
        for row in rows.tolist()
    ]
