#!/usr/bin/env python3
"""On a real GPU, NVTX ranges arrive, and a narrowed recording knows what came before it."""

import unittest

from gpu_support import harness, needs_gpu, runs
from recordings import PROGRAMS, OneTrace

SECOND = 10**9


class Ticks(OneTrace):
    side_by_side = True
    ticks, pause_us = 350, 0
    settings = {"CUWHY_PROFILER_API": "off"}

    @classmethod
    def record(cls):
        cls.traced = runs.run([harness.CUWHY, "run", "--no-report", "-o", cls.folder / "trace.db",
                               *cls.options, PROGRAMS / "ticks", str(cls.ticks), str(cls.pause_us)],
                              cls.settings)

    def test_the_program_runs_to_its_end(self):
        self.assertEqual((self.traced.stdout, self.traced.returncode),
                         (f"ticks: {self.ticks}\n", 0), self.traced.stderr)
        self.assertEqual(self.meta["state"], "closed")

    def test_launches_know_their_stream_and_allocation(self):
        self.assertEqual(self.rows(
            "SELECT DISTINCT s.kind, maker.api, a.bytes, allocator.api FROM calls c "
            "LEFT JOIN streams s ON s.id = c.stream LEFT JOIN calls maker ON maker.id = "
            "s.created_by LEFT JOIN call_memory m ON m.call = c.id "
            "LEFT JOIN allocations a ON a.id = m.allocation "
            "LEFT JOIN calls allocator ON allocator.id = a.created_by WHERE c.kind = 'launch'"),
            [("non-blocking", "cudaStreamCreateWithFlags", 4, "cudaMalloc")])

    def test_the_report_reads_it(self):
        summary, = runs.report(self.folder)["traces"]
        self.assertEqual(summary["kernels"], self.count("kernels"))


@needs_gpu
class WholeRun(Ticks, unittest.TestCase):
    options = []

    def test_the_profiler_api_can_be_ignored(self):
        self.assertEqual((self.count("windows"), self.count("kernels")), (0, self.ticks))

    def test_nvtx_ranges_enclose_their_launches(self):
        self.assertEqual(self.rows(
            "SELECT r.name, r.thread IS NULL, count(*) FROM ranges r JOIN calls c "
            "ON c.start_ns >= r.start_ns AND c.end_ns <= r.start_ns + r.duration_ns "
            "WHERE c.kind = 'launch' GROUP BY r.id ORDER BY r.start_ns"),
            [("all", False, self.ticks), ("chosen", True, 100),
             ("ticks:rest", False, self.ticks - 200)])

    def test_a_range_may_open_before_cuda_starts(self):
        self.assertEqual(self.count("ranges WHERE name = 'before CUDA' AND duration_ns > 0"), 1)


class Narrowed(Ticks):
    def window(self):
        windows = self.db.execute("SELECT * FROM windows").fetchall()
        self.assertEqual(len(windows), 1)
        return windows[0]

    def test_the_window_says_what_ended_it(self):
        self.assertEqual(self.window()["ended_by"], self.ended_by)
        self.assertEqual(self.window()["end_ns"] is None, self.ended_by is None)

    def test_only_the_windows_launches_are_kept(self):
        (launches, first, last), = self.rows(
            "SELECT count(*), min(start_ns), max(start_ns) FROM calls WHERE kind = 'launch'")
        self.assertTrue(0 < launches < self.ticks, launches)
        self.assertGreaterEqual(first, self.window()["start_ns"])
        self.assertLessEqual(last, self.window()["end_ns"] or self.meta["end_ns"])

    def test_launches_and_kernels_pair_up(self):
        self.assertEqual(self.count("kernels WHERE call IS NULL"), 0)
        self.assertEqual(self.count("kernels"), self.count("calls WHERE kind = 'launch'"))


@needs_gpu
class Delay(Narrowed, unittest.TestCase):
    ticks, pause_us = 4000, 1000
    options = ["--delay", "3"]
    ended_by = None


@needs_gpu
class DelayAndDuration(Narrowed, unittest.TestCase):
    ticks, pause_us = 4000, 1000
    options = ["--delay", "3", "--duration", "0.5"]
    ended_by = "duration"

    def test_the_window_has_that_length(self):
        self.assertAlmostEqual(self.window()["end_ns"] - self.window()["start_ns"], SECOND / 2,
                               delta=SECOND / 4)


@needs_gpu
class ProfilerApi(Narrowed, unittest.TestCase):
    options = ["--profiler-api"]
    ended_by = "profiler-stop"

    def test_exactly_the_chosen_launches(self):
        self.assertEqual(self.count("kernels"), 100)


@needs_gpu
class ProfilerApiUnasked(Ticks, unittest.TestCase):
    options, settings = [], {}

    def test_the_report_looks_at_the_chosen_launches(self):
        summary, = runs.report(self.folder)["traces"]
        self.assertEqual(sum(stream["kernels"] for stream in summary["streams"]), 100)


@needs_gpu
class MaxSize(Narrowed, unittest.TestCase):
    ticks = 400000
    options = ["--max-size", "4M"]
    ended_by = "max-size"

    def test_the_trace_is_about_that_size(self):
        self.assertAlmostEqual(self.traces[0].stat().st_size, 4 << 20, delta=2 << 20)


if __name__ == "__main__":
    harness.main()
