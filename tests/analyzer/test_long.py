"""Long traces, which are abridged. A low --max-rows makes short ones long, so that each report can
be held against that of the whole trace."""

import json
import subprocess
import sys

import harness
from distributed import JobCase, length, simulate
from reporting import ReportCase, alter, run_report, warnings
from synthetic import Program, ns, on_line

sys.path.append(str(harness.SOURCE / "bench"))
import repetition  # noqa: E402

STEPS = 800
ROWS = ("--max-rows", "40000")
FEW_ROWS = ("--max-rows", "10000")


def cuwhy(*arguments):
    return subprocess.run([harness.CUWHY, *arguments], capture_output=True, text=True, timeout=120)


def errors(report):
    return sorted(each["rule"] for each in report["findings"] if each["severity"] == "error")


class LongCase(ReportCase):
    def assert_close(self, found, expected, what):
        self.assertAlmostEqual(found or 0, expected or 0, delta=(expected or 0) * 0.02, msg=what)

    def abridged(self, path, *options, rows=ROWS):
        """Returns the report, which must have the whole trace's totals, warnings and gains."""
        whole, report = self.report(path, *options), self.report(path, *options, *rows)
        expected, trace = whole["traces"][0], report["traces"][0]
        self.assertEqual(expected["analysed_calls"], expected["calls"])
        self.assertLess(trace["analysed_calls"], trace["calls"])
        for name in "calls", "kernels", "copies", "span_ns", "complete", "failed_calls":
            self.assertEqual(trace[name], expected[name], name)
        for name in "gpu_work_ns", "untraced_span_ns":
            self.assert_close(trace[name], expected[name], name)
        self.assertEqual(trace["steps"]["count"], expected["steps"]["count"])
        self.assert_close(trace["steps"]["mean_ns"], expected["steps"]["mean_ns"], "a step")
        found, wanted = ({each["id"]: each for each in warnings(one)} for one in (report, whole))
        self.assertEqual(sorted(found), sorted(wanted))
        for key, finding in found.items():
            for name in "gain_ns", "joint_gain_ns", "gain_per_step_ns":
                self.assert_close(finding[name], wanted[key][name], f"{name} of {key}")
            if finding["severity"] == "warning":
                self.assert_close(finding["count"], wanted[key]["count"], key)
        self.assert_close(report["total_gain_ns"], whole["total_gain_ns"], "all gains")
        return report


class Recordings(LongCase):
    def training(self, paces=None):
        path = self.scratch / "training.db"
        repetition.make_training_trace(path, paces or repetition.jitter(STEPS))
        return path

    def test_training_loop(self):
        path = self.training()
        report = self.abridged(path)
        self.assertEqual(sorted(each["rule"] for each in warnings(report)),
                         ["alloc-churn", "host-wait", "launch-bound"])
        self.assertEqual(report["traces"][0]["steps"]["count"], STEPS + 5)
        self.assertIn("were analyzed in full", self.text(path, *ROWS))
        self.assertNotIn("were analyzed in full", self.text(path))
        self.assertNotIn("may be missing", " ".join(report["traces"][0]["caveats"]))

    def test_repeated_examples(self):
        for name in ("alloc-churn", "default-stream", "event-pipeline", "host-bound", "pool-trim",
                     "implicit-sync", "ordering-host-managed-read", "ordering-races-two-kernels"):
            with self.subTest(name):
                path = self.scratch / f"{name}.db"
                repetition.repeat_work(harness.FIXTURES / f"{name}-broken.db", path, 36000)
                self.assertTrue(warnings(self.abridged(path)))

    def test_a_backlog_that_is_left_out_is_no_gain(self):
        """The host is six launches of a large graph ahead, which is more than the context."""
        path = self.scratch / "graphs.db"
        repetition.repeat_work(harness.FIXTURES / "graph-rebuild-harmless.db", path, 100000)
        self.assertEqual(warnings(self.report(path, "--max-rows", "80000")), [])

    def test_slow_phase_and_stall(self):
        paces = list(repetition.jitter(STEPS))
        paces[300:420] = [pace * 3 for pace in paces[300:420]]
        paces[600] = 100
        self.abridged(self.training(paces))

    def test_old_trace_with_operations_in_no_order(self):
        path = alter(self.training(), """
            DROP TABLE samples; DROP TABLE observations; DROP TABLE host_accesses;
            DROP TABLE collectives; DROP TABLE communicators; DROP TABLE parameter_uses;
            UPDATE operation_log SET id = 1000000 + id * 7919 % 999983""")
        before = path.read_bytes()
        self.abridged(path)
        self.assertEqual(path.read_bytes(), before)
        self.assertEqual(list(self.scratch.iterdir()), [path])

    def test_one_missing_record(self):
        for view in "kernels", "copies":
            with self.subTest(view):
                path = alter(self.training(), "DELETE FROM operation_log WHERE id = "
                             f"(SELECT min(id) FROM {view} WHERE call > 30000)")
                self.assertEqual(self.abridged(path)["traces"][0]["dropped_records"], 1)

    def test_parts_of_the_run(self):
        path = self.training()
        self.abridged(path, "--from", "7s", "--to", "11s")
        self.assertIn(f"the {STEPS + 1} NVTX ranges",
                      self.abridged(path, "--range", "red*")["traces"][0]["scope"])
        self.assertEqual(run_report(path, "--range", "absent", *ROWS).returncode, 2)
        short = ("--from", "8s", "--to", "8.5s")
        self.assertEqual([each["gain_ns"] for each in warnings(self.abridged(path, *short))],
                         [each["gain_ns"] for each in warnings(self.report(path, *short))])

    def test_windows(self):
        self.abridged(alter(self.training(), """
            INSERT INTO windows VALUES (1, 7000000000, 9000000000, 'profiler-stop'),
                                       (2, 9500000000, NULL, NULL);
            DELETE FROM call_log WHERE start_ns BETWEEN 9000000000 AND 9500000000;
            DELETE FROM operation_log WHERE call NOT IN (SELECT id FROM call_log)"""))

    def test_other_commands(self):
        path, baseline = self.training(), self.scratch / "baseline"
        self.assertIn("were analyzed in full", self.output(path, "--format", "html", *ROWS))
        self.assertEqual(cuwhy("check", path, *ROWS).returncode, 1)
        self.assertEqual(cuwhy("check", path, "--write-baseline", baseline).returncode, 0)
        for rows in ROWS, ():
            for result in (cuwhy("check", path, "--baseline", baseline, *rows),
                           cuwhy("diff", path, path, *rows)):
                self.assertEqual(result.returncode, 0)
                self.assertEqual("was abridged" in result.stdout + result.stderr, bool(rows))
            diff = json.loads(cuwhy("diff", "--format", "json", path, path, *rows).stdout)
            self.assertEqual(diff["after"]["abridged"], bool(rows))
        export = cuwhy("export", path, *ROWS)
        calls = sum(event.get("cat") == "call"
                    for event in json.loads(export.stdout)["traceEvents"])
        self.assertIn(f"only {calls} of this long trace's", export.stderr)

    def test_bad_input(self):
        path = self.training()
        for rows in "9999", "200000001", "1e6":
            refusal = run_report(path, "--max-rows", rows)
            self.assertEqual(refusal.returncode, 2)
            self.assertIn(b"--max-rows takes a number", refusal.stderr)
        for table in "operation_log", "call_log":
            alter(path, f"UPDATE {table} SET duration_ns = -1 WHERE id = 30000")
            refusal = run_report(path, *ROWS)
            self.assertEqual(refusal.returncode, 2)
            self.assertIn(f"{table} has an impossible value", refusal.stderr.decode())


class Programs(LongCase):
    """A loop that uploads into two buffers in turn, and in which one step is different."""

    LAPS, ODD = 1500, 777

    def save_loop(self, odd_step=lambda p: None, waits=lambda lap: True,
                  buffer_of=lambda lap: lap % 2, each_step=lambda p, lap: None):
        p = Program()
        p.copying, p.computing = p.stream("non-blocking"), p.stream("non-blocking")
        source = p.buffer("pinned", 1000)
        buffers = [p.buffer(size=1000) for _ in range(2)]
        done = [p.record(p.computing) for _ in buffers]
        p.spare, p.early = p.event(), p.event()
        for lap in range(self.LAPS):
            p.sync_event(done[lap % 2])
            p.copy(buffers[buffer_of(lap)], source, p.copying)
            uploaded = p.record(p.copying)
            if waits(lap):
                p.wait_event(p.computing, uploaded)
            p.launch(p.computing, 1, buffers[buffer_of(lap)])
            p.record(p.computing, done[lap % 2])
            each_step(p, lap)
            if lap == self.ODD:
                odd_step(p)
        p.sync()
        path = self.scratch / "loop.db"
        p.save(path)
        return path

    def loop(self, *arguments, **options):
        return self.abridged(self.save_loop(*arguments, **options), rows=FEW_ROWS)

    def test_cuts_make_up_no_fault(self):
        report = self.loop()
        self.assertEqual([each for each in report["findings"] if "order" in each["rule"]], [])
        self.assertEqual(errors(report), [])

    def test_one_missing_wait(self):
        self.assertEqual(errors(self.loop(waits=lambda lap: lap != self.ODD)), ["unordered-access"])

    def test_one_wrong_buffer(self):
        report = self.loop(buffer_of=lambda lap: (lap + (lap == self.ODD)) % 2)
        self.assertIn("unordered-access", errors(report))

    def test_one_wait_for_an_unrecorded_event(self):
        self.assertEqual(errors(self.loop(lambda p: p.wait_event(p.copying, p.spare))),
                         ["unrecorded-event"])

    def test_a_record_that_is_left_out_still_counts(self):
        def record(p, lap):
            p.record(p.copying, p.early if lap == 400 else p.spare)

        report = self.loop(lambda p: p.wait_event(p.copying, p.early), each_step=record)
        self.assertEqual(errors(report), [])

    def test_rare_calls_are_counted_and_are_no_steps(self):
        def checkpoint(p, lap):
            if lap % 200 == 199:
                p.copy(p.buffer("pageable", 10_000_000), p.buffer(size=10_000_000))
            if lap % 300 == 150:
                p.slow("cudaSetDevice", "other", 0.004)["result"] = 101

        report = self.loop(each_step=checkpoint)
        self.assertGreater(report["traces"][0]["steps"]["count"], self.LAPS - 5)
        self.assertEqual([each["count"] for each in report["traces"][0]["failed_calls"]], [5])

    def test_a_trace_that_never_repeats(self):
        def novelty(p, lap):
            on_line(lap // 5, "p.launch(p.computing, 0.01)", p=p)

        for late_race in False, True:
            with self.subTest(late_race):
                report = self.loop(each_step=novelty,
                                   waits=lambda lap: lap != 1000 or not late_race)
                self.assertEqual(errors(report), ["unordered-access"] * late_race)
                self.assertLess(report["traces"][0]["analysed_calls"], int(FEW_ROWS[1]))
                self.assertIn("warnings may be missing", " ".join(report["traces"][0]["caveats"]))
                (self.scratch / "loop.db").unlink()

    def test_a_thread_that_hangs_in_the_middle(self):
        def hang(p):
            with p.worker():
                p.slow("cudaStreamSynchronize", "stream-sync", 0.004)["duration_ns"] = None

        self.loop(hang)
        path = alter(self.scratch / "loop.db", """
            UPDATE meta SET value = 'died' WHERE key = 'state';
            INSERT INTO meta SELECT 'end_ns', max(start_ns) + 60000000000 FROM call_log""")
        self.assertIn("stuck", [each["rule"] for each in
                                self.abridged(path, rows=FEW_ROWS)["findings"]])

    def test_errors_without_room_fail_the_gate(self):
        def faults(p, lap):
            if lap % 30 == 0:
                on_line(lap, "p.wait_event(p.copying, p.spare)", p=p)

        path, baseline = self.save_loop(each_step=faults), self.scratch / "baseline"
        self.assertIn("than had room", self.text(path, *FEW_ROWS))
        cuwhy("check", path, "--write-baseline", baseline)
        self.assertEqual(cuwhy("check", path, "--baseline", baseline).returncode, 0)
        refusal = cuwhy("check", path, "--baseline", baseline, *FEW_ROWS)
        self.assertEqual(refusal.returncode, 1)
        self.assertIn("--max-rows leaves room", " ".join((refusal.stdout + refusal.stderr).split()))


def training(rank, late=0, batches=2500, busy=0, starts_late=False):
    """Only rank 1 is late, has other batches, or makes further calls."""
    is_odd = rank.number == 1
    rank.work(2000 * (starts_late and is_odd))
    yield rank.all_reduce(rank.compute, 1, members=range(rank.size), group=7)
    rank.sync(rank.compute)
    for _ in range(batches if is_odd else 2500):
        if late and is_odd:
            rank.sleep(late)  # sleep
        rank.launch(rank.compute, 4)
        for _ in range(busy * is_odd):
            rank.launch(rank.compute, 0.001, name="small")
        yield rank.all_reduce(rank.compute, 1)  # gradients
        rank.sync(rank.compute)


class Jobs(JobCase):
    def job(self, script="", **options):
        return self.save_job(simulate(training, 2, **options), script=script)

    def test_straggler(self):
        folder = self.job(late=3, busy=2)
        whole, report = self.report(folder), self.report(folder, *FEW_ROWS)
        for trace in report["traces"]:
            self.assertLess(trace["analysed_calls"], trace["calls"])
        for name in "step_ns", "untraced_step_ns":
            self.assert_about(report["jobs"][0][name], whole["jobs"][0][name] / 1e6, within=0.02)
        late, = self.found(report, "straggler")
        self.assertEqual(late["ranks"], [1])
        self.assert_blames(late, "sleep")
        self.assert_about(late["gain_ns"], self.found(whole, "straggler")[0]["gain_ns"] / 1e6, 0.02)

        summaries = self.scratch / "summaries"
        self.assertEqual(cuwhy("summarize", "-o", summaries, folder, *FEW_ROWS).returncode, 0)
        self.assertEqual(self.report(summaries, *FEW_ROWS)["findings"], report["findings"])
        self.assertIn("were analyzed in full", self.text(summaries, *FEW_ROWS))

    def test_a_collective_that_only_one_rank_leaves_out_was_not_skipped(self):
        report = self.report(self.job(starts_late=True, busy=4), "--max-rows", "20000")
        self.assertEqual([each["analysed_calls"] < each["calls"] for each in report["traces"]],
                         [False, True])
        self.assertEqual(self.found(report, "stuck") + self.found(report, "straggler"), [])

    def test_a_rank_that_never_came(self):
        ranks = simulate(training, 2, batches=2499)
        meta = {"state": "died", "end_ns": ns(length(ranks) + 10_000)}
        stuck, = self.found(self.report(self.save_job(ranks, lambda _: meta), *FEW_ROWS), "stuck")
        self.assertEqual((stuck["severity"], stuck["ranks"]), ("error", [1]))
        self.assert_blames(stuck, "gradients")

    def test_collectives_that_must_be_counted_are_not_matched(self):
        folder = self.job(late=3, busy=2, script="UPDATE collectives SET sequence = NULL")
        self.assertEqual(self.report(folder, *FEW_ROWS)["jobs"][0]["collectives"], 0)
        self.assertIn("are not matched", self.text(folder, *FEW_ROWS))
        self.assertNotIn("are not matched", self.text(folder))


if __name__ == "__main__":
    harness.main()
