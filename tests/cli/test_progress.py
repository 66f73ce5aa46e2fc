"""The progress line. Work is made to last by withholding its input, and not by its size."""

import contextlib
import gzip
import os
import pty
import select
import signal
import sqlite3
import subprocess
import tty

import harness
from cli_support import PATIENCE, CliTest, make_trace

ERASE = b"\r\033[K"


class Progress(CliTest):
    @contextlib.contextmanager
    def on_terminal(self, *arguments, terminal="xterm", status=0, **settings):
        self.master, slave = pty.openpty()
        tty.setraw(slave)
        self.shown = b""
        settings = self.settings({"TERM": terminal, "NO_COLOR": "1"}, stdout=slave, stderr=slave,
                                 text=False, **settings)
        with subprocess.Popen([self.program, *arguments], **settings) as process:
            os.close(slave)
            yield process
            with contextlib.suppress(OSError):  # how a terminal says that its writers have gone
                while chunk := os.read(self.master, 4096):
                    self.shown += chunk
        os.close(self.master)
        self.assertEqual(process.returncode, status, self.shown)

    def read_until(self, text):
        while text not in self.shown and select.select([self.master], [], [], PATIENCE)[0]:
            self.shown += os.read(self.master, 4096)

    @contextlib.contextmanager
    def locked(self, trace):
        with contextlib.closing(sqlite3.connect(trace, isolation_level=None)) as database:
            database.execute("BEGIN EXCLUSIVE")
            yield database

    def test_it_keeps_time_within_a_step_and_goes_before_the_report(self):
        trace = make_trace(self.scratch / "app.db")
        with self.locked(trace) as lock, self.on_terminal("report", trace):
            self.read_until(b"(2 s)")
            lock.rollback()
        self.assertTrue(self.shown.startswith(ERASE + b"cuwhy: reading the trace (1 s)"))
        self.assertIn(ERASE + b"cuwhy: reading the trace (2 s)", self.shown)
        self.assertEqual(self.shown.rpartition(ERASE)[2].decode(),
                         self.cuwhy("report", trace).stdout)

    def test_it_goes_when_the_command_is_interrupted(self):
        trace = make_trace(self.scratch / "app.db")
        with self.locked(trace), self.on_terminal(
                "report", trace, status=-signal.SIGINT,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            self.read_until(b"(1 s)")
            process.send_signal(signal.SIGINT)
        self.assertTrue(self.shown.endswith(b" s)" + ERASE), self.shown)

    def test_pipes_and_dumb_terminals_get_none(self):
        trace = make_trace(self.scratch / "app.db")
        with self.locked(trace) as lock, subprocess.Popen(
                [self.program, "report", trace], **self.settings({"TERM": "xterm"})) as piped:
            with self.on_terminal("report", trace, terminal="dumb") as dumb:
                with self.assertRaises(subprocess.TimeoutExpired):
                    dumb.wait(2)
                lock.rollback()
            self.assertEqual(piped.communicate(), (self.shown.decode(), ""))

    def test_a_terminal_with_an_empty_name_gets_none(self):
        trace = make_trace(self.scratch / "app.db")
        with self.locked(trace) as lock, self.on_terminal("report", trace, terminal="") as process:
            with self.assertRaises(subprocess.TimeoutExpired):
                process.wait(2)
            lock.rollback()
        self.assertEqual(self.shown.decode(), self.cuwhy("report", trace).stdout)

    def test_an_import_has_one(self):
        profile = gzip.decompress(
            (harness.SOURCE / "tests/import/profiles/train.json.gz").read_bytes())
        with self.on_terminal("import", "/dev/stdin", "-o", "app.db",
                              stdin=subprocess.PIPE) as process:
            process.stdin.write(profile[:-10])
            process.stdin.flush()
            self.read_until(b" s)")
            process.stdin.write(profile[-10:])
            process.stdin.close()
        self.assertTrue(self.shown.startswith(ERASE + b"cuwhy: reading"), self.shown)
        self.assertNotIn(b" s)", self.shown.rpartition(ERASE)[2])


if __name__ == "__main__":
    harness.main()
