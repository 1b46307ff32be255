import pytest
from pydantic import TypeAdapter

from app.db.items import Item
from app.serving.catalogue import Catalogue
from app.serving.filters import GivenCondition

VALUES = {
    "a": 7,
    "b": 7.5,
    "c": "7",
    "d": "007",
    "e": True,
    "f": ["x", "y"],
    "g": "2024-05-01",
    "h": None,
    "i": 1,
    "j": 1234567890123456789,
}


def item(key, name, value):
    return Item(key, name, None, (), True, {} if value is None else {"p": value})


def matches(catalogue, condition):
    mask = catalogue.matching((("p", TypeAdapter(GivenCondition).validate_python(condition)),))
    return "".join(entry.id for entry, kept in zip(catalogue.items, mask, strict=True) if kept)


@pytest.fixture
def catalogue():
    filled = Catalogue()
    filled.apply([], [item(key, *entry) for key, entry in enumerate(VALUES.items(), 1)])
    return filled


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (7, "ac"),
        ("7", "ac"),
        ("007", "d"),
        (True, "e"),
        (1, "i"),
        (["y", 7.5], "bf"),
        ({"in": []}, ""),
        ({"not_in": ["x", 7]}, "bdeghij"),
        (1234567890123456789, "j"),
        (1234567890123456788, ""),
        ({"gte": "2024", "lt": "2025"}, "g"),
        ({"ne": True}, "abcdfghij"),
        ({"gte": 7, "lt": 7.5}, "acd"),
        ({"gt": 7}, "bj"),
        ({"gte": "2024-01-01", "lte": "2024-12-31"}, "g"),
    ],
)
def test_conditions(catalogue, condition, expected):
    assert matches(catalogue, condition) == expected


def test_an_index_follows_changes_and_removals(catalogue):
    assert matches(catalogue, 7) == "ac"
    catalogue.apply([3], [item(1, "a", "x"), item(6, "f", 7), item(40, "z", 7.0)])
    assert (matches(catalogue, 7), matches(catalogue, "x")) == ("fz", "a")
