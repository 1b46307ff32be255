"""Runs in the peers' environment: given NAME and ROWS.npz, it answers calls on standard input.

What `prepare` does is not timed, which favours the peer: Penchant's fit time includes building its
matrix. Where the defaults are weak, a peer has the settings that suit ML-1M.
"""

import json
import os
import sys
import threading
import time
from typing import Any

import numpy as np
from scipy import sparse

FACTORS = 64
THREADS = int(os.environ["OMP_NUM_THREADS"])

with np.load(sys.argv[2]) as file:
    training, test = file["training"], file["test"]
users, items = training[:, :2].T.astype(np.int32)
test_users, test_items = test[:, :2].T.astype(np.int32)
ratings = training[:, 2]
shape = max(users.max(), test_users.max()) + 1, max(items.max(), test_items.max()) + 1


def touched(rows: Any, columns: Any) -> Any:
    return sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape)


class Contestant:
    model: Any

    def prepare(self) -> None:
        self.seen = touched(users, items)

    def seconds(self, method: str, *arguments: Any) -> float:
        started = time.perf_counter()
        getattr(self, method)(*arguments)
        return time.perf_counter() - started

    def predict(self) -> Any:
        """The ratings of the test pairs."""
        raise NotImplementedError

    def recommend(self, some: Any) -> Any:
        """Ten unseen items for each of these users."""
        raise NotImplementedError

    def rmse(self) -> float:
        predictions = np.nan_to_num(np.array(self.predict(), float), nan=ratings.mean())
        return float(np.sqrt(np.mean((predictions.clip(1, 5) - test[:, 2]) ** 2)))

    def ndcg(self) -> float:
        judged, wanted = np.unique(test_users), touched(test_users, test_items)
        hits = wanted[judged[:, None], np.asarray(self.recommend(judged)).clip(0)].toarray()
        discounts = 1 / np.log2(np.arange(10) + 2)
        best = discounts.cumsum()[wanted.getnnz(axis=1)[judged].clip(max=10) - 1]
        return float(np.mean(hits @ discounts / best))


class Libmf(Contestant):
    def fit(self, epochs: int = 20) -> None:
        from libmf.mf import MF

        penalties = {"lambda_p1": 0, "lambda_q1": 0, "lambda_p2": 0.05, "lambda_q2": 0.05}
        self.model = MF(k=FACTORS, nr_threads=THREADS, nr_iters=epochs, quiet=True, **penalties)
        self.model.fit(np.ascontiguousarray(training[:, :3]))

    def predict(self) -> Any:
        known = (test_users <= users.max()) & (test_items <= items.max())
        left, right = self.model.p_factors(), self.model.q_factors()
        products = np.einsum("nf,nf->n", left[test_users * known], right[test_items * known])
        return np.where(known, products, np.nan)


class Cornac(Contestant):
    def prepare(self) -> None:
        from cornac.data import Dataset

        self.rows = Dataset.from_uir(list(zip(*training[:, :3].T.tolist(), strict=True)))

    def fit(self) -> None:
        from cornac.models import MF

        self.model = MF(k=FACTORS, max_iter=20, learning_rate=0.01, lambda_reg=0.05).fit(self.rows)

    def predict(self) -> Any:
        pairs = ((self.rows.uid_map.get(u), self.rows.iid_map.get(i)) for u, i, *_ in test.tolist())
        return [np.nan if None in pair else self.model.score(*pair) for pair in pairs]


class Cmfrec(Contestant):
    def fit(self) -> None:
        from cmfrec import CMF

        self.model = CMF(
            FACTORS, 0.05, scale_lam=True, niter=10, nthreads=THREADS, use_float=True,
            finalize_chol=False, precompute_for_predictions=False, verbose=False,
        ).fit(sparse.coo_matrix((ratings, (users, items)), shape))  # fmt: skip

    def predict(self) -> Any:
        return self.model.predict(test_users, test_items)


class Irspack(Contestant):
    def fit(self, epochs: int = 10) -> None:
        from irspack import IALSRecommender

        # A confidence of 2 and a penalty of 30, in irspack's terms.
        settings = {"alpha0": 1 / 2, "reg": 30 / 2, "nu": 0, "loss_type": "ORIGINAL"}
        self.model = IALSRecommender(
            self.seen, FACTORS, train_epochs=epochs, n_threads=THREADS, **settings
        ).learn()

    def recommend(self, some: Any) -> Any:
        scores = (self.model.get_score_remove_seen(some[[n]])[0] for n in range(len(some)))
        return [sorted(np.argpartition(-row, 10)[:10], key=lambda i: -row[i]) for row in scores]


class Implicit(Contestant):
    def fit(self) -> None:
        from implicit.als import AlternatingLeastSquares
        from threadpoolctl import threadpool_limits

        # As its documentation advises.
        threadpool_limits(1, "blas")
        self.model = AlternatingLeastSquares(FACTORS, 30, 3, iterations=10, num_threads=THREADS)
        self.model.fit(self.seen, show_progress=False)

    def recommend(self, some: Any) -> Any:
        return self.model.recommend(some, self.seen[some])[0]

    def serve(self, port: int) -> None:
        """Behind FastAPI, with no log and no checks; beside a route that does nothing."""
        import uvicorn
        from fastapi import FastAPI

        app = FastAPI()

        @app.get("/empty")
        async def empty() -> dict[str, bool]:
            return {"ok": True}

        @app.get("/topn")
        async def topn(user: int) -> list[dict[str, float]]:
            found, scores = self.model.recommend(user, self.seen[user])
            pairs = zip(found.tolist(), scores.tolist(), strict=True)
            return [{"item": item, "score": score} for item, score in pairs]

        server = uvicorn.Server(uvicorn.Config(app, "127.0.0.1", port, access_log=False))
        threading.Thread(target=server.run, daemon=True).start()
        while not server.started:
            time.sleep(0.05)


class ImplicitCosine(Implicit):
    def fit(self) -> None:
        from implicit.nearest_neighbours import CosineRecommender

        self.model = CosineRecommender(50, THREADS)
        self.model.fit(self.seen, show_progress=False)

    def recommend(self, some: Any) -> Any:
        return self.model.recommend(some, self.seen[some].astype(float))[0]


class Lenskit(Contestant):
    def prepare(self) -> None:
        import pandas as pd
        from lenskit.data import from_interactions_df

        columns = {"user_id": users, "item_id": items, "rating": ratings}
        self.rows = from_interactions_df(pd.DataFrame(columns))

    def fit(self) -> None:
        from lenskit.knn import ItemKNNScorer

        self.model = ItemKNNScorer(max_nbrs=50, save_nbrs=300)
        self.model.train(self.rows)

    def predict(self) -> Any:
        from lenskit.data import ItemList, RecQuery

        predictions = np.full(len(test), np.nan)
        for user in np.intersect1d(test_users, users):
            query, asked = RecQuery(user, self.rows.user_row(user)), test_users == user
            predictions[asked] = self.model(query, ItemList(test_items[asked])).scores()
        return predictions


class Surprise(Contestant):
    def prepare(self) -> None:
        import pandas as pd
        from surprise import Dataset, Reader

        rows = Dataset.load_from_df(pd.DataFrame(training[:, :3]), Reader(rating_scale=(1, 5)))
        self.rows = rows.build_full_trainset()

    def predict(self) -> Any:
        return [prediction.est for prediction in self.model.test(test[:, :3].tolist())]


class SurpriseKnn(Surprise):
    def fit(self) -> None:
        from surprise import KNNBaseline

        similarity = {"name": "pearson_baseline", "user_based": False}
        self.model = KNNBaseline(sim_options=similarity).fit(self.rows)


class SurpriseSvdpp(Surprise):
    def fit(self) -> None:
        from surprise import SVDpp

        self.model = SVDpp(cache_ratings=True).fit(self.rows)


class Myfm(Contestant):
    """With who rated what on both sides, and the day."""

    def prepare(self) -> None:
        def with_history(seen: Any) -> Any:
            norms = sparse.diags(np.maximum(seen.getnnz(axis=1), 1) ** -0.5)
            return sparse.hstack([sparse.identity(seen.shape[0]), norms @ seen], "csr")

        seen = touched(users, items)
        self.by_user, self.by_item = with_history(seen), with_history(seen.T.tocsr())
        days = np.unique(np.append(training[:, 3], test[:, 3]) // 86_400, return_inverse=True)[1]
        self.dates = sparse.identity(days.max() + 1, format="csr")[days]

    def _blocks(self, rows: Any, columns: Any) -> list[Any]:
        from myfm import RelationBlock

        return [RelationBlock(rows, self.by_user), RelationBlock(columns, self.by_item)]

    def fit(self) -> None:
        from myfm import MyFMRegressor

        groups = [self.dates.shape[1], *shape, *shape[::-1]]
        self.model = MyFMRegressor(rank=32).fit(
            self.dates[: len(users)], ratings, self._blocks(users, items),
            n_iter=200, group_shapes=groups,
        )  # fmt: skip

    def predict(self) -> Any:
        return self.model.predict(self.dates[len(users) :], self._blocks(test_users, test_items))


# Libraries print, so answers get the real standard output to themselves.
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
contestant = globals()[sys.argv[1]]()
for line in sys.stdin:
    method, *arguments = json.loads(line)
    print(json.dumps(getattr(contestant, method)(*arguments)), file=answers, flush=True)
