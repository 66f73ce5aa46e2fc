"""Profiles and folders of them, given to the commands as they are."""

import gzip
import json
import os
import shutil
import sys

import harness
from import_support import PROFILES, ImportCase, cuwhy, select, unpacked

REPORT_MARK = b"NVIDIA Tegra Profiler Report 1.\n"

# Its "reports" are exports behind the mark of a real report.
NSYS = f"""#!{sys.executable}
import pathlib, sys
assert sys.argv[1] == "export" and {{"--type=sqlite", "--include-json=true"}} <= set(sys.argv)
export = pathlib.Path(sys.argv[-1]).read_bytes()[{len(REPORT_MARK)}:]
print("Processing")
if not export:
    sys.exit("Exportation error: Version of the report\\nis too new.")
with open(sys.argv[sys.argv.index("--output") + 1], "xb") as file:
    file.write(export)
"""


def rank_profile(rank):
    profile = json.loads(unpacked("streams.json"))
    profile["baseTimeNanoseconds"] += rank
    return json.dumps({"distributedInfo": {"rank": rank}, **profile}).encode()


class DirectCase(ImportCase):
    def setUp(self):
        super().setUp()
        for folder in "bin", "tmp", "run":
            (self.scratch / folder).mkdir()

    def tearDown(self):
        self.assertEqual(list((self.scratch / "tmp").iterdir()), [])
        self.assertEqual(list(self.scratch.rglob(".cuwhy*")), [])

    def command(self, *arguments, status=0):
        environment = {**os.environ, "PATH": str(self.scratch / "bin"),
                       "TMPDIR": str(self.scratch / "tmp")}
        result = cuwhy(*arguments, cwd=self.scratch, env=environment, text=True)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result

    def report(self, *paths):
        return json.loads(self.command("report", "--format", "json", *paths).stdout)

    def paths(self, *paths):
        report = self.report(*paths)
        return [[each["path"] for each in report[key]] for key in ("traces", "unreadable")]

    def install_nsys(self):
        self.file(NSYS.encode(), "bin/nsys").chmod(0o755)


class Commands(DirectCase):
    def test_a_profile_gives_what_its_import_does(self):
        self.install_nsys()
        export = unpacked("pageable-copy.sqlite")
        for name, content in (("a.json", unpacked("streams.json")), ("a.sqlite", export),
                              ("a.json.gz", (PROFILES / "train.json.gz").read_bytes()),
                              ("a.sqlite.gz", gzip.compress(export)),
                              ("-%p.nsys-rep", REPORT_MARK + export)):
            self.file(content, name)
            self.command("import", "-o", "a.db", f"./{name}")
            for arguments, status in ((["report", "--format", "json"], 0), (["export"], 0),
                                      (["check", "--fail-on", "note"], 1), (["diff", "a.db"], 0)):
                with self.subTest(name=name, command=arguments[0]):
                    expected = self.command(*arguments, "a.db", status=status).stdout
                    self.assertEqual(self.command(*arguments, f"./{name}", status=status).stdout,
                                     expected.replace("a.db", f"./{name}"))

    def test_a_report_needs_nsys(self):
        self.file(REPORT_MARK, "app.nsys-rep")
        self.assertRegex(self.command("report", "app.nsys-rep", status=2).stderr,
                         r"\Acuwhy: app\.nsys-rep: only nsys .* not on the PATH.*\n\Z")
        self.install_nsys()
        result = self.command("report", "app.nsys-rep", status=2)
        self.assertRegex(result.stderr, r"\Acuwhy: app\.nsys-rep: .*report is too new.*\n\Z")
        self.assertEqual(result.stdout, "")

    def test_another_kind_of_device_is_refused(self):
        for prefix, device in (b"hip", "an AMD GPU"), (b"musa", "another kind of device"):
            profile = unpacked("streams.json").replace(b'"name": "cuda', b'"name": "' + prefix)
            self.file(profile.replace(b'"name": "cu', b'"name": "' + prefix), "a.json")
            for command in "check", "import":
                self.assertIn(device, self.command(command, "a.json", status=2).stderr)

    def test_no_output_replaces_a_profile(self):
        profile = self.file(rank_profile(0), "run/rank0.json")
        for arguments in ("report", "-o"), ("export", "-o"), ("check", "--sarif"):
            self.assertIn("will not overwrite",
                          self.command(*arguments, profile, "run", status=2).stderr)
        self.assertEqual(profile.read_bytes(), rank_profile(0))
        for _ in range(2):
            self.command("export", "run", "-o", "run/perfetto.json")


class Folders(DirectCase):
    def setUp(self):
        super().setUp()
        self.ranks = ["run/rank2.json", "run/rank10.json.gz"]
        self.file(rank_profile(2), self.ranks[0])
        self.file(gzip.compress(rank_profile(10)), self.ranks[1])

    def test_other_files_are_passed_over(self):
        self.command("export", "run", "-o", "run/rank3.json")
        self.command("report", "run", "-o", "run/report.json")
        for name, content in (("config.json", b'{"schemaVersion": 1}'), ("cut.json", b'{"a": ['),
                              ("empty.json", b""), ("._rank2.pt.trace.json", b"\0\5\26\7"),
                              ("other.json", b'{"traceEvents": [{"cat": "FEE"}]}'),
                              ("log.gz", gzip.compress(b"text")[:-9])):
            self.file(content, f"run/{name}")
        select(self.scratch / "run/runs.sqlite", "CREATE TABLE runs (id)")
        os.mkfifo(self.scratch / "run/rank4.json")
        self.assertEqual(self.paths("run"), [self.ranks, []])
        self.assertEqual([each["rank"] for each in self.report("run")["traces"]], [2, 10])

    def test_a_damaged_rank_is_named(self):
        damaged = {"run/a.pt.trace.json": b"", "run/rank3.json": b"",
                   "run/rank4.json": rank_profile(4)[:-99],
                   "run/rank5.json.gz": gzip.compress(rank_profile(5))[:99]}
        for name, content in damaged.items():
            self.file(content, name)
        self.assertEqual(self.paths("run"), [self.ranks, list(damaged)])
        self.assertIn("rank3.json is left out",
                      self.command("check", "--fail-on", "error", "run", status=1).stdout)

    def test_a_process_counts_once(self):
        self.command("import", "run", "-o", "run")
        (self.scratch / "run/rank2.db").rename(self.scratch / "run/renamed.db")
        self.file(gzip.compress(rank_profile(2)), "run/rank2.json.gz")
        self.assertEqual(self.paths("run"), [self.ranks, []])
        (self.scratch / self.ranks[1]).unlink()
        self.assertEqual(self.paths("run"), [[self.ranks[0], "run/rank10.db"], []])

    def test_an_export_stands_in_for_its_report_without_nsys(self):
        export = unpacked("lazy-load.sqlite")
        self.file(export, "run/app.sqlite")
        self.file(REPORT_MARK + export, "run/app.nsys-rep")
        self.file(REPORT_MARK + unpacked("pageable-copy.sqlite"), "run/b.nsys-rep")
        self.assertEqual(self.paths("run"), [["run/app.sqlite", *self.ranks], ["run/b.nsys-rep"]])
        self.install_nsys()
        self.assertEqual(self.paths("run"),
                         [["run/app.nsys-rep", "run/b.nsys-rep", *self.ranks], []])

    def test_recordings_are_not_mixed_with_profiles(self):
        shutil.copyfile(harness.FIXTURES / "host-wait-broken.db", self.scratch / "run/app.db")
        self.assertEqual(self.paths("run"), [["run/app.db"], []])
        self.assertEqual(self.command("import", "run").stdout.count("wrote rank"), 2)


class Importing(DirectCase):
    def setUp(self):
        super().setUp()
        for rank in 0, 1:
            (self.scratch / f"run/r{rank}").mkdir()
            self.file(rank_profile(rank), f"run/r{rank}/trace.json")

    def ranks_in(self, folder):
        return {path.name: select(path, "SELECT value FROM meta WHERE key = 'rank'")[0][0]
                for path in (self.scratch / folder).iterdir()}

    def test_like_names_take_in_their_folders(self):
        self.command("import", "./run/r0/trace.json", "run/r1", "-o", "new/traces")
        self.assertEqual(self.ranks_in("new/traces"), {"r0-trace.db": 0, "r1-trace.db": 1})

    def test_another_profiles_trace_is_kept_unless_it_is_named(self):
        self.assertNotIn("in place", self.command("import", "run/r0", "-o", "out").stdout)
        self.assertIn("in place", self.command("import", "run/r0/trace.json", "-o", "out").stdout)
        self.assertRegex(self.command("import", "run/r1/trace.json", "-o", "out/", status=2).stderr,
                         "will not overwrite out/trace.db: it is the trace of .*r0/trace.json")
        self.assertEqual(self.ranks_in("out"), {"trace.db": 0})
        self.assertIn("in place",
                      self.command("import", "run/r1/trace.json", "-o", "out/trace.db").stdout)
        self.assertEqual(self.ranks_in("out"), {"trace.db": 1})

    def test_a_bad_file_spares_the_others_and_makes_no_folder(self):
        self.file(b"", "bad.json")
        self.command("import", "bad.json", "-o", "out/deep/", status=2)
        self.assertFalse((self.scratch / "out").exists())
        self.assertIn("bad.json: the file is empty",
                      self.command("import", "bad.json", "run/r1", "-o", "out", status=2).stderr)
        self.assertEqual(self.ranks_in("out"), {"trace.db": 1})


if __name__ == "__main__":
    harness.main()
