"""The explorer and the report, in Chromium."""

import json
import shutil
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

import tercet
from tests.films import MARKUP

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
VIEWS = ["", "search?text=s", f"entity?name={quote(MARKUP, safe='')}", "review", "map", "ask"]

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as driver:
        yield (browser := driver.chromium.launch(executable_path=CHROMIUM))
        browser.close()


@pytest.fixture
def page(chromium, client):
    """It must raise no error, run no label, and ask nothing of another machine."""
    page, faults = chromium.new_page(base_url=str(client.base_url)), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    local = ("http://127.0.0.1:", "blob:", "data:", "file:")
    page.on("request", lambda one: one.url.startswith(local) or faults.append(one.url))
    yield page
    assert (faults, page.evaluate("window.hacked")) == ([], None)
    page.close()


def test_from_a_search_to_a_suggestions_evidence(page, model):
    page.goto("/")
    page.keyboard.type("/ada mo")
    page.locator("a.row", has=page.get_by_text("Ada Moss", exact=True)).click()
    expect(page.locator("h1")).to_have_text("Ada Moss")
    expect(page.locator(".group", has_text="born_in")).to_contain_text("Ciudad de Lima")
    page.get_by_role("link", name="=1+1").first.click()
    expect(page.locator("h1")).to_have_text("=1+1")
    rows = model.discover(entity="=1+1", top=10)
    expect(page.locator("summary .tail")).to_have_text(list(rows["tail_name"]))
    place = next(n for n, row in rows.iterrows() if len(model.explain(*row.iloc[:3])))
    page.locator("summary").nth(place).click()
    expect(page.locator(".picture canvas").first).to_be_visible()
    expect(page.locator(".reason").first).to_contain_text("=1+1 is directed by Ada Moss.")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Ada Moss")


@pytest.mark.usefixtures("briefly")
def test_reviewing_from_the_keyboard(page, model):
    page.goto("/#/review")
    expect(page.locator(".subject .triple")).to_be_visible()
    page.keyboard.type("arjrua")
    marks = ["accepted", "rejected", "", "accepted", ""]
    for _ in range(2):
        expect(page.locator(".queue > :nth-child(-n+5) .mark")).to_have_text(marks)
        page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export decisions").click()
    rows = [[*json.loads(line).values()] for line in download.value.path().read_text().splitlines()]
    best = model.discover(top=500).iloc[:, :3].to_numpy().tolist()
    assert rows == [[*best[0], True], [*best[1], False], [*best[3], True]]
    page.get_by_role("link", name="Doubtful facts").click()
    expect(page.locator(".subject .triple, .empty").first).to_be_visible()


def test_a_point_of_the_map_opens_its_entity(page, client):
    page.goto("/#/map")
    expect(page.get_by_role("button", name="film")).to_be_visible()
    points, box = client.get("/map").json(), page.locator("canvas").bounding_box()
    unit = 0.92 * min(box["width"], box["height"])
    sides = zip("xy", ("width", "height"), strict=True)
    place = {axis: box[side] / 2 + (points[axis][0] - 0.5) * unit for axis, side in sides}
    page.locator("canvas").click(position=place)
    expect(page.locator("h1")).to_have_text(points["name"][0])


def test_asking_and_chatting(page):
    def ask(text):
        page.get_by_label("Question", exact=True).fill(text)
        page.keyboard.press("Enter")
        return page.locator(".log .card").first

    page.goto("/#/ask")
    expect(ask("Who directed Red Sun?").locator(".answer")).to_have_text("Ada Moss")
    expect(ask(MARKUP)).to_contain_text(MARKUP)
    page.get_by_label("Chat").check()
    ask("Who directed Red Road?")
    expect(ask("What is its genre?")).to_contain_text("Red Road has genre drama.")


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_fits_a_narrow_screen(page, view):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"/#/{view}")
    expect(page.locator("main > *").first).to_be_attached()
    expect(page.locator(".loading")).to_have_count(0)
    expect(page.locator(".error")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    if view.startswith("entity"):
        expect(page.locator("h1")).to_have_text(MARKUP)


def test_empty_loading_and_error_states(page):
    page.goto("/#/search?text=zzz")
    expect(page.locator(".empty")).to_contain_text("zzz")
    page.goto("/#/entity?name=Red Snu")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'Red Sun'")
    with page.expect_request("**/health*"):
        held = []
        page.route("**/health*", lambda route: held.append(route))
        page.goto("/#/")
    expect(page.locator(".loading")).to_be_visible()
    while not held:
        page.wait_for_timeout(10)
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.unroute_all()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("h1")).to_have_text("Your graph")


def test_the_page_asks_for_the_token(page, serving, tmp_path):
    with serving(tmp_path / "decisions", token="sixteen-letters-long") as client:
        page.goto(str(client.base_url))
        for token, then in (("wrong", "not this server's"), ("sixteen-letters-long", "Your graph")):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(page.locator("main")).to_contain_text(then)


def test_the_report_draws_its_charts_with_no_other_file(page, family, tmp_path):
    tercet.report(family.model, tmp_path / "report.html")
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((tmp_path / "report.html").as_uri())
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
