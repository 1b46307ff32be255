"""One small table, saved in the ways that people, Windows and spreadsheets save it."""

import pytest

from app.errors import InvalidInputError

HEADER = "user,item,rating,timestamp\n"
BODY = "Zoë,007,4.5,1704067200\nbob,1e3,3,1704067201\nann,9223372036854775807,1,1704067202\n"
CLEAN = HEADER + BODY
ROWS = [
    ("Zoë", "007", 4.5, 1704067200_000000),
    ("bob", "1e3", 3.0, 1704067201_000000),
    ("ann", "9223372036854775807", 1.0, 1704067202_000000),
]

SAVED = {
    "clean": CLEAN,
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "spaces and a commented header": "# " + CLEAN.replace(",", " "),
    "MovieLens": BODY.replace(",", "::"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("4.5", '"4,5"'),
    "sep line": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "sep line and no header": "sep=|\n" + BODY.replace(",", "|"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows code page": CLEAN.encode("cp1252"),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "padded": CLEAN.replace(",", " , ").replace("bob", "\u00a0bob\u00a0"),
    "title": "Ratings, by user\nExported: 2024-01-31\n\n" + CLEAN,
    "padded title": "Ratings,,,\n,,,\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("bob", "\n,,,\n   \nbob") + "\n\n",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter below the header": HEADER + BODY.replace("\n", ",\n"),
    "empty first column": "," + CLEAN.replace("\n", "\n,")[:-1],
    "id marked as text": CLEAN.replace("007", '="007"'),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_saved_table_gives_the_clean_result(read, content):
    imported = read(content)
    assert imported.rows == ROWS
    assert imported.problems == []


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_cell_may_span_lines_and_later_lines_keep_their_numbers(read, line_end):
    content = 'user,item,rating\n"a\nb",x,1\nc,y,2\nd,z,high\n'.replace("\n", line_end)
    imported = read(content)
    assert [row[0] for row in imported.rows] == ["a\nb", "c"]
    assert imported.problems == [(5, 'the rating "high" is not a number')]


def test_a_stray_quote_costs_only_its_own_row(read):
    imported = read(HEADER + '"eve,8,2,1704067200\n' + BODY)
    assert imported.rows == ROWS
    assert imported.problems == [(2, "a quote is out of place or never closed")]


@pytest.mark.parametrize("delimiter", ["\t", "::"])
def test_quotes_in_an_unquoted_file_are_part_of_the_text(read, delimiter):
    titles = ['"Weird Al" Yankovic', '12" Mix', "One, Two; Three"]
    content = "".join(f"{number}{delimiter}{title}\n" for number, title in enumerate(titles))
    assert [item["title"] for item in read(content, kind="items").items] == titles


def test_a_long_cell_beside_a_ragged_row_is_read(read):
    content = f'user,item,rating,review\na,x,1,"{"word " * 40_000}"\nb,y,2,\nc\n'
    assert read(content).problems == [(4, "the row has 1 cell, not 4")]


def test_a_row_past_the_limit_is_refused(read):
    with pytest.raises(InvalidInputError, match="passes 2 MiB"):
        read(CLEAN + "x" * 2**22)


def test_another_code_page_is_flagged_and_settled_by_its_option(read):
    content = "user,item,rating\nИван,чай,5\n".encode("cp1251")
    assert "encoding=" in read(content).findings
    assert read(content, encoding="cp1251").rows == [("Иван", "чай", 5, None)]


def test_an_unusual_delimiter_can_be_named(read):
    assert read(CLEAN.replace(",", "~"), delimiter="~").rows == ROWS


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"%PDF-1.7 ...", {}, "format cannot be read"),
        (b"<html><body>Sign in</body></html>", {}, "format cannot be read"),
        (bytes(range(256)) * 4, {}, "encoding="),
        (CLEAN, {"encoding": "klingon"}, "not a known encoding"),
        (CLEAN, {"delimiter": '"'}, "cannot separate"),
        ("Access denied\n", {}, "Found no"),
    ],
)
def test_what_is_no_table_is_refused(read, content, options, message):
    with pytest.raises(InvalidInputError, match=message):
        read(content, **options)


@pytest.mark.parametrize("delimiter", ["\t", "|"])
def test_two_stray_quotes_do_not_join_rows(read, delimiter):
    content = 'id,title\n1,"Great\n2,ok\n3,fits 12"\n4,"two\nlines"\n'.replace(",", delimiter)
    titles = [item["title"] for item in read(content, kind="items").items]
    assert titles == ['"Great', "ok", 'fits 12"', "two\nlines"]


@pytest.mark.parametrize("header", ["sku,name,format,shelf", "sku,label,format,shelf"])
def test_data_that_looks_like_names_is_not_the_header(read, header):
    content = f"{header}\nB0,Heat,DVD,Crime\nB1,Time,Book,Action\nB2,Up,DVD,Kids\n"
    assert [item["item"] for item in read(content, kind="items").items] == ["B0", "B1", "B2"]


@pytest.mark.parametrize("null", ["NULL", "\\N"])
def test_a_databases_null_is_an_empty_cell(read, null):
    content = "event_id,user,item,type\n?,7.0,a,?\n?,7.0,a,?\ne,?,a,view\n".replace("?", null)
    imported = read(content, kind="events")
    assert [row[:3] for row in imported.rows] == [("7", "a", "event")] * 2
    assert len({row[-1] for row in imported.rows}) == 2
    assert imported.problems == [(4, "the user is missing")]
    content = "id,title,genres,brand\n1,?,?,?\n".replace("?", null)
    assert read(content, kind="items").items == [{"item": "1"}]
