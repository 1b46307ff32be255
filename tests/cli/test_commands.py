import json

import pytest

from tests.support.server import Server


def test_train_registers_and_prints_the_result(films):
    table = films.command("train", "small", "--algorithm", "bias_svd", "--params", '{"factors": 8}')
    assert table.stdout.split()[:7] == [
        "model",
        "version",
        "live",
        "rows",
        "fit_seconds",
        "rmse",
        "mae",
    ]
    assert json.loads(films.command("train", "small", "--json").stdout)["result"]["version"] == 2
    assert films.get("/models/small")["params"] == {"factors": 8}


def test_evaluate_prints_the_live_models_or_a_leaderboard(films):
    rmse = films.get("/evaluate")["validation"]["rmse"]
    assert f"{rmse:.4f}" in films.command("evaluate").stdout
    spec = '{"algorithm": "baseline"}'
    board = films.command(
        "evaluate", "global_mean", spec, "--split", "kfold", "--folds", "2"
    ).stdout
    assert [line.split()[0] for line in board.splitlines()[2:]] == ["baseline", "global_mean"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "absent"], "none named 'absent'"),
        (
            ["train", "m", "--algorithm", "bias_svd", "--params", '{"learning_rate": 10}'],
            "diverged",
        ),
        (["train", "ratings", "--params", "{"], "not JSON"),
    ],
)
def test_a_failure_gives_its_cause_and_no_traceback(films, arguments, cause):
    done = films.command(*arguments)
    assert done.returncode != 0
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_an_absent_service_or_a_bad_setting_is_named(tmp_path):
    assert "penchant serve" in Server(tmp_path).command("train").stderr
    assert "PENCHANT_SCALE" in Server(tmp_path, scale="1-5").command("serve").stderr


def test_migrate_and_a_separate_worker_serve_an_api_without_one(serve, tmp_path):
    assert Server(tmp_path).command("migrate").returncode == 0
    assert (tmp_path / "data" / "penchant.db").exists()
    server = serve("--no-worker", "--demo")
    with server.spawn("worker") as worker:
        try:
            assert server.train("ratings", "baseline")["live"]
        finally:
            worker.terminate()
    assert worker.returncode == 0
