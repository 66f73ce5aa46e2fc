"""Hangs, crashes, overload, and failures of the tracer itself."""

import os
import resource
import shutil
import signal

import harness
from tracing import PATIENCE_S, TracerTest

# Several times what the ring's 16 MiB can hold.
STORM_LAUNCHES_PER_THREAD = 50000

UNRETURNED = "SELECT * FROM calls WHERE api = 'cudaStreamSynchronize' AND duration_ns IS NULL"


def without_core_file():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


class Endings(TracerTest):
    def test_an_unreturned_call_is_readable_from_outside(self):
        run = self.start("hang").wait_for_pause()
        (stuck,) = run.trace.wait_for(UNRETURNED)
        self.assertEqual((stuck.tid, stuck.result), (run.pid, None))
        self.assertEqual(run.trace.meta("state"), "recording")
        run.trace.wait_for(UNRETURNED + " AND stream_kind = 'blocking' AND stack")
        run.trace.wait_for("SELECT 1 WHERE (SELECT count(*) FROM kernels) = 20")
        self.assert_holds_calls(run.finish().trace, run.calls)
        self.assertEqual(run.call("sync").id, stuck.id)

    def test_killed_in_a_call_with_its_process_group(self):
        for number in signal.SIGKILL, signal.SIGTERM:
            with self.subTest(number.name):
                run = self.start("hang").wait_for_pause()
                os.killpg(run.pid, number)
                run.process.wait(PATIENCE_S)
                self.assertEqual(run.finish().status, -number)
                self.assert_sound(run.trace, "died")
                self.assertEqual(run.trace.apis()[:-1], [call.api for call in run.calls])
                self.assertEqual(len(run.trace.rows(UNRETURNED)), 1)

    def test_sudden_ends(self):
        for how, status in dict(segfault=-signal.SIGSEGV, abort=-signal.SIGABRT,
                                kill=-signal.SIGKILL, _exit=3).items():
            with self.subTest(how):
                run = self.record("die", how, status=status, preexec_fn=without_core_file)
                self.assert_sound(run.trace, "died")
                self.assert_holds_calls(run.trace, run.calls)

    def test_ends_with_busy_threads(self):
        for how, status, state in ("exit", 0, "closed"), ("kill", -signal.SIGKILL, "died"):
            with self.subTest(how):
                run = self.record("busy", how, status=status)
                self.assert_sound(run.trace, state)
                self.assertGreaterEqual(
                    run.trace.value("SELECT count(*) FROM calls WHERE kind = 'launch' "
                                    "AND result = 0"), run.facts["launched"])

    def test_a_call_from_an_exit_handler(self):
        run = self.record("late-call")
        self.assertEqual(run.calls[-1].api, "cudaFree")
        self.assert_holds_calls(run.trace, run.calls)

    def test_the_trace_is_closed_when_the_program_has_exited(self):
        run = self.start("pipeline")
        run.process.wait(PATIENCE_S)
        self.assert_sound(run.trace, "closed")

    def test_a_storm_larger_than_the_ring_loses_nothing(self):
        run = self.record("storm", STORM_LAUNCHES_PER_THREAD)
        self.assert_sound(run.trace, "closed")
        self.assertEqual((run.trace.meta("dropped_calls"), run.trace.meta("dropped_gpu_records")),
                         (0, 0))
        self.assertEqual(run.trace.value("SELECT count(*) FROM calls WHERE kind = 'launch'"),
                         run.facts["launched"])
        # A thread's block size is its number, so a kernel tied to the wrong call shows.
        self.assertEqual(
            run.trace.tuples("SELECT k.block_x, count(DISTINCT c.tid), count(DISTINCT c.id), "
                             "count(*) FROM kernels k JOIN calls c ON c.id = k.call "
                             "AND c.stream = k.stream GROUP BY k.block_x"),
            [(thread + 1, 1, STORM_LAUNCHES_PER_THREAD, STORM_LAUNCHES_PER_THREAD)
             for thread in range(run.facts["threads"])])


class StaticEndings(Endings):
    program = "static"


class TracerFailures(TracerTest):
    def assert_unharmed(self, run, *words):
        self.assertEqual(run.status, 0, run.stderr)
        self.assertEqual(run.facts["launched"], run.facts["threads"] * STORM_LAUNCHES_PER_THREAD)
        self.assert_one_line(run, *words)

    def storm(self, **options):
        return self.start("storm", STORM_LAUNCHES_PER_THREAD, **options)

    def test_a_folder_that_cannot_be_written(self):
        # Not even root can create a file below a plain file.
        (self.scratch / "file").touch()
        path = self.scratch / "file" / "trace.db"
        self.assert_unharmed(self.storm(CUWHY_OUTPUT=path).finish(), str(path.parent))

    def test_a_file_size_limit_below_the_rings_size(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        self.assert_unharmed(self.storm(preexec_fn=limit).finish())

    def test_a_trace_that_cannot_grow(self):
        run = self.storm().wait_for_pause()
        run.trace.wait_for("SELECT * FROM calls")
        resource.prlimit(run.writer_pid(), resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        self.assert_unharmed(run.finish(), run.trace.path.name)
        self.assertEqual(run.trace.tuples("PRAGMA integrity_check"), [("ok",)])
        self.assertNotEqual(run.trace.meta("state"), "closed")

    def test_a_writer_killed_before_a_storm(self):
        run = self.storm().wait_for_pause()
        run.trace.wait_for("SELECT * FROM calls WHERE result = 0")
        os.kill(run.writer_pid(), signal.SIGKILL)
        self.assert_unharmed(run.finish(), "writer")
        self.assert_sound(run.trace, "recording")
        self.assert_holds_calls(run.trace, run.calls)

    def test_a_writer_killed_before_the_exit(self):
        run = self.start("paused").wait_for_pause()
        run.trace.wait_for("SELECT * FROM calls")
        os.kill(run.writer_pid(), signal.SIGKILL)
        self.assertEqual(run.finish().status, 0)
        self.assert_one_line(run, "writer")

    def test_a_stalled_writer_costs_records_which_are_counted(self):
        run = self.storm().wait_for_pause()
        run.trace.wait_for("SELECT * FROM calls")
        writer = run.writer_pid()
        os.kill(writer, signal.SIGSTOP)
        try:
            run.resume()
            run.process.wait(PATIENCE_S)
        finally:
            os.kill(writer, signal.SIGCONT)
        self.assert_unharmed(run.finish(), "dropped")
        self.assert_sound(run.trace, "closed")
        made = len(run.calls) + run.facts["threads"] + run.facts["launched"]
        whole = run.trace.value("SELECT count(*) FROM calls WHERE result = 0")
        self.assertLess(whole, made)
        self.assertEqual(whole + run.trace.meta("dropped_calls"), made)
        self.assertGreaterEqual(
            run.trace.value("SELECT count(*) FROM kernels") + run.trace.meta("dropped_gpu_records"),
            run.facts["launched"])

    def test_a_program_that_closes_every_descriptor(self):
        run = self.start("close-descriptors").wait_for_pause()
        run.trace.wait_for("SELECT * FROM meta WHERE key = 'state' AND value != 'recording'")
        self.assertEqual(run.finish().status, 0)
        self.assertEqual({call.result for call in run.calls}, {0})
        self.assertEqual(run.trace.tuples("PRAGMA integrity_check"), [("ok",)])
        self.assert_one_line(run, "descriptor")

    def test_nobody_reads_stderr(self):
        def break_stderr():
            reader, writer = os.pipe()
            os.dup2(writer, 2)
            os.close(reader)
        # The library has to speak of CUPTI, and the writer of the pageable copies.
        run = self.record("two-sites", preexec_fn=break_stderr, CUWHY_CUPTI=self.scratch / "none")
        self.assert_sound(run.trace, "closed")
        self.assert_holds_calls(run.trace, run.calls)

    def test_a_missing_writer(self):
        alone = shutil.copy(harness.LIBRARY, self.scratch)
        self.assert_unharmed(self.storm(LD_PRELOAD=alone).finish(), "cuwhy-writer")


if __name__ == "__main__":
    harness.main()
