"""The page of one table."""

from playwright.sync_api import Page, expect

from tests.dashboard.browser import BrowserTest, rows
from tests.support.timeline import DAY, Timeline, await_table, hour


def heat(page: Page) -> dict[str, str]:
    """The state of each cell that has one, as a screen reader hears it."""
    labels = page.locator(".heat a").evaluate_all("cells => cells.map(cell => cell.ariaLabel)")
    return dict(label.split(",")[0].split(": ") for label in labels)


class Table(BrowserTest):
    def test_the_heat_map_tells_complete_open_late_and_missing_hours(self) -> None:
        table = Timeline(self.scratch / "lake/t")
        table.commit({hour(22): 22 * 60 + 5, hour(23): 23 * 60 + 5})
        table.commit({hour(25): 25 * 60 + 5, hour(26): 26 * 60 + 5}, at=2 * DAY)
        table.commit({hour(22): 22 * 60 + 6, hour(25): 25 * 60 + 6})
        config = {"tables": {"t": {"allowed_lateness": "10m"}}}
        page = self.visit(self.serve(self.scratch / "lake", config=config), "/tables/t")
        self.assertEqual(
            heat(page),
            {
                "2026-01-05 22:00": "Late data",
                "2026-01-05 23:00": "Complete",
                "2026-01-06 00:00": "Missing",
                "2026-01-06 01:00": "Open",
                "2026-01-06 02:00": "Open",
            },
        )

    def test_arrow_keys_choose_an_hour_whose_readiness_then_follows_the_commits(self) -> None:
        table = Timeline(self.scratch / "lake/t")
        table.commit({hour(0): 5, hour(1): 65})
        page = self.visit(self.serve(self.scratch / "lake"), "/tables/t")
        page.get_by_role("searchbox").focus()
        for key in ("Tab", "ArrowLeft", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#period strong")).to_have_text("Ready")
        for key in ("ArrowRight", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#period strong")).to_have_text("Not ready")
        expect(rows(page, "partitions")).to_contain_text([hour(1)])
        table.commit({hour(2): 125})
        expect(page.locator("#period strong")).to_have_text("Ready")

    def test_the_heat_map_is_in_the_tables_zone_where_a_skipped_hour_is_not_missing(self) -> None:
        day = 83 * DAY  # 2026-03-29, when Berlin's clocks go from 02:00 to 03:00
        written = {"dt=2026-03-29/hr=01": day + 5, "dt=2026-03-29/hr=04": day + 125}
        Timeline(self.scratch / "lake/t").commit(written, at=day + DAY)
        config = {"tables": {"t": {"timezone": "Europe/Berlin"}}}
        page = self.visit(self.serve(self.scratch / "lake", config=config), "/tables/t")
        states = {label[-5:]: state for label, state in heat(page).items()}
        self.assertEqual(states, {"01:00": "Complete", "03:00": "Missing", "04:00": "Open"})

    def test_daily_partitions_make_a_map_of_months(self) -> None:
        written = {"dt=2026-02-27": 53 * DAY + 5, "dt=2026-03-01": 55 * DAY + 5}
        Timeline(self.scratch / "lake/t").commit(written, at=60 * DAY)
        page = self.visit(self.serve(self.scratch / "lake"), "/tables/t")
        self.assertEqual(
            heat(page), {"2026-02-27": "Complete", "2026-02-28": "Missing", "2026-03-01": "Open"}
        )

    def test_the_cards_agree_with_the_api(self) -> None:
        server = self.serve_demo()
        page = self.visit(server, "/tables/raw.orders")
        changes = server.rows("/v1/changes", "changes", {"table": "raw.orders"})
        late = {change["partition"][-2:] for change in changes if change["late"]}
        marked = {label[-5:-3] for label, state in heat(page).items() if state == "Late data"}
        self.assertEqual(marked, late)
        self.assertEqual(len(late), 5)

        expect(page.locator("#commits .chart .dot")).to_have_count(16)
        expect(page.locator("#commits .chart .service")).to_have_count(1)
        expect(page.locator("#lag title").last).to_have_text("2026-12-01 18:01:00: 5m 51s behind")
        slices = server.rows("/v1/tables/raw.orders/files", "files")
        logs = sum(len(part["log_files"]) for part in slices)
        expect(page.locator("#logs")).to_contain_text(f"{logs} log files")

        page.goto(f"{server.url}/#/tables/shop.inventory")
        expect(rows(page, "consumers")).to_contain_text(["nightly-report", "search-index"])
        expect(rows(page, "consumers")).to_contain_text(["5 commits", "caught up"])

    def test_a_warning_comes_with_its_remedy(self) -> None:
        Timeline(self.scratch / "lake/t").commit({hour(0): None})
        page = self.visit(self.serve(self.scratch / "lake"), "/tables/t")
        expect(page.locator("#notices strong")).to_contain_text(["No event time is known"])
        expect(page.locator("#notices p")).to_contain_text(["Set this table's event_time.field"])
        expect(page.locator("#lag")).to_contain_text("No event times")

    def test_a_table_that_breaks_keeps_its_last_figures_and_says_so(self) -> None:
        table = Timeline(self.scratch / "lake/t")
        table.commit({hour(0): 5})
        server = self.serve(self.scratch / "lake")
        table.place(table.completed_file(table.begin()), "{ cut short")
        error = await_table(server, "t", status="error")["error"]
        page = self.visit(server, "/tables/t")
        expect(page.get_by_role("heading", level=1)).to_contain_text("Unreadable")
        expect(page.locator("#notices")).to_contain_text("the last good ones")
        expect(page.locator("#notices")).to_contain_text(error[1:])
        self.assertEqual(heat(page), {"2026-01-05 00:00": "Open"})
