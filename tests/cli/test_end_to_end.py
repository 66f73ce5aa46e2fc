"""`cuwhy run` and `cuwhy doctor` with the real tracer, on the stand-in for CUDA."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3

import harness
from cli_support import CliTest

STANDIN = harness.BUILD / "tests" / "standin"
APPLICATION = harness.BUILD / "tests" / "tracer" / "application"
# The doctor's own test is a small CUDA program.
CUDA_PROGRAM = [harness.CUWHY, "doctor", "--probe", "work"]


class EndToEnd(CliTest):
    def setUp(self):
        super().setUp()
        self.environment["CUWHY_CUPTI"] = str(STANDIN / "libcupti.so")
        self.environment["LD_LIBRARY_PATH"] = os.pathsep.join(
            filter(None, [str(STANDIN), os.environ.get("LD_LIBRARY_PATH")]))

    def traces_of(self, *arguments, status=0, **settings):
        result = self.cuwhy("run", "--format", "json", *arguments, **settings)
        self.assertEqual(result.returncode, status, result.stderr)
        return json.loads(result.stderr[result.stderr.index("{"):])["traces"]

    def test_the_doctor_passes_and_leaves_nothing(self):
        result = self.cuwhy("doctor")
        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertRegex(result.stdout, r"ok +CUPTI +.*standin/libcupti\.so")
        self.assertEqual(list(self.scratch.rglob("*")), [self.temporary])

    def test_the_doctor_notices_an_unusable_cupti(self):
        (self.scratch / "libcupti.so").write_text("not a library")
        result = self.cuwhy("doctor", "--cupti", "libcupti.so")
        self.assertEqual(result.returncode, 1, result.stdout)
        self.assertRegex(result.stdout, r"problem +CUPTI +(missing|failed)")

    def test_the_doctor_warns_when_samples_are_off(self):
        result = self.cuwhy("doctor", "--no-samples")
        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertRegex(result.stdout, r"warning +samples +switched off")

    def test_the_doctor_warns_when_perf_is_refused(self):
        self.program = APPLICATION.with_name("sandbox")
        result = self.cuwhy("perf", harness.CUWHY, "doctor")
        if result.returncode == harness.SKIPPED:
            self.skipTest("seccomp does not work here")
        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertRegex(result.stdout, r"(?s)warning +samples .*forbidden.*fix: .*paranoid")

    def test_folders_are_created(self):
        for name, pattern in ("d/%p/t.db", "d/*/t.db"), ("traces/%h-%p.db", "traces/*.db"):
            [trace] = self.traces_of("-o", name, *CUDA_PROGRAM)
            self.assertEqual([trace["path"]], list(map(str, self.scratch.glob(pattern))))

    def test_a_failed_writer_is_not_taken_for_a_program_without_cuda(self):
        def assert_failure(reason, *command):
            self.assertRegex(self.cuwhy("run", *command, *CUDA_PROGRAM).stderr,
                             rf"\Acuwhy: .*{reason}.*\ncuwhy: no trace: tracing failed.*\n\Z")
        assert_failure("cannot write", "env", "CUWHY_OUTPUT=/dev/null/t.db")
        writer = self.install(library=harness.LIBRARY) / "lib" / "cuwhy" / "cuwhy-writer"
        assert_failure("cannot start")
        shutil.copy(shutil.which("false"), writer)
        assert_failure("writer process died")

    def test_a_moved_tree_traces(self):
        tree = self.install("my tools", library=harness.LIBRARY)
        shutil.copy(harness.LIBRARY.parent / "cuwhy" / "cuwhy-writer", tree / "lib" / "cuwhy")
        [trace] = self.traces_of("-o", "t.db", *CUDA_PROGRAM)
        self.assertEqual((trace["path"], trace["complete"]), (f"{self.scratch}/t.db", True))
        self.assertGreater(trace["calls"], 0)

    def test_a_second_run_replaces_the_trace(self):
        [first], [second] = (self.traces_of("-o", "t.db", *CUDA_PROGRAM) for _ in range(2))
        self.assertEqual(first["path"], second["path"])
        self.assertNotEqual(first["pid"], second["pid"])

    def test_every_process_is_reported_though_the_command_is_killed(self):
        traces = self.traces_of("-o", "t.db", "sh", "-c", 'cd tmp; "$@"; "$@"; kill $$', "sh",
                                *CUDA_PROGRAM, status=-signal.SIGTERM)
        self.assertEqual(len({trace["path"] for trace in traces}), 2)
        self.assertEqual({os.path.dirname(trace["path"]) for trace in traces}, {str(self.scratch)})

    def test_window_options_reach_the_tracer(self):
        for options, windows in [(["--delay", "1.5m", "--max-size", "2G"], [(0, 0, None)]),
                                 (["--profiler-api"], [(0, 0, None)]),
                                 (["--duration", "0.000001ms"], [(0, 1, "duration")])]:
            self.cuwhy("run", "--no-report", "-o", "t.db", *options, *CUDA_PROGRAM)
            with contextlib.closing(sqlite3.connect(self.scratch / "t.db")) as trace:
                self.assertEqual(
                    trace.execute("SELECT start_ns, end_ns, ended_by FROM windows").fetchall(),
                    windows)

    def test_a_rank_prints_one_line(self):
        for rank, variables in enumerate([{"RANK": "0", "WORLD_SIZE": "2"},
                                          {"OMPI_COMM_WORLD_RANK": "1"},
                                          {"SLURM_PROCID": "2", "SLURM_STEP_NUM_TASKS": "4"}]):
            said = self.cuwhy("run", "-o", "t.db", *CUDA_PROGRAM, env=variables).stderr
            self.assertEqual(said, f"cuwhy: rank {rank}: wrote {self.scratch}/t.db; "
                                   f"for all ranks, run 'cuwhy report {self.scratch}/'\n")

    def test_later_ranks_print_nothing(self):
        for program in CUDA_PROGRAM, ["true"]:
            for rank, lines in (7, 1), (8, 0):
                said = self.cuwhy("run", "-o", "t.db", *program, env={"RANK": str(rank)}).stderr
                self.assertEqual(said.count("\n"), lines, said)

    def test_a_summary_keeps_the_options_the_status_and_the_trace(self):
        result = self.cuwhy("run", "--summary", "a/b", "--to", "1000s", "sh", "-c", '"$@"; exit 3',
                            "sh", *CUDA_PROGRAM)
        self.assertEqual((result.returncode, result.stderr.count("\n")), (3, 1), result.stderr)
        [trace] = self.temporary.iterdir()
        self.assertEqual(self.cuwhy("report", "a/b").stdout,
                         self.cuwhy("report", "--to", "1000s", trace).stdout)
        self.assertIn("Looking at", self.cuwhy("report", "a/b").stdout)

    def test_sigterm_after_the_program_s_end_does_not_cost_the_summary(self):
        script = ('"$@"; { while kill -0 $$; do :; done; while kill $PPID; do :; done; } '
                  ">/dev/null 2>&1 &")
        result = self.cuwhy("run", "--summary", "out", "sh", "-c", script, "sh", *CUDA_PROGRAM)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(self.cuwhy("report", "out").returncode, 0)

    def test_a_folder_for_summaries_is_tried_before_the_program_runs(self):
        self.assert_refused(self.cuwhy("run", "--summary", "/proc/x", "echo", "ran"),
                            "cannot write summaries in /proc/x")

    def test_a_summary_that_fails_names_the_trace_on_any_rank(self):
        result = self.cuwhy("run", "--summary", "out", "-o", "t.db", "sh", "-c", 'rmdir out; "$@"',
                            "sh", *CUDA_PROGRAM, env={"RANK": "99"})
        self.assertEqual(result.returncode, 0)
        self.assertRegex(result.stderr, r"cannot write out/.*\n.*stays at .*/t\.db")
        self.assertEqual(self.cuwhy("summarize", "t.db").returncode, 0)

    def test_a_lone_rank_or_a_batch_script_reports_and_any_rank_can(self):
        for options, variables in [([], {"RANK": "0", "WORLD_SIZE": "1"}),
                                   ([], {"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}),
                                   (["--report"], {"RANK": "1", "WORLD_SIZE": "2"})]:
            self.assertEqual(len(self.traces_of(*options, *CUDA_PROGRAM, env=variables)), 1)

    def test_a_launcher_gives_one_report_on_its_ranks(self):
        script = '"$0" count-devices; for r in 0 1 2; do RANK=$r WORLD_SIZE=3 "$@" & done; wait'
        traces = self.traces_of("sh", "-c", script, APPLICATION, *CUDA_PROGRAM)
        self.assertEqual([trace["complete"] for trace in traces], [True] * 3)

    def test_srun_names_the_folder_for_other_nodes(self):
        (self.scratch / "srun").symlink_to(shutil.which("env"))
        said = self.cuwhy("run", "./srun", "true").stderr
        self.assertRegex(said, rf"\Acuwhy: .*other nodes.*'cuwhy report {self.scratch}'\n\Z")

    def test_a_read_only_directory(self):
        [trace] = self.traces_of(*CUDA_PROGRAM, cwd="/proc")
        self.assertEqual(os.path.dirname(trace["path"]), str(self.temporary))

    def test_another_tool_inside_or_outside(self):
        tool = {"CUDA_INJECTION64_PATH": str(APPLICATION.parent / "other_tool.so")}
        inside = ["env", *(f"{name}={value}" for name, value in tool.items())]
        for wrapper, variables in (inside, {}), ([], tool):
            result = self.cuwhy("run", "--no-report", *wrapper, *CUDA_PROGRAM, env=variables)
            self.assertEqual(result.returncode, 0)
            self.assertRegex(result.stderr,
                             r"\Acuwhy: .*other_tool.*CUWHY_CUPTI=off\ncuwhy: trace: .*\n\Z")


if __name__ == "__main__":
    harness.main()
