"""The list of tables, and what all views share: tokens, the feed, hostile names, small screens."""

import json
import re
import subprocess
import urllib.parse

from playwright.sync_api import Page, expect

from tests.dashboard.browser import NARROW, BrowserTest, rows
from tests.support.timeline import Timeline, hour

VIEWS = [
    "/",
    "/tables/raw.orders?period=2026-12-01+09:00",
    "/tables/shop.inventory",
    "/lineage",
    "/keys",
    "/keys/raw.orders?key.order_id=1006",
    "/api",
    "/api/listPartitions",
]


def expect_names(page: Page, names: list[str]) -> None:
    expect(rows(page, "tables").get_by_role("link")).to_have_text(names)


def enter_token(page: Page, token: str) -> None:
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


class Overview(BrowserTest):
    def test_tables_come_worst_first_and_by_the_servers_clock(self) -> None:
        page = self.visit(self.serve_demo(), timezone_id="Asia/Tokyo")
        worst = ["dim.products", "mart.hourly_revenue", "shop.inventory"]
        expect_names(page, [*worst, "clean.orders", "raw.orders"])
        expect(rows(page, "tables").first.get_by_role("cell")).to_contain_text(
            ["Error", "dim.products", "19d 12h", "2026-11-12 06:00:00", "19d 11h ago", "1"]
        )

    def test_the_keyboard_searches_and_filters_and_the_url_remembers(self) -> None:
        page = self.visit(self.serve_demo())
        page.keyboard.type("/ RE")
        expect_names(page, ["mart.hourly_revenue"])
        page.get_by_role("searchbox").fill("o")
        page.get_by_role("link", name="Pass 3").press("Enter")
        page.reload()
        expect_names(page, ["shop.inventory", "clean.orders", "raw.orders"])
        page.get_by_role("searchbox").fill("zebra")
        page.get_by_role("link", name="Show all tables").press("Enter")
        expect(rows(page, "tables")).to_have_count(5)
        expect(page.get_by_role("searchbox")).to_have_value("")

    def test_more_than_ten_thousand_tables_are_searched_but_one_page_is_drawn(self) -> None:
        for number in range(10_020):
            Timeline(self.scratch / f"lake/t{number:05}")
        page = self.visit(self.serve(self.scratch / "lake"))
        page.get_by_role("link", name="Next").click()
        expect(page.locator(".pager")).to_contain_text("51–100 of 10,020")
        expect(rows(page, "tables")).to_have_count(50)
        page.get_by_role("searchbox").fill("t10019")
        expect_names(page, ["t10019"])

    def test_a_commit_shows_at_once_and_leaves_the_focus_alone(self) -> None:
        table = Timeline(self.scratch / "lake/t")
        table.commit({hour(0): 10})
        page = self.visit(self.serve(self.scratch / "lake"), "/")
        page.add_init_script("setInterval = () => 0")  # no periodic reload: only the feed is left
        page.reload()
        expect(page.get_by_role("status")).to_have_text("Live")
        page.get_by_role("searchbox").fill("t")
        for minute in (20, 30):
            table.commit({hour(0): minute})
            expect(rows(page, "tables")).to_contain_text(f"2026-01-05 00:{minute}:00")
        expect(page.get_by_role("searchbox")).to_be_focused()

    def test_without_the_server_the_figures_stay_and_are_called_old(self) -> None:
        Timeline(self.scratch / "lake/t")
        server = self.serve(self.scratch / "lake")
        page = self.visit(server)
        server.stop()
        expect(page.get_by_role("status")).to_have_text("Offline: figures may be old")
        expect_names(page, ["t"])
        page.get_by_role("link", name="Lineage").click()
        expect(page.locator("#view")).to_contain_text("Check that tidemark is running")

    def test_empty_and_unknown_views_say_what_to_do(self) -> None:
        (self.scratch / "lake").mkdir()
        server = self.serve(self.scratch / "lake")
        page = self.visit(server)
        for view, advice in {
            "/": "check the root given to tidemark serve",
            "/lineage": "Name a table's sources under upstreams",
            "/tables/100%": 'There is no table "100%"',
            "/nowhere": "See all tables",
        }.items():
            page.goto(f"{server.url}/#{view}")
            expect(page.locator("#view")).to_contain_text(advice)

    def test_a_token_is_asked_for_kept_in_the_tab_and_forgotten(self) -> None:
        (self.scratch / "tokens").write_text("token-of-a-watcher metadata\ntoken-of-an-owner\n")
        server = self.serve(self.lake("paimon_demo"), "--token-file", f"{self.scratch}/tokens")
        page = self.visit(server, "/keys/shop.inventory?key.sku=101&key.warehouse=leeds")
        expect(page.get_by_label("Token")).to_be_focused()
        enter_token(page, "wröng")
        expect(page.locator("#view")).to_contain_text("That token is not known")
        enter_token(page, " Bearer token-of-a-watcher ")
        expect(page.locator("#row")).to_contain_text("This needs the scope records")
        enter_token(page, "token-of-an-owner")
        expect(page.locator("#row")).to_contain_text('"kettle"')
        page.reload()
        expect(page.locator("#requests")).to_contain_text("Bearer $TIDEMARK_TOKEN")
        self.assertNotIn("token-of", page.url + page.content())
        self.assertEqual(page.evaluate("localStorage.length"), 0)
        page.get_by_role("button", name="Forget token").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("This server needs a token")

    def test_hostile_names_stay_text_in_the_page_and_in_the_curl_line(self) -> None:
        name = "<img src=x onerror=alert(1)> '$(exit)' \"#?%41&"
        partition = "p=<b>bold<b>"
        Timeline(self.scratch / "lake" / name).commit({partition: 10})
        Timeline(self.scratch / "lake/derived").commit({partition: None})
        config = {"tables": {"derived": {"upstreams": [name]}}}
        page = self.visit(self.serve(self.scratch / "lake", config=config), "/lineage")
        page.locator(".node", has_text="onerror").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(name)
        expect(rows(page, "partitions")).to_contain_text(partition)
        expect(page.locator("main img, main b")).to_have_count(0)
        self.assertEqual(urllib.parse.unquote(page.url.split("#/tables/")[1]), name)
        line = page.locator("#requests code").first.inner_text()
        answer = subprocess.run(["sh", "-c", line], capture_output=True, check=True)
        self.assertEqual(json.loads(answer.stdout)["name"], name)

    def test_every_view_fits_a_phone_is_dark_on_request_and_shows_its_requests(self) -> None:
        server = self.serve_demo()
        page = self.visit(server, viewport=NARROW, color_scheme="dark")
        expect(page.locator("html")).to_have_css("background-color", "rgb(14, 21, 25)")
        for view in VIEWS:
            with self.subTest(view):
                page.goto(f"{server.url}/#{view}")
                page.reload()
                expect(page.locator("#requests code").first).to_have_text(re.compile("^curl 'http"))
                expect(page.locator(".failure, .notice.is-error")).to_have_count(0)
                width = page.evaluate("document.documentElement.scrollWidth")
                self.assertLessEqual(width, NARROW["width"])
