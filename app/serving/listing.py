"""Lists of items: every rule applies before the best are picked."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from app.answers import ListedItem, Source
from app.compute.pool import Pool
from app.kernels.shared.arrays import Doubles, Indices, Integers
from app.serving.filters import Filter
from app.serving.predicting import require_ratings
from app.serving.shortlist import Shortlist
from app.serving.viewer import LiveModel, Viewer

_NO_KEYS = np.zeros(0, np.int64)
_BLOCK_USERS = 256


@dataclass(slots=True)
class ListRules:
    n: int = 10
    offset: int = 0
    conditions: Filter = ()
    candidates: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    include_seen: bool = False
    min_support: int | None = None
    with_rating: bool = False
    min_rating: float | None = None

    @property
    def needs_ratings(self) -> bool:
        return self.with_rating or self.min_rating is not None


class Ranking(NamedTuple):
    """Best first. The first `ranked` were ranked by the model, and the rest fill the list."""

    keys: list[int]
    scores: list[float]
    ranked: int


class Lister:
    """Makes lists by one set of rules, for any number of users."""

    def __init__(self, live: LiveModel, rules: ListRules, rater: LiveModel | None = None) -> None:
        """`rater` predicts the ratings, if the rules need any."""
        if rater is not None:
            require_ratings(rater)
        self.live, self.rules, self.rater = live, rules, rater
        self.now = time.time()
        self._catalogue = catalogue = live.mirror.catalogue
        self._excluded = catalogue.find_known(rules.exclude) if rules.exclude else _NO_KEYS
        # Whoever names the candidates wants them all in order.
        min_support = 0 if rules.candidates and rules.min_support is None else rules.min_support
        self.shortlist = live.shortlist(catalogue, catalogue.edition, rules.conditions, min_support)
        if rules.candidates is not None:
            chosen = catalogue.find_known(rules.candidates)
            self.shortlist = self.shortlist.within(chosen, live.recommender)

    def page(self, viewer: Viewer, exclude: Sequence[str] = ()) -> list[ListedItem]:
        return self._show(viewer, self.rank(viewer, self.rules.offset + self.rules.n, exclude))

    def pages(
        self, users: Sequence[int], excludes: Sequence[Sequence[str]], pool: Pool
    ) -> list[tuple[Source, list[ListedItem]]]:
        """The batch form of `page`, by key. One block is scored while the next is prepared."""
        firsts = range(0, len(users), _BLOCK_USERS)
        blocks = [slice(first, first + _BLOCK_USERS) for first in firsts]
        paged = pool.map(lambda block: self._page_block(users[block], excludes[block]), blocks)
        return list(chain.from_iterable(paged))

    def _page_block(
        self, users: Sequence[int], excludes: Sequence[Sequence[str]]
    ) -> list[tuple[Source, list[ListedItem]]]:
        """Those who share the model and the shortlist go together."""
        model, items = self.live.recommender.model, self.live.recommender.items
        viewers = list(map(self.live.viewer, users))
        length, asked = self.rules.offset + self.rules.n, list(zip(viewers, excludes, strict=True))
        shares = [viewer.model is model and self.rules.min_rating is None for viewer in viewers]
        picked: Iterator[Ranking] = iter(())
        if together := list(compress(asked, shares)):
            picks = model.top_n_block(
                [viewer.state for viewer, _ in together],
                self.now,
                self.shortlist.ranked,
                [self._hidden(viewer, exclude, items.by_key) for viewer, exclude in together],
                min(length, len(items)),
            )
            columns = items.keys.take(picks.items), picks.scores, picks.counts
            picked = map(Ranking, *(column.tolist() for column in columns))
        pages = []
        for (viewer, exclude), shared in zip(asked, shares, strict=True):
            whole = shared and (ranking := next(picked)).ranked == length
            page = self._show(viewer, ranking) if whole else self.page(viewer, exclude)
            pages.append((viewer.source, page))
        return pages

    def _show(self, viewer: Viewer, ranking: Ranking) -> list[ListedItem]:
        (keys, scores, ranked), first, items = ranking, self.rules.offset, self._catalogue.items
        if first:
            keys, scores, ranked = keys[first:], scores[first:], max(ranked - first, 0)
        page: list[ListedItem] = [
            {"item": item.id, "score": score}
            if (item := items[key]).title is None
            else {"item": item.id, "score": score, "title": item.title}
            for key, score in zip(keys, scores, strict=True)
        ]
        for listed in page[ranked:]:
            listed["filler"] = True
        if self.rules.with_rating and page:
            ratings = self.ratings(viewer, np.array(keys)).tolist()
            for listed, rating in zip(page, ratings, strict=True):
                listed["rating"] = rating
        return page

    def rank(self, viewer: Viewer, length: int, exclude: Sequence[str] = ()) -> Ranking:
        items = self.live.recommender.items
        allowed, fillers = self._shortlist_for(viewer)
        hidden = self._hidden(viewer, exclude, items.by_key)
        keys: list[int] = []
        scores: list[float] = []
        if room := min(length, len(items)):
            indices, best = viewer.model.top_n(viewer.state, self.now, allowed, hidden, room)
            keys, scores = items.keys.take(indices).tolist(), best.tolist()
        ranked = len(keys)
        if ranked < length and len(fillers):
            every_key = np.arange(len(self._catalogue.items) + 1)
            fillers = fillers[~np.isin(fillers, self._hidden(viewer, exclude, every_key))]
        if ranked < length and len(fillers):
            guesses = viewer.score_keys(fillers, self.now)
            order = np.argsort(-guesses, kind="stable")[: length - ranked]
            keys += fillers[order].tolist()
            # Capped, so that scores never rise down a list.
            scores += np.minimum(guesses[order], scores[-1] if scores else np.inf).tolist()
        return Ranking(keys, scores, ranked)

    def ratings(self, viewer: Viewer, keys: Integers) -> Doubles:
        assert self.rater is not None
        critic = self.rater.viewer(viewer.user, viewer.guest_rows)
        return self.rater.recommender.lens.scale.clip_all(critic.score_keys(keys, self.now))

    def _shortlist_for(self, viewer: Viewer) -> Shortlist:
        if self.rules.min_rating is None:
            return self.shortlist
        recommender = self.live.recommender
        keys = np.concatenate((recommender.items.keys, self.shortlist.fillers))
        good_enough = keys[self.ratings(viewer, keys) >= self.rules.min_rating]
        return self.shortlist.within(good_enough, recommender)

    def _hidden(self, viewer: Viewer, exclude: Sequence[str], by_key: Integers) -> Indices:
        rows, types = viewer.rows()
        hidden = types.hidden(rows, self.now, by_key, include_seen=self.rules.include_seen)
        if not (exclude or len(self._excluded)):
            return hidden
        keys = np.concatenate((self._excluded, self._catalogue.find_known(exclude)))
        named = by_key.take(keys, mode="clip")
        return np.concatenate((hidden, named[named >= 0].astype(np.uint32)))
