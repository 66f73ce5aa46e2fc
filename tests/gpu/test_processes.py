#!/usr/bin/env python3
"""On a real GPU, each process that uses CUDA gets one trace, and their reports merge."""

import re
import sys
import unittest
from contextlib import closing

from frameworks import STEPS
from gpu_support import harness, needs, runs
from recordings import HERE, Recorded, calls_at, open_trace

SCRIPT = HERE / "processes.py"


class Family(Recorded):
    side_by_side = True

    @classmethod
    def record(cls):
        cls.result = runs.run([harness.CUWHY, "run", "--no-report", "-o", cls.folder, *cls.command])
        cls.pids = sorted(map(int, re.findall(r"^pid: (\d+)$", cls.result.stdout, re.MULTILINE)))

    def setUp(self):
        self.assertEqual((self.result.returncode, len(self.pids)), (0, self.processes),
                         self.result.stderr)

    def test_one_trace_for_each_process(self):
        summaries = runs.report(self.folder)["traces"]
        self.assertEqual(sorted(summary["pid"] for summary in summaries), self.pids)

    def test_each_trace_has_its_own_steps(self):
        self.assertTrue(self.traces)
        for trace in self.traces:
            with self.subTest(trace.name), closing(open_trace(trace)) as db:
                steps = {call["id"] for call in calls_at(db, SCRIPT.name, "step")
                         if call["kind"] == "launch"}
                ran = {call for call, in db.execute("SELECT call FROM kernels WHERE end_ns")}
                self.assertEqual(len(steps), STEPS)
                self.assertEqual(len(steps & ran), STEPS)


class Peers(Family):
    def test_a_finding_is_merged_across_processes(self):
        findings = runs.report(self.folder)["findings"]
        self.assertEqual(len({finding["id"] for finding in findings}), len(findings))
        self.assertIn(self.processes, [finding["processes"] for finding in findings])


@needs("torch")
class Fork(Peers, unittest.TestCase):
    command = [sys.executable, SCRIPT, "fork"]
    processes = 2


@needs("torch")
class Spawn(Peers, unittest.TestCase):
    command = [sys.executable, SCRIPT, "spawn"]
    processes = 3


@needs("torch")
class DataLoaderWorkers(Family, unittest.TestCase):
    command = [sys.executable, SCRIPT, "loader"]
    processes = 1


@needs("torch")
class Torchrun(Peers, unittest.TestCase):
    command = [sys.executable, "-m", "torch.distributed.run", "--standalone",
               "--local-addr", "127.0.0.1", "--nproc-per-node", "2", SCRIPT, "rank"]
    processes = 2


if __name__ == "__main__":
    harness.main()
