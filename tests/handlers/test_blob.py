"""Blobs over HTTP, and streams that are too large to be buffered."""

import http.client

from tests.support.reading import ReadingTest, streamed
from tests.support.service import Server, cases_of

KINDS = "/v1/tables/kinds_cow"
ROW_2 = {"key.id": 2, "column": "body"}


class Blobs(ReadingTest):
    def test_ranges_count_within_the_blob(self) -> None:
        server = self.serve_lake("hudi_blobs")
        whole = (self.scratch / "hudi_blobs/media/a.bin").read_bytes()[100:164]
        for wanted, status, content_range, body in (
            ("bytes=2-8", 206, "bytes 2-8/64", whole[2:9]),
            ("Bytes = 60 -", 206, "bytes 60-63/64", whole[60:]),
            ("bytes=-100", 206, "bytes 0-63/64", whole),
            (f"bytes=63-{10**30}", 206, "bytes 63-63/64", whole[63:]),
            ("bytes=0-1,4-5", 200, None, whole),
            ("bytes=8-2", 200, None, whole),
            ("lines=1-2", 200, None, whole),
        ):
            answer = server.call("GET", f"{KINDS}/blob", ROW_2, headers={"Range": wanted})
            self.assertEqual(
                (answer.status, answer.headers["Content-Range"], answer.body),
                (status, content_range, body),
            )
            self.assertEqual(answer.headers["Content-Type"], "application/octet-stream")
            self.assertEqual(answer.headers["X-Content-Type-Options"], "nosniff")
        for wanted in ("bytes=64-", "bytes=-0"):
            answer = server.call("GET", f"{KINDS}/blob", ROW_2, headers={"Range": wanted})
            self.assert_refused(answer, 416, "bad-range", "64 bytes")
            self.assertEqual(answer.headers["Content-Range"], "bytes */64")

    def test_a_request_that_names_no_blob_says_why(self) -> None:
        server = self.serve_lake("hudi_blobs")
        for query, status, word, detail in (
            ({"column": "body"}, 400, "bad-parameter", "key.id=7"),
            ({"key.id": 2}, 400, "bad-parameter", "column="),
            ({"key.id": 2, "column": "seq"}, 400, "bad-parameter", "neither blobs nor bytes"),
            ({"key.id": 3, "column": "body"}, 404, "not-found", "id=3: it is null"),
            ({"key.id": 999, "column": "body"}, 404, "not-found", "id=999: no row"),
        ):
            self.assert_refused(server.call("GET", f"{KINDS}/blob", query), status, word, detail)

    def test_a_refusal_names_the_key_even_if_it_is_not_among_the_columns(self) -> None:
        server, path = self.serve_lake("hudi_blobs_refused"), "/v1/tables/refusals/records"
        query = {"blobs": "inline", "columns": "body"}
        answer = server.call("GET", path, {**query, "key.id": 6})
        self.assert_refused(answer, 403, "forbidden", "blob body of key id=6")
        self.assertEqual(
            [list(r) for r in streamed(server, path, {**query, "key.id": 1})], [["body"]]
        )


class LargeStreams(ReadingTest):
    """Blobs that refer to whole files make a small table's stream as large as those files."""

    def serve_large(self) -> Server:
        lake = self.lake("hudi_blobs")
        with (lake / "media/small.bin").open("ab") as file:
            file.truncate(24 << 20)
        return self.serve(lake, config=cases_of("hudi_blobs")["config"] | {"limits": {"scans": 1}})

    def begin_stream(self, server: Server) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
        self.addCleanup(connection.close)
        connection.request(
            "GET",
            f"{KINDS}/records?format=ndjson&blobs=inline&blob_lookahead=1",
            headers={"Connection": "close"},
        )
        response = connection.getresponse()
        self.addCleanup(response.close)
        self.assertEqual(response.status, 200)
        return response

    def test_a_client_that_hangs_up_frees_its_scan(self) -> None:
        server = self.serve_large()
        self.begin_stream(server).close()
        self.assertEqual(len(server.get(f"{KINDS}/records", {"limit": 1})["records"]), 1)

    def test_the_server_stops_while_a_client_is_not_reading(self) -> None:
        server = self.serve_large()
        response = self.begin_stream(server)
        server.stop()
        self.assertRaises((http.client.IncompleteRead, ConnectionError), response.read)

    def test_a_file_that_is_gone_in_mid_stream_breaks_it_off(self) -> None:
        server = self.serve_large()
        (self.scratch / "hudi_blobs/media/packs/b.bin").unlink()
        response = self.begin_stream(server)
        self.assertRaises((http.client.IncompleteRead, ConnectionError), response.read)

    def test_a_large_blob_comes_whole(self) -> None:
        answer = self.serve_large().call("GET", f"{KINDS}/blob", {"key.id": 4, "column": "body"})
        self.assertEqual(answer.headers["Content-Length"], str(24 << 20))
        self.assertTrue(answer.body == (self.scratch / "hudi_blobs/media/small.bin").read_bytes())
