"""Files that the releases stored: 0.1.0's in the folder 1. They are never recorded again."""

import json
import subprocess
from pathlib import Path

import harness

FORMAT_1 = Path(__file__).resolve().parent / "1"
RELEASE_2 = FORMAT_1.with_name("0.2.0")


class ReleaseCase(harness.TestCase):
    def cuwhy(self, *arguments):
        result = subprocess.run([harness.CUWHY, *arguments], capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def report(self, path):
        return json.loads(self.cuwhy("report", "--format", "json", path))


class Format1(ReleaseCase):
    def test_a_trace_opens_whole(self):
        trace, = self.report(FORMAT_1 / "trace.db")["traces"]
        self.assertEqual([trace[key] for key in ("complete", "calls", "kernels", "copies")],
                         [True, 37, 6, 5])

    def test_a_baseline_still_accepts_its_findings(self):
        verdict = self.cuwhy("check", "--baseline", FORMAT_1 / "cuwhy.baseline",
                             FORMAT_1 / "findings.db")
        self.assertIn("0 failing, 2 accepted", verdict)
        self.assertNotIn("stale", verdict)

    def test_findings_keep_their_ids(self):
        report = self.report(FORMAT_1 / "findings.db")
        self.assertLessEqual({"pageable-copy-ed5a26fcc6", "implicit-sync-647e2aa2b8"},
                             {finding["id"] for finding in report["findings"]})


class Release2(ReleaseCase):
    """Its fix file is read in tests/cli/test_apply.py."""

    def finding(self, report, identity):
        found, = (each for each in report["findings"] if each["id"] == identity)
        return found

    def test_traces_and_summaries_open_whole(self):
        ranks = [[1624, 532, 164], [1618, 532, 164]]
        for name, counts in [("early-read.db", [[28, 4, 4]]), ("host-bound.db", [[56, 12, 24]]),
                             ("job", ranks), ("summaries", ranks)]:
            with self.subTest(name):
                self.assertEqual([[trace[key] for key in ("calls", "kernels", "copies")]
                                  for trace in self.report(RELEASE_2 / name)["traces"]
                                  if trace["complete"]], counts)

    def test_the_hosts_accesses_are_read(self):
        found = self.finding(self.report(RELEASE_2 / "early-read.db"), "host-access-f167c264a2")
        self.assertEqual(found["severity"], "error")

    def test_samples_are_read(self):
        found = self.finding(self.report(RELEASE_2 / "host-bound.db"), "host-bound-cc2a90e96b")
        self.assertIn("now_ms()", found["message"])

    def test_collectives_are_read_from_traces_and_summaries(self):
        for name in "job", "summaries":
            with self.subTest(name):
                report = self.report(RELEASE_2 / name)
                found = self.finding(report, "straggler-263849fc78")
                self.assertEqual((found["ranks"], found["sites"][0]["line"]), ([1], 24))
                self.assertEqual(report["jobs"][0]["collectives"], 10)

    def test_a_baseline_still_accepts_its_findings(self):
        verdict = self.cuwhy("check", "--timing-rules", "--baseline", RELEASE_2 / "cuwhy.baseline",
                             RELEASE_2 / "early-read.db", RELEASE_2 / "host-bound.db")
        self.assertIn("0 failing, 4 accepted", verdict)
        self.assertNotIn("stale", verdict)


if __name__ == "__main__":
    harness.main()
