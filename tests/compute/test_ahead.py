import threading

import pytest

from app.compute.ahead import one_ahead


def test_the_next_value_is_made_while_the_last_is_in_use():
    second_is_made = threading.Event()

    def values():
        yield 0
        second_is_made.set()
        yield 1
        raise LookupError

    with one_ahead(values()) as drawn:
        assert next(drawn) == 0
        assert second_is_made.wait(60)
        assert next(drawn) == 1
        with pytest.raises(LookupError):
            next(drawn)
