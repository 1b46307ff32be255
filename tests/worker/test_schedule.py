from dataclasses import fields, replace
from datetime import UTC, datetime

import pytest

from app.db.models import ModelRow
from app.db.transaction import State
from app.worker.schedule import Staleness, is_due

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC).timestamp()
STATE = State(**{field.name: 0 for field in fields(State)})
MODEL = ModelRow(
    1, "m", "baseline", {}, "auto", True, 1, 1, 1, None, 5, int(NOON * 1e6), "trained", None
)


def due(*, waited, quiet, rest=0, imported=0, **model):
    now = NOON + waited
    state = replace(STATE, rested_at=int((now + rest) * 1e6), imported=imported)
    return is_due(replace(MODEL, **model), state, Staleness(NOON, now - quiet, 9), now)


def test_training_waits_for_a_lull_but_not_for_ever():
    assert not due(waited=10, quiet=1)
    assert due(waited=10, quiet=3)
    assert due(waited=31, quiet=0)


def test_under_steady_writes_training_rests_first():
    assert not due(waited=100, quiet=0, rest=1)
    assert due(waited=100, quiet=3, rest=1)
    assert not due(waited=100, quiet=3, rest=1_000)


def test_an_import_or_a_first_version_does_not_wait():
    assert due(waited=0, quiet=0, rest=1_000, imported=9)
    assert due(waited=6, quiet=0, rest=1_000, outcome=None)


@pytest.mark.parametrize(
    ("retrain", "early", "late"), [(600, 599, 600), ("0 13 * * *", 3_599, 3_600)]
)
def test_a_schedule_is_kept(retrain, early, late):
    assert not due(waited=early, quiet=early, retrain=retrain, imported=9)
    assert due(waited=late, quiet=0, retrain=retrain)


def test_manual_is_never_due():
    assert not due(waited=1e6, quiet=1e6, retrain="manual", imported=9)
