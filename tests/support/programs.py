"""Tests that need an outside program."""

import os

import pytest


def require(found, message):
    """Without the program a test is skipped, except in CI, where that would hide a gap."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(message)
    return found
