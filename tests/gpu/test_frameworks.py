#!/usr/bin/env python3
"""On a real GPU, Python frameworks give their user's lines, and share CUPTI with profilers."""

import sys
import unittest

from frameworks import STEPS
from gpu_support import harness, needs, nsight, runs
from recordings import HERE, Recorded, Traced, WithCupti

RESULT = f"result: {STEPS}\n"
NSYS = runs.has_gpu() and nsight.find_nsys()


def program(name):
    return [sys.executable, HERE / "frameworks.py", name]


def lines_about_cupti(text):
    return [line for line in text.splitlines() if "cuwhy: " in line and "CUPTI" in line]


class Framework(WithCupti):
    side_by_side = True
    source = "frameworks.py"
    output = RESULT
    launch = "launch"

    def test_each_step_names_the_scripts_line(self):
        self.assertEqual(len(self.calls_at(self.command[-1], self.launch)), STEPS)

    def test_each_step_has_its_kernel(self):
        counts = dict(self.rows("SELECT name, count(*) FROM kernels GROUP BY name"))
        self.assertIn(STEPS, counts.values(), counts)

    def test_the_report_misses_nothing(self):
        summary, = runs.report(self.folder)["traces"]
        self.assertEqual((summary["complete"], summary["kernels"]), (True, self.count("kernels")))


@needs("torch")
class PyTorch(Framework, unittest.TestCase):
    command = program("pytorch")

    def test_nvtx_ranges_enclose_their_launches(self):
        self.assertEqual(self.rows(
            "SELECT r.name, count(DISTINCT r.id), count(*) FROM ranges r JOIN calls c "
            "ON c.start_ns >= r.start_ns AND c.end_ns <= r.start_ns + r.duration_ns "
            "WHERE c.kind = 'launch' GROUP BY 1 ORDER BY 1"),
            [("loop", 1, STEPS), ("step", STEPS, STEPS)])


@needs("torch")
class PyTorchWaits(Traced, unittest.TestCase):
    side_by_side = True
    command = program("pytorch_waits")
    output = RESULT

    def test_only_the_script_counts_as_reading_a_clock(self):
        (reads,), = self.rows("SELECT count(*) FROM observations WHERE kind = 'clock-read'")
        self.assertTrue(STEPS / 8 < reads < STEPS / 2, reads)


@needs("cupy")
class CuPy(Framework, unittest.TestCase):
    command = program("cupy")


@needs("jax")
class Jax(Framework, unittest.TestCase):
    command = program("jax")

    def test_the_download_names_the_scripts_line(self):
        self.assertTrue(self.calls_at("jax-result", "copy-async"))


@needs("numba")
class Numba(Framework, unittest.TestCase):
    command = program("numba")


@needs("triton")
class TorchCompile(Framework, unittest.TestCase):
    command = program("compiled")
    launch = "graph-launch"

    def test_each_step_has_its_kernel(self):
        captured = self.count("calls WHERE kind = 'launch' AND captured")
        replayed = [count for count, in self.rows(
            "SELECT count(*) FROM kernels k JOIN calls c ON c.id = k.call "
            "WHERE c.kind = 'graph-launch' GROUP BY c.id")]
        self.assertGreaterEqual(len(replayed), STEPS)
        self.assertEqual(set(replayed), {captured})


@needs("torch")
class Nccl(Framework, unittest.TestCase):
    command = program("nccl")

    def test_each_collective_has_its_work(self):
        for mark in ("all-reduce", "all-gather"):
            with self.subTest(mark):
                calls = self.calls_at(mark, "launch", "copy-async")
                self.assertGreaterEqual(sum(bool(self.operations(call)) for call in calls), STEPS)


class Profiled(Traced):
    side_by_side = True
    output = RESULT

    def test_one_line_says_who_has_cupti(self):
        self.assertEqual(len(lines_about_cupti(self.traced.stderr)), 1, self.traced.stderr)


@needs("torch")
class ProfilerBeforeCuda(Profiled, unittest.TestCase):
    command = program("profiler_first")


@needs("torch")
class ProfilerAfterCuda(Profiled, unittest.TestCase):
    command = program("profiler_later")


@needs("torch")
@unittest.skipUnless(NSYS, "no nsys")
class UnderNsys(Recorded, unittest.TestCase):
    side_by_side = True

    @classmethod
    def record(cls):
        command = [harness.CUWHY, "run", "--no-report", "-o", cls.folder, *program("pytorch")]
        cls.result = runs.run(nsight.profile_command(NSYS, command, cls.folder))
        cls.printed = cls.result.stdout + cls.result.stderr

    def test_the_program_runs(self):
        self.assertEqual(self.result.returncode, 0, self.printed)
        self.assertIn(RESULT, self.result.stdout)

    def test_one_line_says_who_has_cupti(self):
        self.assertEqual(len(lines_about_cupti(self.printed)), 1, self.printed)

    def test_nsys_keeps_its_kernels(self):
        export = nsight.export_recording(NSYS, nsight.recording_in(self.folder, self.printed))
        self.assertGreaterEqual(nsight.count_operations(export)["kernels"], STEPS)


if __name__ == "__main__":
    harness.main()
