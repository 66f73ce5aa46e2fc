"""`cuwhy run` and `cuwhy doctor` with the real tracer, on the stand-in for CUDA."""

import json
import os
import shutil
import signal

import harness
from cli_support import CliTest

STANDIN = harness.BUILD / "tests" / "standin"
# The doctor's own test is a small CUDA program.
CUDA_PROGRAM = [harness.CUWHY, "doctor", "--probe", "work"]


class EndToEnd(CliTest):
    def setUp(self):
        super().setUp()
        self.environment["CUWHY_CUPTI"] = str(STANDIN / "libcupti.so")
        self.environment["LD_LIBRARY_PATH"] = os.pathsep.join(
            filter(None, [str(STANDIN), os.environ.get("LD_LIBRARY_PATH")]))

    def traces_of(self, *arguments, status=0):
        result = self.cuwhy("run", "--format", "json", *arguments)
        self.assertEqual(result.returncode, status, result.stderr)
        return json.loads(result.stderr[result.stderr.index("{"):])["traces"]

    def test_the_doctor_passes_and_leaves_nothing(self):
        result = self.cuwhy("doctor")
        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertRegex(result.stdout, r"ok +CUPTI +.*standin/libcupti\.so")
        self.assertEqual(list(self.scratch.rglob("*")), [self.temporary])

    def test_the_doctor_notices_an_unusable_cupti(self):
        (self.scratch / "libcupti.so").write_text("not a library")
        result = self.cuwhy("doctor", "--cupti", "libcupti.so")
        self.assertEqual(result.returncode, 1, result.stdout)
        self.assertRegex(result.stdout, r"problem +CUPTI +(missing|failed)")

    def test_a_moved_tree_traces(self):
        tree = self.install("my tools", library=harness.LIBRARY)
        shutil.copy(harness.LIBRARY.parent / "cuwhy" / "cuwhy-writer", tree / "lib" / "cuwhy")
        [trace] = self.traces_of("-o", "t.db", *CUDA_PROGRAM)
        self.assertEqual((trace["path"], trace["complete"]), (f"{self.scratch}/t.db", True))
        self.assertGreater(trace["calls"], 0)

    def test_a_second_run_replaces_the_trace(self):
        [first], [second] = (self.traces_of("-o", "t.db", *CUDA_PROGRAM) for _ in range(2))
        self.assertEqual(first["path"], second["path"])
        self.assertNotEqual(first["pid"], second["pid"])

    def test_every_process_is_reported_though_the_command_is_killed(self):
        traces = self.traces_of("-o", "t.db", "sh", "-c", 'cd tmp; "$@"; "$@"; kill $$', "sh",
                                *CUDA_PROGRAM, status=-signal.SIGTERM)
        self.assertEqual(len({trace["path"] for trace in traces}), 2)
        self.assertEqual({os.path.dirname(trace["path"]) for trace in traces}, {str(self.scratch)})


if __name__ == "__main__":
    harness.main()
