"""The dashboard's routes. tests/dashboard drives the page itself."""

import re

from tests.support.service import PROJECT, ServerTest

FILES = PROJECT / "handlers/dashboard"
TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


class Dashboard(ServerTest):
    def setUp(self) -> None:
        super().setUp()
        (self.scratch / "lake").mkdir()
        (self.scratch / "tokens").write_text("a-token-for-this-test\n")
        self.server = self.serve(self.scratch / "lake", "--token-file", f"{self.scratch}/tokens")

    def test_every_file_is_served_whole_without_a_token(self) -> None:
        targets = {f"/dashboard/{file.name}": file for file in FILES.iterdir()}
        for target, file in (targets | {"/": FILES / "index.html"}).items():
            with self.subTest(target):
                answer = self.server.call("GET", target)
                self.assertEqual((answer.status, answer.body), (200, file.read_bytes()))
                self.assertEqual(answer.headers["Content-Type"], TYPES[file.suffix])

    def test_the_policy_allows_nothing_inline_or_foreign(self) -> None:
        policy = self.server.call("GET", "/").headers["Content-Security-Policy"]
        self.assertIn("default-src 'none'", policy)
        self.assertIn("frame-ancestors 'none'", policy)
        sources = set(re.findall(r"(?<!;) ([^ ;]+)", policy))
        self.assertEqual(sources, {"'none'", "'self'", "'script'"})

    def test_a_file_that_the_client_holds_is_not_sent_again(self) -> None:
        tag = self.server.call("GET", "/").headers["ETag"]
        for held in (tag, f'"other", W/{tag}', "*"):
            answer = self.server.call("GET", "/", headers={"If-None-Match": held})
            self.assertEqual((answer.status, answer.body, answer.headers["ETag"]), (304, b"", tag))
        other = self.server.call("GET", "/dashboard/icon.svg", headers={"If-None-Match": tag})
        self.assertEqual(other.status, 200)

    def test_other_embedded_files_are_out_of_reach(self) -> None:
        for name in ("absent.js", "..%2F..%2Fopenapi%2Ftidemark.yaml"):
            answer = self.server.call("GET", f"/dashboard/{name}")
            self.assertEqual(answer.problem(), (404, "not-found"))
            self.assertIn("the dashboard has no file", answer.json()["detail"])
