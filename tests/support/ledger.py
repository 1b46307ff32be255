"""What the service should hold and answer, by the rules of docs/api.md, in plain dictionaries.

A time is a year: `NOW` for a write that names none, and None where it is unknown.
"""

from collections import Counter
from itertools import count
from statistics import mean
from typing import NamedTuple

NOW = 2100
LIKED_FROM = 3
NEW_ITEM = {"title": None, "categories": [], "available": True, "properties": {}}


class Row(NamedTuple):
    value: float
    time: float | None
    received: int

    @property
    def year(self):
        return self.time and int(self.time)

    def is_later_than(self, other):
        return None not in (self.time, other.time) and self.time > other.time


class Ledger:
    def __init__(self):
        self.accounts = {}  # of each id
        self.items = {}
        self.ratings = {}  # by account and item
        self.events = {}  # by account, item, type and id
        self.hide_days = {"view": 0, "purchase": None, "dismiss": None, "event": None}
        self.min_values = Counter()
        self.trained_means = {}
        self._clock = count()

    def _receive(self, rows, value):
        """Each row's account and item, which it brings into being, and what is stored of it."""
        now = NOW + next(self._clock) / 1e6
        for row in rows:
            self.items.setdefault(row["item"], NEW_ITEM)
            pair = self.accounts.setdefault(row["user"], row["user"]), row["item"]
            yield row, pair, Row(row.get(value, 1), row.get("timestamp", now), next(self._clock))

    def rate(self, rows):
        batch = {}
        for _, pair, rating in self._receive(rows, "rating"):
            batch[pair] = _latest(batch.get(pair), rating)
        for pair, rating in batch.items():
            held = self.ratings.get(pair)
            if held is None or (held.value, held.time) != (rating.value, rating.time):
                self.ratings[pair] = _latest(held, rating)

    def record(self, rows):
        for row, pair, event in self._receive(rows, "value"):
            self.events[*pair, row.get("type", "event").lower(), row.get("id", object())] = event

    def import_events(self, rows):
        places, named = Counter(), []
        for row in rows:
            fields = tuple(sorted(row.items()))
            places[fields] += 1
            named.append({"id": (fields, places[fields])} | row)
        self.record(named)

    def change_item(self, item, properties=(), **fields):
        held = self.items.get(item, NEW_ITEM)
        fields = {name: NEW_ITEM[name] if v is None else v for name, v in fields.items()}
        merged = {} if properties is None else held["properties"] | dict(properties)
        kept = {name: value for name, value in merged.items() if value is not None}
        self.items[item] = held | fields | {"properties": kept}

    def delete(self, kind, user=None, item=None, type=None, id=None):
        """Return how many rows went."""
        rows, wanted = getattr(self, kind), (self.accounts.get(user, user), item, type, id)
        gone = [k for k in rows if all(w in (None, v) for w, v in zip(wanted, k, strict=False))]
        for key in gone:
            del rows[key]
        return len(gone)

    def _delete_both(self, **selector):
        return {kind: self.delete(kind, **selector) for kind in ("ratings", "events")}

    def delete_item(self, item):
        self.trained_means.pop(item, None)
        return {"deleted": int(bool(self.items.pop(item, None))), **self._delete_both(item=item)}

    def erase(self, user):
        if self.accounts.get(user) != user:
            return {"erased": bool(self.accounts.pop(user, None)), "ratings": 0, "events": 0}
        counts = self._delete_both(user=user)
        self.accounts = {name: owner for name, owner in self.accounts.items() if owner != user}
        return {"erased": True, **counts}

    def can_merge(self, guest, into):
        return self.accounts.get(guest, guest) in (guest, self.accounts.get(into, into))

    def merge(self, guest, into):
        source, target = (self.accounts.setdefault(user, user) for user in (guest, into))
        if source == target:
            return {"ratings": 0, "events": 0}
        for key, rating in _of(self.ratings, source).items():
            self.ratings[target, *key] = _latest(self.ratings.get((target, *key)), rating)
        for key, event in _of(self.events, source).items():
            if not self.events.get((target, *key), event).is_later_than(event):
                self.events[target, *key] = event
        counts = self._delete_both(user=source)
        self.accounts |= {name: target for name, owner in self.accounts.items() if owner == source}
        return counts

    def train_item_means(self):
        rated = {item for _, item in self.ratings}
        means = {i: mean(r.value for k, r in self.ratings.items() if k[1] == i) for i in rated}
        self.trained_means = means or self.trained_means

    def prediction(self, user, item):
        """The item's mean at the last training, or None for a fallback."""
        rated = _of(self.ratings, self.accounts.get(user))
        is_known = any(other in self.trained_means for (other,) in rated)
        return self.trained_means.get(item) if is_known else None

    def _counted_events(self):
        return {k: row for k, row in self.events.items() if row.value >= self.min_values[k[2]]}

    def liked_pairs(self):
        events = self._counted_events()
        liked = {key[:2] for key, event in events.items() if event.value > 0}
        liked |= self.ratings.keys()
        liked -= {pair for pair, rating in self.ratings.items() if rating.value < LIKED_FROM}
        return liked - {key[:2] for key in events if key[2] == "dismiss"}

    def listed(self, user, include_seen):
        account = self.accounts.get(user)
        events = _of(self._counted_events(), account)
        hidden = {item for item, kind, _ in events if kind == "dismiss"}
        if not include_seen:
            hidden |= {item for (item,) in _of(self.ratings, account)}
            hidden |= {item for (item, kind, _), row in events.items() if self._hides(kind, row)}
        return {item for item, fields in self.items.items() if fields["available"]} - hidden

    def _hides(self, kind, event):
        days = self.hide_days[kind]
        return days is None or (days > 0 and (event.time is None or event.time >= NOW))


def _of(rows, account):
    return {key[1:]: row for key, row in rows.items() if key[0] == account}


def _latest(held, other):
    if held is None:
        return other
    first, last = sorted((held, other), key=lambda rating: rating.received)
    return first if first.is_later_than(last) else last
