"""Hangs, crashes, overload, and failures of the tracer itself."""

import os
import resource
import shutil
import signal
import subprocess

import harness
from tracing import PATIENCE_S, Trace, TracerTest, wait_until

# Several times what the ring's 16 MiB can hold.
STORM_LAUNCHES_PER_THREAD = 50000

DEVICE_ASSERT = 710
UNRETURNED = "SELECT * FROM calls WHERE api = 'cudaStreamSynchronize' AND duration_ns IS NULL"


def without_core_file():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def interruptible():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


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
        for number in signal.SIGKILL, signal.SIGTERM, signal.SIGINT:
            with self.subTest(number.name):
                run = self.start("hang", preexec_fn=interruptible).wait_for_pause()
                os.killpg(run.pid, number)
                run.process.wait(PATIENCE_S)
                self.assertEqual(run.finish().status, -number)
                self.assert_sound(run.trace, "died")
                self.assertEqual(run.trace.apis()[:-1], [call.api for call in run.calls])
                self.assertEqual(len(run.trace.rows(UNRETURNED)), 1)
                self.assert_loss_is_reported(run.trace)

    def test_sudden_ends(self):
        for how, status in dict(segfault=-signal.SIGSEGV, abort=-signal.SIGABRT,
                                kill=-signal.SIGKILL).items():
            with self.subTest(how):
                run = self.record("die", how, status=status, preexec_fn=without_core_file)
                self.assert_sound(run.trace, "died")
                self.assert_holds_calls(run.trace, run.calls)
                self.assert_loss_is_reported(run.trace)

    def test_an_immediate_exit_loses_nothing(self):
        for how in "_exit", "_Exit":
            with self.subTest(how):
                run = self.record("die", how, status=3)
                self.assert_sound(run.trace, "closed")
                self.assert_holds_calls(run.trace, run.calls)
                self.assertEqual((self.assert_loss_is_reported(run.trace), run.stderr), (0, ""))

    def test_a_childs_immediate_exit_leaves_the_trace_open(self):
        run = self.record("children-leave")
        self.assert_holds_calls(run.trace, run.calls)
        self.assertEqual(self.assert_loss_is_reported(run.trace), 0)

    def test_an_exit_from_a_signal_handler_inside_a_call(self):
        for how, later in ("exit", ["cudaFree"]), ("_exit", []):
            with self.subTest(how):
                # With exit, it is the program that breaks the rules for signal handlers.
                run = self.record("handler", how, status=3, TSAN_OPTIONS=os.environ.get(
                    "TSAN_OPTIONS", "") + f":report_signal_unsafe={int(how == '_exit')}")
                self.assert_sound(run.trace, "closed")
                (stuck,) = run.trace.rows(UNRETURNED)
                self.assertEqual(run.trace.apis()[stuck.id:], later)
                self.assertEqual(self.assert_loss_is_reported(run.trace), 0)

    def test_a_device_side_assert(self):
        run = self.record("device-assert", STANDIN_BACKLOG=1)
        self.assert_sound(run.trace, "closed")
        self.assert_holds_calls(run.trace, run.calls)
        self.assertEqual((run.call("sync").result, run.trace.meta("cupti"), run.stderr),
                         (DEVICE_ASSERT, "active", ""))
        self.assertGreater(self.assert_loss_is_reported(run.trace), 0)

    def test_a_host_far_ahead_of_the_gpu(self):
        """The kernels stand for 1 ms each, and a flush period for 100 more of them."""
        run = self.start("steady", 2000, STANDIN_BACKLOG=1000).wait_for_pause()
        run.trace.wait_for("SELECT 1 WHERE (SELECT count(*) FROM kernels) >= 1000 - 150")
        run.process.kill()
        self.assertTrue(1000 <= self.assert_loss_is_reported(run.finish().trace) <= 1150)

    def test_work_that_is_unfinished_at_exit_counts_as_dropped(self):
        run = self.record("steady", 30, STANDIN_BACKLOG=10)
        self.assertEqual(self.assert_loss_is_reported(run.trace), 10)

    def test_the_end_moves_on_while_a_call_is_open(self):
        run = self.start("hang").wait_for_pause()
        run.trace.wait_for(UNRETURNED + " AND stack AND (SELECT count(*) FROM kernels) = 20")
        ends = set()
        wait_until(lambda: ends.add(run.trace.meta("end_ns")) or len(ends) > 10, "commits")
        later = sorted(ends)[3:]
        # The shortest step, since a busy machine may stretch any of them.
        self.assertLess(min(after - before for before, after in zip(later, later[1:])), 250e6)

    def test_ends_with_busy_threads(self):
        for how, status, state in ("exit", 0, "closed"), ("kill", -signal.SIGKILL, "died"):
            with self.subTest(how):
                run = self.record("busy", how, status=status)
                self.assert_sound(run.trace, state)
                self.assertGreaterEqual(
                    run.trace.value("SELECT count(*) FROM calls WHERE kind = 'launch' "
                                    "AND result = 0"), run.facts["launched"])
                self.assert_loss_is_reported(run.trace)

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

    def test_a_full_disk(self):
        disk = self.scratch / "disk"
        disk.mkdir()
        if not shutil.which("mount") or subprocess.run(
                ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk],
                capture_output=True).returncode:
            self.skipTest("mounting is not allowed; a limit on file size stands in")
        self.addCleanup(subprocess.run, ["umount", disk])
        self.assert_unharmed(self.storm(CUWHY_OUTPUT=disk / "t.db").finish(), "No space")
        self.assert_sound(Trace(shutil.copytree(disk, self.scratch / "copy") / "t.db"), "recording")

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
        self.assertFalse(run.trace.summary()["complete"])

    def test_a_writer_killed_before_a_storm(self):
        run = self.storm().wait_for_pause()
        run.trace.wait_for("SELECT * FROM calls WHERE result = 0")
        os.kill(run.writer_pid(), signal.SIGKILL)
        self.assert_unharmed(run.finish(), "writer")
        self.assert_sound(run.trace, "recording")
        self.assert_holds_calls(run.trace, run.calls)
        self.assertFalse(run.trace.summary()["complete"])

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
