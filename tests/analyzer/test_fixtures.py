"""The analyzer on recordings of the examples from a real GPU. They get recorded anew, so nothing
here depends on a figure that varies between runs."""

import math
import shutil
import statistics
import sys

import harness
from reporting import ReportCase, warnings

sys.path.insert(0, str(harness.SOURCE / "examples"))
import example_checks  # noqa: E402
import example_times  # noqa: E402

EXAMPLES = example_checks.load_examples()


def fixture(name, form="broken"):
    return harness.FIXTURES / f"{name}-{form}.db"


class Examples(ReportCase):
    def test_a_stall_behind_cuptis_own_thread_is_not_the_programs_time(self):
        """In this recording of histogram-memset, one cudaMemset waited 28 ms for CUPTI's lock."""
        stalled = self.report(harness.FIXTURES / "cupti-stall.db")["findings"][0]
        self.assertEqual(stalled["rule"], "default-stream")
        self.assertAlmostEqual(stalled["gain_ns"] / 1e6, 21, delta=3)

    def test_each_recording_gets_its_answer_on_a_sound_footing(self):
        for example in EXAMPLES:
            for form in example.forms:
                with self.subTest(example.trace_name(form)):
                    report = self.report(fixture(example.name, form))
                    self.assertEqual(example_checks.problems(example, form, report), [])
                    trace = report["traces"][0]
                    self.assertLess(abs(trace["replay_error_ns"]), trace["span_ns"] * 0.02)
                    self.assertLess(trace["unexplained_ns"], trace["span_ns"] * 0.05)
                    text = self.text("--all", "--streams", fixture(example.name, form))
                    for finding in report["findings"]:
                        self.assertIn(f"{finding['severity']}[{finding['rule']}]", text)

    def test_predicted_gains_come_true(self):
        """The real gains are those that record.py measured on the GPU, without the tracer."""
        times = example_times.load(harness.FIXTURES)
        # A pair that cannot be compared counts as wrong in the median too.
        errors = {example.name: math.inf for example in EXAMPLES if example.has_gain}
        for example in (each for each in EXAMPLES if each.has_gain):
            with self.subTest(example.name):
                measured = times.get(example.name)
                self.assertIsNotNone(measured, f"run examples/record.py {example.name} on a GPU")
                report = self.report(fixture(example.name))
                self.assertEqual(measured.gpu, report["traces"][0]["devices"][0]["name"],
                                 "it was timed on one kind of GPU and recorded on another")
                self.assertGreater(measured.gain_ms, 0)
                predicted_ms = (example_checks.predicted_gain_ns(example, report) or 0) / 1e6
                errors[example.name] = abs(predicted_ms / measured.gain_ms - 1)
                self.assertLessEqual(
                    errors[example.name], example_checks.WORST_GAIN_ERROR,
                    f"predicted {predicted_ms:.2f} ms, measured {measured.gain_ms:.2f} ms")
        self.assertLessEqual(statistics.median(errors.values()), example_checks.MEDIAN_GAIN_ERROR,
                             errors)


class Answers(ReportCase):
    def assert_says(self, name, *phrases):
        text = self.text(fixture(name))
        for phrase in phrases:
            self.assertIn(phrase, text)

    def test_why_the_first_stream_ran_alone(self):
        self.assert_says("lazy-load", "warning[lazy-load]", "CUDA_MODULE_LOADING=EAGER", "warm up",
                         "Kernels in one stream never overlap each other")

    def test_why_a_pipeline_with_events_stalls(self):
        self.assert_says("event-pipeline", "cudaEventSynchronize halts the host",
                         "cudaStreamWaitEvent", "reuse streams")

    def test_who_owns_the_one_stream(self):
        self.assert_says("array-library", "The stream belongs to libminiarray.so",
                         "as far as its pointers show it forms 4 independent chains",
                         "a stream for each independent chain would save")

    def test_where_the_children_are(self):
        self.assert_says("thrust-device", "ran serially", "par_nosync.on(stream)")
        self.assert_says("thrust-host", "--> thrust-host.cu:", "made inside Thrust")
        self.assert_says("device-launch", "is inferred", "not as idle time")

    def test_what_is_pageable(self):
        for name in "pageable-copy", "pageable-upload":
            self.assert_says(name, "Static, stack and malloc memory are all pageable",
                             "Pinning orders nothing", "after the fix", "█")

    def test_fixes_that_pay_only_together(self):
        self.assert_says("hidden-pair", "with: implicit-sync at", "with: pageable-copy at")

    def test_harmless_notes_are_hidden(self):
        self.assertNotIn("[pageable-copy]", self.text(fixture("tiny-uploads")))
        self.assert_says("tiny-uploads", "--all shows")

    def test_a_possible_race_gets_no_all_clear(self):
        self.assertIn("Nothing to gain", self.text("--all", fixture("tiny-uploads")))
        self.assertRegex(self.text("--all", fixture("ordering-puzzle", "static")),
                         "^1 possible race found")


class Streams(ReportCase):
    def test_creators_work_and_waits(self):
        path = fixture("event-pipeline", "fixed")
        text = self.text("--streams", path)
        self.assertRegex(text, r"stream 3: blocking, priority 0, device 0, created at \S+:\d+")
        self.assertRegex(text, r"1 × upload at event-pipeline\.cu:\d+")
        self.assertIn("waits for stream 1's event from event-pipeline.cu:", text)
        self.assertNotIn("'s event", self.text(path))
        streams = [each for each in self.report(path)["traces"][0]["streams"] if each["kernels"]]
        for earlier, later in zip(streams, streams[2:10]):
            self.assertEqual([wait["stream"] for wait in later["waits"] if wait["kind"] == "event"],
                             [earlier["stream"]] * 2)

    def test_a_graph_runs_its_nodes_along_its_edges(self):
        trace = self.report(fixture("graph-branches"))["traces"][0]
        # Six launches of a diamond: the captured calls ran nothing, and one branch is off the path.
        self.assertEqual(trace["kernels"], 6 * 4)
        self.assertEqual(sum(each["released_by"].get("graph", 0) for each in trace["streams"]), 18)
        self.assertEqual(trace["critical_path"]["released_by"]["graph"], 6 * 2)
        self.assertGreater(trace["devices"][0]["overlapped_ns"], trace["span_ns"] / 4)
        self.assertIn("overlapped within one stream", self.text(fixture("graph-branches")))

    def test_the_shim_alone_says_what_is_absent(self):
        path = fixture("capture", "shim-only")
        report = self.report(path)
        trace = report["traces"][0]
        self.assertEqual([trace["kernels"], trace["span_ns"], report["total_gain_ns"]], [None] * 3)
        self.assertIn(("pageable-copy", None),
                      [(each["rule"], each["gain_ns"]) for each in report["findings"]])
        self.assertIn("CUPTI was switched off, so the trace has no GPU times", self.text(path))


class Border(ReportCase):
    def cause(self, name, *options):
        return warnings(self.report(*options, fixture(name)))[0]["sites"][0]

    def test_mine_moves_the_blame_into_a_library(self):
        self.assertEqual(self.cause("thrust-host")["library"], "Thrust")
        self.assertIn("/thrust/", self.cause("thrust-host", "--mine", "thrust")["file"])

    def test_library_moves_the_blame_to_the_caller(self):
        def creator(*options):
            trace = self.report(*options, fixture("host-wait"))["traces"][0]
            return next(each["creator"] for each in trace["streams"] if each["creator"])

        self.assertTrue(creator()["file"].endswith("example.cuh"))
        moved = creator("--library", "*.cuh")
        self.assertTrue(moved["file"].endswith("host-wait.cu"))
        self.assertEqual(moved["library"], "example.cuh")


class SeveralTraces(ReportCase):
    def test_a_folder_stands_for_its_traces(self):
        names = "host-wait", "lazy-load"
        paths = [shutil.copy(fixture(name), self.scratch) for name in names]
        (self.scratch / "notes.txt").write_text("not a trace")
        report = self.report(self.scratch)
        self.assertEqual(report, self.report(*paths))
        self.assertEqual([trace["path"] for trace in report["traces"]], paths)
        self.assertEqual({each["rule"] for each in warnings(report)}, set(names))
        self.assertEqual(report["total_gain_ns"],
                         max(self.report(path)["total_gain_ns"] for path in paths))
        self.assertIn("in: 1 of 2 processes", self.text(self.scratch))

    def test_a_finding_that_processes_share_is_one(self):
        path = fixture("host-wait")
        alone, = warnings(self.report(path))
        merged, = warnings(self.report(path, shutil.copy(path, self.scratch)))
        self.assertEqual((merged["id"], merged["gain_ns"], merged["count"]),
                         (alone["id"], alone["gain_ns"], 2 * alone["count"]))


if __name__ == "__main__":
    harness.main()
