#!/usr/bin/env python3
"""Advice on copies, waits and streams must be possible to follow, and its gain must be that of
following it. A comment on a program's line is the name by which a test knows that line. Times are
in milliseconds."""

import harness
from applications import ITEM, AdviceCase, Application, Script, native, operator, python
from reporting import warnings
from synthetic import MB50

CUBLAS = "/usr/local/cuda/lib64/libcublas.so.12"
SPMV = native("/usr/local/cuda/lib64/libcusparse.so.12", "cusparseSpMV")


class Fetches(AdviceCase):
    """A lap has 0.1 ms of GPU work and 0.1 ms of host work. A fetch keeps them from overlapping."""

    def solver(self, size=8, laps=100, collects=False, memory="pageable"):
        p = Application()
        stream, residual = p.stream(), p.buffer(size=size)
        results = p.buffer(memory, size * laps).chunks(laps)
        for lap in range(laps):
            p.work(0.1)
            p.launch(stream, 0.1, residual)
            p.copy(results[lap if collects else 0], residual, stream)  # copy
            if memory == "pinned":
                p.sync(stream)  # wait
        p.sync()
        return self.analyse(p)

    def test_a_fetch_gains_only_in_the_nine_laps_of_ten_that_go_without(self):
        for memory, rule, line in (("pageable", "pageable-copy", "copy"),
                                   ("pinned", "host-wait", "wait")):
            with self.subTest(memory):
                finding = self.only_warning(self.solver(memory=memory), rule)
                self.assert_blames(finding, line)
                self.assert_about(finding["gain_ns"], 90 * 0.1)
                self.assertIn("fetch 8 B", finding["message"])
                self.assertIn("every tenth lap", finding["fix"])
                self.assertNotIn("cudaMallocHost", finding["fix"])
                self.assertEqual((finding["confidence"], finding["one_off_ns"]), ("inferred", None))

    def test_values_that_are_collected_in_an_array_can_be_read_later(self):
        finding = self.only_warning(self.solver(collects=True), "pageable-copy")
        self.assert_about(finding["gain_ns"], 100 * 0.1)
        self.assertIn("cudaMallocHost", finding["fix"])

    def test_a_download_of_over_16_kib_is_no_fetch(self):
        for size, is_fetch in (16 << 10, True), ((16 << 10) + 1, False):
            finding, = self.found(self.solver(size), "pageable-copy")
            self.assertEqual("every tenth lap" in finding["fix"], is_fetch)

    def test_a_short_loop_has_no_tenth_lap_and_its_waits_stay(self):
        report = self.solver(laps=9)
        finding, = self.found(report, "pageable-copy")
        self.assertNotIn("tenth", finding["fix"])
        self.assertLess(finding["gain_ns"], 9 * 10_000)
        self.assert_no_warnings(report)

    def test_a_fetch_after_long_kernels_costs_nothing(self):
        p = Application()
        stream, residual, value = p.stream(), p.buffer(size=8), p.buffer("pageable", 8)
        for _ in range(30):
            p.launch(stream, 5, residual)
            p.copy(value, residual, stream)
        self.assert_quiet(p)

    def test_a_wait_that_also_frees_an_uploads_source_cannot_be_skipped(self):
        p = Application()
        stream, loss, value = p.stream(), p.buffer(size=8), p.buffer("pinned", 8)
        batch, pinned = p.buffer(size=1 << 16), p.buffer("pinned", 1 << 16)
        for _ in range(50):
            p.work(1)
            p.copy(batch, pinned, stream)
            p.launch(stream, 1, batch, loss)
            p.copy(value, loss, stream)
            p.sync(stream)
        report = self.analyse(p)
        finding, = self.found(report, "host-wait")
        self.assertNotIn("tenth", finding["fix"])
        self.only_warning(report, "host-bound")

    def library_loop(self, p, *frames):
        stream, value, host = p.stream(), p.buffer(size=8), p.buffer("pinned", 8)
        for _ in range(100):
            p.work(0.1)
            p.launch(stream, 0.1, value)
            p.fetch(stream, host, value, *frames)  # fetch
        p.launch(stream, 0.1, value)
        p.sync()
        finding = self.only_warning(self.analyse(p), "host-wait")
        self.assert_blames(finding, "fetch")
        return finding

    def test_each_library_gets_its_own_advice(self):
        scaler = python("torch/amp/grad_scaler.py", "GradScaler._maybe_opt_step")
        stop_test = python("transformers/generation/utils.py", "_has_unfinished_sequences")
        cases = [
            (Script, [ITEM], "total += loss.detach()"),
            (Script, [scaler, ITEM], "fused=True"),
            (Script, [python("torchmetrics/metric.py", "update"), ITEM], "validate_args=False"),
            (Script, [stop_test, ITEM], "decoding loop of your own"),
            (Script, [operator("index_Tensor"), operator("nonzero")], "masked_fill()"),
            (Script, [operator("where"), operator("nonzero")], "nonzero_static()"),
            (Script, [operator("repeat_interleave_Tensor"), ITEM], "output_size"),
            (Script, [operator("_linalg_check_errors"), ITEM], "cholesky_ex()"),
            (Script, [python("jax/_src/array.py", "_value")], "keep the arrays in a list"),
            (Application, [native(CUBLAS, "cublasDnrm2_v2")], "CUBLAS_POINTER_MODE_DEVICE"),
            (Application, [native(CUBLAS, "cublasGetVector")], "read it on the device")]
        for kind, frames, words in cases:
            with self.subTest(words):
                fix = self.library_loop(kind(), *frames)["fix"]
                self.assertEqual([each for _, _, each in cases if each in fix], [words])

    def test_a_fused_optimizer_removes_every_fetch(self):
        rarer = self.library_loop(Script(), ITEM)
        gone = self.library_loop(Script(), python("torch/amp/grad_scaler.py", "step"), ITEM)
        self.assert_about(gone["gain_ns"], 100 * 0.1)
        self.assert_about(rarer["gain_ns"], 90 * 0.1)
        self.assertNotIn(".item()", gone["fix"])
        self.assertFalse(gone["upper_bound"] or rarer["upper_bound"])

    def test_the_gain_of_replacing_an_operator_is_for_its_wait_alone(self):
        finding = self.library_loop(Script(), operator("where"), operator("nonzero"))
        self.assertFalse(finding["upper_bound"])
        self.assertIn("for the wait alone", finding["fix"])
        self.assertNotIn("torch.where", finding["fix"])

    def test_a_mask_inside_a_graph_layer_gets_the_layers_option(self):
        finding = self.library_loop(
            Script(), python("torch_geometric/nn/conv/gcn_conv.py", "gcn_norm"), operator("index"))
        self.assertIn("cached=True", finding["fix"])
        self.assertNotIn("torch.where", finding["fix"])

    def threads_that_fetch(self, count):
        p = Application()
        own = [(p.stream(), p.buffer(size=4096), p.buffer("pageable", 4096)) for _ in range(count)]
        for stream, data, result in own:
            with p.worker():
                for _ in range(50):
                    p.work(0.1)
                    p.launch(stream, 0.1, data)
                    p.copy(result, data, stream)
        p.join()
        finding, = self.found(self.analyse(p), "pageable-copy")
        return finding["fix"]

    def test_pageable_fetches_of_several_threads_are_pinned(self):
        self.assertIn("cudaMallocHost", self.threads_that_fetch(4))
        self.assertIn("every tenth lap", self.threads_that_fetch(1))

    def test_work_between_two_fetches_is_serial(self):
        for fetches in True, False:
            p = Application()
            stream, value = p.stream(), p.buffer("pageable", 8)
            halves = [p.buffer(), p.buffer()]
            for _ in range(20):
                for half in halves:
                    p.launch(stream, 1, half)
                    if fetches:
                        p.copy(value, half._replace(bytes=8), stream)
            p.sync()
            self.assertEqual(len(self.found(self.analyse(p), "single-stream")), 0 if fetches else 1)

    def test_a_graph_that_downloads_into_pageable_memory_holds_its_launch(self):
        p = Application()
        stream, total, value = p.stream(), p.buffer(size=8), p.buffer("pageable", 8)
        for _ in range(100):
            p.work(0.1)
            p.launch_graph(stream, 0.1)
            launch = p.tables["call_log"][-1]
            p.copy(value, total, stream)
            # The copy becomes the graph's last node, and its time that of the launch.
            p.tables["call_log"].pop()
            p.tables["accesses"].clear()
            p.tables["operation_log"][-1]["call"] = launch
            launch["duration_ns"] = p.now - launch["start_ns"]
            p.sync(stream)  # wait
        finding = self.only_warning(self.analyse(p), "host-wait")
        self.assertIn("Take the download out of the graph", finding["fix"])
        self.assert_about(finding["gain_ns"], 9, within=0.15)

    def jax_loop(self, fetches):
        p = Script()
        stream, side, loss, value = p.stream(), p.stream(), p.buffer(size=4), p.buffer("pinned", 4)
        for _ in range(30):
            p.work(1)
            p.launch(stream, 2, loss)
            p.work(2)
            with p.through(python("jax/_src/array.py", "ArrayImpl._value")):
                if fetches:
                    p.wait_event(side, p.record(stream))
                    p.copy(value, loss, side)  # fetch
        return self.found(self.analyse(p), "host-wait")

    def test_jax_waits_for_a_value_without_a_cuda_call(self):
        finding, = self.jax_loop(True)
        self.assert_blames(finding, "fetch")
        self.assertEqual((finding["severity"], finding["gain_ns"]), ("warning", None))
        self.assert_about(finding["held_ns"], 29)
        self.assertEqual(self.jax_loop(False), [])

    def numba_loop(self, *frames):
        p = Script()
        stream, data, array = p.stream(), p.buffer(), p.buffer("pageable")
        for _ in range(10):
            with p.through(*frames, python("numba/cuda/cudadrv/driver.py", "safe_cuda_api_call")):
                p.copy(data, array, stream)
            p.launch(stream, 1, data)
        p.sync()
        return self.only_warning(self.analyse(p), "pageable-copy")

    def test_a_numpy_argument_is_not_pinned_but_kept_on_the_device(self):
        argument = self.numba_loop(python("numba/cuda/args.py", "Out.to_device"))
        self.assertIn("cuda.to_device() once", argument["fix"])
        self.assert_about(argument["gain_per_step_ns"], 5)
        explicit = self.numba_loop()
        self.assertIn("pinned_array", explicit["fix"])
        self.assert_about(explicit["gain_per_step_ns"], 4)

    def test_wrappers_are_not_named_under_the_line(self):
        cause = self.library_loop(Script(), python("torch/utils/_contextlib.py", "decorate"),
                                  python("torch/amp/grad_scaler.py", "step"), ITEM)["sites"][0]
        self.assertEqual(([each["function"] for each in cause["via"]], cause["operator"]),
                         (["step"], "aten::item"))


class OneOffCosts(AdviceCase):
    def downloads(self, p, kernel, size, reuses):
        streams = [p.stream(), p.stream()]
        images = [p.buffer(size=size) for _ in streams]
        frames = [p.buffer("pageable", size) for _ in range(12)]
        for lap in range(12):
            p.launch(streams[lap % 2], kernel, images[lap % 2])
            p.copy(frames[lap % 2 if reuses else lap], images[lap % 2], streams[lap % 2])  # copy
        p.sync()
        finding, = self.found(self.analyse(p), "pageable-copy")
        self.assert_blames(finding, "copy")
        return finding

    def test_each_buffer_is_pinned_once(self):
        for reuses, buffers in (True, 2), (False, 12):
            finding = self.downloads(Application(), 5, MB50, reuses)
            self.assert_about(finding["one_off_ns"], 0.5 + buffers * 2.5, 0.001)
            self.assertEqual(finding["severity"], "warning")

    def uploads(self, p):
        """Pinning saves 0.08 ms of each copy, and costs 0.05 ms for each buffer, and 0.5 ms."""
        stream, data = p.stream(), p.buffer(size=1_000_000)
        for _ in range(15):
            p.copy(data, p.buffer("pageable", 1_000_000), stream)
            p.launch(stream, 0.1, data)
        p.sync()
        finding, = self.found(self.analyse(p), "pageable-copy")
        return finding

    def test_a_fix_that_costs_more_than_it_gains_is_a_note(self):
        finding = self.uploads(Application())
        self.assert_about(finding["gain_ns"], 15 * 0.08)
        self.assert_about(finding["one_off_ns"], 1.25, 0.001)
        self.assertEqual(finding["severity"], "note")

    def test_a_script_is_taken_to_run_long_enough_to_repay_it(self):
        finding = self.uploads(Script())
        self.assertGreater(finding["one_off_ns"], finding["gain_ns"])
        self.assertEqual(finding["severity"], "warning")

    def test_more_queues_cost_start_up_time_but_another_order_is_free(self):
        p = Application(queues=2)
        for stream in [p.stream() for _ in range(4)]:
            for _ in range(3):
                p.launch(stream, 5)
        p.sync()
        finding = self.only_warning(self.analyse(p), "queue-aliasing")
        self.assert_time(finding["one_off_ns"], 650)
        self.assertIn("only that has a cost", finding["fix"])

    def test_a_warm_up_is_advised_before_eager_loading(self):
        p = Application()
        for number, stream in enumerate([p.stream() for _ in range(3)]):
            p.launch(stream, 5, name=f"kernel{number}", loads=True)
        p.sync()
        self.assertRegex(self.assert_warns(p, "lazy-load", 10)["fix"],
                         "warm up.*EAGER.*costs seconds")


class OneRemedy(AdviceCase):
    def test_the_copies_of_one_loop_are_one_warning(self):
        p = Application()
        stream, a, b = p.stream(), p.buffer(), p.buffer()
        first, second = p.buffer("pageable"), p.buffer("pageable")
        for _ in range(10):
            p.copy(a, first, stream)  # first
            p.copy(b, second, stream)  # second
            p.launch(stream, 2, a, b)
        p.sync()
        report = self.analyse(p)
        lead = self.only_warning(report, "pageable-copy")
        self.assert_time(lead["gain_ns"], 20 * 4)
        self.assert_time(lead["one_off_ns"], 2 * 3)
        self.assertCountEqual(self.marks(lead["sites"]) + self.marks(lead["sites"], "same-fix"),
                              ["first", "second"])
        self.assertIn("the gain is for all of them", lead["fix"])
        covered, = [each for each in self.found(report, "pageable-copy") if each is not lead]
        self.assertEqual((covered["shown"], covered["gain_ns"]), (False, None))
        self.assertIn("Another finding has the same remedy", covered["fix"])

    def test_copies_in_different_functions_stay_apart(self):
        p = Application()
        stream, a, b = p.stream(), p.buffer(), p.buffer()
        first, second = p.buffer("pageable"), p.buffer("pageable")

        def upload_weights():
            p.copy(b, second, stream)

        for _ in range(10):
            p.copy(a, first, stream)
            upload_weights()
            p.launch(stream, 2, a, b)
        p.sync()
        found = warnings(self.analyse(p))
        self.assertEqual([each["rule"] for each in found], ["pageable-copy"] * 2)
        for finding in found:
            self.assert_time(finding["gain_ns"], 10 * 4)
            self.assertEqual(self.marks(finding["sites"], "same-fix"), [])

    def test_one_call_of_thrust_is_one_warning(self):
        p = Application()
        stream, data, total = p.stream(), p.buffer(), p.buffer("pageable", 4)
        for _ in range(50):
            p.thrust_reduce(stream, 0.1, data, total)  # reduce
        p.sync()
        finding, = warnings(self.analyse(p))
        self.assert_blames(finding, "reduce")
        self.assertIn("cub::DeviceReduce", finding["fix"])


class GuardedBuffer(AdviceCase):
    def program(self, shares_buffer):
        """Four streams each upload their parameters, and run a kernel of 5 ms on them."""
        p = Application()
        streams = [p.stream() for _ in range(4)]
        buffers = [(p.buffer(size=4096), p.buffer("pinned", 4096)) for _ in streams]
        access_sets = {}
        for lap in range(16):
            stream = streams[lap % 4]
            device, host = buffers[0 if shares_buffer else lap % 4]
            p.sync(streams[(lap - 1) % 4])  # guard
            p.copy(device, host, stream)
            # As in a recording, calls that name the same bytes share their set.
            call = p.tables["call_log"][-1]
            call["access_set"] = access_sets.setdefault(device.address, call["access_set"])
            p.launch(stream, 5, device.read_only())
        p.sync()
        finding = self.only_warning(self.analyse(p), "host-wait")
        self.assert_blames(finding, "guard")
        self.assert_about(finding["gain_ns"], 80 - 20, 0.1)
        return finding

    def test_streams_that_refill_one_buffer_need_one_each(self):
        finding = self.program(shares_buffer=True)
        self.assertIn("Give each stream its own", finding["fix"])
        self.assertEqual(finding["confidence"], "inferred")

    def test_with_a_buffer_each_the_wait_can_just_go(self):
        self.assertIn("Drop the wait", self.program(shares_buffer=False)["fix"])


class SingleStream(AdviceCase):
    def chains(self, side_time):
        p = Application()
        stream, main, side = p.stream(), p.buffer(), p.buffer()
        for _ in range(10):
            p.launch(stream, 5, main, name="solve")
            p.launch(stream, side_time, side, name="side")
        p.sync()
        return p

    def test_chains_of_like_length_can_overlap(self):
        self.assertIn("2 independent chains",
                      self.assert_warns(self.chains(4), "single-stream", 40)["message"])

    def test_work_that_is_mostly_one_path_is_serial(self):
        self.assertEqual(self.found(self.analyse(self.chains(1)), "single-stream"), [])

    def test_kernels_that_all_depend_on_each_other_are_one_chain_whatever_their_uploads(self):
        p = Application()
        stream, source = p.stream(), p.buffer("pinned")
        image, weights, result = p.buffer(), p.buffer(), p.buffer()
        for _ in range(10):
            p.copy(image, source, stream)
            p.copy(weights, source, stream)
            p.launch(stream, 0.3, image, weights, name="weigh")
            p.launch(stream, 0.3, image, weights, name="normalize")
            p.launch(stream, 0.3, image, result, name="finish")
        p.sync()
        self.assertEqual(self.found(self.analyse(p), "single-stream"), [])

    def test_the_kernels_of_one_library_call_cannot_be_parted(self):
        p = Application()
        stream, a, b = p.stream(), p.buffer(), p.buffer()
        for _ in range(10):
            p.two_kernels(stream, 2, a, b, SPMV)
        p.sync()
        self.assertEqual(self.found(self.analyse(p), "single-stream"), [])

    def test_two_library_calls_can(self):
        p = Application()
        stream, a, b = p.stream(), p.buffer(), p.buffer()
        for _ in range(10):
            p.two_kernels(stream, 2, a, a, SPMV)
            p.two_kernels(stream, 2, b, b, SPMV)
        p.sync()
        self.assert_warns(p, "single-stream", 40)

    def training(self, compute, prefetches=False):
        p = Script()
        stream, side = p.stream(), p.stream()
        batches, pinned, weights = [p.buffer(), p.buffer()], p.buffer("pinned"), p.buffer()
        consumed = p.record(stream)
        for step in range(20):
            with p.through(operator("copy_")):
                p.copy(batches[step % 2], pinned, side if prefetches else stream)  # upload
            if prefetches:
                p.wait_event(stream, p.record(side))
            with p.through(operator("mm")):
                p.launch(stream, compute, batches[step % 2].read_only(), weights, fills=True)
            if prefetches:
                p.wait_event(side, consumed)
                consumed = p.record(stream)
        p.sync()
        return self.analyse(p)

    def test_a_pinned_upload_in_the_compute_stream_can_be_prefetched(self):
        finding = self.only_warning(self.training(3), "single-stream")
        self.assert_blames(finding, "upload")
        self.assert_about(finding["gain_per_step_ns"], 1)
        self.assertRegex(finding["fix"], r"Prefetch.*wait_stream\(side\) and record_stream")

    def test_a_prefetcher_is_left_alone(self):
        self.assert_no_warnings(self.training(3, prefetches=True))

    def test_an_upload_cannot_hide_behind_shorter_kernels(self):
        self.assert_no_warnings(self.training(0.1))


if __name__ == "__main__":
    harness.main()
