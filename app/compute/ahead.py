"""Making the next value while the last one is in use."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

_Value = TypeVar("_Value")


@contextmanager
def one_ahead(values: Iterator[_Value]) -> Iterator[Iterator[_Value]]:
    """The same values, none of which is None, drawn on a thread that ends with the block."""
    with ThreadPoolExecutor(1) as thread:

        def drawn() -> Iterator[_Value]:
            coming = thread.submit(next, values, None)
            while (value := coming.result()) is not None:
                coming = thread.submit(next, values, None)
                yield value

        yield drawn()
