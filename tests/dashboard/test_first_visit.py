"""Journeys that start from an empty service."""

import numpy as np
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)> & it's"


def ratings_file():
    """Two crowds with their own items. No name gives the rating column away, and one row is bad."""
    rng = np.random.default_rng(0)
    rows = [
        f"u/{user},{item + 15 * (user % 2)},{rng.integers(3, 6)}"
        for user in range(60)
        for item in rng.choice(15, 8, replace=False)
    ]
    return "\n".join(["user,item,wow", *rows, "u/0,29,great"])


def drop(page, name, text):
    files = page.evaluate_handle(
        """([name, text]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], name));
            return transfer;
        }""",
        [name, text],
    )
    page.get_by_text("Drop a file here").dispatch_event("drop", {"dataTransfer": files})


def test_from_a_file_to_an_explained_recommendation(page, serve):
    server = serve(auto_train=True)
    server.put("/models/ratings", {"algorithm": "baseline"})
    server.put("/models/ranking", {"algorithm": "implicit_als"})
    page.goto(server.url)

    drop(page, "export.csv", ratings_file())
    expect(page.get_by_role("alert")).to_contain_text("Found no rating column")
    page.get_by_label("Rating column").fill("wow")
    page.get_by_role("button", name="Check again").click()
    expect(page.get_by_text("480 of 481 rows can be imported")).to_be_visible()
    expect(page.get_by_text("Read from “wow”")).to_be_visible()
    expect(page.get_by_role("table", name="Rejected rows")).to_contain_text("482")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download every rejected row").click()
    assert "great" in download.value.path().read_text()
    assert server.get("/stats")["ratings"] == 0

    page.get_by_role("button", name="Import 480 rows").click()
    expect(page.get_by_text("Imported 480 of 481 rows")).to_be_visible()
    server.post("/items", [{"item": item, "title": f"{MARKUP} {item}"} for item in range(30)])
    page.get_by_role("link", name="Why this?").first.click()

    user = server.get("/search/users", limit=1)[0]["user"]
    [best] = server.top(user=user, n=1)
    reasons = server.get("/explain", user=user, item=best)["contributions"]
    why = page.get_by_role("region").filter(has_text="Ranked #1 by “ranking”")
    expect(why.get_by_role("link").first).to_have_text(reasons[0]["title"])
    expect(page.get_by_role("heading", name=f"{MARKUP} {best}")).to_be_visible()
    expect(page.locator("main img")).to_have_count(0)


def test_a_key_is_asked_for_and_then_the_demo_loads(page, serve, complaints):
    server = serve("--no-worker", api_key="the-key-of-this-test")
    page.goto(f"{server.url}/#/playground")
    page.get_by_label("Key", exact=True).fill("another-key")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    page.get_by_label("Key", exact=True).fill("the-key-of-this-test")
    page.keyboard.press("Enter")

    page.get_by_role("link", name="Add data").click()
    page.get_by_role("button", name="Load the demo").click()
    page.get_by_role("button", name="Train now").click()
    expect(page.get_by_role("progressbar", name="Training ranking")).to_be_visible()
    page.get_by_role("button", name="Cancel").last.click()
    expect(page.get_by_role("progressbar")).to_have_count(1)

    page.get_by_role("button", name="curl").click()
    expect(page.locator("code")).to_contain_text("Bearer $PENCHANT_API_KEY")
    assert "the-key-of-this-test" not in page.content()
    page.get_by_role("button", name="Forget key").click()
    expect(page.get_by_role("heading", name="This service needs a key")).to_be_visible()
    page.close()
    complaints[:] = [line for line in complaints if "401" not in line]
