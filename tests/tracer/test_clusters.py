"""Launchers, schedulers, containers and shared file systems."""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import time

import harness
from tracing import PROGRAMS, Trace, TracerTest

UNSUPPORTED = 77


class Launchers(TracerTest):
    def test_counting_devices_leaves_no_trace(self):
        run = self.record("count-devices", program="application")
        self.assertEqual(run.facts["devices"], 2)
        self.assertEqual((list(run.folder.iterdir()), run.stderr), ([], ""))

    def test_rank(self):
        for name in "RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID":
            run = self.record("brief", **{"SLURM_PROCID": 1, name: 5})
            self.assertEqual(run.trace.meta("rank"), 5)
        self.assertIsNone(self.record("brief", RANK="captain").trace.meta("rank"))


class Schedulers(TracerTest):
    def test_a_manifest_on_another_node(self):
        run = self.record("brief", CUWHY_RUN_MANIFEST=self.scratch / "absent" / "manifest")
        self.assert_holds_calls(run.trace, run.calls)
        self.assertEqual(run.stderr, "")

    def test_another_nodes_trace_is_never_replaced(self):
        def record():
            return self.record("brief", folder=self.scratch, CUWHY_OUTPUT="same.db", SLURM_PROCID=1,
                               CUWHY_RUN_STARTED=time.time_ns() + 10**12)
        record()
        self.assertEqual(len(record().traces()), 1)
        with contextlib.closing(sqlite3.connect(self.scratch / "same.db")) as trace, trace:
            trace.execute("UPDATE meta SET value = 'another node' WHERE key = 'host'")
        self.assertEqual(len(record().traces()), 2)
        self.assertEqual(Trace(self.scratch / "same.db").meta("host"), "another node")

    def test_a_signal_to_every_process_of_the_job(self):
        run = self.start("paused").wait_for_pause()
        run.trace.wait_for("SELECT * FROM calls")
        os.kill(run.writer_pid(), signal.SIGTERM)
        run.process.terminate()
        run.process.wait()
        self.assert_sound(run.finish().trace, "died")
        self.assertEqual(list(run.folder.iterdir()), [run.trace.path])


class Containers(TracerTest):
    def assert_traced(self, run, trace):
        self.assert_sound(trace, "closed")
        self.assertEqual(trace.apis(), [call.api for call in run.calls])
        self.assertEqual(trace.value("SELECT count(*) FROM kernels"), 1)

    def test_refused_system_calls(self):
        for refusal in "memfd", "clone", "locks":
            run = self.start(refusal, PROGRAMS / self.program, "brief", program="sandbox").finish()
            if run.status == UNSUPPORTED:
                self.skipTest("seccomp does not work here")
            self.assertEqual((run.status, run.stderr), (0, ""), refusal)
            self.assert_traced(run, run.trace)

    def unshare(self, *arguments):
        command = [shutil.which("unshare"), "--map-root-user", "--mount", "--pid", "--fork"]
        if not command[0] or subprocess.run([*command, "true"], capture_output=True).returncode:
            self.skipTest("namespaces do not work here")
        # LeakSanitizer needs the namespace's own /proc.
        return self.record(*command[1:], *arguments, PROGRAMS / self.program, "brief",
                           program=command[0], LSAN_OPTIONS="detect_leaks=0")

    def test_as_pid_1(self):
        run = self.unshare()
        self.assertEqual(run.trace.meta("pid"), 1)
        self.assert_traced(run, run.trace)

    def test_a_small_dev_shm_and_no_memfd(self):
        run = self.unshare("sh", "-c", 'mount -t tmpfs -o size=1m tmpfs /dev/shm && exec "$@"',
                           "sh", PROGRAMS / "sandbox", "memfd")
        self.assert_traced(run, run.trace)

    def test_a_read_only_directory(self):
        run = self.record("brief", folder="/proc", TMPDIR=self.scratch)
        [path] = self.scratch.iterdir()
        self.assert_one_line(run, str(path))
        self.assert_traced(run, Trace(path))


if __name__ == "__main__":
    harness.main()
