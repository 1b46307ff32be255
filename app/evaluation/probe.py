"""What a version keeps of its validation, so that later versions can sit the same test."""

from dataclasses import replace
from typing import Self

import numpy as np

from app.data.feedback import RATING, Feedback, ratings_in, select
from app.data.interactions import Index
from app.data.storable import storable
from app.evaluation.holdout import Holdout, relevant
from app.evaluation.sampling import of_some_users, some_pairs, users_in
from app.evaluation.scoring import score_ratings
from app.evaluation.tallies import Tally
from app.kernels.shared.arrays import Doubles, Integers
from app.models.context import Context
from app.models.params import RankingParams
from app.models.present import present_of
from app.models.recommender import Lens, Recommender, Rules, train
from app.models.registry import Spec

_MOST_USERS, _MOST_ROWS = 5_000, 20_000
_CENSUS_PAIRS = 5_000
# Longer than a usual list, since more hits make a steadier measure.
_LIST_LENGTH = 50
# From this share of ratings among its rows, a ranking model depends on their making sense.
_RATED_SHARE = 0.25
_LEAST_CORRELATION, _CHANCE_DEVIATIONS = 0.1, 3


@storable
class Answers:
    """How a copy did on a probe's rows. A part is None where it does not apply."""

    errors: Tally | None  # RMSE
    baseline: Tally | None  # RMSE of the user and item biases alone
    lists: Tally | None  # NDCG
    popular: Tally | None  # NDCG of the fallback


@storable
class Extent:
    """The data that a version was trained on, in outline."""

    rows: int
    users: int
    items: int
    last_user: int  # keys only rise
    last_arrival: int
    present: float | None

    @classmethod
    def of(cls, rows: Feedback) -> Self:
        users, _ = users_in(rows)
        return cls(
            rows=len(rows),
            users=len(users),
            items=int(np.count_nonzero(np.bincount(rows["item"]))),
            last_user=int(users[-1]),
            last_arrival=int(rows["arrival"].max()),
            present=present_of(rows["time"]),
        )


class Candidate:
    """A copy that was trained without the held-out rows, ready to answer for any of them."""

    def __init__(self, copy: Recommender, holdout: Holdout, context: Context) -> None:
        self.copy, self.holdout = copy, holdout
        self.fallback = replace(copy, model=copy.fallback)
        # Shuffled ratings leave most likes in place, so lists hardly show them. A baseline does.
        self._baseline = self.fallback if copy.task == "rating" else _baseline(holdout, context)

    def answer(self, rows: Feedback, lens: Lens, items: Index, context: Context) -> Answers:
        """Lists are drawn from `items` alone, so that a newer catalogue crowds nothing out."""

        def rmse(rater: Recommender | None) -> Tally | None:
            return score_ratings(rater, ratings_in(rows)).tallies.get("rmse") if rater else None

        if lens.task == "rating":
            return Answers(rmse(self.copy), rmse(self._baseline), None, None)
        wanted = lens.pairs(rows, self.holdout.rules.types)
        allowed = items.find_all(self.copy.items.keys) >= 0

        def ndcg(recommender: Recommender, progress: Context) -> Tally | None:
            lister = self.holdout.lister(recommender, rows)
            lister = replace(lister, n=_LIST_LENGTH, allowed=allowed)
            return lister.score(wanted, progress).tallies.get("ndcg")

        lists = ndcg(self.copy, context.part(0, 0.8))
        return Answers(None, rmse(self._baseline), lists, ndcg(self.fallback, context.part(0.8, 1)))

    def foresees(self, rows: Feedback) -> bool:
        """Whether its predictions of these ratings are clearly better than guesses."""
        ratings = ratings_in(rows)
        rater = self.copy if self.copy.task == "rating" else self._baseline
        if rater is None or len(ratings) == 0:
            return False
        predictions, _ = rater.predict(ratings["user"], ratings["item"], ratings["time"])
        guessed = rater.lens.scale.clip_all(predictions)
        actual = ratings["value"].astype(np.float64)
        covariance = np.mean((guessed - guessed.mean()) * (actual - actual.mean()))
        least = max(_LEAST_CORRELATION, _CHANCE_DEVIATIONS / len(ratings) ** 0.5)
        return bool(covariance > least * guessed.std() * actual.std())


def _baseline(holdout: Holdout, context: Context) -> Recommender | None:
    rated = holdout.kept["type"] == RATING
    if rated.mean() < _RATED_SHARE:
        return None
    return train(Spec(algorithm="baseline"), select(holdout.kept, rated), holdout.rules, context)


@storable
class Probe:
    rows: Feedback  # held out, with the values that they had then
    census: Feedback  # a uniform sample of all the pairs, to tell how many are erased later
    answers: Answers
    lens: Lens
    items: Index
    support: Integers  # each item's rows
    extent: Extent
    threshold: float | None  # as declared
    type_rules: Doubles

    @classmethod
    def take(cls, candidate: Candidate, context: Context) -> Self:
        copy, holdout = candidate.copy, candidate.holdout
        rows = of_some_users(holdout.test, _MOST_USERS, _MOST_ROWS)
        answers = candidate.answer(rows, copy.lens, copy.items, context)
        if not candidate.foresees(rows):
            # Ratings that looked like noise are no standard for the next version.
            answers = replace(answers, errors=None, baseline=None)
        usable = relevant(holdout.rows, copy.task)
        return cls(
            rows=rows,
            census=some_pairs(usable, _CENSUS_PAIRS),
            answers=answers,
            lens=copy.lens,
            items=copy.items,
            support=copy.support,
            extent=Extent.of(usable),
            threshold=holdout.rules.scale.threshold,
            type_rules=_type_rules(holdout.rules),
        )

    def suits(self, spec: Spec, rules: Rules) -> bool:
        """Whether a model of this spec still aims at what the probe measured."""
        if not isinstance(spec.parsed, RankingParams):
            return self.lens.task == "rating"
        return (
            self.lens.task == "ranking"
            and self.lens.event_weights == spec.parsed.event_weights
            and self.threshold == rules.scale.threshold
            and np.array_equal(self.type_rules, _type_rules(rules)[: len(self.type_rules)])
        )


def _type_rules(rules: Rules) -> Doubles:
    return np.array([n for rule in rules.types.types for n in (rule.weight, rule.min_value)], float)
