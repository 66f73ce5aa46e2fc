"""Running cuwhy on recorded traces, and on edited copies of them."""

import contextlib
import decimal
import gzip
import json
import shutil
import sqlite3
import subprocess

import harness

AWKWARD_NAME = '</script><img src=x><!--"\\'


def fixture(name):
    return harness.FIXTURES / f"{name}.db"


def events_of(export):
    """Times stay in microseconds, cut to whole nanoseconds."""
    def exactly(number):
        return decimal.Decimal(number).quantize(decimal.Decimal("0.001"), decimal.ROUND_DOWN)
    return json.loads(export, parse_float=exactly)["traceEvents"]


class ViewerTest(harness.TestCase):
    def cuwhy(self, *arguments, status=0):
        result = subprocess.run([harness.CUWHY, *arguments], capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def findings(self, trace):
        report = json.loads(self.cuwhy("report", "--format", "json", trace).stdout)
        return [finding for finding in report["findings"] if finding["shown"]]

    @contextlib.contextmanager
    def editing(self, name):
        """The copy is self.copy."""
        self.copy = self.scratch / "edited.db"
        shutil.copyfile(fixture(name), self.copy)
        with contextlib.closing(sqlite3.connect(self.copy)) as database, database:
            yield database

    def pytorch_trace(self):
        profile, trace = self.scratch / "train.json", self.scratch / "train.db"
        packed = harness.SOURCE / "tests" / "import" / "profiles" / "train.json.gz"
        profile.write_bytes(gzip.decompress(packed.read_bytes()))
        self.cuwhy("import", profile, "-o", trace)
        return trace

    def awkward_trace(self):
        with self.editing("default-stream-broken") as database:
            database.execute("UPDATE functions SET name = ?", [AWKWARD_NAME])
            database.execute("UPDATE meta SET value = ? WHERE key = 'program'", [AWKWARD_NAME])
            database.executemany(
                "INSERT INTO ranges (name, thread, start_ns, duration_ns) "
                "SELECT ?, thread, min(start_ns) + ?, ? FROM call_log",
                [(AWKWARD_NAME, 0, 9000), ("inner", 1000, 2000), ("astride", 5000, 9000),
                 ("open", 20000, None)])
        return self.copy
