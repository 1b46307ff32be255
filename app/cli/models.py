"""`penchant train` and `penchant evaluate`"""

import json
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from app.cli.output import print_json, print_lines, print_table
from app.cli.remote import AsJson, connect, follow

if TYPE_CHECKING:
    from app.client import Penchant


def train(
    model: Annotated[str, typer.Argument(help="The model's name.")] = "ratings",
    algorithm: Annotated[
        str | None, typer.Option(help="Register the model with this first.")
    ] = None,
    params: Annotated[str | None, typer.Option(help="The algorithm's parameters, as JSON.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train a new version of a model."""
    with connect() as client:
        if algorithm or params:
            name = algorithm or client.model(model)["algorithm"]
            client.put_model(model, name, params=_read_json(params or "{}"))
        result = follow(client, client.train(model), f"Training {model}", as_json)
    if result is None:
        return
    if result["version"] is None:
        print_lines([result["idle"]])
        return
    shown = {name: result[name] for name in ("version", "live", "rows", "fit_seconds")}
    print_table([{"model": model, **shown, **_metrics(result["validation"])}])
    if result["held_back"]:
        print_lines([f"Held back: {result['held_back']}"])


def evaluate(
    models: Annotated[
        list[str] | None,
        typer.Argument(help='Models, algorithms, or {"algorithm": ..., "params": ...} to compare.'),
    ] = None,
    split: Annotated[str | None, typer.Option(help="recent, random, last, time or kfold.")] = None,
    fraction: Annotated[float | None, typer.Option(help="The share of rows to hold out.")] = None,
    cutoff: Annotated[str | None, typer.Option(help="The instant of a split by time.")] = None,
    folds: Annotated[int | None, typer.Option(help="For kfold.")] = None,
    seed: int | None = None,
    n: Annotated[int, typer.Option("-n", "--n", help="The length of the lists.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Compare models on one shared split. With no arguments, show how the live ones are doing."""
    given = {"method": split, "fraction": fraction, "cutoff": cutoff, "folds": folds, "seed": seed}
    chosen = {name: value for name, value in given.items() if value is not None}
    with connect() as client:
        if not models and not chosen:
            _show_live(client, as_json)
            return
        names = models or [model["name"] for model in client.pages("/models")]
        entries = [_read_json(name) if name.startswith("{") else name for name in names]
        board = follow(client, client.compare(entries, split=chosen, n=n), "Comparing", as_json)
    if board is not None:
        print_table([_standing(entry, board["metric"]) for entry in board["entries"]])


def _show_live(client: "Penchant", as_json: bool) -> None:
    live = [client.accuracy(m["name"]) for m in client.pages("/models") if m["version"]]
    if as_json:
        print_json(live)
    elif not live:
        print_lines(["No model has a version yet."])
    else:
        rows = [
            {"model": one["model"], "version": one["version"], "on": part, "rows": found["rows"]}
            | _metrics(found)
            for one in live
            for part, found in (
                ("validation", one["validation"]),
                ("since training", one["since_training"]),
            )
            if found and found["rows"]
        ]
        print_table(rows)


def _standing(entry: dict[str, Any], metric: str) -> dict[str, Any]:
    if entry["error"]:
        return {"model": entry["name"], "error": entry["error"]}
    gap = entry["gaps"].get(metric, {})
    interval = None if gap.get("low") is None else f"{gap['low']:+.4f} to {gap['high']:+.4f}"
    return {
        "model": entry["name"],
        **entry["metrics"],
        f"{metric} gap (95%)": interval,
        "fit_seconds": f"{entry['fit_seconds']:.2f}",
        "MB": f"{entry['snapshot_bytes'] / 1e6:.1f}",
    }


def _metrics(measured: dict[str, Any] | None) -> dict[str, float]:
    from app.answers import Metric

    return {name: measured[name] for name in get_args(Metric) if measured and name in measured}


def _read_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise typer.BadParameter(f"{text} is not JSON: {error}") from None
