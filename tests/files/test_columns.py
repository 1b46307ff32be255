import pytest

from app.errors import InvalidInputError


@pytest.mark.parametrize(
    "header",
    [
        "userId,movieId,rating,timestamp",
        "User-ID,ISBN,Book-Rating,Date",
        "customer_id,sku,stars,created_at",
        "reviewerID,asin,overall,unixReviewTime",
        " VISITORID ,Product ID,Score (1-5),Time",
    ],
)
def test_usual_names_are_found_in_any_order(read, header):
    names = header.split(",")
    imported = read(",".join([*names[::-1], "Note"]) + "\n1704067200,4,tea,ann,fine\n")
    assert imported.rows == [("ann", "tea", 4, 1704067200_000000)]
    assert list(imported.report.columns.values()) == [name.strip() for name in names]
    assert 'ignored: "Note"' in imported.findings


def test_the_surer_name_wins(read):
    columns = read("username,user_id,item,rating\nAnn,1,tea,4\n").report.columns
    assert columns["user"] == "user_id"


def test_two_candidates_are_settled_by_name_or_number(read):
    content = "user,item,rating,score\nann,tea,4,80\n"
    with pytest.raises(InvalidInputError, match=r'"rating", "score".*rating_column='):
        read(content)
    assert read(content, rating_column="Score").rows[0][2] == 80
    assert read(content, rating_column="3").rows[0][2] == 4


def test_unknown_names_are_asked_for(read):
    content = "wer,was,note\nann,tea,4\n"
    with pytest.raises(InvalidInputError, match="user_column= and item_column= and rating_column="):
        read(content)
    imported = read(content, user_column="wer", item_column="was", rating_column="note")
    assert imported.rows == [("ann", "tea", 4, None)]


def test_a_named_column_must_exist(read):
    with pytest.raises(InvalidInputError, match='no column "who" among "user", "item"'):
        read("user,item,rating\nann,tea,4\n", user_column="who")


def test_a_column_can_be_turned_off(read):
    imported = read("user,item,rating,time\nann,tea,4,soon\n", timestamp_column="none")
    assert imported.rows == [("ann", "tea", 4, None)]


def test_rows_without_a_rating_point_to_events(read):
    content = "userID\tartistID\tweight\n2\t51\t13883\n"
    with pytest.raises(InvalidInputError, match="kind=events"):
        read(content)
    assert read(content, kind="events", event_type="play").rows[0][:4] == ("2", "51", "play", 13883)


def test_events_without_a_header_are_read_by_what_the_columns_hold(read):
    imported = read("1,10,1704067200,view\n2,11,1704067201,cart\n", kind="events")
    assert imported.rows[1][:5] == ("2", "11", "cart", 1, 1704067201_000000)
    assert "by position" in imported.findings
