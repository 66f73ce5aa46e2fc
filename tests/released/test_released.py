"""Files that a release stored, in a folder for each format. They are never recorded again."""

import json
import subprocess
from pathlib import Path

import harness

FORMAT_1 = Path(__file__).resolve().parent / "1"


class Format1(harness.TestCase):
    def cuwhy(self, *arguments):
        result = subprocess.run([harness.CUWHY, *arguments], capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def test_a_trace_opens_whole(self):
        report = json.loads(self.cuwhy("report", "--format", "json", FORMAT_1 / "trace.db"))
        trace, = report["traces"]
        self.assertEqual([trace[key] for key in ("complete", "calls", "kernels", "copies")],
                         [True, 37, 6, 5])

    def test_a_baseline_still_accepts_its_findings(self):
        verdict = self.cuwhy("check", "--baseline", FORMAT_1 / "cuwhy.baseline",
                             FORMAT_1 / "findings.db")
        self.assertIn("0 failing, 2 accepted", verdict)
        self.assertNotIn("stale", verdict)

    def test_findings_keep_their_ids(self):
        report = json.loads(self.cuwhy("report", "--format", "json", FORMAT_1 / "findings.db"))
        self.assertLessEqual({"pageable-copy-ed5a26fcc6", "implicit-sync-647e2aa2b8"},
                             {finding["id"] for finding in report["findings"]})


if __name__ == "__main__":
    harness.main()
