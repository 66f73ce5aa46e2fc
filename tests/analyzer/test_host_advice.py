#!/usr/bin/env python3
"""Where the host is the limit, advice follows from evidence: samples of its pauses, what would
break a graph's capture, and what tracing cost. A comment on a program's line is the name by which
a test knows that line. Times are in milliseconds."""

import harness
from applications import (DATA_LOADER, ITEM, LIBTORCH, AdviceCase, Application, Script, native,
                          operator, own, python)
from synthetic import MB50, ns

LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"


class Pauses(AdviceCase):
    def loop(self, p, *frames, blocked=False, sampled=True, uploads=True, kernel=4):
        """In each of 20 laps the host pauses for 10 ms, and then waits for the GPU's work."""
        stream, batch, pinned = p.stream(), p.buffer(size=1 << 16), p.buffer("pinned", 1 << 16)
        loss, value = p.buffer(size=4), p.buffer("pinned", 4)
        for _ in range(20):
            if sampled:
                p.pause(10, *frames, blocked=blocked)  # pause
            else:
                p.work(10)
            if uploads:
                p.copy(batch, pinned, stream)  # upload
            p.launch(stream, kernel, batch, loss)  # launch
            p.copy(value, loss, stream)
            p.sync(stream)  # wait
        finding, = self.found(self.analyse(p), "host-bound")
        self.assert_blames(finding, "upload" if uploads else "launch")
        return finding

    def test_a_wait_for_the_data_loader_needs_more_workers(self):
        finding = self.loop(Script(), DATA_LOADER, blocked=True)
        self.assertEqual(finding["severity"], "warning")
        self.assertIn("waiting for the DataLoader", finding["message"])
        self.assertIn("num_workers", finding["fix"])
        self.assert_about(finding["gain_per_step_ns"], 9.8)
        self.assertEqual(self.marks(finding["sites"], "host-work"), ["pause"])
        self.assertEqual(self.marks(finding["sites"], "before-pause"), ["wait"])

    def test_a_function_named_for_the_cpu_is_a_check_unless_it_makes_the_input(self):
        name = own("boundary_cpu(float*)")
        self.assertEqual(self.loop(Application(), name, uploads=False)["fix"], "None needed.")
        feeding = self.loop(Application(), name)
        self.assertIn("in boundary_cpu()", feeding["message"])
        self.assertIn("Prepare the next input", feeding["fix"])
        self.assertEqual(self.loop(Application(), own("merge_ref(float*)"))["fix"], "None needed.")

    def test_a_wait_before_a_source_is_refilled_is_not_just_dropped(self):
        for refills in True, False:
            p = Application()
            stream, batch, pinned = p.stream(), p.buffer(size=1 << 16), p.buffer("pinned", 1 << 16)
            for _ in range(20):
                p.work(10)
                if refills:
                    p.copy(batch, pinned, stream)
                p.launch(stream, 12, batch)
                p.sync(stream)
            finding, = self.found(self.analyse(p), "host-wait")
            self.assertIn("two such buffers" if refills else "Drop the wait", finding["fix"])

    def test_samples_of_a_few_long_pauses_do_not_speak_for_many_short_ones(self):
        for short, says in (0.25, "was making random data"), (3, "was partly making random data"):
            p = Application()
            stream = p.stream()
            for lap in range(100):
                if lap % 20:
                    p.work(short)
                else:
                    p.pause(20, native(LIBC, "random"))
                p.launch(stream, 0.01)
            p.sync()
            finding, = self.found(self.analyse(p), "host-bound")
            self.assertIn(says, finding["message"])

    def test_a_loader_without_workers_is_not_waited_for(self):
        self.assertIn("loading data in the DataLoader", self.loop(Script(), DATA_LOADER)["message"])

    def test_cupys_staging_needs_a_pinned_input(self):
        finding = self.loop(Script(), python("cupy/_creation/from_data.py", "asarray"))
        self.assertRegex(finding["fix"], "Keep the input in .*pinned")
        self.assert_about(finding["gain_per_step_ns"], 9.8)

    def test_pauses_that_no_edit_stands_for_have_advice_and_no_gain(self):
        gloo = native(LIBTORCH, "c10d::ProcessGroupGloo::AsyncWork::wait()")
        for frame, activity, advice in [
                (gloo, "in a collective over gloo", "nccl backend"),
                (python("jax/_src/compiler.py", "backend_compile"), "compiling", "fixed shapes"),
                (python("torch/serialization.py", "save"), "saving or logging", "less often"),
                (native(LIBC, "clock_nanosleep"), "sleeping", "not for a fixed time")]:
            with self.subTest(activity):
                finding = self.loop(Script(), frame)
                self.assertEqual((finding["severity"], finding["gain_ns"]), ("warning", None))
                self.assertIn(f"The host was {activity}", finding["message"])
                self.assertIn(advice, finding["fix"])
                self.assertNotIn("num_workers", finding["fix"])

    def assert_only_explains(self, finding, message):
        self.assertEqual((finding["severity"], finding["shown"], finding["gain_ns"]),
                         ("note", True, 0))
        self.assertIn(message, finding["message"])
        self.assertIn("A trace cannot tell", finding["fix"])

    def test_a_librarys_python_is_named_and_not_taken_for_input(self):
        self.assert_only_explains(self.loop(Script(), python("torch/optim/adam.py", "Adam.step")),
                                  "in Adam.step()")

    def test_without_samples_or_an_upload_there_is_no_advice(self):
        self.assert_only_explains(self.loop(Script(), sampled=False, uploads=False),
                                  "No sample shows")

    def test_own_code_that_leads_to_an_upload_can_overlap(self):
        finding = self.loop(Application(), own("decode(int)"), kernel=12)
        self.assertIn("in decode()", finding["message"])
        self.assertIn("Prepare the next input in another thread", finding["fix"])
        self.assert_about(finding["gain_ns"], 19 * 10)

    def test_own_code_that_sleeps_or_leads_to_no_upload_cannot(self):
        self.assert_only_explains(self.loop(Application(), own("receive(int)"), blocked=True),
                                  "waiting in receive()")
        self.assert_only_explains(self.loop(Application(), own("decode(int)"), uploads=False),
                                  "in decode()")

    def test_checks_and_test_data_need_no_fix(self):
        for frame in own("verify_result(float*)"), own("run_gold(float*)"), native(LIBC, "rand"):
            with self.subTest(frame["function"]):
                finding = self.loop(Application(), frame)
                self.assertEqual((finding["severity"], finding["shown"], finding["fix"]),
                                 ("note", False, "None needed."))

    def test_an_activity_in_under_half_of_the_samples_gives_no_advice(self):
        p = Script()
        stream = p.stream()
        for _ in range(20):
            p.pause(4, DATA_LOADER, blocked=True)
            p.pause(3, python("torch/optim/adam.py", "Adam.step"))
            p.pause(3, python("tqdm/std.py", "tqdm.update"))
            p.launch(stream, 1)
        p.sync()
        finding, = self.found(self.analyse(p), "host-bound")
        self.assert_only_explains(finding, "partly waiting for the DataLoader")

    def test_a_sleep_is_not_blamed_for_time_in_which_the_thread_ran(self):
        for running, says in (4, "The host was sleeping"), (44, "The host was partly sleeping"):
            p = Application()
            stream = p.stream()
            for _ in range(20):
                p.pause(10, native(LIBC, "nanosleep"), blocked=True)
                for at in range(running):
                    p.row("samples", thread=p.thread, time_ns=p.now + ns(at + 0.5), blocked=False)
                p.work(running)
                p.launch(stream, 1)
            p.sync()
            finding, = self.found(self.analyse(p), "host-bound")
            self.assertIn(says, finding["message"])
            self.assertIn(f"in 190 of {19 * (10 + running)} samples", finding["message"])
            self.assertEqual("fixed time" in finding["fix"], running < 10)

    def test_a_profile_without_samples_names_the_loader_by_its_range(self):
        p = Script()
        stream = p.stream()
        for _ in range(20):
            with p.nvtx("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"):
                p.work(10)
            p.launch(stream, 1)
        p.sync()
        finding = self.only_warning(self.analyse(p), "host-bound")
        self.assertIn("By its NVTX range", finding["message"])
        self.assertIn("num_workers", finding["fix"])
        self.assert_about(finding["gain_ns"], 19 * 9)

    def pinning_gain(self, waits_for_workers):
        p = Script()
        stream, batch, host = p.stream(), p.buffer(), p.buffer("pageable", MB50)
        for _ in range(20):
            p.pause(10, DATA_LOADER, blocked=waits_for_workers)
            with p.through(operator("copy_")):
                p.copy(batch, host, stream)
            p.launch(stream, 1, batch)
        p.sync()
        finding, = self.found(self.analyse(p), "pageable-copy")
        return finding["gain_per_step_ns"] / 1e6

    def test_pinning_cannot_outrun_a_loaders_workers(self):
        self.assertLess(self.pinning_gain(waits_for_workers=True), 0.3)
        self.assertAlmostEqual(self.pinning_gain(waits_for_workers=False), 5, delta=0.3)


class Capture(AdviceCase):
    def loop(self, p, between=None, every=40, steps=30, grows=False, graph=False):
        """Each step launches 40 kernels of 2 µs, which take the host 25 µs each."""
        stream, data, host = p.stream(), p.buffer(size=8), p.buffer("pinned", 8)
        for step in range(steps):
            with p.nvtx("step"):
                if graph:
                    p.launch_graph(stream, 0.01, kernels=5)
                for kernel in range(1, 41):
                    p.work(0.02)
                    p.launch(stream, 0.002, data, name=f"k{kernel}")  # launch
                    if grows:
                        operation = p.tables["operation_log"][-1]
                        shape = dict(operation["shape"], grid_x=step + 1)
                        operation["shape"] = p.row("shapes", **shape)
                    if between and kernel % every == 0:
                        p.fetch(stream, host, data, between)  # fetch
        p.sync()
        finding, = self.found(self.analyse(p), "launch-bound")
        self.assert_blames(finding, "launch")
        return finding

    def assert_no_graph(self, finding, words, blockers=()):
        self.assertEqual((finding["gain_ns"], finding["one_off_ns"]), (0, None))
        self.assertIn(words, finding["fix"])
        self.assertNotIn("reduce-overhead", finding["fix"])
        self.assertEqual(self.marks(finding["blocked_by"], "blocker"), list(blockers))

    def test_a_step_that_waits_often_is_not_captured_though_one_piece_is_large(self):
        for waits_after, works in ({34, 36, 38, 40}, False), ({36, 40}, True):
            p = Script()
            stream, data, host = p.stream(), p.buffer(size=8), p.buffer("pinned", 8)
            for _ in range(30):
                with p.nvtx("step"):
                    for kernel in range(1, 41):
                        p.work(0.02)
                        p.launch(stream, 0.002, data, name=f"k{kernel}")
                        if kernel in waits_after:
                            p.fetch(stream, host, data, ITEM)
            finding, = self.found(self.analyse(p), "launch-bound")
            self.assertEqual(bool(finding["blocked_by"]), not works)
            self.assertEqual("outside the graph" in finding["fix"], works)

    def test_generate_is_told_to_use_a_static_cache_unless_it_replays_graphs(self):
        for graph in False, True:
            p = Script()
            with p.through(python("transformers/generation/utils.py", "GenerationMixin.generate")):
                finding = self.loop(p, grows=True, graph=graph)
            self.assertEqual("cache_implementation" in finding["fix"], not graph)
            self.assertEqual(finding["severity"], "note" if graph else "warning")

    def test_a_plain_loop_is_captured_at_a_cost(self):
        finding = self.loop(Application())
        self.assertEqual((finding["severity"], finding["blocked_by"]), ("warning", []))
        self.assertIn("cudaStreamBeginCapture", finding["fix"])
        self.assert_about(finding["gain_ns"], 1200 * (0.0235 - 0.003), 0.1)
        self.assert_about(finding["one_off_ns"], 0.15 + 40 * (0.006 + 0.025))

    def test_a_wait_at_the_end_of_each_step_stays_outside_the_graph(self):
        finding = self.loop(Script(), ITEM)
        self.assertEqual((finding["severity"], finding["blocked_by"]), ("warning", []))
        self.assertGreater(finding["gain_ns"], ns(20))

    def test_waits_among_the_launches_block_a_capture(self):
        self.assert_no_graph(self.loop(Script(), ITEM, every=10), "Remove them first", ["fetch"])

    def test_one_result_whose_size_depends_on_the_data_blocks_it(self):
        self.assert_no_graph(self.loop(Script(), operator("nonzero")), "Remove them first",
                             ["fetch"])

    def test_a_graph_cannot_follow_changing_shapes(self):
        self.assert_no_graph(self.loop(Script(), grows=True), "Make the shapes fixed first")

    def test_steps_that_launch_graphs_are_not_told_to_use_them(self):
        self.assert_no_graph(self.loop(Script(), graph=True), "launch CUDA graphs already")

    def test_sixty_short_kernels_are_enough_and_ten_are_not(self):
        for kernels, expected in (60, ["launch-bound"]), (10, []):
            p = Application()
            stream = p.stream()
            for _ in range(kernels):
                p.work(0.1)
                p.launch(stream, 0.01)
            p.sync()
            self.assertEqual([each["rule"] for each in self.analyse(p)["findings"]], expected)

    def test_a_kernel_that_sets_a_graphs_condition_launches_nothing(self):
        p = Application()
        stream = p.stream()
        for _ in range(10):
            p.launch_graph(stream, 1, device_runtime=1)
        p.sync()
        self.assertEqual(self.found(self.assert_quiet(p), "device-launch"), [])


class TracerCost(AdviceCase):
    LAUNCHES = 9000

    def cost_per_launch(self, **microseconds):
        """What the replay takes out of each launch, given the sampled time in each library."""
        p = Application()
        stream = p.stream()
        start = p.now
        for _ in range(self.LAUNCHES):
            p.work(0.02)
            p.launch(stream, 0.002)
        for library, each in microseconds.items():
            p.observe(f"in-{library}", start, p.now, each * 1000 * self.LAUNCHES)
        p.sync()
        trace = self.analyse(p)["traces"][0]
        return (trace["span_ns"] - trace["untraced_span_ns"]) / self.LAUNCHES / 1000

    def test_without_samples_the_usual_cost_is_taken_out(self):
        self.assertAlmostEqual(self.cost_per_launch(), 1.5, delta=0.05)

    def test_samples_in_the_tracer_outweigh_the_usual_cost(self):
        self.assertAlmostEqual(self.cost_per_launch(cuwhy=1, cupti=4),
                               0.75 * 1.6 * 5 + 0.25 * 1.5, delta=0.05)

    def test_samples_in_the_driver_are_the_programs_own(self):
        self.assertAlmostEqual(self.cost_per_launch(driver=5), 1.5, delta=0.05)


if __name__ == "__main__":
    harness.main()
