"""Frozen records that a snapshot can hold."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray

_Class = TypeVar("_Class", bound=type)

# A snapshot names its classes by these keys, so reading one can build nothing else.
STORABLE_CLASSES: dict[str, type] = {}


def class_key(cls: type) -> str:
    return f"{cls.__module__}.{cls.__name__}"


@dataclass_transform(frozen_default=True, eq_default=False)
def storable(cls: _Class) -> _Class:
    """Make a frozen dataclass whose fields are arrays, JSON values, storables or tuples of them."""
    STORABLE_CLASSES[class_key(cls)] = cls
    dataclass(frozen=True, eq=False)(cls)
    return cls


def arrays_in(value: object) -> Iterator[NDArray[Any]]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple):
        for element in value:
            yield from arrays_in(element)
    elif is_dataclass(value):
        for field in fields(value):
            yield from arrays_in(getattr(value, field.name))


def stored_bytes(value: object) -> int:
    """The size of a storable's arrays; one that is used twice is stored once."""
    return sum({id(array): array.nbytes for array in arrays_in(value)}.values())
