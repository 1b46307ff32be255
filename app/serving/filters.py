"""Conditions on items' categories and properties, and the index that answers them."""

import json
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue
from pydantic_core import to_json

from app.kernels.shared.arrays import Mask
from app.limits import FILTER_BYTES, FILTER_VALUES

CATEGORY = "category"

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}


def _as_text(value: JsonValue) -> str:
    """Values are equal when they read the same, as ids are: 7, 7.0 and "7", but not "07"."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value)


def _as_number(text: str) -> float:
    with suppress(ValueError):
        return float(text)
    return np.nan


_Value = Annotated[str | bool | int | float, AfterValidator(_as_text)]
_Values = Annotated[tuple[_Value, ...], Field(max_length=FILTER_VALUES, fail_fast=True)]


class Condition(BaseModel):
    """All given tests must hold. A bare value means `eq`, and a list means `in`.

    Where a property is a list, any element may match. An item without the property passes only
    `ne` and `not_in`. A text bound compares text, which suits ISO dates.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    eq: _Value | None = None
    ne: _Value | None = None
    any_of: _Values | None = Field(None, alias="in")
    not_in: _Values | None = None
    gt: float | str | None = None
    gte: float | str | None = None
    lt: float | str | None = None
    lte: float | str | None = None


def _expand(given: object) -> object:
    shorthand = "in" if isinstance(given, list) else "eq"
    tests = given if isinstance(given, dict) else {shorthand: given}
    if None in tests.values():
        raise ValueError("Null is no value to test for. Leave the test out")
    return tests


GivenCondition = Annotated[
    Condition, BeforeValidator(_expand, json_schema_input_type=Condition | _Value | _Values)
]
Filter = tuple[tuple[str, Condition], ...]


def _check_size(given: object) -> object:
    if len(to_json(given)) > FILTER_BYTES:
        raise ValueError(f"A filter takes at most {FILTER_BYTES // 2**10} KiB")
    return given


# Recent filters stay in memory, as the keys of their shortlists.
BOUNDED_FILTER = BeforeValidator(_check_size)


class Column:
    """One property of all items: numbers in an array, everything else by its text."""

    def __init__(self) -> None:
        self.keys_by_text: defaultdict[str, set[int]] = defaultdict(set)
        self._numbers = np.zeros(0)

    def change(self, key: int, old: Any, new: Any) -> None:
        for text in _texts(old):
            self.keys_by_text[text].discard(key)
            if not self.keys_by_text[text]:
                del self.keys_by_text[text]
        for text in _texts(new):
            self.keys_by_text[text].add(key)
        if _is_number(old) or _is_number(new):
            self._make_room(key + 1)
            self._numbers[key] = new if _is_number(new) else np.nan

    def matching(self, condition: Condition, size: int) -> Mask:
        self._make_room(size)
        mask = np.ones(size, np.bool_)
        for wanted in (None if condition.eq is None else (condition.eq,), condition.any_of):
            if wanted is not None:
                mask &= self._equal(wanted, size)
        if unwanted := {condition.ne, *(condition.not_in or ())} - {None}:
            mask &= ~self._equal(unwanted, size)
        for name, compare in _COMPARISONS.items():
            if (bound := getattr(condition, name)) is not None:
                mask &= self._compared(compare, bound, size)
        return mask

    def _equal(self, values: Iterable[object], size: int) -> Mask:
        texts = list(map(str, values))
        numbers = [number for text in texts if _as_text(number := _as_number(text)) == text]
        return self._with_texts(np.isin(self._numbers[:size], numbers), texts)

    def _compared(self, compare: Callable[[Any, Any], Any], bound: float | str, size: int) -> Mask:
        number = _as_number(str(bound))

        def passes(text: str) -> bool:
            cell = _as_number(text)
            as_text = isinstance(bound, str) and (math.isnan(cell) or math.isnan(number))
            return compare(text, bound) if as_text else compare(cell, number)

        texts = filter(passes, self.keys_by_text)
        return self._with_texts(compare(self._numbers[:size], number), texts)

    def _with_texts(self, mask: Mask, texts: Iterable[str]) -> Mask:
        for text in texts:
            mask[np.fromiter(self.keys_by_text.get(text, ()), np.intp)] = True
        return mask

    def _make_room(self, size: int) -> None:
        if size > len(self._numbers):
            more = max(size - len(self._numbers), len(self._numbers) // 2)
            self._numbers = np.pad(self._numbers, (0, more), constant_values=np.nan)


def _is_number(value: object) -> bool:
    """A longer integer is an id, whose last digits a float would lose."""
    return type(value) is float or (type(value) is int and abs(value) <= 2**53)


def _texts(value: Any) -> set[str]:
    if value is None or _is_number(value):
        return set()
    return set(map(_as_text, value)) if isinstance(value, list | tuple) else {_as_text(value)}
