from dataclasses import FrozenInstanceError

import numpy as np
import pytest

from app.data.interactions import Index
from app.data.storable import STORABLE_CLASSES, arrays_in, storable, stored_bytes


def test_a_storable_is_frozen():
    with pytest.raises(FrozenInstanceError):
        Index(np.arange(3)).keys = np.arange(2)


def test_classes_of_one_name_are_told_apart_by_their_module():
    other = storable(type("Index", (), {"__module__": "elsewhere"}))
    assert STORABLE_CLASSES["elsewhere.Index"] is other
    assert STORABLE_CLASSES["app.data.interactions.Index"] is Index


def test_arrays_are_found_at_any_depth_and_counted_once():
    shared, other = np.zeros(3, np.int64), np.zeros(5, np.float32)
    value = (Index(shared), "text", (other, (Index(shared),)))
    assert list(map(len, arrays_in(value))) == [3, 5, 3]
    assert stored_bytes(value) == 44
