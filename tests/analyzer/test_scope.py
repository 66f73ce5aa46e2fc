"""Which part of a run is judged, and what the report says about frameworks, ranks and gaps."""

import harness
from reporting import ProgramCase, run_report, through, warnings
from synthetic import Program

SHIM_ONLY = "DELETE FROM operation_log; UPDATE meta SET value = 'off' WHERE key = 'cupti';"
TORCH = through("torch/lib/libtorch_cuda.so")


class Laps(Program):
    """Two kernels in two streams take 2 × time in a slow lap, and overlap in a good one."""

    def __init__(self):
        super().__init__()
        self.pair = [(self.stream(), self.buffer()) for _ in range(2)]

    def lap(self, slow, time=5):
        for position, (stream, data) in enumerate(self.pair):
            self.launch(stream, time, data)
            if slow and not position:
                self.sync(stream)
        self.sync()


def slow_program(time=5):
    p = Laps()
    p.lap(True, time)
    return p


class ScopeCase(ProgramCase):
    def assert_judges(self, path, options, span, rules):
        report = self.report(*options, path)
        self.assert_time(report["traces"][0]["span_ns"], span)
        self.assertEqual([each["rule"] for each in warnings(report)], rules)
        return report

    def caveats(self, *paths):
        return " ".join(self.report(*paths)["traces"][0]["caveats"])


class Narrowing(ScopeCase):
    def setUp(self):
        super().setUp()
        p = Laps()
        with p.nvtx("epoch"):
            with p.nvtx("step[0]"):
                p.lap(slow=True)
            with p.nvtx("idle"):
                p.work(10)
            with p.nvtx("step[1]"):
                p.lap(slow=False)
        self.path = self.save(p)

    def test_by_range(self):
        self.assert_judges(self.path, ["--range", "step[0]"], 10, ["host-wait"])
        self.assert_judges(self.path, ["--range", "step[1]"], 5, [])
        self.assertIn("the 2 NVTX ranges named step*", self.text("--range", "step*", self.path))

    def test_an_unknown_range_is_refused(self):
        result = run_report("--range", "step", self.path)
        self.assertEqual((result.returncode, result.stdout), (2, b""))
        self.assertIn(b"step: no NVTX range has this name", result.stderr)

    def test_by_time(self):
        self.assert_judges(self.path, ["--to", "15ms"], 10, ["host-wait"])
        self.assert_judges(self.path, ["--from", "15ms"], 5, [])
        self.assert_judges(self.path, ["--from", "15ms", "--range", "epoch"], 5, [])

    def test_an_empty_part_is_not_taken_for_a_trace_without_gpu_times(self):
        for options in ["--from", "9s"], ["--range", "idle"]:
            text = self.text(*options, self.path)
            self.assertIn("No GPU work was issued in that part", text)
            self.assertNotRegex(text, "[Nn]o GPU times")

    def test_a_finding_names_its_ranges(self):
        self.assertIn("nvtx: epoch / step[0] why:", self.text("--to", "15ms", self.path))
        self.assertNotIn("nvtx:", self.text(self.save(slow_program())))


class Windows(ScopeCase):
    def test_a_partial_recording_says_so_and_why(self):
        for ended_by in "max-size", "duration":
            p = Laps()
            p.work(100)
            with p.window(ended_by):
                p.lap(slow=True)
            path = self.save(p, "INSERT INTO meta VALUES ('end_ns', 200000000);")
            report = self.assert_judges(path, [], 10, ["host-wait"])
            self.assertTrue(report["traces"][0]["complete"])
            self.assertIn("one part of the run was recorded, from 101 ms to 111 ms",
                          self.caveats(path))
            self.assertEqual("size limit" in self.caveats(path), ended_by == "max-size")
        self.assertEqual(self.caveats(self.save(slow_program())), "")

    def test_a_recording_that_never_began(self):
        path = self.save(Laps(), "INSERT INTO windows VALUES (1, 0, 0, NULL);")
        self.assertIn("recording never began", self.caveats(path))

    def test_what_was_left_out_is_not_blamed_on_the_host(self):
        p = Laps()
        for _ in range(4):
            with p.window():
                p.lap(slow=False)
            p.work(100)
        self.assertEqual(warnings(self.report(self.save(p))), [])

    def test_a_pause_before_the_first_judged_operation_is_no_gain(self):
        p = Program()
        stream, batch, source = p.stream(), p.buffer(size=1000), p.buffer("pinned", 1000)
        for lap in range(6):
            with p.nvtx("warm" if lap < 2 else "step"):
                p.work(40)
                p.copy(batch, source, stream)
                p.launch(stream, 50)
                p.sync(stream)
        report = self.report("--range", "step", self.save(p))
        found, = [each for each in warnings(report) if each["rule"] == "host-bound"]
        self.assert_time(found["gain_ns"], 3 * 40)
        self.assert_time(found["held_ns"], 3 * 40)

    def test_a_fix_may_move_the_first_judged_operation(self):
        p = Program()
        stream, _ = p.stream(), p.stream()
        p.launch(stream, 50, p.buffer())
        with p.nvtx("step"):
            p.launch(p.default, 50, p.buffer())
            p.sync()
        found, = warnings(self.report("--range", "step", self.save(p)))
        self.assert_time(found["gain_ns"], 50)

    def test_what_lies_between_ranges_is_not_blamed_on_the_host(self):
        p = Laps()
        for _ in range(4):
            with p.nvtx("step"):
                p.lap(slow=False)
            p.lap(slow=False, time=50)
        self.assertEqual(warnings(self.report("--range", "step", self.save(p))), [])


class SteadyState(ScopeCase):
    def warmed_up(self, race=False):
        p = Laps()
        (first, data), (second, _) = p.pair
        p.memset(data, first)
        if race:
            p.memset(data, second)
        p.sync()
        p.work(500)
        for _ in range(21):
            p.lap(slow=False)
        return p

    def test_a_script_s_start_up_is_left_out(self):
        path = self.save(self.warmed_up(), TORCH)
        trace = self.report(path)["traces"][0]
        self.assertLess(trace["span_ns"], 110e6)
        self.assertIn("steady state", trace["scope"])
        whole = self.report("--whole", path)["traces"][0]
        self.assertGreater(whole["span_ns"], 600e6)
        self.assertIsNone(whole["scope"])

    def test_a_native_program_is_judged_whole(self):
        self.assertIsNone(self.report(self.save(self.warmed_up()))["traces"][0]["scope"])

    def test_an_error_during_start_up_is_still_shown(self):
        report = self.report(self.save(self.warmed_up(race=True), TORCH))
        self.assertIn("steady state", report["traces"][0]["scope"])
        self.assertEqual(report["findings"][0]["severity"], "error")


class Frameworks(ScopeCase):
    def test_fixes_speak_the_framework_s_language(self):
        p = Laps()
        host = p.buffer("pageable")
        for stream, data in p.pair * 2:
            p.copy(data, host, stream)
            p.launch(stream, 5, data)
        p.sync()
        words = {"torch/lib/libtorch_cuda.so": "pin_memory=True", "cupy/core.so": "empty_pinned",
                 "numba/cuda/cext.so": "pinned_array", "other/lib.so": "cudaMallocHost"}
        for module, word in words.items():
            with self.subTest(module):
                found, = (each for each in self.report(self.save(p, through(module)))["findings"]
                          if each["rule"] == "pageable-copy")
                self.assertEqual([each for each in words.values() if each in found["fix"]], [word])
                self.assertEqual(found["sites"][0]["file"], "/app/train.py")

    def test_a_gain_before_a_collective_is_an_upper_bound(self):
        for before in True, False:
            p = Laps()
            for collective in not before, before:
                if collective:
                    p.launch(p.pair[0][0], 1, name="ncclDevKernel_AllReduce_Sum_f32_RING_LL")
                else:
                    p.lap(slow=True)
                    p.lap(slow=True)
            path = self.save(p)
            found, = (each for each in warnings(self.report(path))
                      if each["sites"][0]["api"] == "cudaStreamSynchronize")
            self.assertEqual((found["upper_bound"], "upper bound" in found["fix"]), (before,) * 2)
            self.assertEqual("would save at most" in self.text(path), before)
            self.assertIn("1 NCCL kernel took", self.caveats(path))


class Ranks(ScopeCase):
    def rank(self, rank, time=5, gpu=None, origin=0):
        return self.save(slow_program(time), f"""
            UPDATE meta SET value = {100 + rank} WHERE key = 'pid';
            INSERT INTO meta VALUES ('rank', {rank}), ('origin_ns', {origin});
            UPDATE devices SET uuid = 'GPU-{rank if gpu is None else gpu}';""")

    def test_a_finding_is_merged_with_its_spread(self):
        for rank, time in enumerate((20, 40, 10)):
            self.rank(rank, time)
        merged, = warnings(self.report(self.scratch))
        self.assertEqual((merged["processes"], merged["count"]), (3, 3))
        self.assert_time(merged["gain_ns"], 40)
        self.assert_time(merged["least_gain_ns"], 10)
        text = self.text(self.scratch)
        self.assertIn("in: 3 of 3 processes, gaining from 10 ms to 40 ms", text)
        self.assertIn("process 102, rank 2", text)

    def test_only_one_gpu_at_one_time_is_time_sliced(self):
        first = self.rank(0)
        self.assertIn("same time as process 101", self.caveats(first, self.rank(1, gpu=0)))
        self.assertEqual(self.caveats(first, self.rank(1)), "")
        self.assertEqual(self.caveats(first, self.rank(1, gpu=0, origin=10**9)), "")


class WithoutCupti(ScopeCase):
    def test_lost_during_the_run(self):
        p = Laps()
        p.lap(slow=True)
        lost_at = p.now
        p.lap(slow=True, time=50)
        path = self.save(p, f"""DELETE FROM operation_log WHERE start_ns > {lost_at};
                                UPDATE meta SET value = 'taken' WHERE key = 'cupti';""")
        report = self.assert_judges(path, [], 10, ["host-wait"])
        self.assert_time(report["total_gain_ns"], 5)
        self.assertFalse(report["traces"][0]["complete"])
        self.assertIn("CUPTI was lost during the run", self.caveats(path))

    def test_no_gain_is_made_up(self):
        p = Laps()
        p.launch(p.pair[1][0], 1)
        p.copy(p.pair[0][1], p.buffer("pageable"), p.pair[0][0])
        p.launch(p.default, 1)
        p.launch(p.pair[0][0], 1)
        p.launch(p.default, 1)
        p.launch(p.pair[0][0], 1)
        path = self.save(p, SHIM_ONLY)
        self.assertEqual({each["gain_ns"] for each in self.report(path)["findings"]}, {None})
        text = self.text(path)
        self.assertIn("could save up to the 5.0 ms that it held", text)
        self.assertRegex(text, r"\[default-stream\]: this trace cannot tell")
        self.assertNotIn("would save about", text)


class Captures(ScopeCase):
    def test_real_recordings_have_their_known_counts_and_no_error(self):
        for name, counts in {"static": (6, 5), "shared": (6, 5), "per-thread": (6, 5),
                             "driver": (5, 2), "pytorch": (44, 11)}.items():
            with self.subTest(name):
                report = self.report(harness.FIXTURES / f"capture-{name}.db")
                trace, = report["traces"]
                self.assertEqual((trace["kernels"], trace["copies"]), counts)
                self.assertEqual((trace["complete"], trace["dropped_records"]), (True, 0))
                self.assertNotIn("error", [each["severity"] for each in report["findings"]])


if __name__ == "__main__":
    harness.main()
