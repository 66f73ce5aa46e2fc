"""What every Python test needs: where things are, and Automake's exit statuses."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CUWHY_BUILD", SOURCE / "build")).resolve()
# An installed tree has the same layout as the build tree.
PREFIX = Path(os.environ.get("CUWHY_PREFIX", BUILD)).resolve()
CUWHY = PREFIX / "bin" / "cuwhy"
LIBRARY = PREFIX / "lib" / "libcuwhy.so"
FIXTURES = SOURCE / "tests" / "fixtures"

SKIPPED = 77


class TestCase(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="cuwhy-test-")
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)


def main():
    result = unittest.main(exit=False, verbosity=2).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(SKIPPED if len(result.skipped) >= result.testsRun else 0)
