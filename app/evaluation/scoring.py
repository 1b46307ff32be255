"""Putting test rows to a recommender as serving would, and tallying its answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

import numpy as np

from app.data.event_types import EventTypes
from app.data.feedback import Feedback, of_user, select
from app.data.interactions import SparseRows, starts_from
from app.evaluation.sampling import shares_pair
from app.evaluation.tallies import Tally
from app.kernels.shared.arrays import Doubles, Integers, Mask, Records
from app.models.context import Context
from app.models.contract import Model, diverged
from app.models.judging import USUAL_N, Exam, Marks, StateOf
from app.models.recommender import Recommender

HistoryOf = Callable[[int], Feedback]


@dataclass(frozen=True)
class Results:
    """Empty when there was nothing to score."""

    tallies: dict[str, Tally] = field(default_factory=dict)
    coverage: float | None = None

    @classmethod
    def join(cls, folds: Sequence["Results"]) -> "Results":
        """The folds' rows as one test set, and the mean of their coverages."""
        names = dict.fromkeys(name for fold in folds for name in fold.tallies)
        tallies = {
            name: Tally.join([fold.tallies[name] for fold in folds if name in fold.tallies])
            for name in names
        }
        coverages = [fold.coverage for fold in folds if fold.coverage is not None]
        return cls(tallies, fmean(coverages) if coverages else None)

    @property
    def metrics(self) -> dict[str, float]:
        values = {name: tally.value for name, tally in self.tallies.items()}
        return values if self.coverage is None else values | {"coverage": self.coverage}

    def __or__(self, other: "Results") -> "Results":
        coverage = self.coverage if other.coverage is None else other.coverage
        return Results(self.tallies | other.tallies, coverage)


def score_ratings(recommender: Recommender, ratings: Records) -> Results:
    """RMSE and MAE of the clipped predictions, fallbacks included."""
    if len(ratings) == 0:
        return Results()
    users, ones = ratings["user"], np.ones(len(ratings))
    predictions, _ = recommender.predict(users, ratings["item"], ratings["time"])
    if np.isnan(predictions).any():
        raise diverged()
    errors = np.abs(recommender.lens.scale.clip_all(predictions) - ratings["value"])
    rmse = replace(Tally.of_rows(users, errors**2, ones), rooted=True)
    return Results({"rmse": rmse, "mae": Tally.of_rows(users, errors, ones)})


@dataclass(frozen=True)
class ListJudge:
    """Asks a recommender for each test user's list, at the time of their first test row."""

    recommender: Recommender
    test: Feedback  # its pairs are never hidden, even if the histories have them
    history_of: HistoryOf
    types: EventTypes
    n: int = USUAL_N
    allowed: Mask | None = None  # in place of the recommender's listable items

    def score(self, wanted: Feedback, context: Context) -> Results:
        """`wanted` has one record for each liked test pair, whose value is its strength."""
        if len(wanted) == 0:
            return Results()
        recommender = self.recommender
        known = recommender.users.find_all(wanted["user"]) >= 0
        listed = np.zeros(len(recommender.items), np.bool_)
        share = float(known.mean())
        groups: list[tuple[Mask, Model[Any], StateOf, Context]] = [
            (known, recommender.model, self._trained, context.part(0, share)),
            (~known, recommender.fallback, lambda _: recommender.stranger, context.part(share, 1)),
        ]
        parts = []
        for mask, model, state_of, progress in groups:
            if mask.any():
                exam = self._exam(select(wanted, mask))
                parts.append(Results(_tally(exam, exam.sit(model, progress, listed, state_of))))
        return Results(Results.join(parts).tallies, float(listed.mean()))

    def _trained(self, user: int) -> Any:
        return self.recommender.model.user_state(self.recommender.users.find(user))

    def _exam(self, wanted: Feedback) -> Exam:
        index = self.recommender.items
        users, counts = np.unique(wanted["user"], return_counts=True)
        starts = starts_from(counts)
        found = index.find_all(wanted["item"])
        columns = np.where(found >= 0, found, len(index)).astype(np.uint32)
        rows = SparseRows(starts, columns, wanted["value"].copy())
        times = np.fmin.reduceat(wanted["time"], starts[:-1])
        keys = users.astype(np.int64)
        allowed = self.recommender.listable if self.allowed is None else self.allowed
        return Exam(keys, times, self._hidden(keys, times), rows, allowed, self.n)

    def _hidden(self, users: Integers, times: Doubles) -> SparseRows:
        by_key = self.recommender.items.by_key
        rows = []
        for user, time in zip(users.tolist(), times.tolist(), strict=True):
            history = self.history_of(user)
            untested = select(history, ~shares_pair(history, of_user(self.test, user)))
            rows.append(self.types.hidden(untested, time, by_key))
        columns = np.concatenate(rows)
        starts = starts_from(np.array([len(row) for row in rows]))
        return SparseRows(starts, columns, np.ones(len(columns), np.float32))


def _tally(exam: Exam, marks: Marks) -> dict[str, Tally]:
    users, ones = exam.users, np.ones(len(exam.users))
    counts = np.diff(exam.wanted.starts).astype(np.float64)
    strengths = np.add.reduceat(exam.wanted.values, exam.wanted.starts[:-1], dtype=np.float64)
    return {
        "ndcg": Tally(users, marks.ndcg, ones),
        "precision": Tally(users, marks.hits / exam.n, ones),
        "recall": Tally(users, marks.hits / counts, ones),
        "hit_ratio": Tally(users, marks.hits, counts),
        "percentile_rank": Tally(users, marks.ranks, strengths),
    }
