"""Shared by the command line's tests."""

import contextlib
import os
import shutil
import sqlite3
import subprocess

import harness

FAULTY_DRIVER = harness.BUILD / "tests" / "cli" / "driver" / "libcuda.so.1"
APPLICATION_ID = 0x43555759
LAUNCHERS = "RANK", "WORLD_SIZE", "OMPI_", "PMI", "SLURM_"
PATIENCE = 120  # seconds; only ends a test that would otherwise hang


def make_trace(path, **meta):
    """A valid trace of a process that made no calls."""
    meta = {"source": "cuwhy", "pid": 4711, "program": "app", "origin_ns": 1, "end_ns": 1,
            "state": "closed", "cupti": "active", **meta}
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.executescript((harness.SOURCE / "include/cuwhy/schema.sql").read_text())
        database.executescript(f"PRAGMA application_id={APPLICATION_ID}; PRAGMA user_version=1")
        database.executemany("INSERT INTO meta VALUES (?, ?)", meta.items())
    return path


class CliTest(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.scratch = self.scratch.resolve()
        self.program = harness.CUWHY
        self.temporary = self.scratch / "tmp"
        self.temporary.mkdir()
        self.environment = {name: value for name, value in os.environ.items()
                            if not name.startswith(("CUWHY_", "CUDA_", "LD_PRELOAD", *LAUNCHERS))}
        self.environment.update(TMPDIR=str(self.temporary), LC_ALL="C")

    def install(self, name="tree", library=FAULTY_DRIVER):
        """Copies cuwhy into a new tree. By default its library is one that traces nothing."""
        tree = self.scratch / name
        (tree / "bin").mkdir(parents=True)
        (tree / "lib" / "cuwhy").mkdir(parents=True)
        self.program = shutil.copy(harness.CUWHY, tree / "bin")
        if library:
            shutil.copy(library, tree / "lib" / "libcuwhy.so")
        return tree

    def settings(self, env=None, **others):
        return {"env": {**self.environment, **(env or {})}, "cwd": self.scratch, "text": True,
                "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **others}

    def cuwhy(self, *arguments, **settings):
        return subprocess.run([self.program, *map(str, arguments)], timeout=PATIENCE,
                              **self.settings(**settings))

    def assert_refused(self, result, reason, status=2):
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertFalse(result.stdout)
        self.assertRegex(result.stderr, r"\Acuwhy: [^\n]+\n\Z")
        self.assertIn(reason, result.stderr)
