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

    def test_a_threshold_holds_in_each_process(self):
        slower = self.edited("blocking-copy-broken", *(
            f"UPDATE {table} SET start_ns = start_ns * 10, duration_ns = duration_ns * 10"
            for table in ("call_log", "operation_log", "overheads")))
        self.check(0, BROKEN, "--max-gain", "0.1s")
        for traces in (BROKEN, slower), (slower, BROKEN):
            self.check(1, *traces, "--max-gain", "0.1s")

    def test_it_has_the_findings_and_ids_of_the_report(self):
        twin = self.edited("blocking-copy-broken", "UPDATE meta SET value = 1 WHERE key = 'pid'",
                           to="twin.db")
        traces = BROKEN, twin, self.edited("blocking-copy-broken",
                                           "UPDATE frames SET line = line + 100")
        report = json.loads(self.cuwhy("report", "--format", "json", *traces).stdout)
        log = json.loads(self.check(1, *traces, "--fail-on", "note", "--sarif", "-"))
        self.assertEqual([each["partialFingerprints"]["cuwhyFindingId/v1"]
                          for each in log["runs"][0]["results"]],
                         [each["id"] for each in report["findings"]])
        self.assertEqual(self.check(1, *traces).count(" and 1 more process\n"), 1)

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

    def run_of(self, *arguments, **settings):
        return json.loads(self.check(1, *arguments, "--sarif", "-", **settings))["runs"][0]

    def test_rules_are_described_in_full(self):
        rules = {rule["id"]: rule for rule in self.run_of(BROKEN)["tool"]["driver"]["rules"]}
        for rule in rules.values():
            full = rule["fullDescription"]["text"]
            self.assertTrue(full.startswith(rule["shortDescription"]["text"]), full)
            self.assertLessEqual(len(full), 1024)  # GitHub's limit
        self.assertIn("One finding for", rules["launch-blocking"]["fullDescription"]["text"])

    def test_a_site_without_source_still_has_a_file_and_a_line(self):
        no_stacks = "UPDATE call_log SET stack = NULL"
        for statements, ending in [
            (["UPDATE frames SET line = 0"], "/blocking-copy.cu"),
            (["UPDATE frames SET file = NULL, line = NULL"], "/blocking-copy"),
            (["UPDATE frames SET file = '.'"], "/blocking-copy"),
            ([no_stacks, "UPDATE meta SET value = '/opt/app' WHERE key = 'program'"], "/opt/app"),
            ([no_stacks, "DELETE FROM meta WHERE key = 'program'"], "/edited.db"),
        ]:
            with self.subTest(statements):
                result = self.run_of(self.edited("blocking-copy-broken", *statements))["results"][0]
                for location in result["locations"] + result["relatedLocations"]:
                    place = location["physicalLocation"]
                    self.assertRegex(place["artifactLocation"]["uri"], f"{ending}$")
                    self.assertEqual(place["region"], {"startLine": 1})
                    self.assertIn("line unknown", location["message"]["text"])

    def test_paths_can_be_resolved(self):
        root = self.scratch / "my 100% é"
        (root / "build").mkdir(parents=True)
        trace = self.edited("blocking-copy-broken", f"UPDATE frames SET file = '{root}/a#?.cu'")
        for in_checkout in False, True:
            if in_checkout:
                (root / ".git").mkdir()
            run = self.run_of(trace, cwd=root / "build")
            self.assertEqual(run["invocations"][0]["workingDirectory"],
                             {"uri": f"{root.as_uri()}/build/"})
            artifact = run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]
            base = run["originalUriBaseIds"][artifact["uriBaseId"]]["uri"] if in_checkout else ""
            self.assertEqual(base + artifact["uri"], (root / "a#?.cu").as_uri())

    def test_braces_are_no_placeholders(self):
        run = self.run_of(self.edited("blocking-copy-broken", "UPDATE frames SET file = '/{0}.cu'",
                                      "UPDATE meta SET value = 'died' WHERE key = 'state'",
                                      to="{1}.db"))
        self.assertIn("{{0}}.cu", run["results"][0]["message"]["text"])
        [notification] = run["invocations"][0]["toolExecutionNotifications"]
        self.assertIn("{{1}}.db", notification["message"]["text"])

    def test_a_failed_run_says_so(self):
        self.check(1, make_trace(self.scratch / "idle.db"), "--sarif", "out")
        [invocation] = json.loads((self.scratch / "out").read_text())["runs"][0]["invocations"]
        self.assertFalse(invocation["executionSuccessful"])
        self.assertIn("no CUDA", invocation["toolExecutionNotifications"][0]["message"]["text"])


if __name__ == "__main__":
    harness.main()
