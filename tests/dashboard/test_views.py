"""Each view, on a service that has the demo data and trained models."""

import json
import re
import shlex

import pytest
from playwright.sync_api import expect


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_the_page_comes_under_a_strict_policy(films):
    for path in ("/", "/dashboard/main.js"):
        policy = films.http.get(path).raise_for_status().headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
    films.refusal(404, "GET", "/dashboard/page.py")


def test_the_overview_sets_each_model_beside_its_baseline(page, films):
    page.goto(films.url)
    expect(page.get_by_text(f"{films.get('/stats')['ratings']:,}", exact=True)).to_be_visible()
    validation = films.get("/evaluate")["validation"]
    row = page.get_by_role("row").filter(has_text="RMSE").first
    for text in (f"{validation['rmse']:.4f}", f"{validation['baseline']['rmse']:.4f}", "better"):
        expect(row).to_contain_text(text)
    expect(page.locator("canvas")).to_have_count(3)


def test_a_failed_call_says_so_and_can_be_tried_again(page, films, complaints):
    page.route("**/insights", lambda route: route.abort(), times=1)
    page.goto(films.url)
    expect(page.get_by_role("alert")).to_contain_text("The service does not answer")
    page.get_by_role("button", name="Try again").click()
    expect(card(page, "The long tail")).to_be_visible()
    assert "ERR_FAILED" in complaints.pop()


def test_a_model_is_registered_trained_rolled_back_tuned_and_deleted(page, films):
    page.goto(f"{films.url}/#/models")
    page.get_by_role("link", name="New model").click()
    page.get_by_label("Name", exact=True).fill("small")
    page.get_by_label("Factors", exact=True).fill("8")
    page.get_by_role("button", name="Save and train").click()
    expect(card(page, "Training loss").locator("canvas")).to_be_visible()
    assert films.get("/models/small")["params"] == {"factors": 8}
    [losses] = films.get("/models/small/versions")[0]["details"]["training_loss"]
    assert 0 < losses[-1] < losses[0] < 1

    page.get_by_role("button", name="Train", exact=True).click()
    page.get_by_role("button", name="Roll back to v1").click()
    expect(page.get_by_text("Version 1 is pinned")).to_be_visible()
    assert films.get("/models/small")["version"] == 1
    expect(card(page, "Accuracy").locator("canvas")).to_be_visible()

    page.get_by_label("Trials").fill("2")
    page.get_by_role("button", name="Tune").click()
    expect(card(page, "Tuning")).to_contain_text("of 2 trials")

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(card(page, "ratings")).to_be_visible()
    films.refusal(404, "GET", "/models/small")


def test_a_worse_version_is_held_back_with_its_reason(page, films):
    films.train("changed", "baseline")
    page.goto(f"{films.url}/#/models?model=changed")
    page.get_by_role("link", name="Change", exact=True).click()
    for label in ("User regularization", "Item regularization"):
        page.get_by_label(label).fill("1000000")
    page.get_by_role("button", name="Save and train").click()
    expect(card(page, "Versions")).to_contain_text("Version 2 was held back")
    reason = films.get("/models/changed/versions")[0]["held_back"]
    page.get_by_role("link", name="Overview").click()
    expect(card(page, "Health")).to_contain_text(reason)


def test_every_algorithm_has_a_field_for_each_parameter(page, films):
    page.goto(f"{films.url}/#/models?form=new")
    for algorithm in films.get("/algorithms"):
        page.get_by_label("Algorithm", exact=True).select_option(algorithm["name"])
        fields = page.locator(f"[name^='{algorithm['name']}.']")
        expect(fields).to_have_count(len(algorithm["params"]["properties"]))


def test_a_comparison_gives_a_leaderboard_with_error_bars(page, films):
    page.goto(f"{films.url}/#/compare")
    page.get_by_label("global_mean").check()
    page.get_by_label("Test on").select_option("random")
    page.get_by_role("button", name="Compare").click()
    rows = page.get_by_role("table", name="Leaderboard").locator("tbody tr")
    verdicts = ["ratings.*Best", "baseline.*clearly behind", "global_mean.*clearly behind"]
    expect(rows).to_have_text([re.compile(verdict) for verdict in verdicts])
    expect(rows.get_by_role("img")).to_have_count(3)
    expect(card(page, "Accuracy against training time").locator("canvas")).to_be_visible()
    assert films.get("/jobs", kind="compare")[0]["result"]["split"]["method"] == "random"


def test_by_keyboard_a_rating_changes_the_list_and_can_be_undone(page, films):
    page.goto(f"{films.url}/#/playground")
    page.get_by_label("Find a user").press_sequentially("12")
    page.keyboard.press("Enter")
    expect(card(page, "User 12")).to_be_visible()
    before = films.get("/topn", user="12")["items"]
    listed = card(page, "Top 10").first.locator(".name")
    expect(listed).to_have_text([entry["title"] for entry in before])

    page.keyboard.press("Tab")
    page.keyboard.type(before[0]["title"].lower())
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Rate 5").press("Enter")
    expect(card(page, "Why not this?").first).to_contain_text("has had it already")
    after = films.get("/topn", user="12")["items"]
    assert after != before
    expect(listed).to_have_text([entry["title"] for entry in after])
    expect(card(page, "Top 10").first.get_by_text("new", exact=True).first).to_be_visible()

    page.get_by_role("button", name="Undo").press("Enter")
    expect(listed.first).to_have_text(before[0]["title"])
    assert films.get("/ratings", user="12", item=before[0]["item"]) == []


def test_undo_brings_back_an_earlier_rating_with_its_time(page, films):
    [earlier] = films.get("/ratings", user="3", limit=1)
    page.goto(f"{films.url}/#/playground?user=3&item={earlier['item']}")
    page.get_by_role("button", name="Rate 1").click()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("button", name="Undo")).to_be_hidden()
    assert films.get("/ratings", user="3", item=earlier["item"]) == [earlier]


def test_a_curl_command_is_the_call_that_was_made(page, films):
    user = "o'neil $HOME"
    page.goto(f"{films.url}/#/playground?user={user}&item=1")
    page.get_by_role("button", name="Rate 4").click()
    expect(page.get_by_role("button", name="Rate 4")).to_have_attribute("aria-pressed", "true")
    item = page.get_by_role("region").filter(has_text="Similar items")
    item.get_by_role("button", name="curl").click()
    *command, body = shlex.split(item.locator("code").last.inner_text())
    assert command == ["curl", "-X", "POST", f"{films.url}/ratings", "-d"]
    assert json.loads(body) == {"user": user, "item": "1", "rating": 4}


@pytest.mark.parametrize(
    ("view", "last_card"),
    [
        ("start", "First recommendations"),
        ("overview", "The long tail"),
        ("models", "Versions"),
        ("compare", "What to compare"),
        ("playground?user=1&item=2", "Similar items"),
    ],
)
def test_no_view_is_wider_than_a_phone(page, films, view, last_card):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.goto(f"{films.url}/#/{view}")
    expect(page.get_by_role("heading", name=last_card)).to_be_visible()
    expect(page.get_by_text("Loading…")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
