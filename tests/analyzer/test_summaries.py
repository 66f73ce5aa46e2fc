"""Summaries stand for their traces, and a damaged one is refused with its fault named."""

import json
import re
import resource
import shlex
import shutil
import subprocess

import harness
from applications import Script
from distributed import JobCase, simulate
from reporting import alter
from test_jobs import data_parallel, pipeline, rank_1, solver, training

BROKEN, FIXED = (harness.FIXTURES / f"blocking-copy-{form}.db" for form in ("broken", "fixed"))


def cuwhy(*arguments, **options):
    return subprocess.run([harness.CUWHY, *map(str, arguments)], capture_output=True,
                          encoding="utf-8", **options)


class SummaryCase(harness.TestCase):
    def output(self, *arguments, status=0):
        result = cuwhy(*arguments)
        self.assertEqual((result.returncode, result.stderr), (status, ""))
        return result.stdout

    def summary(self, trace=BROKEN, *options, name="a.summary"):
        self.assertEqual(self.output("summarize", trace, "-o", self.scratch / name, *options), "")
        return self.scratch / name

    def paths_in(self, *arguments):
        report = json.loads(self.output("report", "--format", "json", *arguments))
        return [trace["path"] for trace in report["traces"]]

    def assert_refused(self, reason, *arguments, **options):
        result = cuwhy(*arguments, **options)
        self.assertEqual((result.returncode, result.stdout), (2, ""), result.stderr)
        self.assertRegex(result.stderr, r"\Acuwhy: [^\n]+\n\Z")
        self.assertIn(reason, result.stderr)


class Equality(SummaryCase):
    def test_every_recording_in_every_form(self):
        self.output("summarize", harness.FIXTURES, "-o", self.scratch)
        for options in ["--all", "--streams"], ["--format", "json"]:
            self.assertTrue(self.output("report", *options, self.scratch)
                            == self.output("report", *options, harness.FIXTURES), options)

    def test_the_gate(self):
        traces = sorted(harness.FIXTURES.glob("*prefetch*.db")) + [BROKEN]
        self.output("summarize", "--whole", *traces, "-o", self.scratch)
        summaries = [next(self.scratch.glob(f"{trace.stem}.*")) for trace in traces]
        ours, theirs = (cuwhy("check", "--sarif", "-", *files) for files in (summaries, traces))
        self.assertIn("unordered-access", ours.stdout)
        self.assertEqual((ours.returncode, ours.stdout, ours.stderr),
                         (1, theirs.stdout, theirs.stderr))

    def test_one_process_with_its_picture(self):
        text = self.output("report", self.summary())
        self.assertIn("after the fix", text)
        self.assertEqual(text, self.output("report", BROKEN))

    def test_diff_of_summaries_and_of_one_with_a_trace(self):
        before, after = self.summary(), self.summary(FIXED, name="b.summary")
        for form in "text", "json":
            expected = self.output("diff", "--format", form, BROKEN, FIXED)
            self.assertEqual(self.output("diff", "--format", form, before, after), expected)
            self.assertEqual(self.output("diff", "--format", form, before, FIXED), expected)

    def test_a_mixture(self):
        self.assertEqual(self.output("report", FIXED, self.summary()),
                         self.output("report", FIXED, BROKEN))

    def test_a_profile_and_both_side_by_side(self):
        profile = shutil.copy(harness.SOURCE / "tests/import/profiles/train.json.gz", self.scratch)
        expected = self.output("report", profile)
        self.assertEqual(self.output("report", self.summary(profile)), expected)
        self.assertEqual(self.output("report", self.scratch), expected)

    def test_text_stays_text(self):
        trace = shutil.copy(BROKEN, self.scratch / "it's \033[2J 100%.db")
        alter(trace, "UPDATE frames SET function = CAST(x'27ff1b22' AS TEXT) WHERE file NOTNULL")
        options = "--mine", "'); --"
        self.assertEqual(self.output("report", *options, self.summary(trace, *options)),
                         self.output("report", *options, trace))


class Jobs(SummaryCase):
    save_job = JobCase.save_job

    def summarize(self, traces):
        self.output("summarize", traces, "-o", f"{traces}-summaries")
        return traces.with_name(f"{traces.name}-summaries")

    def test_a_job_is_judged_as_from_its_traces(self):
        for program, options, rule in [(data_parallel, dict(sleeps=rank_1), "straggler"),
                                       (data_parallel, {}, "exposed-communication"),
                                       (pipeline, dict(sleeps=rank_1), "straggler"),
                                       (solver, dict(sleeps=rank_1), "straggler"),
                                       (training, dict(batches=7), "stuck")]:
            with self.subTest(program.__name__, **options):
                traces = self.save_job(simulate(program, 4, **options),
                                       lambda _: {"state": "died", "end_ns": 10**11})
                summaries = self.summarize(traces)
                for form in ["--format", "json"], ["--all"]:
                    expected = self.output("report", *form, traces)
                    self.assertEqual(self.output("report", *form, summaries), expected)
                self.assertIn(f"[{rule}]", expected)

    def test_faults_in_a_course(self):
        whole = self.summarize(self.save_job(simulate(data_parallel, 2)))
        rows = "(SELECT count(*) FROM [process.course.{}])".format
        for table, change, reason in [
                ("entries", f"[group] = {rows('groups')}", "`course.groups` has"),
                ("entries", f"stop = {rows('stops')} + 1", "`course.stops` has"),
                ("stops", f"step = {rows('steps')} - 1", "after the last step"),
                ("stops", "[end] = start - 1", "ends before it starts"),
                ("stops", "exposure = 'sun'", "none of the names"),
                ("links", f"[to] = {rows('stops')} + 2", "`course.stops` has"),
                ("links", "fix = 99", "`findings` has"),
                ("links", "length = 1 << 58", "centuries"),
                ("efforts", f"activity = {rows('activities')}", "`course.activities` has"),
                ("efforts", "link = _row % 2", "not in the order")]:
            with self.subTest(change):
                path = shutil.copy(next(whole.iterdir()), self.scratch / "a.summary")
                alter(path, f"UPDATE [process.course.{table}] SET {change}")
                self.assert_refused(reason, "report", path)


class Files(SummaryCase):
    def rank(self, host):
        (self.scratch / host).mkdir()
        trace = shutil.copy(BROKEN, self.scratch / host / "trace.db")
        alter(trace, f"INSERT OR REPLACE INTO meta VALUES ('host', '{host}')")
        return trace

    def test_a_trace_beside_its_summary_counts_once_even_if_renamed(self):
        trace = self.rank("node1")
        self.output("summarize", trace, "-o", trace.parent)
        renamed = trace.rename(trace.parent / "z.db")
        self.assertEqual(self.paths_in(trace.parent), [str(renamed)])
        self.output("export", trace.parent)

    def test_two_summaries_of_one_process_count_once(self):
        self.summary(), self.summary(name="b.summary"), self.summary(FIXED, name="c.summary")
        self.assertEqual(self.paths_in(self.scratch), [str(BROKEN), str(FIXED)])

    def test_nodes_share_a_new_folder_despite_equal_names_and_pids(self):
        shared = self.scratch / "new" / "folder"
        traces = [self.rank("node1"), self.rank("node2")]
        for trace in traces * 2:
            self.output("summarize", trace, "-o", shared)
        self.assertEqual(len(list(shared.iterdir())), 2)
        self.assertCountEqual(self.paths_in(shared), map(str, traces))

    def test_an_unreadable_trace_is_named_and_the_others_are_summarized(self):
        (self.scratch / "lost.db").touch()
        self.assert_refused("lost.db: the file is empty", "summarize", self.scratch / "lost.db",
                            BROKEN, "-o", self.scratch / "out")
        self.assertEqual(self.paths_in(self.scratch / "out"), [str(BROKEN)])

    def test_a_damaged_summary_is_named_and_the_others_are_reported(self):
        whole = self.summary().read_bytes()
        self.summary(FIXED, name="b.summary")
        for length in 0, 50, len(whole) // 2:
            (self.scratch / "a.summary").write_bytes(whole[:length])
            result = cuwhy("report", "--format", "json", self.scratch)
            self.assertRegex(result.stderr, r"\Acuwhy: .*/a\.summary: .*(empty|corrupt).*\n\Z")
            self.assertEqual(len(json.loads(result.stdout)["traces"]), 1)

    def test_only_a_summary_is_replaced(self):
        trace = self.rank("node1")
        before = trace.read_bytes()
        self.assert_refused("is not a summary", "summarize", trace, "-o", trace)
        self.assertEqual(trace.read_bytes(), before)
        self.summary()
        self.assertEqual(self.paths_in(self.summary(FIXED)), [str(FIXED)])

    def test_a_full_disk_leaves_the_old_summary_and_no_draft(self):
        old = self.summary()
        self.assert_refused(
            "cannot write", "summarize", FIXED, "-o", old,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
        self.assertEqual(list(self.scratch.iterdir()), [old])
        self.assertEqual(self.paths_in(old), [str(BROKEN)])

    def test_bad_usage(self):
        self.assert_refused("needs a folder", "summarize", BROKEN, FIXED, "-o", self.summary())
        self.assert_refused("is a summary already", "summarize", self.summary())
        self.assert_refused("cannot write summaries", "summarize", BROKEN, "-o", "/proc/x/")
        self.assert_refused("is a database", "summarize", BROKEN, "-o", "-")
        self.assert_refused("holds no calls and no timeline", "export", self.summary())


class Options(SummaryCase):
    def script(self):
        p = Script()
        stream, data = p.stream(), p.buffer()
        p.memset(data, stream)
        p.work(500)
        for _ in range(30):
            with p.nvtx("step"):
                p.launch(stream, 2, data)
                p.sync()
        return p.save(self.scratch / "script.db")

    def test_options_are_fixed_when_it_is_made(self):
        trace = self.script()
        for options in ["--range step", "--from 0.52s", "--to 530ms", "--whole", "--mine x",
                        "--library *train*"]:
            with self.subTest(options):
                self.assert_refused(f"made without {options.split()[0]}",
                                    "report", *options.split(), self.summary(trace))
                made = self.summary(trace, *options.split())
                expected = self.output("report", *options.split(), trace)
                self.assertEqual(self.output("report", *options.split(), made), expected)
                self.assertEqual(self.output("report", made), expected)

    def test_other_values_are_refused(self):
        self.assert_refused("made with --from 0.52s, not with --from 0.520000001s", "report",
                            "--from", "520.000001ms", self.summary(self.script(), "--from", "0.52"))

    def test_more_rows_are_refused_only_if_the_trace_was_abridged(self):
        p = Script()
        stream = p.stream()
        for _ in range(6000):
            p.launch(stream, 0.1)
            p.sync()
        trace = p.save(self.scratch / "long.db")
        self.output("report", "--max-rows", 50000, self.summary(trace))
        self.assert_refused("made with --max-rows 10000, not", "report", "--max-rows", 50000,
                            self.summary(trace, "--max-rows", 10000))

    def test_the_gate_needs_the_start_up_too(self):
        trace = self.script()
        self.assert_refused("summarize it with --whole", "check", self.summary(trace))
        self.assertEqual(self.output("check", self.summary(trace, "--whole")),
                         self.output("check", trace))

    def test_a_missing_range_is_mentioned(self):
        result = cuwhy("summarize", "--range", "absent", BROKEN, "-o", self.scratch)
        self.assertIn("no NVTX range named absent", result.stderr)


class Damage(SummaryCase):
    def edited(self, script):
        path = self.summary()
        alter(path, script)
        return path

    def test_each_kind_of_fault(self):
        findings = "UPDATE [process.findings] SET "
        for script, reason in [
                ("PRAGMA user_version = 99", "has format 99"),
                ("DELETE FROM process", "holds no process"),
                ("DELETE FROM meta", "which options"),
                ("UPDATE process SET span = -1", "`span` in row 1 of `process` is out of range"),
                ("UPDATE process SET span = 1 << 62", "`span` in row 1 of `process` is out of"),
                ("UPDATE process SET span = 'long'", "has the wrong type"),
                ("UPDATE process SET complete = 2", "`complete` in row 1 of `process` is out of"),
                ("UPDATE process SET gpu_work = NULL", "only some of the span"),
                ("UPDATE process SET [steps.mean] = 1 << 50, [steps.count] = 1 << 20", "years"),
                (findings + "message = NULL", "`message` in row 1 of `process.findings` is miss"),
                (findings + "severity = 'fatal'", "none of the names"),
                (findings + "severity = 1", "has the wrong type"),
                (findings + "place_hash = 65536", "out of range"),
                (findings + "step_share = 1e300", "out of range"),
                (findings + "rule = char(27)", "impossible name"),
                ("UPDATE [process.findings.sites] SET line = 1 << 40", "out of range"),
                ("UPDATE [process.findings.picture.before] SET length = 33", "out of range"),
                ("DELETE FROM [process.findings.sites]", "has no site"),
                ("INSERT INTO [process.findings.needs] VALUES (99, 1, 77)", "`process.findings.ne"),
                ("INSERT INTO [process.caveats] VALUES (99, 7, '')", "belongs to nothing"),
                ("INSERT INTO [process.course.steps] VALUES (98, 1, 9), (99, 1, 5)", "order"),
                ("ALTER TABLE process ADD COLUMN novelty", "column `novelty` that this cuwhy"),
                ("CREATE TABLE novelty (x)", "table `novelty` that this cuwhy")]:
            with self.subTest(script):
                self.assert_refused(reason, "report", self.edited(script))

    def test_an_index_must_lie_within_its_list(self):
        needs = ("DELETE FROM [process.findings.needs]; INSERT INTO [process.findings.needs] "
                 "SELECT 1, 1, count(*) - {} FROM [process.findings]")
        self.output("report", self.edited(needs.format(1)))
        self.assert_refused("and `findings` has", "report", self.edited(needs.format(0)))

    def test_what_an_older_summary_lacks_is_unknown_or_empty(self):
        path = self.edited("DROP TABLE [process.devices]; DROP TABLE [process.top_kernels];"
                           "DROP TABLE [process.top_kernels.site.via];"
                           "ALTER TABLE process RENAME TO newer;")
        columns = re.findall(r"\[[^]]*]", path.read_bytes().split(b'"newer" (')[1]
                             .split(b")")[0].decode())
        kept = [name for name in columns if name not in ("[total_gain]", "[calls]", "[host]")]
        alter(path, f"CREATE TABLE process AS SELECT _row, _of, {', '.join(kept)} FROM newer;"
                    "DROP TABLE newer")
        [trace] = json.loads(self.output("report", "--format", "json", path))["traces"]
        self.assertEqual([trace[key] for key in ("total_gain_ns", "calls", "host", "devices")],
                         [None, 0, None, []])
        self.assertGreater(trace["span_ns"], 0)


class Fields(harness.TestCase):
    def compile_with(self, header, old, new):
        """Compiles the table of fields against a changed copy of one header."""
        text = (harness.SOURCE / "analyzer" / "result" / header).read_text()
        self.assertIn(old, text)
        (self.scratch / "result").mkdir(exist_ok=True)
        (self.scratch / "result" / header).write_text(text.replace(old, new, 1))
        compiler = re.search(r"(?m)^CC = (.*)", (harness.BUILD / "Makefile").read_text())[1]
        folders = self.scratch, *(harness.SOURCE / name for name in ("analyzer", "include", "src"))
        return subprocess.run(
            [*shlex.split(compiler), "-fsyntax-only", "-D_GNU_SOURCE",
             *(f"-I{folder}" for folder in folders),
             harness.SOURCE / "analyzer" / "result" / "summary" / "fields.c"],
            capture_output=True, text=True)

    def test_a_member_or_a_value_without_a_row_fails_the_build(self):
        flag, cell = "bool may_use_mps;", "CELL_COPY,"
        self.assertEqual(self.compile_with("result.h", flag, flag).stderr, "")
        # The new flag takes what was padding, so no size or offset changes.
        for old, new in (flag, flag + "bool forgotten;"), (cell, cell + "CELL_FORGOTTEN,"):
            result = self.compile_with("result.h", old, new)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn("fields.def", result.stderr)


if __name__ == "__main__":
    harness.main()
