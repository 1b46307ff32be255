"""The names that people give to the columns and files of each kind."""

import re
from pathlib import PurePosixPath

from app.data.batches import Kind


def _ids(nouns: str) -> str:
    return " ".join(f"{noun}id id{noun}" for noun in nouns.split())


_PEOPLE = "user customer reviewer visitor member client account buyer shopper reader viewer person"
_THINGS = "item movie product book artist song track article video game anime recipe business film"

# For each field, groups of names from the surest to the least sure. Two columns from one group
# are a real doubt; across groups, the earlier wins.
_COLUMN_NAMES = {
    "user": [
        f"{_ids(_PEOPLE)} uid",
        f"{_PEOPLE} users",
        "username customername customeremail email sessionid session",
    ],
    "item": [
        f"{_ids(_THINGS)} iid contentid asin isbn sku stockcode productcode itemcode",
        f"{_THINGS} items",
        "parentasin isbn13 ean upc",
    ],
    "rating": [
        "rating ratings stars star starrating score overall bookrating userrating reviewscore",
        "rate vote grade value",
    ],
    "timestamp": [
        "timestamp ts unixreviewtime unixtime datetime eventtime eventtimestamp ratedat",
        "createdat created createdon occurredat date reviewtime reviewdate ratingdate daterated "
        "eventdate orderdate purchasedate invoicedate transactiondate",
        "time updatedat",
    ],
    "type": ["eventtype eventname event action interactiontype behaviortype", "type interaction"],
    "value": ["value eventvalue", "weight count plays playcount quantity qty"],
    "id": ["eventid", "id"],
    "title": ["title", "name productname itemname producttitle movietitle booktitle"],
    "categories": ["categories category genres genre", "tags"],
    "available": ["available", "instock isavailable availability"],
}

_FILE_NAMES: dict[Kind, str] = {
    "ratings": r"ratings?|reviews|u\.data",
    "events": r"events|interactions|user_artists",
    "items": r"items|movies|products|books|(?<!user_)artists|catalog(ue)?|u\.item",
}


def normalise(name: str) -> str:
    """Drop case, spacing, punctuation and a note in brackets, as in `Rating (1-5)`."""
    return re.sub(r"(?<=\w) *\(.*\)$|[\W_]", "", name.casefold())


def name_groups(field: str) -> list[list[str]]:
    return [group.split() for group in _COLUMN_NAMES[field]]


_FIELD_OF = {
    name: field for field in _COLUMN_NAMES for group in name_groups(field) for name in group
}


def count_known_fields(names: list[str]) -> int:
    return len({_FIELD_OF.get(normalise(name)) for name in names} - {None})


def has_field(names: list[str], field: str) -> bool:
    return any(_FIELD_OF.get(normalise(name)) == field for name in names)


def names_kind(file_name: str, kind: Kind, *, prefixed: bool = True) -> bool:
    """Whether a name such as `ml-1m/ratings.dat` or `BX-Books.csv` says that it holds `kind`."""
    pattern = rf"{'(.*[-_ ])?' * prefixed}({_FILE_NAMES[kind]})(\.\w+)*"
    return bool(re.fullmatch(pattern, PurePosixPath(file_name).name.lower()))
