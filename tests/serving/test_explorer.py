from types import SimpleNamespace

import numpy as np
import pytest

from app.data.feedback import RATING, records
from app.data.histories import Changes, Histories
from app.db.users import User
from app.serving.directory import Directory
from app.serving.insights import explorer


def add_user(mirror, name):
    key = mirror.revision = mirror.revision + 1
    mirror.users.apply([], [User(key=key, id=name, account=key)])
    rows = records(user=key, item=[1], type=RATING, value=1, time=0, arrival=key)
    mirror.feedback.histories.apply(Changes(key, rows, np.array([key])))


@pytest.fixture
def mirror():
    feedback = SimpleNamespace(histories=Histories())
    return SimpleNamespace(revision=0, users=Directory(), feedback=feedback)


def test_a_costly_count_stands_for_a_while_but_never_shows_an_erased_user(mirror, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(explorer, "time", clock)
    monkeypatch.setattr(explorer, "_COSTLY_ROWS", 1)
    looking = explorer.Explorer(mirror)
    add_user(mirror, "ann")
    assert looking.find_users("an", 10) == [("ann", 1)]

    add_user(mirror, "anton")
    mirror.users.apply([1], [])
    assert looking.census()[0] == 1
    assert looking.find_users("an", 10) == []
    assert looking.find_users("anton", 10) == [("anton", 0)]

    clock.monotonic = lambda: 31
    assert looking.find_users("an", 10) == [("anton", 1)]
