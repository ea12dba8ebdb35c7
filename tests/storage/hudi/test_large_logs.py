"""Logs that are folded a part at a time. Less `request_memory` makes the parts smaller."""

import random

from tests.storage.hudi.test_slices import TableTest, rows_of
from tests.support.reading import streamed


class LargeLogTest(TableTest):
    def test_parts_give_the_rows_of_a_whole_fold_in_its_order(self) -> None:
        pick, table = random.Random(5), self.table()
        table.insert([(pick.randrange(6000), 3, f"base {n}", None) for n in range(7000)])
        for turn in range(3):
            keys = pick.choices(range(7000), k=2500)
            table.upsert([(key, pick.randrange(7), f"log {turn}", "x" * 40) for key in keys])
            table.delete([(key, pick.choice([None, 2, 5])) for key in pick.sample(keys, 300)])
        url = f"{table.url}/records"
        whole = streamed(self.start(), url)
        server = self.start(config={"limits": {"request_memory": "16MiB"}})
        self.assertEqual(streamed(server, url), whole)
        self.assertEqual(server.rows(url, "records", {"limit": 3000}), whole)

    def test_updates_that_do_not_fit_in_memory_together_are_read(self) -> None:
        table, keys = self.table(), range(24_000)
        table.insert([(key, 1, "first", None) for key in keys])
        table.upsert(rows_of(keys, 2, "x" * 1000))
        server = self.start(config={"limits": {"request_memory": "32MiB"}})
        self.assertEqual(self.read(server, table), rows_of(keys, 2, "x" * 1000))
