from concurrent.futures import ThreadPoolExecutor

import pytest

from app.client import Penchant, ServiceError


def test_a_number_and_its_text_are_one_id_and_curl_needs_no_content_type(empty):
    form = {"content-type": "application/x-www-form-urlencoded"}
    empty.http.post("/ratings", content='{"user": 7, "item": "a/b c", "rating": 2}', headers=form)
    empty.post("/ratings", [{"user": user, "item": "a/b c", "rating": 0} for user in ("7", "07")])
    rows = empty.get("/ratings", item="a/b c")
    assert [(row["user"], row["rating"]) for row in rows] == [("7", 0), ("07", 0)]


@pytest.mark.parametrize(
    "spelling", ["2024-01-01T08:00:00+08:00", "2024-01-01", 1704067200, "1704067200", 1704067200000]
)
def test_each_spelling_of_an_instant_comes_back_as_utc(empty, spelling):
    empty.post("/events", {"user": "timed", "item": "t", "id": "e", "timestamp": spelling})
    assert [row["timestamp"] for row in empty.get("/events", user="timed")] == [
        "2024-01-01T00:00:00Z"
    ]


def test_events_add_up_and_can_be_deleted_one_by_one(empty):
    empty.post("/events", [{"user": "twice", "item": "t", "type": "view"}] * 2)
    first, second = empty.get("/events", user="twice")
    assert empty.delete("/events", id=first["id"])["deleted"] == 1
    assert empty.get("/events", user="twice") == [second]


@pytest.mark.parametrize(("guest_day", "account_day"), [(1, 2), (2, 1)])
def test_a_merge_keeps_the_later_copy_of_an_event(empty, guest_day, account_day):
    guest, account = f"guest{guest_day}", f"account{account_day}"
    for day, user in sorted([(guest_day, guest), (account_day, account)]):
        ping = {"item": "film", "id": "play", "value": day, "timestamp": f"2024-01-0{day}"}
        empty.post("/events", {"user": user, **ping})
    empty.post("/users/merge", {"from": guest, "into": account})
    assert [row["value"] for row in empty.get("/events", user=account)] == [2]


@pytest.mark.parametrize("kind", ["ratings", "events"])
def test_a_files_last_row_wins_under_any_id_of_its_account(empty, kind):
    empty.post("/users/merge", {"from": "a-guest", "into": "z-account"})
    rows = "z-account,x,1,e\na-guest,x,2,e\na-guest,y,1,e\nz-account,y,2,e"
    empty.import_text(f"user,item,value,id\n{rows}", kind=kind)
    stored = empty.get(f"/{kind}", user="z-account")
    assert [row.get("rating", row.get("value")) for row in stored] == [2, 2]


def test_deleting_an_item_takes_its_feedback(empty):
    empty.post("/items", {"item": "gone", "title": "Gone"})
    empty.post("/ratings", {"user": "fan", "item": "gone", "rating": 5})
    assert empty.delete("/items", item="gone")["ratings"] == 1
    assert empty.get("/items", item="gone") == empty.get("/ratings", user="fan") == []


def test_event_types_change_field_by_field(empty):
    rules = empty.put("/event-types", {"purchase": {"hide_days": 30}, "Watch": {"min_value": 0.5}})
    assert rules["purchase"] == {"weight": 10, "hide_days": 30, "min_value": 0}
    assert rules["watch"] == {"weight": 1, "hide_days": None, "min_value": 0.5}
    assert empty.get("/stats")["event_types"] == rules
    assert "dismiss" in empty.refusal(422, "PUT", "/event-types", {"dismiss": {"weight": 1}})


def test_concurrent_writes_all_land_and_a_refused_one_takes_no_other_with_it(empty):
    flood = [{"user": "crowd", "item": "x", "type": f"t{number}"} for number in range(1_001)]

    def write(number):
        body = flood if number % 20 == 0 else {"user": "crowd", "item": number}
        return empty.http.post("/events", json=body).status_code

    with ThreadPoolExecutor(16) as threads:
        statuses = list(threads.map(write, range(200)))
    assert statuses == [200 if number % 20 else 422 for number in range(200)]
    assert len(empty.get("/events", user="crowd")) == 190


def test_the_client_follows_pages_and_raises_the_detail(empty):
    with Penchant(empty.url) as client:
        client.add_ratings([{"user": "paged", "item": f"p{n}", "rating": 1} for n in range(2_500)])
        assert [row["item"] for row in client.ratings("paged")] == [f"p{n}" for n in range(2_500)]
        with pytest.raises(ServiceError, match=r"\[0\].rating") as refusal:
            client.add_ratings([{"user": 1, "item": 1}])
    assert refusal.value.status == 422
