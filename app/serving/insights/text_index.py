"""Finding keys by a part of their text."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from app.kernels.shared.arrays import Integers

_ACCENTS = re.compile("[\u0300-\u036f]")


def _folded(text: str) -> str:
    plain = text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return plain.casefold()


class TextIndex:
    def __init__(self, entries: Iterable[tuple[int, str]]) -> None:
        self._entries = [(key, _folded(text)) for key, text in entries]

    def search(self, query: str, weights: Integers) -> Integers:
        """The keys whose text holds every word, whatever its case and accents, heaviest first.

        `weights` is by key, and may stop short of the newest keys.
        """
        entries = self._entries
        # The longest word tends to leave the fewest texts for the others.
        for word in sorted(set(_folded(query).split()), key=len, reverse=True):
            entries = [entry for entry in entries if word in entry[1]]
        keys = np.array([key for key, _ in entries], np.int64)
        heaviness = np.append(weights, 0).take(keys, mode="clip")
        return keys[np.argsort(-heaviness, kind="stable")]
