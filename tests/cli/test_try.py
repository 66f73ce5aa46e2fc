"""How `cuwhy try` runs a command, and judges its times and results."""

import os
import signal
import subprocess
import time

import harness
from cli_support import PATIENCE
from try_support import MS, TryTest

TWO = "host-wait-broken", "default-stream-broken"
NO_DOWNLOADS = """DELETE FROM operation_log
                  WHERE kind = (SELECT code FROM names WHERE name = 'download')"""
RACE = ["ordering-races-two-kernels-broken"]


class Gains(TryTest):
    def test_a_gain_is_measured_by_the_span(self):
        tried = self.tried("print('private words'); span_ms *= 9 if check else 1")
        [trial] = tried["trials"]
        self.assertAlmostEqual(tried["baseline_ns"], 100 * MS, delta=MS / 100)
        self.assertAlmostEqual(trial["measured_gain_ns"], 40 * MS, delta=MS / 100)
        self.assertEqual((trial["rules"], trial["applied"], trial["same_results"], trial["reason"]),
                         (["host-wait"], True, True, None))
        self.assertGreater(trial["predicted_gain_ns"], 30 * MS)
        self.assertRegex(self.result.stderr, r"\Acuwhy: .* will be run many times")
        self.assertNotIn("private", self.result.stdout + self.result.stderr)

    def test_runs_are_interleaved_and_have_no_tracer(self):
        self.tried(env={"LD_PRELOAD": "libm.so.6"})
        self.assertEqual([" ".join(fields[0] for fields in run["plan"]) for run in self.runs()],
                         ["check", "check", "drop-wait check",
                          "", "drop-wait", "drop-wait", "", "", "drop-wait"])
        for run in self.runs():
            self.assertRegex(run["environment"]["LD_PRELOAD"], r"^libm.so.6:[^:]*-apply\.so$")
            self.assertNotIn("CUWHY_OUTPUT", run["environment"])

    def test_noise_gets_more_runs_and_a_clear_gain_does_not(self):
        self.tried(options=["--budget", "1m"])
        self.assertEqual(len(self.runs()), 13)
        trial = self.trial("span_ms += run * 7 % 5 * 6", options=["--budget", "1m"])
        self.assertGreater(len(self.runs()), 15)
        self.assertLess(trial["spread_ns"], trial["measured_gain_ns"] / 5)

    def test_noise_is_no_gain(self):
        trial = self.trial("span_ms = 100 + run * 7 % 5 * 6", options=["--save", "f"])
        self.assertEqual(trial["reason"], "within the noise")
        self.assertFalse((self.scratch / "f").exists())

    def test_a_gain_that_lacks_only_runs_asks_for_them(self):
        def text(script, budget):
            return self.cuwhy("try", "--budget", budget, *self.command(script)).stdout

        noisy = "span_ms += turn % 2 * 35"
        self.assertRegex(text(noisy, "0"), r"(?s)\ANo gain was proven yet.*budget ran out.*--runs")
        self.assertRegex(text("span_ms = 100", "0"), r"\ANo gain was proven\.")
        for script, budget in (noisy, "1m"), ("", "0"), ("span_ms = 100", "0"):
            self.assertNotIn("budget ran out", text(script, budget))

    def test_luck_between_two_speeds_is_no_gain(self):
        for fast_turns, options in [("(0, 1, 2)", ["--budget", "4s"]),
                                    ("(0, 1, 2, 3)", ["--runs", "5"]),
                                    ("(0, 1)", ["--runs", "2"])]:
            with self.subTest(fast_turns):
                script = (f"is_lucky = turn in {fast_turns} or turn > 4 and turn % 2\n"
                          "span_ms = 80 if bool(actions) == bool(is_lucky) else 100")
                trial = self.trial(script, options=[*options, "--save", "f"])
                self.assertIsNotNone(trial["reason"])
                self.assertFalse((self.scratch / "f").exists())

    def test_a_machine_that_slows_down_is_no_gain(self):
        script = ("span_ms = 100 + run / 12\n"
                  "if 'move' in actions and turn < 6: span_ms += turn % 2 * 20 - 10")
        trials = self.tried(script, TWO, ["--budget", "1m"])["trials"]
        [settled] = [trial for trial in trials if trial["rules"] == ["host-wait"]]
        self.assertLess(abs(settled["measured_gain_ns"]), MS)

    def test_a_slower_whole_run_is_no_gain(self):
        trial = self.trial("wall_ms += 700 * len(actions)", options=["--save", "f"])
        self.assertIn("the whole run takes 700 ms longer", trial["reason"])
        self.assertFalse((self.scratch / "f").exists())

    def test_noise_in_the_whole_run_leaves_the_gain(self):
        for script in "wall_ms += 15 * len(actions)", "wall_ms += 200 * len(actions) * (turn == 2)":
            with self.subTest(script):
                self.assertIsNone(self.trial(script)["reason"])

    def test_whole_runs_are_timed_if_no_process_reports(self):
        trial = self.trial("reports = False; wall_ms += 0 if actions else 500")
        self.assertEqual(trial["measured_gain_ns"], 500 * MS)
        self.assertIn("whole runs", self.result.stderr)
        self.assertIsNone(trial["same_results"])

    def test_the_longest_process_counts(self):
        other = "open(os.environ['CUWHY_OUTCOMES'] + '/1', 'w').write('span\\t80000000\\n')"
        self.assertAlmostEqual(self.trial(other)["measured_gain_ns"], 20 * MS, delta=MS / 100)

    def test_a_plan_that_changed_nothing(self):
        trial = self.trial("applies = False; lines = ['declined\\t1\\t3\\tit was busy']")
        self.assertEqual((trial["applied"], trial["reason"], trial["measured_gain_ns"]),
                         (False, "it was busy", None))

    def test_a_note_with_a_gain_is_tried_on_request(self):
        text = self.cuwhy("try", "--budget", "0", *self.command(traces=["capture-pytorch"])).stdout
        self.assertIn("--all also tries", text)
        self.assertEqual(self.tried(traces=["capture-pytorch"])["trials"], [])
        self.assertGreater(self.trial(traces=["capture-pytorch"], options=["--all"])
                           ["predicted_gain_ns"], 0)
        calm = self.tried(traces=["good-pipeline-fixed"], options=["--all"])
        self.assertEqual(calm["trials"], [])

    def test_the_table(self):
        touch = "lines = ['touch\\t5\\t1\\tp/lib/python3/x.py\\t1\\tp/a/\\x1bb.py\\t95']"
        traces = ["host-wait-broken", "launch-bound-broken", "default-stream-broken"]
        text = self.cuwhy("try", "--budget", "0", *self.command(touch, traces)).stdout
        self.assertRegex(text, r"\AMeasured: 100 ms plain; 60 ms with .*, and the same results\.\n"
                               r"\nPlain: 100 ms \(3 runs, ±\d\)\.\n"
                               r" +predicted +measured +results\n")
        self.assertRegex(text, r"host-wait +host-wait.cu:\d+ +cudaDeviceSynchronize +\d+ ms +"
                               r"40 ±\d ms +same\n +\(the host needs the data at \\x1bb.py:95")
        self.assertRegex(text, r"launch-bound .* not tried\n +\(needs a change of source")
        self.assertLessEqual(max(map(len, text.splitlines())), 100)
        self.assertRegex(text, r"both together +\d+ ms +40 ±\d ms +same\n")


class Results(TryTest):
    def assert_fails(self, script, reason):
        trial = self.trial(script)
        self.assertEqual((trial["applied"], trial["same_results"], trial["measured_gain_ns"]),
                         (True, False, None))
        self.assertIn(reason, trial["reason"])

    def printing(self, plain, fixed):
        return self.trial(f"print({fixed!r} if actions else {plain!r})", options=["--runs", "1"])

    def test_failures_are_no_gains(self):
        self.assert_fails("digest = len(actions)", "downloads of 4.0 KiB")
        self.assert_fails("raise SystemExit(3 * len(actions))", "is 3, not")
        self.assert_fails("actions and os.abort()", "signal 6")
        self.assert_fails("actions and os._exit(0)", "differ")
        self.assert_fails("print('ok' if check or run < 5 or not actions else 'bad')", "output")

    def test_a_hang_is_ended_with_its_children(self):
        self.has_real_clock = True
        self.assert_fails("actions and os.system('echo $$ >child; exec sleep 600')", "ended after")
        assert_gone(self, int((self.scratch / "child").read_text()))

    def test_a_hung_worker_with_a_session_of_its_own_is_ended(self):
        self.has_real_clock = True
        worker = "trap '' TERM; echo $$ >child; exec sleep 300"
        self.assert_fails(f"import subprocess\nif actions: subprocess.run(['sh', '-c', {worker!r}],"
                          " start_new_session=True)", "ended after")
        assert_gone(self, int((self.scratch / "child").read_text()))

    def test_a_worker_that_dies_is_no_gain(self):
        worker = "open(os.environ['CUWHY_OUTCOMES'] + '/1', 'w').write('span\\t90000000')"
        self.assert_fails(f"span_ms = 50\nif check or not actions: {worker}", "did not reach")

    def test_a_crash_that_plain_runs_have_too_is_not_the_fixs(self):
        trial = self.trial("import atexit; atexit.register(os.abort)")
        self.assertIs(trial["same_results"], True)
        self.assertIn("even without a fix", self.result.stderr)

    def test_a_command_that_cannot_be_run_twice(self):
        trial = self.trial("reports = False; raise SystemExit(1)")
        self.assertEqual((trial["applied"], trial["same_results"]), (False, None))
        self.assertIn("run again", trial["reason"])

    def test_downloads_that_vary_now_and_then_do_not_blame_the_fix(self):
        self.assertIsNone(self.trial("digest = run in (2, 4)")["same_results"])

    def test_printed_timings_do_not_count(self):
        for plain, fixed in [("time_ms: 12.0", "time_ms: 9.1"), ("took 1.2 s", "took 950 ms"),
                             ("elapsedTime=3", "elapsedTime=2"), ("up  9.5 GB/s", "up 24.1 GB/s"),
                             ("loss 0.5, 3 it/s", "loss 0.5, 4 it/s"), ("a\nb", "b\na"),
                             ("[12:00:01] done", "[12:00:02] done"), ("gain 1.5x", "gain 2.5x"),
                             ("size  Bandwidth\n----\n64 2.5", "size  Bandwidth\n----\n64 3.5"),
                             ("1%\r9%\rdone", "5%\rdone"), ("at 1 s\nat 2 s", "at 1 s"),
                             ("time for result: 3", "time for result: 2"), ("12µs", "9µs")]:
            with self.subTest(plain):
                self.assertIs(self.printing(plain, fixed)["same_results"], True)

    def test_printed_results_do(self):
        for plain, fixed in [("wrong 0 of 4", "wrong 3 of 4"), ("sum 0x1f3", "sum 0x2f3"),
                             ("loss 0.5, 12 ms", "loss 0.6, 12 ms"), ("1 2", "1 -2"),
                             ("3 ms, 0 errors", "3 ms, 2 errors"), ("ok", "ok\nFAILED"),
                             ("PASS in 3 ms", "FAIL in 3 ms"), ("min 1.5", "min 2.5"),
                             ("time: 3 checksum: 8", "time: 3 checksum: 9"), ("a\na", "a"),
                             ("took 3 ms checksum 8", "took 3 ms checksum 9"),
                             ("Timing\nchecksum 1.5", "Timing\nchecksum 2.5"),
                             ("error rate 0.1", "error rate 0.2"), ("it's 3", "it's 4"),
                             ("\x01\x02\rdata", "\x01\x03\rdata"), ("\x01 \x02", "\x01\t\x02")]:
            with self.subTest(plain):
                self.assertIs(self.printing(plain, fixed)["same_results"], False)

    def test_a_steady_number_beside_a_timing_may_be_a_result(self):
        for line in ("sum = {n} ({run} ms)", "took {run} ms, {n} particles left",
                     "Timing\nenergy {n}.5", "step  time  residual\n1  0.{run}  0.{n}"):
            with self.subTest(line):
                for n, expected in ("7 + len(actions)", None), ("7", True):
                    trial = self.trial(f"print({line!r}.format(n={n}, run=run))",
                                       options=["--runs", "1"])
                    self.assertIs(trial["same_results"], expected)

    def test_printed_results_that_vary_leave_it_unknown(self):
        for script in ("print('loss', run)", "digest = None; print('energy', run)",
                       "print(*range(66000), f'pid {run}', -1 - len(actions), sep='\\n')"):
            with self.subTest(script):
                self.assertIsNone(self.trial(script, options=["--runs", "1"])["same_results"])
                self.assertIn("no fix is proven", self.result.stderr)

    def test_it_says_if_there_was_no_download_to_compare(self):
        self.tried("digest = None", [self.fixture("host-wait-broken", NO_DOWNLOADS)])
        self.assertIn("makes no download", self.result.stderr)

    def test_what_varies_in_plain_runs_is_left_out(self):
        self.assertIs(self.trial("print('pid', os.getpid())")["same_results"], True)
        self.assert_fails("print('pid', os.getpid()); actions and print('FAILED')", "output")
        self.assert_fails("print('in', 'x' * (run + 1)); actions and print('FAILED')", "output")
        trial = self.trial("digest = run", options=["--save", "f"])
        self.assertIsNone(trial["same_results"])
        self.assertGreater(trial["measured_gain_ns"], 0)
        self.assertFalse((self.scratch / "f").exists())
        self.assert_fails("digest = run; print(len(actions))", "output")

    def test_a_failed_fix_is_left_out_of_the_joint_trial(self):
        trials = self.tried("digest = 'pin' in actions", [*TWO, "pageable-copy-broken"])["trials"]
        self.assertEqual(sorted(trials[-1]["rules"]), ["default-stream", "host-wait"])
        self.assertTrue(trials[-1]["same_results"])
        self.assertIsNone(trials[-1]["predicted_gain_ns"])


class Races(TryTest):
    def test_verdicts(self):
        for script, verdict in [("digest = swapped", "confirmed"),
                                ("print('wrong', int(swapped))", "confirmed"),
                                ("digest = run if swapped else -1", "confirmed"),
                                ("swapped and os.abort()", "confirmed"),
                                ("print('pid', run); digest = swapped", "confirmed"),
                                ("", "no-difference"),
                                ("print(3 + ('delay' in actions), 'ms')", "no-difference"),
                                ("digest = run == 2", "untested"),
                                ("digest = run in (2, 4, 5)", "untested"),
                                ("print('spent', run * ('delay' in actions))", "untested"),
                                ("raise SystemExit('delay' in actions)", "untested"),
                                ("print('sum', int(swapped), 'in 3 ms')", "untested"),
                                ("digest = run", "untested"),
                                ("digest = swapped; applies = False", "untested"),
                                ("'finish' in actions and os.abort()", "untested")]:
            with self.subTest(script):
                [race] = self.tried(script, RACE)["races"]
                self.assertEqual(race["verdict"], verdict, race["reason"])
                self.assertRegex(race["id"], "^unordered-access-")

    def test_noise_in_many_lines_confirms_nothing(self):
        script = ("import random; random.seed(run)\n"
                  "for step in range(200): print('step', step, 'loss', random.randrange(2))")
        [race] = self.tried(script, RACE)["races"]
        self.assertEqual(race["verdict"], "untested")

    def test_fixes_are_said_to_rest_on_a_race(self):
        self.tried("", [*RACE, "host-wait-broken"])
        self.assertIn("rest on the race", self.result.stderr)


def assert_gone(test, pid):
    for _ in range(PATIENCE * 10):
        try:
            with open(f"/proc/{pid}/stat") as status:
                if status.read().split()[2] == "Z":
                    return
        except OSError:
            return
        time.sleep(0.1)
    test.fail(f"process {pid} lives on")


class Manners(TryTest):
    def test_a_file_as_input_is_rewound_and_a_pipe_is_not_read(self):
        (self.scratch / "input").write_text("words")
        with open(self.scratch / "input") as file:
            self.tried("assert os.read(0, 9) == b'words'", stdin=file)
        self.assertNotIn("status", self.result.stderr)
        self.tried("assert not os.read(0, 9)", input="words")
        self.assertNotIn("status", self.result.stderr)

    def test_an_interruption_reports_what_is_known(self):
        script = "run == 7 and os.system('echo $$ >new; mv new child; exec sleep 600')"
        arguments = [self.program, "try", "--save", "f", *map(str, self.command(script))]
        with subprocess.Popen(arguments, **self.settings(
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))) as process:
            while not (self.scratch / "child").exists() and process.poll() is None:
                time.sleep(0.02)
            os.kill(process.pid, signal.SIGINT)
            text, _ = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, -signal.SIGINT)
        self.assertRegex(text, r"(?s)\ANo gain was proven yet.*2 runs.*40 ±\d ms.*cut short")
        assert_gone(self, int((self.scratch / "child").read_text()))
        self.assertEqual(list(self.temporary.iterdir()), [])
        self.assertFalse((self.scratch / "f").exists())

    def test_mistakes_cost_no_run(self):
        for options, reason in [(["--budget", "soon"], "not a time"), (["--runs", "0"], "from 1"),
                                (["--format", "pdf"], "unknown format"),
                                (["--save", "absent/f"], "cannot write"),
                                (["-o", "f", "--save", "f"], "of its own"),
                                (["-o", "f", "--save", "./f"], "of its own")]:
            with self.subTest(options):
                self.assert_refused(self.cuwhy("try", *options, "touch", "ran"), reason)
        self.assertFalse((self.scratch / "ran").exists())

    def test_the_commands_files_are_not_overwritten(self):
        (self.scratch / "train.py").write_text("")
        for option in "-o", "--save":
            self.assert_refused(self.cuwhy("try", option, "train.py", "cat", "train.py"),
                                "will not overwrite")

    def test_a_command_without_a_trace(self):
        for command, reason in [(["absent"], "not found in PATH"), (["true"], "no process used"),
                                (["sh", "-c", "echo no GPU >&2; exit 3"], "sh said: no GPU")]:
            result = self.cuwhy("try", *command)
            self.assertEqual((result.returncode, result.stdout), (2, ""))
            self.assertIn(reason, result.stderr)
            self.assertEqual(list(self.temporary.iterdir()), [])


if __name__ == "__main__":
    harness.main()
