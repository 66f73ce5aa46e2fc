#!/usr/bin/env python3
"""The library changes only what its plan names, and lives with other tools."""

import os
import re
import shlex
import subprocess
import sys

import applying
import harness
from applying import APPLY, BUILT, HERE, ROUTES

SCENARIOS = "pageable-download", "legacy-work", "device-frees", "waits", "downloads"
# What the library may ask of the driver without changing the program's work.
HARMLESS = re.compile("cu(GetProcAddress|CtxGet|CtxSetCurrent|Pointer|Device|StreamGet|StreamIs)")


def work_of(run):
    return [call for call in run.calls() if not HARMLESS.match(call[0])]


class Plans(applying.TestCase):
    def test_without_a_plan_the_driver_gets_the_same_calls(self):
        for route in (*ROUTES, "per-thread"):
            run = self.run_with([applying.program_for(route), route, "waits"], None)
            self.assertEqual(work_of(run), work_of(self.plain("waits", route)))
            self.assertEqual((run.outcomes, run.errors), ([], ""))

    def test_an_empty_plan_adds_only_a_wait_at_the_exit(self):
        for route in ROUTES:
            for scenario in SCENARIOS:
                run = self.apply(scenario, {}, route, more=[])
                self.assertEqual(len(run.rows("span")), 1)
                del run.log[run.log.index("done"):]
                self.assertEqual(work_of(run), work_of(self.plain(scenario, route)))

    def test_a_run_that_is_not_measured_ends_with_the_same_wait(self):
        plan = self.scratch / "plan"
        plan.write_text("\n".join(self.plan("waits", {"blamed": "drop-wait"})))
        run = applying.Run([BUILT / "loading", "look-up", "waits"],
                           [*applying.sanitizer_runtimes(APPLY), APPLY], CUWHY_PLAN=plan)
        del run.log[:run.log.index("done")]
        self.assertEqual(run.count("cuCtxSynchronize"), 1)

    def test_a_site_in_another_build_is_left_alone(self):
        plan = [re.sub(r"\tb\w+", "\tb" + "ab" * 20, line)
                for line in self.plan("waits", {"blamed": "drop-wait"})]
        run = self.run_with([BUILT / "loading", "look-up", "waits"], plan)
        self.assertTrue(all(run.waited("blamed")))

    def test_a_module_may_be_named_by_its_path(self):
        plan = [re.sub(r"\tb\w+", f"\tm{BUILT / 'loading'}", line)
                for line in self.plan("waits", {"blamed": "drop-wait"})]
        run = self.run_with([BUILT / "loading", "look-up", "waits"], plan)
        self.assertFalse(any(run.waited("blamed")))

    def test_a_damaged_plan_does_not_stop_the_program(self):
        for line in ("nonsense", "drop-wait", "drop-wait\t0\tb", "pin\t0\tqx\t1", "argument\tadd",
                     "argument\tadd\t99999999\tw\t0", "check", "", "x" * 100_000):
            self.run_with([BUILT / "loading", "look-up", "waits"], [line])
        self.run_with([BUILT / "loading", "look-up", "waits"], None,
                      CUWHY_PLAN=self.scratch / "missing")

    def test_a_setting_outweighs_the_programs_own(self):
        for route in ROUTES:
            run = self.apply("waits", {}, route, more=["setting\tCUDA_MODULE_LOADING\tEAGER"])
            self.assertIn("loading EAGER", run.log)

    def test_a_process_without_cuda_reports_nothing(self):
        run = self.run_with(["sh", "-c", "echo done"], ["check\t100"])
        self.assertEqual((run.outcomes, run.errors), ([], ""))


class PythonSites(applying.TestCase):
    def waits_with(self, *comments):
        if not (3, 10) <= sys.version_info[:2] <= (3, 14):
            self.skipTest("cuwhy cannot read this Python's frames")
        script = HERE / "frees.py"
        frames = "".join(f"\tp{script}\t{applying.line_of(script, each)}" for each in comments)
        run = self.run_with([sys.executable, script], [f"defer-free\t0{frames}"],
                            ASAN_OPTIONS=os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0")
        return run.waited("blamed") + run.waited("other")

    def test_a_line(self):
        self.assertEqual(self.waits_with("# the free"), [False, False])

    def test_a_line_and_its_caller(self):
        self.assertEqual(self.waits_with("# the free", "# the first caller"), [False, True])

    def test_a_line_that_makes_no_such_call(self):
        self.assertEqual(self.waits_with("cuInit"), [True, True])


class OtherTools(applying.TestCase):
    def beside(self, tool, route):
        return [self.apply("waits", {"blamed": "drop-wait"}, route, preload=preload)
                for preload in ((APPLY, tool), (tool, APPLY))]

    def test_a_tool_that_uses_rtld_next(self):
        for run in self.beside(BUILT / "next_tool.so", "linked"):
            self.assertFalse(any(run.waited("blamed")))
            self.assertIn("tool cuStreamSynchronize", run.at("other")[0])

    def test_a_tool_that_wraps_dlsym(self):
        for route in "dlsym", "look-up":
            for run in self.beside(BUILT / "dlsym_tool.so", route):
                self.assertIn("tool dlsym", run.log)

    def test_a_program_with_address_sanitizer(self):
        program = self.scratch / "sanitized"
        compiler = shlex.split(os.environ.get("CUWHY_TEST_CC", "cc"))
        build = [*compiler, "-fsanitize=address", "-o", program]
        if subprocess.run([*build, "-xc", "-"], input=b"int main(void) { return 0; }").returncode:
            self.skipTest("cannot build with ASan")
        sources = [HERE / f"{name}.c" for name in ("actions", "guards", "needs", "program")]
        subprocess.run([*build, "-D_GNU_SOURCE", f"-I{HERE.parent}", "-Wl,--build-id", "-pthread",
                        *sources, HERE.parent / "leak_check.c", "-ldl"], check=True)
        options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0:detect_leaks=0"
        for preload in [APPLY], [*applying.sanitizer_runtimes(program), APPLY]:
            for scenario, number in ("first-touch", 0), ("first-touch", 1), ("freed", 0):
                with self.subTest(scenario=scenario, number=number, preload=len(preload)):
                    run = self.apply(scenario, {"copy": "pin", "blamed": "drop-wait"},
                                     number=number, program=program, preload=preload,
                                     ASAN_OPTIONS=options)
                    self.assertTrue(run.rows("applied"))


if __name__ == "__main__":
    harness.main()
