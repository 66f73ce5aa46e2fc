"""Finding the main loop, and what the report says about its steps."""

import harness
from reporting import ProgramCase, through, warnings
from synthetic import Program

TORCH = through("torch/lib/libtorch_cuda.so")


class Training(Program):
    """A step has layers of 1 ms, then an optimizer of two more, and a wait."""

    def __init__(self):
        super().__init__()
        self.lane, self.weights = self.stream(), self.buffer()
        self.batch, self.source = self.buffer(size=1000), self.buffer("pinned", 1000)

    def kernel(self, name, time=1):
        self.launch(self.lane, time, self.weights, name=name)

    def step(self, layers=4, pause=0):
        if pause:
            self.work(pause)
            self.copy(self.batch, self.source, self.lane)
        self.kernel("embed", 0.001)
        for _ in range(layers):
            self.kernel("layer")
        self.kernel("clip", 0.5)
        self.kernel("update", 1.5)
        self.sync(self.lane)

    def steps(self, count, **options):
        for _ in range(count):
            self.step(**options)
        return self


class StepsCase(ProgramCase):
    def trace(self, program, *options, script=""):
        return self.report(*options, self.save(program, script))["traces"][0]

    def assert_steps(self, program, count, time, script=""):
        steps = self.trace(program, script=script)["steps"]
        self.assertEqual(steps["count"], count)
        self.assert_time(steps["median_ns"], time)
        self.assert_time(steps["mean_ns"], time)


class Finding(StepsCase):
    """The first lap is always warm-up, since its kernels are new."""

    def test_a_step_is_neither_a_layer_nor_an_epoch(self):
        p = Training()
        for _ in range(4):
            p.steps(10)
            p.kernel("norm", 0.001)
        self.assert_steps(p, 39, 6)

    def test_two_laps_are_no_loop(self):
        for laps in 2, 3:
            p = Training()
            for _ in range(laps):
                p.kernel("solve")
                p.sync()
            self.assertEqual(self.trace(p)["steps"] is None, laps == 2)

    def test_laps_may_differ(self):
        p = Training()
        for layers in [3, 4, 5] * 7 + [3, 4]:
            p.step(layers)
        self.assert_steps(p, 22, 6)

    def test_compiling_again_after_a_few_laps_is_warm_up(self):
        p = Training().steps(3)
        p.load_module(300)
        self.assert_steps(p.steps(20), 20, 6)

    def test_a_slow_lap_that_loads_nothing_is_a_step(self):
        p = Training().steps(3)
        p.work(210)
        steps = self.trace(p.steps(20))["steps"]
        self.assertEqual(steps["count"], 22)
        self.assert_time(steps["median_ns"], 6)
        self.assert_time(steps["mean_ns"], 16)

    def test_ranges_make_one_step_of_several_batches(self):
        for name, count, time in ("step {}", 11, 12), (None, 23, 6):
            p = Training()
            for number in range(12):
                with p.nvtx(name.format(number) if name else "abcdefghijkl"[number]):
                    p.steps(2)
            self.assert_steps(p, count, time)

    def test_ranges_around_epochs_are_no_steps(self):
        p = Training()
        for _ in range(3):
            with p.nvtx("epoch"):
                for _ in range(20):
                    with p.nvtx("batch"):
                        p.step()
        self.assert_steps(p, 59, 6)

    def test_a_host_that_runs_ahead_does_not_shorten_the_steps(self):
        p = Training()
        for _ in range(30):
            p.kernel("advance", 3)
        p.sync()
        self.assert_steps(p, 29, 3)

    def test_laps_that_run_side_by_side_share_their_time(self):
        p = Program()
        lanes = [(p.stream(), p.buffer()) for _ in range(4)]
        for stream, data in lanes * 5:
            p.launch(stream, 8, data)
        p.sync()
        self.assert_steps(p, 19, 2)


class Nesting(StepsCase):
    def rows(self, count, parts, own):
        """Each row is that many laps of 1 ms, and then `own`."""
        p = Training()
        p.host, p.small = p.buffer("pinned", 4), p.buffer(size=4)
        for _ in range(count):
            for _ in range(parts):
                p.kernel("forward", 0.5)
                p.kernel("backward", 0.5)
            own(p)
        return p

    def assert_median(self, program, time):
        self.assert_time(self.trace(program)["steps"]["median_ns"], time)

    def test_a_few_identical_layers_are_one_step_if_they_come_often(self):
        for count, time in (20, 3), (5, 1):
            self.assert_median(self.rows(count, 3, lambda p: p.memset(p.small, p.lane)), time)

    def test_one_small_optimizer_kernel_ends_a_step_but_a_logged_norm_does_not(self):
        def log(p):
            p.kernel("norm", 0.001)
            p.copy(p.host, p.small, p.lane)

        self.assert_median(self.rows(12, 8, lambda p: p.kernel("update", 0.001)), 8)
        self.assert_median(self.rows(12, 8, log), 1)

    def test_an_upload_for_many_layers_begins_a_step_but_a_download_does_not(self):
        self.assert_median(self.rows(20, 12, lambda p: p.copy(p.small, p.host, p.lane)), 12)
        self.assert_median(self.rows(20, 12, lambda p: p.copy(p.host, p.small, p.lane)), 1)

    def test_a_call_at_varying_distances_ends_no_step(self):
        for distances, time in ([3, 3, 3], 3), ([2, 3, 4], 1):
            p = Training()
            for laps in distances * 6:
                for _ in range(laps):
                    p.kernel("advance")
                p.memset(p.weights, p.lane)
            self.assert_median(p, time)

    def test_tokens_are_steps_and_layers_are_not(self):
        for fetches, time in (True, 1), (False, 24):
            p = Training()
            host, token = p.buffer("pinned", 4), p.buffer(size=4)
            for _ in range(4):
                p.kernel("embed", 2)
                p.kernel("prepare", 2)
                for _ in range(20):
                    p.kernel("decode")
                    if fetches:
                        p.copy(host, token, p.lane)
            self.assert_median(p, time)

    def test_a_lap_with_a_backward_thread_is_a_step_though_it_uploads_nothing(self):
        for threaded, time in (True, 1), (False, 24):
            p = Training()
            main, autograd = p.thread, p.row("threads", tid=200)
            for _ in range(4):
                for _ in range(20):
                    p.kernel("forward", 0.5)
                    p.thread = autograd if threaded else main
                    p.kernel("backward", 0.5)
                    p.thread = main
                p.kernel("evaluate", 2)
                p.kernel("score", 2)
            self.assert_median(p, time)

    def test_a_validation_loop_is_in_no_step_s_time(self):
        for batches, mean in (30, 6), (3, 6 + 3 * 3 / 78):
            p = Training()
            for _ in range(4):
                p.steps(20)
                for _ in range(batches):
                    p.kernel("validate")
            self.assertAlmostEqual(self.trace(p)["steps"]["mean_ns"] / 1e6, mean, delta=0.06)

    def test_new_kernels_after_many_laps_are_warm_up_only_if_they_cost(self):
        for pause, count in (3, 999), (300, 600):
            p = Training()
            for lap in range(1000):
                p.kernel("relax")
                p.sync()
                if lap == 399:
                    p.work(pause)
                    p.kernel("move", 0.001)
            self.assertEqual(self.trace(p)["steps"]["count"], count)


class OtherLoops(StepsCase):
    def load_weights(self, p, count, time):
        host, layer = p.buffer("pinned", 1000), p.buffer(size=1000)
        for _ in range(count):
            p.work(2)
            p.copy(layer, host, p.lane)
            p.kernel("convert", time)
            p.sync()

    def test_a_longer_loop_of_set_up_is_not_the_main_one(self):
        p = Training()
        self.load_weights(p, 200, 0.002)
        trace = self.trace(p.steps(11), script=TORCH)
        self.assert_time(trace["steps"]["median_ns"], 6)
        self.assertIn("steady state", trace["scope"])

    def test_a_longer_loop_that_computes_is(self):
        p = Training()
        self.load_weights(p, 200, 1)
        self.assert_time(self.trace(p.steps(11))["steps"]["median_ns"], 3)

    def test_a_compiler_s_trials_are_left_out(self):
        for file, time in ("jax/_src/compiler.py", 6), ("solver/trials.py", 2):
            p = Training()
            with p.inside(file, "run", "mm"):
                for _ in range(300):
                    p.kernel("candidate", 2)
                    p.sync()
            with p.inside("model/net.py", "forward", "mm"):
                p.steps(11)
            trace = self.trace(p)
            self.assert_time(trace["steps"]["median_ns"], time)
            self.assertEqual(trace["span_ns"] < 100e6, time == 6)

    def test_so_is_an_unknown_tuner_inside_the_first_lap(self):
        for loads, time in (True, 6), (False, 2):
            p = Training()
            for lap in range(11):
                p.memset(p.weights, p.lane)
                for trial in range(0 if lap else 300):
                    if loads and trial % 10 == 0:
                        p.load_module(1)
                    p.kernel("candidate", 2)
                    p.sync()
                p.step()
            self.assert_time(self.trace(p)["steps"]["median_ns"], time)

    def test_a_main_loop_may_compile_in_every_lap(self):
        p = Training()
        for _ in range(20):
            p.load_module(10)
            p.step()
        for _ in range(10):
            p.kernel("score")
        self.assert_time(self.trace(p)["steps"]["median_ns"], 16)


class Threads(StepsCase):
    def lap(self, p, stream, data):
        p.launch(stream, 1, data, name="first")
        p.launch(stream, 1, data, name="second")
        p.sync(stream)

    def test_threads_that_run_the_same_loop_have_the_steps_of_one(self):
        p = Program()
        for number, (stream, data) in enumerate([(p.stream(), p.buffer()) for _ in range(4)]):
            with p.worker():
                p.work(number * number * 0.1)
                for _ in range(30):
                    self.lap(p, stream, data)
        p.join()
        self.assert_steps(p, 29, 2)

    def test_threads_that_take_turns_share_one_loop(self):
        p = Program()
        pool = [(p.row("threads", tid=200 + n), p.stream(), p.buffer()) for n in range(4)]
        for p.thread, stream, data in pool * 10:
            self.lap(p, stream, data)
        self.assert_steps(p, 39, 2)


class Parts(StepsCase):
    def test_a_pause_is_a_part_and_its_gain_is_given_per_step(self):
        path = self.save(Training().steps(21, pause=3))
        report = self.report(path)
        parts = report["traces"][0]["steps"]["parts"]
        pause, = [part for part in parts if part["site"]]
        self.assert_time(pause["ns"], 3)
        self.assertEqual(parts[0]["name"], "GPU work")
        self.assert_time(parts[0]["ns"], 6)
        found, = [each for each in warnings(report) if each["rule"] == "host-bound"]
        self.assert_time(found["gain_per_step_ns"], 3)
        text = self.text(path)
        self.assertRegex(text, r"20 steps of the main loop took 9.0 ms each: \S+ █ 6.0 ms 6\d% GPU")
        self.assertRegex(text, r"3.0 ms 33% host work, before app.cu:\d+")
        self.assertRegex(text, r"(2.9|3.0) ms a step \(3\d%\)")

    def test_a_few_steps_of_a_script_have_the_whole_pause_as_their_gain(self):
        p = Training()
        p.step()
        p.load_module(900)
        report = self.report(self.save(p.steps(4, pause=3), TORCH))
        self.assertIn("steady state", report["traces"][0]["scope"])
        found, = [each for each in warnings(report) if each["rule"] == "host-bound"]
        self.assert_time(found["gain_per_step_ns"], 3)

    def test_a_gain_before_the_loop_is_none_in_a_step(self):
        p = Training()
        other, data = p.stream(), p.buffer()
        p.launch(other, 30, data, name="prepare")
        p.sync(other)
        p.launch(p.lane, 30, p.weights, name="fill")
        path = self.save(p.steps(20))
        found, = [each for each in self.report(path)["findings"] if each["held_ns"] > 29e6
                  and each["sites"][0]["api"] == "cudaStreamSynchronize" and each["count"] == 1]
        self.assertEqual(found["gain_per_step_ns"] or 0, 0)
        self.assertNotIn("ms a step", self.text("--all", path))

    def test_without_steps_there_is_no_gain_per_step(self):
        p = Program()
        first, second = p.stream(), p.stream()
        p.launch(first, 5, p.buffer())
        p.sync(first)
        p.launch(second, 5, p.buffer())
        found, = warnings(self.analyse(p))
        self.assertIsNone(found["gain_per_step_ns"])

    def test_the_tracer_s_cost_is_taken_from_the_steps_in_which_it_arose(self):
        p = Training()
        p.kernel("set_up", 200)
        p.sync()
        for _ in range(21):
            p.work(1)
            p.kernel("advance", 1)
            p.sync()
            p.tables["call_log"][-2].update(tracer_ns=1_000_000)
            p.tables["call_log"][-2]["start_ns"] -= 1_000_000
            p.tables["call_log"][-2]["duration_ns"] += 1_000_000
        path = self.save(p)
        steps = self.report(path)["traces"][0]["steps"]
        self.assert_time(steps["mean_ns"], 2)
        self.assert_time(steps["untraced_ns"], 1)
        self.assertIn("2.0 ms each as traced, or about 1.0 ms without the tracer", self.text(path))
        self.assertNotRegex(self.text(self.save(Training().steps(21))), "tracer|as traced")

    def test_a_loop_that_is_a_small_part_of_the_run_is_named(self):
        p = Training()
        p.kernel("set_up", 240)
        path = self.save(p.steps(11))
        line = self.report(path)["traces"][0]["steps"]["site"]["line"]
        self.assertIn(f"The loop around app.cu:{line} in main() fills 20% of the span. "
                      "Its 10 steps",
                      self.text(path))
        self.assertNotIn("of the span. Its", self.text(self.save(Training().steps(11))))

    def test_a_script_is_judged_by_its_steps(self):
        p = Training()
        p.step()
        p.load_module(900)
        trace = self.trace(p.steps(20), script=TORCH)
        self.assert_time(trace["span_ns"], trace["steps"]["count"] * 6.03)


class TopKernels(StepsCase):
    def test_they_are_listed_where_the_gpu_is_the_limit(self):
        path = self.save(Training().steps(10))
        trace = self.report(path)["traces"][0]
        self.assertTrue(trace["gpu_bound"])
        self.assertEqual([(each["name"], each["count"], each["total_ns"])
                          for each in trace["top_kernels"][:2]],
                         [("layer()", 40, 40_000_000), ("update()", 10, 15_000_000)])
        line = trace["top_kernels"][0]["site"]["line"]
        self.assertRegex(self.text(path),
                         f"^Nothing to gain.* 40 ms 67% 40 × layer.. at app.cu:{line} ")

    def test_an_idle_gpu_is_not_the_limit(self):
        path = self.save(Training().steps(10, pause=3))
        self.assertFalse(self.report(path)["traces"][0]["gpu_bound"])
        self.assertNotIn("Nothing to gain", self.text(path))

    def test_nor_is_one_whose_kernels_hide_behind_copies(self):
        for megabytes, bound in (250, False), (50, True):
            p = Training()
            lane, size = p.stream(), megabytes * 1_000_000
            host, data = p.buffer("pinned", size), p.buffer(size=size)
            for _ in range(20):
                p.copy(data, host, lane)
                p.kernel("solve", 4.5)
            self.assertEqual(self.trace(p)["gpu_bound"], bound)

    def test_nor_one_whose_streams_take_turns(self):
        p = Training()
        for stream in [p.stream() for _ in range(4)] * 4:
            p.launch(stream, 5, p.weights)
            p.sync(stream)
        report = self.report(self.save(p))
        self.assertEqual((warnings(report), report["traces"][0]["gpu_bound"]), ([], False))

    def test_nor_one_that_is_busy_with_collectives(self):
        p = Training()
        for _ in range(10):
            p.kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL", 6)
            p.step()
        self.assertFalse(self.trace(p)["gpu_bound"])


if __name__ == "__main__":
    harness.main()
