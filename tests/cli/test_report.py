"""Where `cuwhy report` writes, and what it refuses to destroy."""

import json
import os
import resource

import harness
from cli_support import CliTest, make_trace


class Report(CliTest):
    def setUp(self):
        super().setUp()
        self.trace = make_trace(self.scratch / "app.db")
        self.output = self.scratch / "report.txt"

    def test_json_lists_every_trace(self):
        other = make_trace(self.scratch / "other.db", pid=12)
        result = self.cuwhy("report", self.trace, "--format", "json", other)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual({each["pid"] for each in json.loads(result.stdout)["traces"]}, {4711, 12})

    def test_a_file_that_is_reached_twice_counts_once(self):
        (self.scratch / "latest.db").symlink_to(self.trace)
        for paths in [(self.trace, self.trace), (self.scratch, self.trace), (self.scratch,)]:
            result = self.cuwhy("report", "--format", "json", *paths)
            self.assertEqual([each["pid"] for each in json.loads(result.stdout)["traces"]], [4711])

    def test_a_file_gets_what_stdout_would(self):
        expected = self.cuwhy("report", self.trace).stdout
        self.assertTrue(expected)
        result = self.cuwhy("report", self.trace, "-o", self.output)
        self.assertEqual((result.returncode, result.stdout), (0, ""))
        self.assertEqual(self.output.read_text(), expected)
        for name in "-", "/dev/stdout":
            self.assertEqual(self.cuwhy("report", self.trace, "-o", name).stdout, expected)

    def test_replacing_keeps_links_and_modes(self):
        self.output.write_text("old")
        self.output.chmod(0o640)
        link = self.scratch / "link"
        link.symlink_to(self.output)
        self.assertEqual(self.cuwhy("report", self.trace, "-o", link).returncode, 0)
        self.assertTrue(link.is_symlink())
        self.assertNotEqual(self.output.read_text(), "old")
        self.assertEqual(self.output.stat().st_mode & 0o777, 0o640)

    def test_a_failed_report_keeps_the_old_file(self):
        self.output.write_text("old")
        self.assert_refused(self.cuwhy("report", "absent.db", "-o", self.output), "absent.db")
        self.assertEqual(self.output.read_text(), "old")

    def test_a_failed_write_keeps_the_old_file(self):
        self.output.write_text("old")
        before = set(os.listdir(self.scratch))
        result = self.cuwhy("report", self.trace, "-o", self.output,
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8)))
        self.assert_refused(result, "cannot write")
        self.assertEqual(self.output.read_text(), "old")
        self.assertEqual(set(os.listdir(self.scratch)), before)

    def test_traces_are_never_overwritten(self):
        other = make_trace(self.scratch / "other.db")
        link = self.scratch / "link"
        link.symlink_to(self.trace)
        log = self.scratch / "other.db-wal"
        log.write_text("log")
        for target in self.trace, other, link, log:
            with self.subTest(target.name):
                before = target.read_bytes()
                self.assert_refused(self.cuwhy("report", self.trace, "-o", target), "overwrite")
                self.assertEqual(target.read_bytes(), before)

    def test_write_errors_are_reported(self):
        self.assert_refused(self.cuwhy("report", self.trace, "-o", "absent/r"), "No such file")
        self.assert_refused(self.cuwhy("report", self.trace, "-o", "."), "Is a directory")
        with open("/dev/full", "w") as full:
            self.assert_refused(self.cuwhy("report", self.trace, stdout=full), "No space")

    def test_a_files_name_chooses_the_format_unless_one_is_given(self):
        for name, given, form in [("r.json", [], "json"), ("r.html", [], "html"),
                                  ("r.json.txt", [], "text"),
                                  ("r.html", ["--format", "text"], "text")]:
            self.cuwhy("report", self.trace, "-o", name, *given)
            self.assertEqual((self.scratch / name).read_text(),
                             self.cuwhy("report", self.trace, "--format", form).stdout)


if __name__ == "__main__":
    harness.main()
