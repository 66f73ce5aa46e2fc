"""`cuwhy check` on recorded traces: its gates, and SARIF."""

import json

import harness
from gate_support import GateTest, fixture, make_trace

BROKEN, FIXED = fixture("blocking-copy-broken"), fixture("blocking-copy-fixed")
HARMLESS = fixture("tiny-uploads-broken")  # one note, of pageable-copy


class Gates(GateTest):
    def test_by_default_warnings_fail(self):
        self.assertRegex(self.check(1, BROKEN), r"blocking-copy\.cu:\d+(?s:.*)check failed")
        self.assertIn("check passed", self.check(0, FIXED, HARMLESS))

    def test_a_rule_fails_however_harmless(self):
        self.check(1, HARMLESS, "--fail-on", "host-wait,pageable-copy")
        self.check(1, HARMLESS, "--fail-on", "*-copy")
        self.check(0, BROKEN, "--fail-on", "pageable-copy")

    def test_severities(self):
        self.check(0, BROKEN, "--fail-on", "error")
        self.check(1, BROKEN, "--fail-on", "warning", "--fail-on", "error")
        self.check(0, HARMLESS, "--fail-on", "warning")
        self.check(1, HARMLESS, "--fail-on", "note")

    def test_gain_thresholds(self):
        for threshold, status in ("50%", 1), ("90%", 0), ("30ms", 1), ("0.1s", 0):
            self.check(status, BROKEN, "--max-gain", threshold)
        self.check(1, fixture("hidden-pair-broken"), "--max-gain", "50%")

    def test_an_incomplete_trace_fails_and_writes_no_baseline(self):
        for trace in [self.edited("blocking-copy-fixed",
                                  "UPDATE meta SET value = 'died' WHERE key = 'state'"),
                      self.edited("blocking-copy-fixed", "DELETE FROM operation_log WHERE id = 5",
                                  to="lossy.db"),
                      fixture("capture-shim-only")]:
            self.assertIn("is incomplete", self.check(1, FIXED, trace, "--write-baseline", "new"))
            self.assertFalse((self.scratch / "new").exists())
            self.assertIn("is incomplete",
                          self.check(0, trace, "--allow-incomplete", "--fail-on", "error"))

    def test_no_work_fails_unless_another_process_did_some(self):
        idle = make_trace(self.scratch / "idle.db")
        self.assertIn("no CUDA work", self.check(1, idle))
        self.assertIn("no CUDA work", self.check(0, idle, "--allow-empty"))
        self.assertIn("holds no cuwhy trace", self.check(1, self.temporary))
        self.check(0, idle, FIXED)

    def test_mistakes(self):
        base = self.baseline()
        for arguments, reason in [
            ([], "needs traces"), (["--"], "needs traces"), (["absent.db"], "absent.db"),
            ([FIXED, "--fail-on", "pageable"], "did you mean pageable-copy?"),
            ([FIXED, "--fail-on", "error,"], "'' is not"),
            ([FIXED, "--max-gain", "5"], "such as 5%"), ([FIXED, "--max-gain", "nan%"], "nan%"),
            ([FIXED, "--keep", "t"], "--keep"), ([FIXED, "--baseline", "absent"], "cannot read"),
            ([FIXED, "--baseline", base, "--sarif", base], "will not overwrite"),
            ([FIXED, "--baseline", base, "--write-baseline", base], "either"),
        ]:
            with self.subTest(arguments):
                self.assert_refused(self.cuwhy("check", *arguments), reason)


class Sarif(GateTest):
    def test_results(self):
        (self.scratch / ".git").mkdir()
        trace = self.edited("thrust-host-broken", f"""UPDATE frames SET file =
            '{self.scratch}/build/../my src/a.cu' WHERE file LIKE '%thrust-host.cu'""")
        log = json.loads(self.check(1, trace, "--baseline", self.baseline("host-wait"),
                                    "--sarif", "-"))
        self.assertEqual(log["version"], "2.1.0")
        [run] = log["runs"]
        rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
        findings = json.loads(self.cuwhy("report", "--format", "json", trace).stdout)["findings"]
        results = {each["partialFingerprints"]["cuwhyFindingId/v1"]: each
                   for each in run["results"]}
        self.assertEqual({each["ruleId"]: (each["baselineState"], len(each["suppressions"]))
                          for each in results.values()},
                         {"host-wait": ("unchanged", 1), "implicit-sync": ("new", 0)})
        for finding in findings:
            result = results[finding["id"]]
            self.assertIn("Fix", rules[result["ruleId"]]["help"]["text"])
            place = result["locations"][0]["physicalLocation"]
            self.assertEqual((place["artifactLocation"]["uri"], place["region"]["startLine"]),
                             ("my%20src/a.cu", finding["sites"][0]["line"]))
            self.assertEqual(len(result["relatedLocations"]), len(finding["sites"]) - 1)

    def test_a_failed_run_says_so(self):
        self.check(1, make_trace(self.scratch / "idle.db"), "--sarif", "out")
        [invocation] = json.loads((self.scratch / "out").read_text())["runs"][0]["invocations"]
        self.assertFalse(invocation["executionSuccessful"])
        self.assertIn("no CUDA", invocation["toolExecutionNotifications"][0]["message"]["text"])


if __name__ == "__main__":
    harness.main()
