"""The examples in the README and the docs, run as a reader would."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.generated import as_csv, tastes
from tests.support.programs import require

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run(server, *command, script):
    script = re.sub(r"(localhost|127\.0\.0\.1):8000", f"127.0.0.1:{server.port}", script)
    done = subprocess.run(command, input=script, cwd=server.folder, capture_output=True, text=True)
    assert done.returncode == 0, f"{script}\n{done.stdout[-1000:]}\n{done.stderr}"
    assert '"status":"failed"' not in done.stdout
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_curl_examples_work(films, page):
    (films.folder / "ratings.csv").write_text(as_csv(tastes()))
    for block in blocks(page, "sh"):
        # A command goes on over lines that are indented.
        for command in re.findall(r"^curl .*(?:\n +.*)*", block, re.MULTILINE):
            run(films, "sh", script=command.replace("curl", "curl -sS --fail-with-body", 1))


def test_fetch_examples_work(films):
    node = require(shutil.which("node"), "Node.js is not installed")
    films.train("together", "popular")
    script = "\n".join(blocks(ROOT / "docs/recipes.md", "js"))
    assert "Because you liked The" in run(films, node, "--input-type=module", script=script)


def test_the_python_example_works(films):
    [script] = blocks(ROOT / "docs/api.md", "python")
    assert len(run(films, sys.executable, script=script).splitlines()) == 3


def test_links_between_pages_lead_somewhere():
    links = [
        (page, target)
        for page in PAGES
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    ]
    assert links
    assert [link for link in links if not (link[0].parent / link[1]).exists()] == []
