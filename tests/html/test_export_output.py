"""What cuwhy export does to the file that it writes, and to the terminal meanwhile."""

import contextlib
import json
import os
import pty
import resource
import select
import signal
import subprocess
import time

import harness
from html_support import ViewerTest, fixture

SMALL, LARGE = fixture("host-wait-broken"), fixture("queue-full-broken")


class Output(ViewerTest):
    def setUp(self):
        super().setUp()
        self.folder = self.scratch / "out"
        self.folder.mkdir()
        self.older = self.folder / "older.json"
        self.older.write_text("older")

    def assert_untouched(self):
        self.assertEqual(list(self.folder.iterdir()), [self.older])
        self.assertEqual(self.older.read_text()[:20], "older")

    def test_a_file_is_replaced_through_a_link_and_keeps_its_mode(self):
        self.older.chmod(0o640)
        link = self.scratch / "link"
        link.symlink_to(self.older)
        self.cuwhy("export", SMALL, "-o", link)
        self.assertTrue(json.loads(self.older.read_text())["traceEvents"])
        self.assertEqual(self.older.stat().st_mode & 0o777, 0o640)
        self.assertEqual(list(self.folder.iterdir()), [self.older])

    def test_no_trace_is_overwritten(self):
        trace = self.awkward_trace()
        before = trace.read_bytes()
        for source in trace, self.scratch, SMALL:
            result = self.cuwhy("export", source, "-o", trace, status=2)
            self.assertIn("will not overwrite", result.stderr)
        self.assertEqual(trace.read_bytes(), before)

    def test_with_no_good_trace_nothing_changes(self):
        junk = self.scratch / "junk.db"
        junk.write_text("not a trace")
        with self.editing("host-wait-broken") as database:
            database.execute("DROP TABLE operation_log")
        for bad in junk, self.copy:
            for output in self.older, self.folder / "new.json":
                result = self.cuwhy("export", bad, "-o", output, status=2)
                self.assertIn(bad.name, result.stderr)
                self.assert_untouched()

    def test_a_failed_write_changes_nothing(self):
        result = subprocess.run(
            [harness.CUWHY, "export", LARGE, SMALL, "-o", self.older], capture_output=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 18, 1 << 18)),
            env={**os.environ, "LC_ALL": "C"}, text=True)
        self.assertEqual((result.returncode, result.stderr),
                         (2, f"cuwhy: cannot write {self.older}: File too large\n"))
        self.assert_untouched()

    def test_an_output_that_cannot_be_written_is_an_error(self):
        for output in self.scratch / "absent" / "out.json", self.folder:
            result = self.cuwhy("export", SMALL, "-o", output, status=2)
            self.assertIn("cannot write", result.stderr)

    def test_an_interruption_changes_nothing(self):
        for number in signal.SIGINT, signal.SIGTERM:
            with subprocess.Popen(
                    [harness.CUWHY, "export", *[LARGE] * 200, "-o", self.older],
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
                while process.poll() is None and not any(
                        path.stat().st_size > len("older") for path in self.folder.iterdir()):
                    time.sleep(0.005)
                process.send_signal(number)
            self.assertEqual(process.returncode, -number)
            self.assert_untouched()

    def test_slow_writing_shows_on_a_terminal(self):
        master, slave = pty.openpty()
        self.addCleanup(os.close, master)
        with subprocess.Popen([harness.CUWHY, "export", LARGE], stdout=subprocess.PIPE,
                              stderr=slave, env={**os.environ, "TERM": "xterm"}) as process:
            os.close(slave)
            shown = b""
            # The full pipe holds it until then.
            while b"writing the export" not in shown and select.select([master], [], [], 60)[0]:
                shown += os.read(master, 4096)
            process.stdout.read()
        with contextlib.suppress(OSError):  # how a terminal says that its writers have gone
            while chunk := os.read(master, 4096):
                shown += chunk
        self.assertRegex(shown, rb"cuwhy: writing the export \(\d+ s\)\r\033\[K\Z")


if __name__ == "__main__":
    harness.main()
