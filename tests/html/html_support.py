"""Running cuwhy on recorded traces, and on edited copies of them."""

import contextlib
import json
import shutil
import sqlite3
import subprocess

import harness

AWKWARD_NAME = '</script><img src=x><!--"\\'


def fixture(name):
    return harness.FIXTURES / f"{name}.db"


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
