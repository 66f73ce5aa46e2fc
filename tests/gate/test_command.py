"""`cuwhy check -- COMMAND` with the real tracer, on the stand-in for CUDA."""

import os

import harness
from gate_support import GateTest

STANDIN = harness.BUILD / "tests" / "standin"
CUDA_PROGRAM = [harness.CUWHY, "doctor", "--probe", "work"]


class Command(GateTest):
    def setUp(self):
        super().setUp()
        self.environment["CUWHY_CUPTI"] = str(STANDIN / "libcupti.so")
        self.environment["LD_LIBRARY_PATH"] = os.pathsep.join(
            filter(None, [str(STANDIN), os.environ.get("LD_LIBRARY_PATH")]))

    def suite(self, status, script, *options):
        return self.check(status, "--fail-on", "error", *options, "--", "sh", "-c", script, "sh",
                          *CUDA_PROGRAM)

    def test_a_suite_of_several_processes_leaves_nothing(self):
        said = self.suite(0, 'echo started; "$@"; env true; cd /; "$@"')
        self.assertRegex(said, r"(?s)\Astarted\n.*check passed: .* in 2 traces")
        self.assertEqual(list(self.scratch.rglob("*")), [self.temporary])

    def test_kept_traces_of_an_earlier_run_are_not_judged(self):
        for _ in range(2):
            self.assertIn("in 1 trace ", self.suite(0, 'cd /; "$@"', "--keep", "100%p"))
        self.assertEqual(len(list(self.scratch.glob("100%p/*.db"))), 2)

    def test_it_fails_if_the_command_does(self):
        self.assertIn("sh exited with status 3", self.suite(1, '"$@"; exit 3'))
        self.assertIn("killed by signal 15", self.suite(1, '"$@"; kill $$'))
        self.assert_refused(self.cuwhy("check", "--", "./absent"), "cannot run")

    def test_no_cuda_at_all(self):
        self.assertIn("no CUDA work", self.suite(1, "true"))
        self.assertIn("no CUDA work", self.suite(0, "true", "--allow-empty"))


if __name__ == "__main__":
    harness.main()
