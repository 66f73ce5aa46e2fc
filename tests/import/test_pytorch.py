#!/usr/bin/env python3
"""Profiles made by PyTorch 2.11 on an H100, and small ones for what those lack."""

import json

import harness
from import_support import PROFILES, ImportCase, call, cuwhy, event, select, unpacked


def launch(start, correlation, stream, runs_at):
    return [call("cudaLaunchKernel", start, correlation),
            event("kernel", "k", runs_at, 100, correlation=correlation, device=0, stream=stream)]


class PyTorch(ImportCase):
    def trace_of(self, events):
        return self.imported(self.file(json.dumps({"traceEvents": events}).encode()))

    def test_python_frames_name_the_users_file(self):
        findings = self.findings(self.imported(PROFILES / "streams.json.gz"))
        copy, = [each for each in findings if each["rule"] == "pageable-copy"]
        self.assertEqual((copy["sites"][0]["file"], copy["sites"][0]["library"]),
                         ("kineto.py", "torch"))
        self.assertIn("pin_memory", copy["fix"])

    def test_operators_and_annotations_stand_in_for_stacks(self):
        trace = self.imported(PROFILES / "train.json.gz")
        self.assertEqual(select(trace, "SELECT DISTINCT f.function FROM calls c JOIN stack_frames f"
                                " USING (stack) WHERE hazard = 'pageable-copy' AND depth = 0"
                                " ORDER BY 1"), [("aten::to",)])
        top = self.findings(trace)[0]
        self.assertEqual(top["rule"], "host-bound")
        self.assertIn("enumerate(DataLoader)", top["message"])
        text = cuwhy("report", trace).stdout.decode()
        self.assertRegex(text, r"(?m)^  --> aten::to  ")
        self.assertNotIn("Build with -g", text)

    def test_the_wait_for_the_first_judged_batch_is_no_gain(self):
        trace = self.imported(PROFILES / "train.json.gz")
        process, = json.loads(cuwhy("report", "--format", "json", trace).stdout)["traces"]
        self.assertIn("steady state", process["scope"])
        self.assertAlmostEqual(process["untraced_span_ns"] - process["total_gain_ns"],
                               process["gpu_work_ns"], delta=process["gpu_work_ns"] / 5)

    def test_no_work_is_lost_in_any_order(self):
        profile = json.loads(unpacked("streams.json"))
        work = [each for each in profile["traceEvents"]
                if each.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")]
        query = ("SELECT c.id, api, c.start_ns, o.duration_ns FROM operations o "
                 "JOIN calls c ON c.id = o.call ORDER BY 1")
        expected = select(self.imported(PROFILES / "streams.json.gz"), query)
        self.assertEqual(sorted(row[3] for row in expected),
                         sorted(round(each["dur"] * 1000) for each in work))
        self.assertEqual(select(self.trace_of(profile["traceEvents"][::-1]), query), expected)

    def test_nanoseconds_since_1970_survive(self):
        text = json.dumps({"traceEvents": [call("cudaFree", 111, 1), call("cudaFree", 222, 2)]})
        text = text.replace("111", "1790857026000000.001").replace("222", "1790857026000002.004")
        self.assertEqual(select(self.imported(self.file(text.encode())),
                                "SELECT start_ns FROM calls"), [(0,), (2003,)])

    def test_a_wait_names_its_record(self):
        trace = self.trace_of([
            *launch(10, 1, 13, 12), call("cudaEventRecord", 20, 2), call("cudaEventRecord", 25, 3),
            call("cudaStreamWaitEvent", 30, 4),
            event("cuda_sync", "Stream Wait Event", 30, 1, correlation=4, device=0, stream=7,
                  wait_on_stream=14, wait_on_cuda_event_record_corr_id=2)])
        self.assertEqual(select(trace, "SELECT c.id, cupti_id FROM calls c JOIN streams s ON s.id ="
                                " stream WHERE event = (SELECT event FROM calls WHERE id = 4)"),
                         [(2, 14), (4, 7)])

    def test_a_guess_must_fit_the_times(self):
        for later, kept in ((120, 1), (50, 0)):
            trace = self.trace_of([
                *launch(10, 1, 13, 12), call("cudaEventRecord", 20, 2),
                call("cudaStreamWaitEvent", 30, 3),
                event("cuda_sync", "Stream Wait Event", 30, 1, correlation=3, device=0, stream=7),
                *launch(35, 4, 7, later), call("cudaStreamSynchronize", 40, 5, 200 if kept else 1)])
            self.assertEqual(select(trace, "SELECT w.event NOT NULL, s.stream NOT NULL FROM calls w"
                                    ", calls s WHERE w.id = 3 AND s.id = 5"), [(kept, kept)])
            self.assertIn("guessed", self.limits(trace))

    def test_channels_show_streams_that_share_a_queue(self):
        def profile(second_channel):
            events = []
            for i, (stream, channel, start) in enumerate(
                    [(13, 4, 20), (13, 4, 5020), (14, second_channel, 5021)]):
                events += [call("cudaLaunchKernel", 10 + 2 * i, i + 1),
                           event("kernel", "k", start, 5000 + 5000 * (i == 2), correlation=i + 1,
                                 device=0, stream=stream, grid=[1, 1, 1], block=[32, 1, 1],
                                 channel=channel, channel_type=1)]
            return self.trace_of(events)
        for channel, aliased in (4, True), (5, False):
            rules = [each["rule"] for each in self.findings(profile(channel))]
            self.assertEqual("queue-aliasing" in rules, aliased)
        self.assertNotIn("queue-aliasing", self.limits(profile(4)))
        self.assertIn("queue-aliasing", self.limits(self.trace_of(launch(10, 1, 13, 12))))

    def test_calls_are_known_by_name(self):
        kinds = {"cudaMemcpy2DAsync_ptsz_v7000": "copy-async", "cuMemcpyDtoH_v2": "copy",
                 "cudaLaunchHostFunc": "host-function", "cudaFreeHost": "host-free",
                 "cuMemFree_v2": "free", "cudaMallocFromPoolAsync": "alloc-async",
                 "cudaMallocHost": "host-alloc", "cuCtxSynchronize": "device-sync",
                 "cudaEventQuery": None, "cudaGetDevice": None}
        trace = self.trace_of([call(name, 10 * i + 1, i + 1) for i, name in enumerate(kinds)])
        self.assertEqual(select(trace, "SELECT api, kind FROM calls"),
                         [(name.split("_")[0], kind) for name, kind in kinds.items() if kind])


if __name__ == "__main__":
    harness.main()
