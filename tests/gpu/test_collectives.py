#!/usr/bin/env python3
"""With the real NCCL, two ranks number their collectives alike, beside a user's own plugin."""

import re
import sys
import unittest

from collectives import EXCHANGED, GATHERED, NON_BLOCKING, REDUCED, SENT, STEPS
from gpu_support import harness, needs, runs
from recordings import HERE, PROGRAMS, Recorded, calls_at, open_trace

ROWS = "FROM collectives c JOIN communicators m ON m.id = c.communicator"


@needs("torch")
class TwoRanks(Recorded, unittest.TestCase):
    @classmethod
    def record(cls):
        cls.result = runs.run(
            [harness.CUWHY, "run", "--no-report", "-o", cls.folder / "rank-%q{RANK}.db",
             sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr",
             "127.0.0.1", "--nproc-per-node", "2", HERE / "collectives.py"],
            {"NCCL_PROFILER_PLUGIN": str(PROGRAMS / "libnccl_plugin.so")})

    def setUp(self):
        self.assertEqual((self.result.returncode, len(self.traces)), (0, 2), self.result.stderr)
        self.ranks = [open_trace(path) for path in self.traces]
        for db in self.ranks:
            self.addCleanup(db.close)

    def each(self, query):
        return [[tuple(row) for row in db.execute(query)] for db in self.ranks]

    def test_collectives_match(self):
        first, second = self.each(
            f"SELECT hash, sequence, function, bytes {ROWS} WHERE peer IS NULL ORDER BY c.id")
        self.assertEqual(first, second)
        self.assertEqual([row[1:] for row in first], [
            (step, *call) for step in range(STEPS) for call in
            [("AllReduce", REDUCED), ("AllGather", GATHERED), ("AllReduce", NON_BLOCKING)]])
        self.assertEqual(len({row[0] for row in first}), 3)

    def test_each_send_has_its_receive(self):
        sends, receives = (
            self.each(f"SELECT hash, sequence, bytes {ROWS} WHERE function = '{function}' "
                      "AND peer = 1 - rank ORDER BY c.id") for function in ("Send", "Recv"))
        self.assertEqual(sends, receives[::-1])
        self.assertEqual([[row[2] for row in rows] for rows in sends],
                         [[SENT, EXCHANGED] * STEPS, [EXCHANGED] * STEPS])

    def test_each_row_has_its_kernel_and_a_group_shares_one(self):
        self.assertEqual(self.each(
            "SELECT c.* FROM collectives c LEFT JOIN kernels k ON k.call = c.call "
            "WHERE k.end_ns IS NULL OR k.name NOT LIKE 'nccl%' OR k.end_ns < c.time_ns"), [[], []])
        self.assertEqual(self.each("SELECT count(*), count(DISTINCT call) FROM collectives"),
                         [[(6 * STEPS, 5 * STEPS)]] * 2)

    def test_a_row_names_the_scripts_line(self):
        for db in self.ranks:
            self.assertEqual(
                [row["bytes"] for row in calls_at(db, "collectives.py", "all-reduce",
                                                  table="collectives")], [REDUCED] * STEPS)

    def test_the_users_plugin_sees_the_same(self):
        pids = [rows[0][0] for rows in self.each("SELECT value FROM meta WHERE key = 'pid'")]
        for pid, communicators in zip(pids, self.each("SELECT hash, size, rank "
                                                      "FROM communicators")):
            joined = re.findall(rf"plugin: {pid} joins (-?\d+) (\d+) (\d+)", self.result.stdout)
            self.assertCountEqual([tuple(map(int, row)) for row in joined], communicators)
            self.assertEqual(self.result.stdout.count(f"plugin: {pid} collective"), 3 * STEPS)


if __name__ == "__main__":
    harness.main()
