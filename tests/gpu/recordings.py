"""Test classes that run a program once, for all of their tests.

If CUWHY_KEEP names a folder, each class's traces are copied there.
"""

import os
import shutil
import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gpu_support import harness, runs

HERE = Path(__file__).resolve().parent
PROGRAMS = harness.BUILD / "tests" / "gpu"

pool = ThreadPoolExecutor(12)
selected = {}


def open_trace(path):
    db = sqlite3.connect(path)
    db.row_factory = sqlite3.Row
    return db


def calls_at(db, source, mark, table="calls"):
    """The calls whose stacks pass through the line with that mark."""
    lines = (HERE / source).read_text().splitlines()
    line, = [n for n, text in enumerate(lines, 1) if text.endswith(f" mark: {mark}")]
    return db.execute(
        f"SELECT * FROM {table} WHERE stack IN "
        "(SELECT stack FROM stack_frames WHERE file LIKE ? AND line = ? AND language = ?)",
        (f"%tests/gpu/{source}", line, "python" if source.endswith(".py") else "native")).fetchall()


class Recorded:
    """A subclass's record() leaves traces in its folder."""

    # Whether it may share the GPU with other classes' programs, which hides their start-up.
    side_by_side = False

    def __init__(self, *arguments):
        super().__init__(*arguments)
        if self.side_by_side and not getattr(self, "__unittest_skip__", False):
            selected[type(self)] = None

    @classmethod
    def record_and_keep(cls):
        cls.folder = Path(tempfile.mkdtemp(prefix="cuwhy-test-"))
        try:
            cls.record()
        finally:
            cls.traces = sorted(cls.folder.glob("*.db"))
            keep = os.environ.get("CUWHY_KEEP")
            if keep:
                os.makedirs(keep, exist_ok=True)
                for path in cls.folder.glob("*.db*"):
                    shutil.copy(path, Path(keep, f"{cls.__name__}-{path.name}"))

    @classmethod
    def setUpClass(cls):
        cls.addClassCleanup(lambda: shutil.rmtree(cls.folder))
        if not cls.side_by_side:
            cls.record_and_keep()
            return
        for other, job in selected.items():
            selected[other] = job or pool.submit(other.record_and_keep)
        selected[cls].result()


class OneTrace(Recorded):
    """Queries on the only trace, which record() names trace.db."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        if not cls.traces:
            raise runs.Failure(f"no trace: {cls.traced.stderr}")
        cls.db = open_trace(cls.folder / "trace.db")
        cls.addClassCleanup(cls.db.close)
        cls.meta = dict(map(tuple, cls.db.execute("SELECT key, value FROM meta")))

    def rows(self, query, *parameters):
        return [tuple(row) for row in self.db.execute(query, parameters)]

    def count(self, source):
        return self.rows(f"SELECT count(*) FROM {source}")[0][0]

    def calls_at(self, mark, *kinds):
        return [call for call in calls_at(self.db, self.source, mark) if call["kind"] in kinds]

    def call_at(self, mark, kind):
        calls = self.calls_at(mark, kind)
        self.assertEqual(len(calls), 1, f"{kind} calls at the mark {mark}")
        return calls[0]

    def memory(self, call, columns="memory"):
        return self.rows(f"SELECT {columns} FROM call_memory WHERE call = ? ORDER BY position",
                         call["id"])

    def operations(self, call):
        return self.db.execute("SELECT * FROM operations WHERE call = ?", (call["id"],)).fetchall()


class Traced(OneTrace):
    """Runs a command with and without the tracer."""

    settings = {}
    status = 0

    @classmethod
    def record(cls):
        with ThreadPoolExecutor() as helper:
            plain = helper.submit(runs.run, cls.command)
            if not cls.side_by_side:
                plain.result()
            cls.traced = runs.run_traced(cls.command, cls.folder / "trace.db", cls.settings)
            cls.plain = plain.result()

    def test_output_and_status_are_unchanged(self):
        self.assertEqual((self.plain.stdout, self.plain.returncode), (self.output, self.status),
                         "even untraced: " + self.plain.stderr)
        self.assertEqual((self.traced.stdout, self.traced.returncode), (self.output, self.status),
                         self.traced.stderr)

    def test_nothing_is_dropped(self):
        self.assertEqual(self.meta["state"], "closed")
        self.assertEqual((self.meta["dropped_calls"], self.meta["dropped_gpu_records"]), (0, 0))
        self.assertEqual(self.rows("SELECT api FROM calls WHERE end_ns IS NULL"), [])


class WithCupti(Traced):
    def test_every_operation_has_a_call_and_times(self):
        self.assertEqual(self.meta["cupti"], "active", self.meta.get("cupti_detail"))
        self.assertGreater(self.count("kernels"), 0)
        self.assertEqual(self.rows(
            "SELECT o.kind, o.call, o.stream, o.start_ns FROM operations o "
            "LEFT JOIN calls c ON c.id = o.call WHERE o.kind != 'host-function' "
            "AND (c.id IS NULL OR o.stream IS NULL OR o.start_ns IS NULL)"), [])

    def test_every_launch_has_its_operation(self):
        self.assertEqual(self.rows(
            "SELECT api, kernel FROM calls WHERE kind IN ('launch', 'graph-launch') "
            "AND NOT captured AND result = 0 "
            "AND id NOT IN (SELECT call FROM operations WHERE call IS NOT NULL)"), [])
