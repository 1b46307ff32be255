"""Between a storable and its two stored parts: a JSON tree, and the arrays that it points to."""

from collections.abc import Sequence
from dataclasses import fields
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.data.storable import STORABLE_CLASSES, class_key


def encode(root: object) -> tuple[dict[str, Any], list[NDArray[Any]]]:
    arrays: dict[int, tuple[int, NDArray[Any]]] = {}
    return _node(root, arrays), [array for _, array in arrays.values()]


def _node(value: Any, arrays: dict[int, tuple[int, NDArray[Any]]]) -> dict[str, Any]:
    """Not a closure, which by calling itself would hold the arrays until a garbage collection."""
    if isinstance(value, np.ndarray):
        return {"array": arrays.setdefault(id(value), (len(arrays), value))[0]}
    if isinstance(value, tuple):
        return {"tuple": [_node(element, arrays) for element in value]}
    if (name := class_key(type(value))) in STORABLE_CLASSES:
        members = {field.name: _node(getattr(value, field.name), arrays) for field in fields(value)}
        return {"class": name, "fields": members}
    return {"value": value.item() if isinstance(value, np.generic) else value}


def decode(node: dict[str, Any], arrays: Sequence[NDArray[Any]]) -> Any:
    match node:
        case {"array": number}:
            return arrays[number]
        case {"tuple": elements}:
            return tuple(decode(element, arrays) for element in elements)
        case {"class": name, "fields": members}:
            if name.startswith("app."):
                import_module(name.rpartition(".")[0])
            values = {field: decode(member, arrays) for field, member in members.items()}
            return STORABLE_CLASSES[name](**values)
    return node["value"]
