"""Runs the cases of every fixture, or of those that the globs name, with its lake in MinIO."""

import fnmatch
import sys
import unittest

from tests.support.s3_lakes import S3ServerTest
from tests.support.service import FIXTURES


class EveryLake(S3ServerTest):
    def runTest(self) -> None:
        held = left_out = 0
        for file in sorted(FIXTURES.glob("*.cases.json")):
            name = file.name.removesuffix(".cases.json")
            if any(fnmatch.fnmatch(name, pattern) for pattern in sys.argv[1:] or ["*"]):
                with self.subTest(name):
                    counts = self.check_cases(name)
                    held, left_out = held + counts[0], left_out + counts[1]
        print(f"{held} cases hold; {left_out} that depend on file times were left out")
        self.assertGreater(held, 0)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], defaultTest="EveryLake")
