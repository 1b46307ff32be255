import json

import pytest

from app.errors import InvalidInputError


def test_a_movielens_catalogue(read):
    content = "1::Léon, the Pro (1994)::Crime|Drama\n2::Untitled::(no genres listed)\n"
    assert read(content.encode("latin-1"), kind="items").items == [
        {"item": "1", "title": "Léon, the Pro (1994)", "categories": ["Crime", "Drama"]},
        {"item": "2", "title": "Untitled", "categories": []},
    ]


def test_extra_columns_become_typed_properties_and_gaps_change_nothing(read):
    content = (
        "id;name;in stock;price;organic;zip;brand_id\n"
        "1;Tea;yes;1.234,50 €;TRUE;01234;7\n"
        "2;;;#DIV/0!;;;\n"
    )
    properties = {"price": 1234.5, "organic": True, "zip": "01234", "brand_id": 7}
    assert read(content, kind="items").items == [
        {"item": "1", "title": "Tea", "available": True, "properties": properties},
        {"item": "2"},
    ]


def test_a_row_of_units_leaves_the_column_numeric(read):
    imported = read("id,weight\n,kg\n1,2.5\n2,3\n", kind="items")
    assert imported.items[0]["properties"] == {"weight": 2.5}
    assert imported.problems == [(2, "the item is missing")]


def test_amounts_in_two_currencies_stay_text(read):
    imported = read("id,price\n1,$5\n2,€5\n", kind="items")
    assert [item["properties"]["price"] for item in imported.items] == ["$5", "€5"]


def test_a_word_among_numbers_is_flagged(read):
    imported = read("id,price\n1,5\n2,6\n3,ask us\n", kind="items")
    assert imported.items[0]["properties"] == {"price": "5"}
    assert 'line 4 has "ask us"' in imported.findings


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["a, b", "c"], [["a", "b"], ["c"]]),
        (["Toys, Games", "a|b"], [["Toys, Games"], ["a", "b"]]),
        (["Toys, Games", "a; b"], [["Toys, Games"], ["a", "b"]]),
        (["['a', 'b']", '["c|d"]', "[]"], [["a", "b"], ["c|d"], []]),
        (["{a,b}", '{"c, d",NULL,e}', "{}"], [["a", "b"], ["c, d", "e"], []]),
        (["{Kid's,b}", "{Kid's,Men's}"], [["Kid's", "b"], ["Kid's", "Men's"]]),
        (["""{Kid's,"c, d"}"""], [["Kid's", "c, d"]]),
        (["['a','b']", """['a, b', "Kid's"]"""], [["a", "b"], ["a, b", "Kid's"]]),
        (['[{"id":28,"name":"a"}]', "[{'id': 1, 'name': 'b'}]"], [["a"], ["b"]]),
        (['[["a","b"]]', "[['a'], ['b']]", "[x] y"], [["a", "b"], ["a", "b"], ["[x] y"]]),
    ],
)
def test_a_column_has_one_separator_of_categories(read, cells, categories):
    content = "item\tgenres\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells))
    assert [item["categories"] for item in read(content, kind="items").items] == categories


def test_json_values_keep_their_types(read):
    extras = {"price": "5", "sizes": [1, 2], "maker": {"name": "Acme", "city": None}}
    content = json.dumps([{"sku": 1, "gap": None, "weight": float("nan"), **extras}])
    assert read(content, kind="items").items == [{"item": "1", "properties": extras}]


def test_a_property_too_deep_to_load_is_rejected(read):
    deep, wide = "[" * 3000 + "]" * 3000, json.dumps([["[" * 300]] * 300)
    imported = read(f'[{{"id": 1, "p": {deep}}}, {{"id": 2, "p": {wide}}}]', kind="items")
    assert imported.problems == [(1, "a property is nested too deeply")]


def test_a_repeated_item_is_flagged(read):
    assert "Repeated items: 1 row" in read("item,title\n1,Tea\n1,Chai\n", kind="items").findings


def test_unknown_availability_is_rejected(read):
    imported = read("item,available\n1,no\n2,soon\n", kind="items")
    assert imported.items == [{"item": "1", "available": False}]
    assert imported.problems == [(3, 'the availability "soon" is neither true nor false')]


def test_categories_with_no_name_are_rejected(read):
    content = json.dumps([{"id": 1, "genres": [{"name": "a"}]}, {"id": 2, "genres": [{"id": 7}]}])
    imported = read(content, kind="items")
    assert imported.items == [{"item": "1", "categories": ["a"]}]
    assert 'no "name"' in imported.problems[0][1]


def test_only_a_numeric_property_needs_its_decimal_mark(read):
    imported = read('id,note\n1,hello\n2,"1,000"\n3,words\n', kind="items")
    assert [item["properties"]["note"] for item in imported.items] == ["hello", "1,000", "words"]
    with pytest.raises(InvalidInputError, match="decimal="):
        read('id,price\n1,5\n2,"1,000"\n', kind="items")
