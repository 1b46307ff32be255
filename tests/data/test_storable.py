from dataclasses import FrozenInstanceError

import numpy as np
import pytest

from app.data.interactions import Index
from app.data.storable import STORABLE_CLASSES, arrays_in, storable, stored_bytes


def test_a_storable_is_frozen():
    with pytest.raises(FrozenInstanceError):
        Index(np.arange(3)).keys = np.arange(2)


def test_a_name_cannot_be_taken_twice():
    with pytest.raises(TypeError, match="named Index"):
        storable(type("Index", (), {}))
    assert STORABLE_CLASSES["app.data.interactions.Index"] is Index


def test_arrays_are_found_at_any_depth_and_counted_once():
    shared, other = np.zeros(3, np.int64), np.zeros(5, np.float32)
    value = (Index(shared), "text", (other, (Index(shared),)))
    assert list(map(len, arrays_in(value))) == [3, 5, 3]
    assert stored_bytes(value) == 44
