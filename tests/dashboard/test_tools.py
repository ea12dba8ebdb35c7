"""The lineage graph, the key inspector and the API's reference."""

import itertools
import re

from playwright.sync_api import Page, expect

from tests.dashboard.browser import BrowserTest, rows
from tests.support.timeline import Timeline, hour


class Tools(BrowserTest):
    def visit_lineage(self, upstreams: dict[str, list[str]]) -> Page:
        """`fast` has events up to 03:00 and `slow` up to 02:00, but the others have read 01:00."""
        for name, minute in (("fast", 180), ("slow", 120)):
            source = Timeline(self.scratch / "lake" / name)
            source.commit({hour(0): 90 if name == "fast" else 60})
            source.commit({hour(2): minute}, at=source.clock + 100)
        for step, name in enumerate(upstreams, 1):
            table = Timeline(self.scratch / "lake" / name)
            table.commit({hour(0): None}, at=table.clock + 10 * step)
        config = {"tables": {name: {"upstreams": names} for name, names in upstreams.items()}}
        return self.visit(self.serve(self.scratch / "lake", config=config), "/lineage")

    def test_the_graph_has_layers_lags_and_the_slowest_path(self) -> None:
        page = self.visit_lineage({"joined": ["fast", "slow"], "report": ["joined", "fast"]})
        expect(page.locator(".heading")).to_contain_text("slow → joined → report. Its hops add 1h")
        self.assertCountEqual(
            page.locator(".graph .edge text").all_text_contents(),
            ["+1h 30m", "+1h 30m", "+1h", "in step"],
        )
        self.assertCountEqual(
            page.locator(".graph .is-slowest text").all_text_contents(), ["+1h", "in step"]
        )
        lefts = [
            page.locator(".node", has_text=name).evaluate("node => node.getBBox().x")
            for name in ("slow", "joined", "report")
        ]
        for left, right in itertools.pairwise(lefts):
            self.assertLess(left, right)

    def test_a_cycle_and_a_missing_table_are_shown_and_focus_leaves_out_the_rest(self) -> None:
        page = self.visit_lineage({"a": ["b", "gone"], "b": ["a"], "other": ["fast"]})
        expect(page.locator(".node")).to_have_count(5)
        expect(page.locator(".node", has_text="gone")).to_contain_text("Missing")
        expect(page.locator("#hops")).to_contain_text("cycle")
        page.get_by_role("link", name="Focus on other").click()
        expect(page.locator(".node .title")).to_have_text(["fast", "other"])

    def test_a_typed_key_gives_its_bucket_its_row_and_each_versions_fate(self) -> None:
        server = self.serve_demo()
        page = self.visit(server, "/keys")
        page.get_by_role("link", name="raw.orders").click()
        page.get_by_label("order_id").fill("1006")
        page.keyboard.press("Enter")
        key = {"key.order_id": 1006}
        versions = server.get("/v1/tables/raw.orders/versions", key)["versions"]
        (record,) = server.get("/v1/tables/raw.orders/records", key)["records"]
        bucket = server.get("/v1/tables/raw.orders/bucket", key)["bucket"]
        self.assertEqual(sorted(version["wins"] for version in versions), [False, True])
        expect(page.locator("#versions li header")).to_have_text(
            [("Wins" if version["wins"] else "Lost") + version["reason"] for version in versions]
        )
        expect(page.locator("#row dt")).to_have_text(list(record))
        expect(page.locator("#row")).to_contain_text(record["status"])
        expect(page.locator(".bucket strong")).to_have_text(str(bucket))

        for typed, outcome in (("7", "No row has this key"), ("seven", "key.order_id")):
            page.get_by_label("order_id").fill(typed)
            page.keyboard.press("Enter")
            expect(page.locator("#row")).to_contain_text(outcome)

    def test_integers_keep_all_64_bits(self) -> None:
        server = self.serve_lake("paimon_key_types")
        page = self.visit(server, "/keys/keys.big?key.id=9007199254740993")
        expect(page.locator("#row dd")).to_have_text(["9007199254740993", "3"])
        expect(page.locator("#versions .wins")).to_contain_text("id 9007199254740993")
        page.get_by_role("link", name="Suggest some keys").click()
        page.get_by_role("link", name=re.compile(r"^-?\d{16,}$")).first.click()
        expect(page.locator("#row dd").first).to_have_text(
            re.compile("^(-9223372036854775808|9007199254740993|9223372036854775807)$")
        )

    def test_the_reference_has_a_page_for_every_operation(self) -> None:
        (self.scratch / "lake").mkdir()
        server = self.serve(self.scratch / "lake")
        operations = [
            operation
            for path in server.get("/openapi.json")["paths"].values()
            for method, operation in path.items()
            if method != "parameters"
        ]
        page = self.visit(server, "/api")
        expect(page.locator(".routes a")).to_have_count(len(operations))
        for operation in operations:
            page.goto(f"{server.url}/#/api/{operation['operationId']}")
            expect(page.get_by_role("heading", level=1)).to_have_text(operation["summary"])
        page.goto(f"{server.url}/#/api/listCommits")
        expect(rows(page, "call")).to_contain_text(["table", "branch", "limit"])
        expect(rows(page, "answer-200")).to_contain_text(["commits[].watermark"])
