"""Runs in the peers' environment. Given PEER and DATA.npz, it prints seconds and quality.

As on Penchant's side, the time starts at columns of integer ids and ends at a model.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

Scorer = Callable[[], float]

FACTORS = 64

with np.load(sys.argv[2]) as file:
    training, test = file["training"], file["test"]
users, items = training[:, :2].T.astype(int)
test_users, test_items = test[:, :2].T.astype(int)
shape = max(users.max(), test_users.max()) + 1, max(items.max(), test_items.max()) + 1


def rmse(predictions: Any) -> float:
    return float(np.sqrt(np.mean((np.clip(predictions, 1, 5) - test[:, 2]) ** 2)))


def touched(rows: Any, columns: Any) -> Any:
    return sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape)


def cornac() -> Callable[[], Scorer]:
    from cornac.data import Dataset
    from cornac.models import MF

    # Building this takes longer than the fit, and is left out in cornac's favour.
    rows = Dataset.from_uir(list(zip(users, items, training[:, 2], strict=True)))

    def fit() -> Scorer:
        model = MF(k=FACTORS, max_iter=20, learning_rate=0.01, lambda_reg=0.05).fit(rows)
        pairs = (
            (rows.uid_map[user], rows.iid_map.get(item))
            for user, item in zip(test_users, test_items, strict=True)
        )
        return lambda: rmse(
            [rows.global_mean if i is None else model.score(u, i) for u, i in pairs]
        )

    return fit


def irspack() -> Callable[[], Scorer]:
    from irspack import Evaluator, IALSRecommender

    def fit() -> Scorer:
        # The confidence and the penalty that suit ML-1M best, in irspack's terms.
        settings = {"alpha0": 1 / 2, "reg": 30 / 2, "nu": 0, "loss_type": "ORIGINAL"}
        model = IALSRecommender(touched(users, items), FACTORS, train_epochs=10, **settings).learn()
        return lambda: Evaluator(touched(test_users, test_items), cutoff=10).get_score(model)[
            "ndcg"
        ]

    return fit


def myfm() -> Callable[[], Scorer]:
    from myfm import MyFMRegressor, RelationBlock

    days = np.unique(np.append(training[:, 3], test[:, 3]) // 86_400, return_inverse=True)[1]
    dates = sparse.identity(days.max() + 1, format="csr")[days]

    def with_history(seen: Any) -> Any:
        """An id's own column, and those of all that it has met."""
        norms = sparse.diags(np.maximum(seen.getnnz(axis=1), 1) ** -0.5)
        return sparse.hstack([sparse.identity(seen.shape[0]), norms @ seen], "csr")

    def fit() -> Scorer:
        seen = touched(users, items)
        by_user, by_item = with_history(seen), with_history(seen.T.tocsr())

        def blocks(rows: Any, columns: Any) -> list[Any]:
            return [RelationBlock(rows, by_user), RelationBlock(columns, by_item)]

        model = MyFMRegressor(rank=32).fit(
            dates[: len(users)],
            training[:, 2],
            blocks(users, items),
            n_iter=200,
            group_shapes=[dates.shape[1], *shape, *shape[::-1]],
        )
        return lambda: rmse(model.predict(dates[len(users) :], blocks(test_users, test_items)))

    return fit


run = {"cornac": cornac, "irspack": irspack, "myfm": myfm}[sys.argv[1]]()
started = time.perf_counter()
score = run()
print(json.dumps({"seconds": time.perf_counter() - started, "quality": score()}))
