import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.server import PATIENCE

# Chromium would otherwise call home.
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    if program is None:
        absent = pytest.fail if os.environ.get("CI") else pytest.skip
        absent("chromium is not on PATH, so the dashboard is not tested in a browser")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", *_QUIET])


@pytest.fixture
def complaints():
    """What the browser has logged. A test takes out those that it expects."""
    return []


@pytest.fixture
def page(browser, complaints):
    """Fails its test on any console error, and so on any breach of the security policy."""
    with browser.new_context(reduced_motion="reduce") as context:
        context.set_default_timeout(1000 * PATIENCE)
        page = context.new_page()
        page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        yield page
        assert complaints == []
