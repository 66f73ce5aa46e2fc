"""Fix files: `cuwhy try --save` and `cuwhy run --apply`."""

import contextlib
import os
import re
import shutil
import sqlite3
import subprocess

import harness
from cli_support import FAULTY_DRIVER
from try_support import TryTest

SHOW = "sh", "-c", 'echo "$LD_PRELOAD"; echo "$CUDA_MODULE_LOADING"; cat "${CUWHY_PLAN:-/dev/null}"'
TWO = "host-wait-broken", "default-stream-broken"


class FixFiles(TryTest):
    def setUp(self):
        super().setUp()
        self.binary = self.scratch / "my app #1"
        self.binary.write_text("code")
        self.fixes = self.scratch / "app.fixes"

    def save(self, script="", traces=("implicit-sync-broken",)):
        moved = (f"UPDATE modules SET path = '{self.binary}', build_id = NULL "
                 "WHERE path NOT LIKE '%.so%'")
        self.tried(script, [self.fixture(name, moved) for name in traces], ["--save", self.fixes])
        return self.fixes.read_text()

    def applied(self, *options):
        self.result = self.cuwhy("run", "--apply", self.fixes, *options, *SHOW)
        self.assertEqual(self.result.returncode, 0, self.result.stderr)
        self.assertEqual(list(self.temporary.iterdir()), [])
        self.preloaded, self.loading, *plan = self.result.stdout.splitlines()
        return [line.split("\t") for line in plan]

    def test_the_plan_is_the_one_that_was_proven(self):
        self.assertRegex(self.save(), r"(?s)\Acuwhy-fixes 1\n.*# implicit-sync at implicit-sync.cu:"
                                      r"\d+\n# gained 40 ±\d ms\nfix implicit-sync-")
        self.assertEqual(self.applied("--no-trace"), self.runs()[-1]["plan"])
        self.assertRegex(self.preloaded, r"^[^:]*/libcuwhy-apply\.so$")
        self.assertEqual(self.result.stderr, "")
        self.applied()
        self.assertRegex(self.preloaded, r"^[^:]*/libcuwhy-apply\.so:[^:]*/libcuwhy\.so$")

    def test_sizes_count_only_if_the_user_says_that_they_are_the_same(self):
        text = self.save(traces=["pageable-upload-broken"])
        self.assertIn("same-sizes", self.result.stderr)
        self.assertEqual({fields[4] for fields in self.applied("--no-trace")
                          if fields[0] == "argument"} - {"0"}, set())
        self.fixes.write_text(text.replace("# same-sizes", "same-sizes"))
        self.assertEqual(self.applied("--no-trace"), self.runs()[-1]["plan"])

    def test_a_file_that_is_replaced_by_an_older_one_during_the_trials(self):
        self.fixes.write_text("precious")
        script = (f"if run == 8:\n  import time; time.sleep(1.1); path = {str(self.binary)!r}\n"
                  "  open(path, 'w').write('other'); os.utime(path, (1, 1))")
        self.assertEqual(self.save(script), "precious")
        self.assertIn("changed during the trials", self.result.stderr)

    def test_a_setting_is_in_the_environment_and_the_plan(self):
        self.save("span_ms = 50 if 'CUDA_MODULE_LOADING' in os.environ else 90",
                  ["lazy-load-broken"])
        self.assertEqual((self.applied("--no-trace"), self.loading),
                         ([["setting", "CUDA_MODULE_LOADING", "EAGER"]], "EAGER"))

    def test_the_file_of_release_0_2_0(self):
        """Only its program is replaced, by one with the same build id."""
        text = (harness.SOURCE / "tests/released/0.2.0/cuwhy.fixes").read_text()
        build_id, path = re.search(r"build-id=(\w+) (.*)", text).groups()
        subprocess.run(["gcc", "-xc", "-", f"-Wl,--build-id=0x{build_id}", "-o", self.binary],
                       input=b"int main(void) { return 0; }", check=True)
        self.fixes.write_text(text.replace(path, str(self.binary)))
        self.assertEqual([fields[0] for fields in self.applied("--no-trace")],
                         ["pin", "async", "defer-free", "reuse"])
        self.assertEqual(self.result.stderr, "")

    def test_a_stale_fix_is_skipped_with_one_line(self):
        self.save()
        self.binary.write_text("other code")
        self.assertEqual((self.applied("--no-trace"), self.preloaded), ([], ""))
        self.assertRegex(self.result.stderr, r"\Acuwhy: skipping the fix impl.* has changed\n\Z")

    def test_nothing_proven_leaves_the_file(self):
        self.fixes.write_text("precious")
        self.assertEqual(self.save("digest = len(actions)"), "precious")
        self.assertIn("no proven fix", self.result.stderr)

    def test_sets_of_fixes(self):
        for script, names, count in [
                ("span_ms = 100 - 20 * len(actions)", ["default-stream", "host-wait"], "2 fixes"),
                ("digest = len(actions) > 1; span_ms -= 9 * ('move' in actions)",
                 ["default-stream"], "1 fix"),
                ("span_ms = 100 if actions == {'move'} else span_ms", ["host-wait"], "1 fix"),
                ("span_ms = 50 if len(actions) > 1 else 100", ["together"], "2 fixes")]:
            with self.subTest(script):
                saved = re.findall(r"(?m)^fix (\S+?)(?:-[0-9a-f]{10})?$", self.save(script, TWO))
                self.assertEqual(sorted(saved), names)
                self.assertIn(f"saved {count};", self.result.stderr)

    def test_fixes_that_need_each_other_are_counted_as_in_the_verdict(self):
        self.save(traces=["hidden-pair-broken"])
        self.assertIn("saved 2 fixes;", self.result.stderr)

    def test_files_as_editors_save_them(self):
        text = self.save()
        plan = self.applied("--no-trace")
        for changed in [text.replace("\n", "\r\n"), "\ufeff" + text, text.replace("\n", " \t\n"),
                        text.replace("\n  ", "\n\t").replace(" f1", "\tf1"), text.rstrip(),
                        text.replace("\nfix kernels", "\n\nfix kernels # mine")]:
            self.fixes.write_bytes(changed.encode())
            self.assertEqual(self.applied("--no-trace"), plan)

    def test_a_bad_file_is_refused_before_the_program_starts(self):
        head = "cuwhy-fixes 1\nfix a\nfile f digest=00 /a\n"
        for text, reason in [("", ":1: this is no fix file"), ("cuwhy-fixes 2", ":1: this cuwhy"),
                             ("cuwhy-fixes 1\npin f+1", ":2: expected 'fix NAME'"),
                             (head + "\npinn f+1", ":5: unknown word pinn"),
                             (head + "delay f+1", ":4: unknown word"),
                             (head + "pin", ":4: pin needs"),
                             (head + "pin g+1", ":4: no 'file' line"),
                             (head + "pin f+-1", ":4: f+-1 is no place"),
                             (head + "pin f:1 f:2 f:3", ":4: f:3 is one word too many"),
                             (head + "file g 00 /b", ":4: 00 is no stamp"),
                             (head + "set LD_PRELOAD x", ":4: a fix cannot set"),
                             (head + "argument k 0 x 0", ":4: expected 'argument"),
                             ("c\0u\0", "UTF-16")]:
            with self.subTest(text):
                self.fixes.write_text(text)
                self.assert_refused(self.cuwhy("run", "--apply", self.fixes, "echo", "ran"), reason)
        self.assert_refused(self.cuwhy("run", "--apply", "absent", "echo"), "cannot read absent")
        self.assert_refused(self.cuwhy("run", "--no-trace", "echo"), "needs --apply")
        self.assert_refused(self.cuwhy("run", "--apply", "f", "--watch-host", "echo"), "cannot go")
        self.assertEqual(list(self.temporary.iterdir()), [])


class OnTheStandIn(TryTest):
    """With the real libraries, and a program whose frames are real."""

    def setUp(self):
        super().setUp()
        standin = harness.BUILD / "tests" / "standin"
        self.program = harness.CUWHY
        self.environment["CUWHY_CUPTI"] = str(standin / "libcupti.so")
        self.environment["LD_LIBRARY_PATH"] = os.pathsep.join(
            filter(None, [str(standin), os.environ.get("LD_LIBRARY_PATH")]))

    def calls(self, program, *options):
        """The API and the frame of each call that the scenario's function made."""
        self.result = self.cuwhy("run", "--no-report", "--no-warnings", "-o", "t.db", *options,
                                 harness.BUILD / "tests" / "tracer" / program, "pipeline")
        self.assertEqual(self.result.returncode, 0, self.result.stderr)
        with contextlib.closing(sqlite3.connect(self.scratch / "t.db")) as trace:
            return trace.execute("""SELECT api, line, path, build_id, offset FROM calls
                JOIN stack_frames USING (stack) JOIN modules ON path = module
                WHERE file LIKE '%/calls.c' AND function = 'pipeline'""").fetchall()

    def test_the_trace_shows_what_the_driver_got(self):
        for program in "runtime13", "static":
            [(_, line, path, build_id, offset)] = [call for call in self.calls(program)
                                                   if call[0] == "cudaStreamSynchronize"]
            for stamp, is_stale in (build_id, False), ("00", True):
                (self.scratch / "f").write_text(
                    f"cuwhy-fixes 1\nfix a\nfile f build-id={stamp} {path}\nsleep f+{offset}")
                calls = self.calls(program, "--apply", "f")
                self.assertEqual("has changed" in self.result.stderr, is_stale)
                # A wait sleeps on an event of the library's.
                self.assertEqual({call[1] for call in calls if "Event" in call[0]},
                                 set() if is_stale else {line})
                self.assertEqual({call[0].startswith("cuda") for call in calls}, {is_stale})
                self.assertIn("LaunchKernel", " ".join(call[0] for call in calls))

    def test_a_touch_is_named_by_its_source_line(self):
        _, line, path, _, offset = self.calls("static")[-1]
        touch = f"touch\t5\t1\tm/usr/lib/libc.so.6\t9\tm{path}\t{offset}"
        self.install("other")
        shutil.copy(FAULTY_DRIVER, self.scratch / "other/lib/cuwhy/libcuwhy-apply.so")
        self.assertIn(f" at calls.c:{line},", self.trial(f"lines = [{touch!r}]")["reason"])


if __name__ == "__main__":
    harness.main()
