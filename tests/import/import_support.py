"""Real profiles, and ways to edit and import them."""

import gzip
import json
import sqlite3
import subprocess
from contextlib import closing

import harness

PROFILES = harness.SOURCE / "tests" / "import" / "profiles"


def unpacked(name):
    return gzip.decompress((PROFILES / f"{name}.gz").read_bytes())


def cuwhy(*arguments, **options):
    return subprocess.run([harness.CUWHY, *arguments], capture_output=True, timeout=60, **options)


def select(database, query):
    with closing(sqlite3.connect(database)) as db:
        return db.execute(query).fetchall()


def event(category, name, start, duration, **args):
    return {"cat": category, "name": name, "pid": 5, "tid": 5, "ts": start, "dur": duration,
            "args": args}


def call(name, start, correlation, duration=1):
    return event("cuda_runtime", name, start, duration, correlation=correlation)


class ImportCase(harness.TestCase):
    def file(self, content, name="input"):
        path = self.scratch / name
        path.write_bytes(content)
        return path

    def export(self, name, script=""):
        """A copy of a real export, after the script has run on it."""
        path = self.file(unpacked(f"{name}.sqlite"), f"{name}.sqlite")
        with closing(sqlite3.connect(path)) as db:
            db.executescript(script)
        return path

    def imported(self, path):
        trace = self.scratch / "trace.db"
        result = cuwhy("import", path, "-o", trace)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        return trace

    def findings(self, trace):
        result = cuwhy("report", "--format", "json", trace)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)["findings"]

    def limits(self, trace):
        return select(trace, "SELECT value FROM meta WHERE key = 'unsupported_rules'")[0][0]

    def contents(self):
        return {path.name: path.read_bytes() for path in self.scratch.iterdir()}

    def assert_refused(self, path, reason, output="trace.db", **options):
        before = self.contents()
        result = cuwhy("import", path, "-o", self.scratch / output, **options)
        self.assertEqual((result.returncode, result.stdout), (2, b""))
        self.assertRegex(result.stderr.decode(), rf"\Acuwhy: .*{reason}.*\n\Z")
        self.assertEqual(self.contents(), before)
