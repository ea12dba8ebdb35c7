"""Debian's Chromium, driven by Playwright, in front of the real server."""

import os
import shutil
from typing import Any, ClassVar

from playwright.sync_api import Browser, Locator, Page, Playwright, expect, sync_playwright

from tests.support.service import Server, ServerTest, eventually

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
WIDE = {"width": 1280, "height": 900}
NARROW = {"width": 375, "height": 750}
DEMO_COMMITS = [13, 2, 8, 17, 8]  # of its tables, by name

expect.set_options(timeout=30_000)


def launch(playwright: Playwright) -> Browser:
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if program is None:
        raise RuntimeError("install chromium, or name its program in CHROMIUM")
    return playwright.chromium.launch(executable_path=program, args=FLAGS)


def rows(page: Page, card: str) -> Locator:
    return page.locator(f"#{card} .data tbody tr")


class BrowserTest(ServerTest):
    """Every test also fails on a script error, a breach of the policy or a foreign request."""

    browser: ClassVar[Browser]

    @classmethod
    def setUpClass(cls) -> None:
        playwright = sync_playwright().start()
        cls.addClassCleanup(playwright.stop)
        cls.browser = launch(playwright)
        cls.addClassCleanup(cls.browser.close)

    def serve_demo(self) -> Server:
        """At the end of its replay, when its clock reads 2026-12-01T18:01."""
        server = Server(["demo", "--pace", "1ms"], self.scratch / "demo.log")
        self.addCleanup(server.stop)
        eventually(lambda: "the replay is over" in server.log(), "the replay")
        eventually(
            lambda: (
                [table["commit_count"] for table in server.get("/v1/tables")["tables"]]
                == DEMO_COMMITS
            ),
            "the demo's last commits",
        )
        return server

    def visit(self, server: Server, view: str = "/", **options: Any) -> Page:
        settings: dict[str, Any] = {"viewport": WIDE, **options}
        context = self.browser.new_context(**settings)
        page = context.new_page()
        faults: list[str] = []

        def note_message(text: str) -> None:
            # Chromium also logs each 4xx, which the page shows as it should.
            if not text.startswith("Failed to load resource"):
                faults.append(text)

        def note_request(url: str) -> None:
            if not url.startswith(server.url + "/"):
                faults.append(f"a request for {url}")

        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: note_message(message.text))
        page.on("request", lambda request: note_request(request.url))
        self.addCleanup(self.assertEqual, faults, [])
        self.addCleanup(context.close)
        page.goto(f"{server.url}/#{view}")
        expect(page.locator("#view")).to_be_visible()
        return page
