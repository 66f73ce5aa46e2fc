#!/usr/bin/env python3
"""On a real GPU, however a program ends, its trace is sound and says what it lacks."""

import collections
import contextlib
import os
import random
import resource
import signal
import sqlite3
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gpu_support import harness, needs_gpu, runs
from recordings import PROGRAMS

Tally = collections.namedtuple("Tally", "begun returned returned_by_exit stop")
TALLY = struct.Struct("4q")
AT_ONCE = 12
LONGEST_LOSS_MS = 250
DEVICE_ASSERT = 710
LAUNCHES = "calls WHERE kind = 'launch'"


class Run:
    """The program, traced, in a folder and a process group of its own."""

    def __init__(self, folder, ending, kernel_us, trace):
        folder.mkdir()
        self.folder, self.trace, self.stderr = folder, folder / trace, None
        (folder / "tally").write_bytes(bytes(TALLY.size))
        # One hardware queue makes a context quicker to create.
        settings = {**runs.tracer_settings(self.trace), "CUDA_DEVICE_MAX_CONNECTIONS": "1"}
        self.process = subprocess.Popen(
            [PROGRAMS / "endings", "tally", ending, str(kernel_us)], cwd=folder,
            env={**os.environ, **settings}, text=True, errors="replace", start_new_session=True,
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)

    def tally(self):
        return Tally(*TALLY.unpack((self.folder / "tally").read_bytes()))

    def wait_until(self, condition):
        deadline = time.monotonic() + runs.TIME_LIMIT_S
        while not condition():
            assert self.process.poll() is None, f"it ended early: {self.finish().stderr}"
            assert time.monotonic() < deadline, "gave up waiting"
            time.sleep(0.005)

    def launch_for(self, seconds):
        self.wait_until(lambda: self.tally().returned)
        time.sleep(seconds)
        return self

    def committed_launches(self):
        with contextlib.suppress(sqlite3.DatabaseError):
            return self.count(LAUNCHES)

    def stop(self):
        with open(self.folder / "tally", "r+b") as tally:
            tally.seek(TALLY.size - 8)
            tally.write(b"\1")
        return self.finish()

    def signal_group(self, number):
        os.killpg(self.process.pid, number)
        return self.finish()

    def finish(self):
        """The writer shares stderr, so this waits for the writer too."""
        if self.stderr is None:
            self.stderr = self.process.communicate(timeout=runs.TIME_LIMIT_S)[1]
        return self

    def warnings(self):
        return [line for line in self.stderr.splitlines() if line.startswith("cuwhy:")]

    def writer(self):
        """Only this run's writer works in its folder."""
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (os.readlink(process / "cwd") == str(self.folder)
                        and os.readlink(process / "exe").endswith("/cuwhy-writer")):
                    return int(process.name)
        raise AssertionError("no writer")

    def rows(self, sql):
        uri = self.trace.as_uri() + "?mode=ro"
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as database:
            return database.execute(sql).fetchall()

    def count(self, source):
        return self.rows(f"SELECT count(*) FROM {source}")[0][0]

    def meta(self, key):
        return dict(self.rows("SELECT key, value FROM meta"))[key]


@needs_gpu
class Endings(harness.TestCase):
    def start(self, name, ending="steady", kernel_us=20, trace="trace.db"):
        run = Run(self.scratch.resolve() / str(name), ending, kernel_us, trace)
        self.addCleanup(run.finish)
        self.addCleanup(run.process.kill)
        return run

    def side_by_side(self, checks):
        """Each check gets its name."""
        with ThreadPoolExecutor(AT_ONCE) as pool:
            results = {name: pool.submit(check, name) for name, check in checks.items()}
        for name, result in results.items():
            with self.subTest(name):
                result.result()

    def assert_truthful(self, run, status, state):
        """Returns the report's summary."""
        self.assertEqual(run.finish().process.returncode, status, run.stderr)
        self.assertEqual(run.rows("PRAGMA integrity_check"), [("ok",)])
        self.assertEqual((run.meta("state"), run.meta("cupti")), (state, "active"), run.stderr)
        tally = run.tally()
        self.assertLessEqual(run.count(LAUNCHES), tally.begun)
        if state != "recording":
            self.assertEqual(run.warnings(), [])
            self.assertGreaterEqual(run.count(LAUNCHES + " AND result IS NOT NULL"),
                                    tally.returned_by_exit or tally.returned)

        summary, = runs.report(run.trace)["traces"]
        absent = run.count(
            LAUNCHES + " AND result = 0 AND id NOT IN (SELECT call FROM kernels WHERE call)")
        untimed = run.count("kernels WHERE end_ns IS NULL")
        self.assertGreaterEqual(summary["dropped_records"], max(absent, untimed))
        self.assertLessEqual(summary["dropped_records"],
                             tally.begun - run.count("kernels WHERE end_ns"))
        self.assertEqual(summary["complete"], state == "closed" and not absent + untimed)
        return summary

    def assert_complete(self, run, status=0):
        self.assertTrue(self.assert_truthful(run, status, "closed")["complete"])
        self.assertEqual(run.count("kernels WHERE end_ns"), run.tally().begun)

    def assert_unharmed(self, run, word):
        self.assertEqual(run.stop().process.returncode, 0, run.stderr)
        self.assertEqual([word in line for line in run.warnings()], [True], run.stderr)

    def crash(self, name):
        number = {"segfault": signal.SIGSEGV, "abort": signal.SIGABRT}[name]
        self.assert_truthful(self.start(name, name), -number, "died")

    def signal_to_group(self, name):
        run = self.start(name).launch_for(0.2).signal_group(signal.Signals[name])
        self.assert_truthful(run, -signal.Signals[name], "died")

    def immediate_exit(self, name):
        self.assert_complete(self.start(name, name), status=3)

    def reset(self, name):
        run = self.start(name, name)
        self.assert_complete(run)
        self.assertEqual(run.rows("SELECT api FROM calls WHERE kind = 'device-reset'"),
                         [("cudaDeviceReset" if name == "reset" else "cuDevicePrimaryCtxRelease",)])

    def device_assert(self, name):
        run = self.start(name, name)
        self.assert_truthful(run, 0, "closed")
        self.assertEqual(
            run.rows("SELECT result FROM calls WHERE kind = 'stream-sync' ORDER BY id"),
            [(0,), (DEVICE_ASSERT,)])

    def busy_threads(self, name):
        self.assert_truthful(self.start(name, name), 0, "closed")

    def rare_calls(self, name):
        run = self.start(name, name)
        self.assert_complete(run)
        self.assertEqual(run.rows("SELECT api, event FROM calls WHERE kind = 'event-query'"),
                         [("cudaEventElapsedTime", 2)])
        self.assertEqual(
            run.rows("SELECT stream_priority FROM calls WHERE api = 'cudaStreamSetAttribute'"),
            [(-1,)])

    def unwritable_folder(self, name):
        self.assert_unharmed(self.start(name, trace="tally/trace.db").launch_for(0.2),
                             "cannot write")

    def no_room(self, name):
        run = self.start(name)
        run.wait_until(run.committed_launches)
        resource.prlimit(run.writer(), resource.RLIMIT_FSIZE, (4096, 4096))
        self.assert_unharmed(run.launch_for(0.3), "cannot write")
        self.assert_truthful(run, 0, "recording")

    def killed_writer(self, name):
        run = self.start(name)
        run.wait_until(run.committed_launches)
        committed = run.count(LAUNCHES)
        os.kill(run.writer(), signal.SIGKILL)
        self.assert_unharmed(run.launch_for(0.3), "writer")
        self.assert_truthful(run, 0, "recording")
        self.assertGreaterEqual(run.count(LAUNCHES), committed)

    def test_each_ending(self):
        self.side_by_side({
            "segfault": self.crash, "abort": self.crash, "SIGINT": self.signal_to_group,
            "SIGKILL": self.signal_to_group, "_exit": self.immediate_exit, "reset": self.reset,
            "release": self.reset, "assert": self.device_assert, "busy": self.busy_threads,
            "rare-calls": self.rare_calls, "unwritable": self.unwritable_folder,
            "no-room": self.no_room, "killed-writer": self.killed_writer})

    def test_a_kill_loses_only_the_last_moments_of_a_steady_stream(self):
        """One at a time, since sharing the GPU would make gaps. The host runs ahead of all but
        the empty kernels."""
        for kernel_us, seconds in (0, 0.57), (100, 0.88), (1000, 1.49):
            with self.subTest(kernel_us=kernel_us):
                run = self.start(kernel_us, kernel_us=kernel_us).launch_for(seconds)
                killed_ns = time.time_ns()
                run.signal_group(signal.SIGKILL)
                (last_ns,), = run.rows("SELECT coalesce(max(end_ns), 0) FROM kernels")
                loss_ms = (killed_ns - run.meta("origin_ns") - last_ns) / 1e6
                print(f"kernels of {kernel_us} us: the last {loss_ms:.0f} ms are lost", flush=True)
                self.assert_truthful(run, -signal.SIGKILL, "died")
                self.assertLessEqual(loss_ms, LONGEST_LOSS_MS)
                self.assertEqual(run.count(
                    LAUNCHES + " AND id < (SELECT max(call) FROM kernels) "
                    "AND id NOT IN (SELECT call FROM kernels WHERE call AND end_ns)"), 0)

    def test_a_hundred_kills_at_random_moments(self):
        def kill(seed):
            run = self.start(seed).launch_for(random.Random(seed).uniform(0, 0.3))
            run.process.kill()
            self.assert_truthful(run, -signal.SIGKILL, "died")
        self.side_by_side(dict.fromkeys(range(100), kill))


if __name__ == "__main__":
    harness.main()
