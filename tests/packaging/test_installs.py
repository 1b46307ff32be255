"""Each way of installing, into a clean environment, and then the main job from another folder."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.generated import as_csv, tastes
from tests.support.programs import require
from tests.support.server import Server

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """What the image's build sees, which is all that any install may need."""
    folder = tmp_path / "source"
    folder.mkdir()
    for name in re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
        copy(ROOT / name, folder / name)
    return folder


def assert_answers(server):
    assert server.get("/predict", user=1, item=1)["source"] == "model"
    assert len(server.get("/topn", user=1)["items"]) == 10
    assert server.get("/evaluate")["validation"]["rmse"] < 1
    assert server.http.get("/").is_success


def as_wheel(source):
    run(UV, "build", "--wheel", cwd=source)
    return next(source.glob("dist/*.whl"))


def as_repository(source):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Release"]):
        run("git", *step, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_repository])
def test_a_package_installs_and_runs_elsewhere(source, tmp_path, package):
    programs = tmp_path / "environment" / "bin"
    run(UV, "venv", "--python", sys.executable, programs.parent)
    lock = ROOT / "requirements.lock"
    run(UV, "pip", "install", "-p", programs / "python", "-c", lock, package(source))
    shutil.rmtree(source)
    server = Server(tmp_path, program=programs / "penchant", auto_train=None)
    server.environment["NUMBA_CACHE_DIR"] = str(tmp_path / "kernels")
    with server:
        assert server.import_text(as_csv(tastes()))["status"] == "succeeded"
        assert_answers(server)


def test_the_dockerfiles_own_commands_install_and_serve(source, tmp_path):
    home = tmp_path / "opt"
    text = (
        (ROOT / "Dockerfile").read_text().replace("\\\n", " ").replace("/opt/penchant", str(home))
    )
    [variables] = re.findall(r"^ENV (.+)$", text, re.MULTILINE)
    install = re.findall(r"^RUN (.+)$", text, re.MULTILINE)[0]
    check, start = map(json.loads, re.findall(r"CMD (\[.+\])$", text, re.MULTILINE))
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    run("sh", "-c", f"export {variables}; {install}", cwd=source, env=os.environ | {"PATH": path})

    run(home / "bin" / "dask", "worker", "--help")

    def compiled():
        return sorted(home.glob("kernels/**/*.nbc"))

    warm = compiled()
    server = Server(tmp_path, *start[2:], program=home / "bin" / start[0], auto_train=None)
    server.environment["NUMBA_CACHE_DIR"] = str(home / "kernels")
    with server:
        run(home / "bin" / check[0], check[1], check[2].replace("8000", str(server.port)))
        key = (server.data_dir / "admin.key").read_text().strip()
        server.http.headers["authorization"] = f"Bearer {key}"
        server.http.post("/demo").raise_for_status()
        server.train("ratings")
        server.train("ranking")
        assert_answers(server)
        assert compiled() == warm != []


def composed(*options):
    working = (
        spelling.split()
        for spelling in ("docker-compose", "docker compose")
        if subprocess.getstatusoutput(f"{spelling} version")[0] == 0
    )
    command = require(next(working, None), "Docker Compose is not installed")
    return json.loads(run(*command, *options, "config", "--format", "json", cwd=ROOT))


def test_the_compose_file_publishes_only_the_proxy_on_loopback_so_that_the_rest_can_scale():
    assert set(composed()["services"]) == {"proxy", "api", "worker", "database"}
    services = composed("--profile", "cluster")["services"]
    published = {name: s["ports"][0]["host_ip"] for name, s in services.items() if "ports" in s}
    assert published == {"proxy": "127.0.0.1"}
    assert not any("container_name" in service for service in services.values())
    assert services["api"]["volumes"] == services["worker"]["volumes"] != []
    assert Path(services["proxy"]["volumes"][0]["source"]).is_file()


def test_only_the_workers_can_reach_the_compose_files_cluster():
    project = composed("--profile", "cluster")
    inside = {name: s for name, s in project["services"].items() if "cluster" in s["networks"]}
    assert set(inside) == {"worker", "scheduler", "dask-worker"}
    assert project["networks"]["cluster"]["internal"]
    for service in inside["scheduler"], inside["dask-worker"]:
        assert list(service["networks"]) == ["cluster"]
        assert "volumes" not in service
        assert "--no-dashboard" in service["command"]
