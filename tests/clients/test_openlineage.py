"""The openlineage-python client, configured as its users do."""

import itertools

from tests.clients.harness import EXAMPLES, TOKEN, ClientTest
from tests.support.service import Server

REPORT = ["python", EXAMPLES / "openlineage_run.py"]
EDGE = ("shop.inventory", "mart.hourly_revenue")
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def transport(server: Server, token: str | None = None, gzip: bool = False) -> dict[str, str]:
    settings = {"TYPE": "http", "URL": server.url}
    settings |= {"COMPRESSION": "gzip"} if gzip else {}
    settings |= {"AUTH__TYPE": "api_key", "AUTH__APIKEY": token} if token else {}
    return {f"OPENLINEAGE__TRANSPORT__{name}": value for name, value in settings.items()}


def posted_edges(server: Server) -> list[tuple[str, str]]:
    edges = server.call("GET", "/v1/lineage", headers=BEARER).json()["edges"]
    return [(e["upstream"], e["downstream"]) for e in edges if e["source"] == "openlineage"]


class OpenLineage(ClientTest):
    client = "openlineage"

    def test_a_run_adds_its_edge_plain_or_gzip_with_or_without_a_token(self) -> None:
        for gzip, token in itertools.product((False, True), (None, TOKEN)):
            with self.subTest(gzip=gzip, token=token):
                demo = self.still_demo(*(self.token_flags("metadata write") if token else []))
                self.succeed([*REPORT, *EDGE], transport(demo, token, gzip))
                self.assertEqual(posted_edges(demo), [EDGE])

    def test_datasets_are_matched_by_location(self) -> None:
        demo = self.still_demo()
        locations = [demo.get(f"/v1/tables/{name}")["location"] for name in EDGE]
        self.succeed([*REPORT, *locations], transport(demo))
        self.assertEqual(posted_edges(demo), [EDGE])

    def test_without_a_token_that_may_write_the_client_fails_and_nothing_is_added(self) -> None:
        demo = self.still_demo(*self.token_flags("metadata"))
        for token, status in [(None, 401), ("another-token", 401), (TOKEN, 403)]:
            with self.subTest(token=token):
                output = self.failure([*REPORT, *EDGE], transport(demo, token))
                self.assertIn(f"{status} Client Error", output)
        self.assertEqual(posted_edges(demo), [])
