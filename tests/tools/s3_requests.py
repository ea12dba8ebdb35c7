"""Counts the requests that a table of each format costs on S3. With -v, shows each of them."""

import sys
import time
import unittest
from collections.abc import Callable

from tests.support.mock import Proxy
from tests.support.s3_lakes import HUDI, PAIMON, S3ServerTest, Sample
from tests.support.service import eventually

POLL_SECONDS = 1
IDLE_POLLS = 30


def await_lull(proxy: Proxy) -> None:
    """Until just after the next poll, and all that it sets off."""
    count = len(proxy.requests)
    eventually(lambda: len(proxy.requests) > count, "a poll")
    while count < len(proxy.requests):
        count = len(proxy.requests)
        time.sleep(POLL_SECONDS / 4)


class Requests(S3ServerTest):
    def measure(self, sample: Sample) -> None:
        def report(what: str, work: Callable[[], object], times: int = 1) -> None:
            proxy.requests.clear()
            work()
            listings = sum("list-type" in request.query for request in proxy.requests)
            reads = len(proxy.requests) - listings
            print(f"{sample.lake}: {what}: {listings / times:.3g} LIST, {reads / times:.3g} GET")
            for request in proxy.requests if "-v" in sys.argv else []:
                print(
                    "   ", request.query.get("prefix", request.path), request.headers.get("range")
                )

        root, commit = self.upload_but_last_commit(sample)
        proxy = self.new_proxy()
        server = self.serve_from(proxy, root, "--poll-interval", f"{POLL_SECONDS}s")
        await_lull(proxy)
        commit()
        report("the poll that finds a commit", lambda: await_lull(proxy))
        await_lull(proxy)
        report("an idle poll", lambda: time.sleep(IDLE_POLLS * POLL_SECONDS), IDLE_POLLS)

        row = server.get(f"{sample.path}/records", {"limit": 1})["records"][0]
        key = {f"key.{field}": row[field] for field in sample.key_fields}
        server.stop()
        server = self.serve_from(proxy, root, "--poll-interval", "1h")
        time.sleep(POLL_SECONDS)
        for what in "the first lookup", "a later lookup":
            report(what, lambda: server.get(f"{sample.path}/records", key))

    def runTest(self) -> None:
        self.measure(HUDI)
        self.measure(PAIMON)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], defaultTest="Requests")
