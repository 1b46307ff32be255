"""python -m benchmarks --help"""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from app.models.registry import ALGORITHM_NAMES
from benchmarks import (
    accuracy,
    contests,
    footprint,
    freshness,
    importing,
    kernels,
    report,
    serving,
    soak,
    survey,
)
from benchmarks.datasets import Folders, write_csv
from benchmarks.peers.environment import install
from benchmarks.synthetic import SHAPES, generate

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

Data = Annotated[list[Path], typer.Option(help="A folder of data sets; repeat it for several.")]
Names = Annotated[list[str] | None, typer.Argument(help="Algorithms, in place of the usual ones.")]
On = Annotated[list[str] | None, typer.Option(help="DATA:SPLIT, in place of the usual ones.")]


def _show(rows: Iterable[report.Row]) -> list[report.Row]:
    found = []
    for row in rows:
        typer.echo(row, err=True)
        found.append(row)
    typer.echo(report.as_markdown(found))
    return found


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


@app.command("generate")
def write_log(shape: str, file: Path, seed: int = 0) -> None:
    """Write a made-up log: 100k, 1m, 10m, 100m or wide."""
    write_csv(generate(SHAPES[shape], seed), file)


@app.command()
def peers(
    data: Data,
    names: Annotated[list[str] | None, typer.Argument(help=", ".join(contests.CONTESTS))] = None,
    on: Annotated[list[str] | None, typer.Option(help="Only this data set.")] = None,
    environment: Path = Path(".venv-peers"),
    docs: Annotated[Path | None, typer.Option(help="Write the table and chart here.")] = None,
) -> None:
    """Speed beside the peers', which are installed into their own environment. Needs wrk."""
    held = contests.measure(
        Folders(data), install(environment), names or list(contests.CONTESTS), on
    )
    standings = map(report.standing, held)
    _show(map(partial(report.record, docs), standings) if docs else standings)


@app.command()
def algorithms(
    data: Data, names: Names = None, on: str = "ml-1m", factors: int | None = None
) -> None:
    """Each algorithm's time to fit, and to answer each scoring call."""
    params = {"factors": factors} if factors else {}
    _show(survey.algorithms(Folders(data), on, names or ALGORITHM_NAMES, params))


@app.command("kernels")
def kernel_limits(data: Data, on: str = "ml-1m") -> None:
    """The busiest kernels' rates on one thread, beside the core's own."""
    _show(kernels.measure(Folders(data), on))


@app.command()
def calls(data: Data, on: str = "ml-1m", database_url: str = "") -> None:
    """The time of writes, exports and commands."""
    _show(survey.data_calls(Folders(data), on, database_url))


@app.command()
def retrain(
    file: Path,
    names: Names = None,
    keep: Annotated[str, typer.Option(help="A data folder, to import the file only once.")] = "",
) -> None:
    """The time and memory of a whole training job, beside its fit."""
    _show(footprint.retraining(file, names or ["bias_svd", "implicit_als"], keep))


@app.command()
def fold_in(data: Data, names: Names = None) -> None:
    """Accuracy and latency for users who were not in the training data."""
    _show(freshness.measure(Folders(data), names or ["auto_rating", "auto_ranking"]))


@app.command()
def requests(data: Data, on: str = "ml-1m", database_url: str = "") -> None:
    """Requests a second. Needs wrk."""
    _show(serving.measure(Folders(data), on, database_url))


@app.command()
def start(file: Path) -> None:
    """From starting the service, through importing a file, to the first prediction."""
    _show(footprint.first_prediction(file))


@app.command()
def defaults(file: Path, retrain: bool = True) -> None:
    """The time and memory that the default models take on a file of ratings."""
    _show(footprint.default_models(file, retrain))


@app.command("import")
def import_file(file: Path, database_url: str = "", busy: bool = False) -> None:
    """Import a CSV of user, item, rating and time into SQLite, or into an empty database."""
    _show(importing.measure(file, database_url, busy))


@app.command("soak")
def soak_service(minutes: float = 20, database_url: str = "") -> None:
    """Memory, open files, threads and disk, early and late in steady traffic and retraining."""
    _show(soak.measure(minutes, database_url))


app()
