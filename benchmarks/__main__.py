"""python -m benchmarks --help"""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.output import print_table
from benchmarks import accuracy, footprint, freshness, importing, serving, training
from benchmarks.datasets import Folders

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

Data = Annotated[list[Path], typer.Option(help="A folder of data sets; repeat it for several.")]
Names = Annotated[list[str] | None, typer.Argument(help="Algorithms, in place of the usual ones.")]
On = Annotated[list[str] | None, typer.Option(help="DATA:SPLIT, in place of the usual ones.")]


def _show(rows: Iterable[dict[str, Any]]) -> None:
    found = []
    for row in rows:
        typer.echo(row, err=True)
        found.append(row)
    print_table(found)


def _splits(given: list[str] | None, usual: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return [text.partition(":")[::2] for text in given] if given else usual


@app.command()
def ratings(data: Data, names: Names = None, on: On = None) -> None:
    """The RMSE of every rating algorithm on ML-1M."""
    splits = _splits(on, [("ml-1m", "random"), ("ml-1m", "last")])
    _show(
        accuracy.measure(
            Folders(data), "rating", splits, names or accuracy.algorithms_for("rating")
        )
    )


@app.command()
def default_ratings(data: Data) -> None:
    """The RMSE of the default rating model on the small data sets."""
    _show(accuracy.measure(Folders(data), "rating", accuracy.RATING_SPLITS, ["auto_rating"]))


@app.command()
def rankings(data: Data, names: Names = None, on: On = None) -> None:
    """NDCG@10 of every ranking algorithm, with every row an event."""
    splits = _splits(on, accuracy.RANKING_SPLITS)
    _show(
        accuracy.measure(
            Folders(data), "ranking", splits, names or accuracy.algorithms_for("ranking")
        )
    )


@app.command()
def peers(data: Data, names: Names = None, environment: Path = Path(".venv-peers")) -> None:
    """Fit times on ML-1M beside the peers', which are installed into their own environment."""
    _show(training.measure(Folders(data), environment, names or list(training.PEERS)))


@app.command()
def fold_in(data: Data, names: Names = None) -> None:
    """Accuracy and latency for users who were not in the training data."""
    _show(freshness.measure(Folders(data), names or ["auto_rating", "auto_ranking"]))


@app.command()
def requests(data: Data) -> None:
    """Requests a second. Needs wrk."""
    _show(serving.measure(Folders(data)))


@app.command()
def start(file: Path) -> None:
    """From starting the service, through importing a file, to the first prediction."""
    _show(footprint.first_prediction(file))


@app.command()
def defaults(file: Path, retrain: bool = True) -> None:
    """The time and memory that the default models take on a file of ratings."""
    _show(footprint.default_models(file, retrain))


@app.command("import")
def import_file(file: Path, database_url: str = "", floor: bool = True) -> None:
    """Import a CSV of user, item, rating and time into SQLite, or into an empty database."""
    _show(importing.measure(file, database_url, floor))


app()
