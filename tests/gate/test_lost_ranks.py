"""Traces whose writer was killed, and runs of which some files cannot be read."""

import json
import os
import shutil
import signal
import subprocess
import sys

import harness
from gate_support import GateTest, fixture

NOBODY = 65534

# Commits a new pid, and is killed in a transaction that has spilled into the files.
WRITER = """
import os, signal, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.executescript(f'''
    PRAGMA synchronous = OFF; PRAGMA journal_mode = {sys.argv[2]}; PRAGMA cache_size = 2;
    UPDATE meta SET value = 4711 WHERE key = 'pid';
    BEGIN IMMEDIATE;
    UPDATE meta SET value = 666 WHERE key = 'pid';
    UPDATE call_log SET duration_ns = -1;
    CREATE TABLE filler AS SELECT zeroblob(1000000);''')
os.kill(os.getpid(), signal.SIGKILL)
"""


class KilledWriter(GateTest):
    def killed(self, mode):
        path = self.edited("blocking-copy-broken", to=f"{mode}/trace.db")
        writer = subprocess.run([sys.executable, "-c", WRITER, path, mode])
        self.assertEqual(writer.returncode, -signal.SIGKILL)
        self.assertTrue(path.with_name("trace.db-wal" if mode == "wal" else "trace.db-journal")
                        .stat().st_size)
        return path.parent

    def assert_read_as_committed(self, folder, cuwhy=harness.CUWHY, **settings):
        def snapshot():
            return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}
        before = snapshot()
        result = subprocess.run([cuwhy, "report", "--format", "json", folder], capture_output=True,
                                **settings)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        report = json.loads(result.stdout)
        self.assertEqual([trace["pid"] for trace in report["traces"]], [4711])
        self.assertEqual(report["findings"][0]["rule"], "blocking-copy")
        self.assertEqual(snapshot(), before)

    def test_it_is_read_as_of_its_last_commit_and_left_unchanged(self):
        for mode in "delete", "wal":
            with self.subTest(mode):
                self.assert_read_as_committed(self.killed(mode))

    def test_in_a_read_only_folder(self):
        self.scratch.chmod(0o755)
        cuwhy = shutil.copy(harness.CUWHY, self.scratch)
        for mode in "delete", "wal":
            folder = self.killed(mode)
            for path in list(folder.iterdir()):
                path.chmod(0o444)
                if path.name.endswith("-shm"):
                    path.unlink()
            folder.chmod(0o555)
            with self.subTest(mode):
                self.assert_read_as_committed(
                    folder, cuwhy, preexec_fn=lambda: os.getuid() or os.setuid(NOBODY))
            folder.chmod(0o755)


class UnreadableRanks(GateTest):
    def setUp(self):
        super().setUp()
        self.folder = self.scratch / "run"
        self.good = self.edited("blocking-copy-fixed", to="run/rank2.db")
        self.empty, self.cut = self.folder / "rank0.db", self.folder / "rank1.db"
        self.empty.touch()
        self.cut.write_bytes(self.good.read_bytes()[:5000])
        (self.folder / "notes.db").write_text("not meant as a trace")
        (self.folder / "empty.log").touch()

    def assert_listed(self, unreadable):
        self.assertEqual([each["path"] for each in unreadable], [str(self.empty), str(self.cut)])
        self.assertRegex(unreadable[0]["problem"], "empty")
        self.assertRegex(unreadable[1]["problem"], "corrupt")

    def test_report_names_them_and_judges_the_rest(self):
        broken = fixture("blocking-copy-broken")
        result = self.cuwhy("report", "--format", "json", self.folder, broken)
        self.assertEqual(result.returncode, 0)
        self.assertRegex(result.stderr, r"rank0\.db: .*empty.*\n.*rank1\.db: .*corrupt")
        report = json.loads(result.stdout)
        self.assert_listed(report["unreadable"])
        alone = json.loads(self.cuwhy("report", "--format", "json", self.good, broken).stdout)
        self.assertEqual({**report, "unreadable": [], "verdict": alone["verdict"]}, alone)
        self.assertIn("2 of 4 traces cannot be read", report["verdict"]["sentence"])
        self.assertIn(f"Left out {self.empty}: the file is empty",
                      self.cuwhy("report", self.folder).stdout)

    def test_with_nothing_readable_the_input_is_bad(self):
        self.good.unlink()
        for command in "report", "check", "export":
            result = self.cuwhy(command, self.folder)
            self.assertEqual((result.returncode, result.stdout), (2, ""))
            self.assertRegex(result.stderr, r"(?s)rank0\.db.*rank1\.db")

    def test_check_fails(self):
        self.check(0, self.good)
        self.assertIn(f"failed: {self.empty} is left out", self.check(1, self.folder))
        self.assertIn(f"note: {self.cut} is left out",
                      self.check(0, self.folder, "--allow-incomplete"))
        self.check(1, self.folder, "--write-baseline", self.scratch / "base")
        self.assertFalse((self.scratch / "base").exists())
        self.check(2, self.good, self.scratch / "misspelt.db", "--allow-incomplete")

    def test_diff_does_not_call_the_rest_faster(self):
        broken = fixture("blocking-copy-broken")
        self.assertIn("faster", self.cuwhy("diff", broken, self.good).stdout)
        text = self.cuwhy("diff", broken, self.folder).stdout
        self.assertIn(f"note: after: left out {self.empty}", text)
        self.assertRegex(text, r"real: +unknown")
        result = json.loads(self.cuwhy("diff", "--format", "json", broken, self.folder).stdout)
        self.assert_listed(result["after"]["unreadable"])
        self.assertEqual((result["after"]["complete"], result["real_gain_ns"]), (False, None))

    def test_export_writes_the_rest(self):
        result = self.cuwhy("export", self.folder)
        self.assertEqual((result.returncode, result.stdout),
                         (0, self.cuwhy("export", self.good).stdout))
        self.assertRegex(result.stderr, r"(?s)rank0\.db.*rank1\.db")


class ManyRanks(GateTest):
    def test_only_the_first_incomplete_traces_are_named(self):
        for rank in range(12):
            path = self.edited("good-pipeline-fixed", "UPDATE meta SET value = 'died' "
                               "WHERE key = 'state'", to=f"job/{rank}.db")
        result = subprocess.run([harness.CUWHY, "check", path.parent], capture_output=True,
                                text=True)
        self.assertEqual((result.returncode, result.stdout.count(".db is incomplete")), (1, 8))
        self.assertIn("12 traces in all are incomplete", result.stdout)


if __name__ == "__main__":
    harness.main()
