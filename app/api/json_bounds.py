"""Bounds on a body's shape. Its size alone says little of what it costs to parse and to refuse.

A value of two bytes can take a hundred in memory, and each fault takes a thousand more, with a copy
of every name above it.
"""

from itertools import chain
from typing import Any

import numpy as np

from app.errors import InvalidInputError, TooLargeError
from app.limits import BODY_VALUES, FIELD_NAME_LENGTH, OBJECT_FIELDS

_ALL_BUT_MARKS = bytes(set(range(256)) - set(b'"[{,'))
_CONTAINERS = frozenset({dict, list})


def refuse_many_values(body: bytes) -> None:
    """Counted before parsing: each value but the first follows a bracket or a comma."""
    if len(body) <= BODY_VALUES:
        return
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    quotes = np.frombuffer(unescaped.translate(None, _ALL_BUT_MARKS), np.uint8) == ord('"')
    in_text = np.logical_xor.accumulate(quotes) | quotes
    if len(in_text) - np.count_nonzero(in_text) >= BODY_VALUES:
        raise TooLargeError(f"The body has over {BODY_VALUES:,} values. Send it in parts")


def refuse_wide_objects(given: object) -> None:
    level: list[Any] = [given] if isinstance(given, dict | list) else []
    while level:
        objects = [value for value in level if type(value) is dict]
        if max(map(len, objects), default=0) > OBJECT_FIELDS:
            raise InvalidInputError(f"An object in the body has over {OBJECT_FIELDS:,} fields")
        if max(map(len, chain.from_iterable(objects)), default=0) > FIELD_NAME_LENGTH:
            raise InvalidInputError(f"A field's name has over {FIELD_NAME_LENGTH:,} characters")
        lists = [value for value in level if type(value) is list]
        members = chain.from_iterable(chain(lists, map(dict.values, objects)))
        level = [member for member in members if type(member) in _CONTAINERS]
