"""Jobs of several ranks under a real Open MPI and a real Slurm, on the stand-in for CUDA."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

import cluster
import harness

RANKS = 3
STEPS, LATENESS_NS = 12, 100e6  # as in solver.c


def needs(*programs):
    absent = cluster.lacking(programs)
    return unittest.skipIf(absent, f"not installed: {' '.join(absent)}")


class JobCase(harness.TestCase):
    """The scratch folder stands for the shared disk, and `local` for the node's own."""

    settings = {}

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="cuwhy-test-")
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.solver = cluster.build_solver(cls.folder)

    def setUp(self):
        super().setUp()
        self.local = self.scratch / "local"
        self.local.mkdir()

    def shell(self, command, status=0):
        environment = {**cluster.node_environment(), **self.settings, "TMPDIR": str(self.local),
                       "SOLVER": str(self.solver)}
        result = subprocess.run(command, shell=True, cwd=self.scratch, env=environment,
                                stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8",
                                timeout=cluster.PATIENCE_S)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def report(self, folder):
        result = self.shell(f"cuwhy report --format json {folder}")
        self.assertEqual(result.stderr, "")
        return json.loads(result.stdout)

    def assert_ranks(self, report, ranks=RANKS, complete=True):
        self.assertEqual(sorted((trace["rank"], trace["complete"]) for trace in report["traces"]),
                         [(rank, complete) for rank in range(ranks)])

    def assert_solved(self, result, ranks=RANKS):
        self.assertCountEqual(result.stdout.splitlines(),
                              [f"rank {rank} of {ranks}" for rank in range(ranks)])

    def run_with_summaries(self, launcher, late="", ranks=RANKS):
        """Returns the report, which must be the one that the traces give."""
        result = self.shell(f'{launcher} -n {ranks} cuwhy run --summary out "$SOLVER" {late}')
        self.assert_solved(result, ranks)
        self.assertRegex(result.stderr, r"\Acuwhy: summaries are in out.*'cuwhy report out'\n\Z")
        self.assertEqual([path.suffix for path in (self.scratch / "out").iterdir()],
                         [".summary"] * ranks)
        report = self.report("out")
        self.assert_ranks(report, ranks)
        self.assertEqual([trace["kernels"] for trace in report["traces"]], [STEPS] * ranks)
        self.assertEqual(report, self.report(self.local))
        return report

    def assert_late(self, report, rank):
        first = report["findings"][0]
        self.assertEqual((first["rule"], first["severity"], first["ranks"]),
                         ("straggler", "warning", [rank]), first)
        self.assertAlmostEqual(first["gain_per_step_ns"], LATENESS_NS, delta=LATENESS_NS / 2)
        self.assertIn("MPI", first["message"])
        site = first["sites"][0]
        self.assertIn("the cause", Path(site["file"]).read_text().splitlines()[site["line"] - 1])


@needs(*cluster.MPI_PROGRAMS)
class OpenMpi(JobCase):
    mpirun = "mpirun --oversubscribe --bind-to none"

    def test_a_late_rank(self):
        self.assert_late(self.run_with_summaries(self.mpirun, late=1), 1)

    def test_even_ranks(self):
        report = self.run_with_summaries(self.mpirun)
        self.assertEqual([job["size"] for job in report["jobs"]], [RANKS])
        # A busy machine really does delay the ranks in turn, though by far less.
        self.assertEqual([f["message"] for f in report["findings"] if f["rule"] == "straggler"
                          and f["gain_per_step_ns"] > LATENESS_NS / 4], [])

    def test_before_the_launcher(self):
        result = self.shell(f'cuwhy run --format json -o out/ {self.mpirun} -n {RANKS} "$SOLVER"')
        self.assert_solved(result)
        self.assert_ranks(json.loads(result.stderr))


@needs(*cluster.MPI_PROGRAMS, *cluster.SLURM_PROGRAMS)
class Slurm(JobCase):
    srun = "srun --quiet --mpi=pmix"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.slurm = cluster.Slurm(cls.folder)
        cls.addClassCleanup(cls.slurm.stop)
        cls.slurm.start()
        cls.settings = cls.slurm.settings

    def submit(self, script):
        (self.scratch / "job.sh").write_text(f"#!/bin/sh -e\n{script}\n")
        return self.shell(f"sbatch --parsable -n {RANKS} -o job.log job.sh").stdout.strip()

    def await_end(self, job):
        cluster.wait_until(lambda: not self.slurm.ask("squeue", "--noheader", "--jobs", job),
                           "the job's end")
        return (self.scratch / "job.log").read_text()

    def test_a_late_rank(self):
        self.assert_late(self.run_with_summaries(self.srun, late=2), 2)

    def test_a_batch_job_that_summarizes_once_on_each_node(self):
        log = self.await_end(self.submit(
            f'{self.srun} cuwhy run -o "$TMPDIR/traces/" "$SOLVER"\n'
            'srun --ntasks 1 cuwhy summarize "$TMPDIR/traces" -o out\n'
            'rm -r "$TMPDIR/traces"; echo finished'))
        self.assertIn("finished", log)
        self.assert_ranks(self.report("out"))

    def test_a_cancelled_job_leaves_its_summaries(self):
        job = self.submit(f'STUCK=stuck {self.srun} cuwhy run --summary out "$SOLVER"')
        cluster.wait_until(lambda: len(list(self.scratch.glob("stuck*"))) == RANKS, "the hang")
        self.shell(f"scancel {job}")
        self.await_end(job)
        self.assert_ranks(self.report("out"), complete=False)

    def test_summaries_before_the_launcher_are_refused(self):
        self.assertIn("after srun", self.shell("cuwhy run --summary out srun true", 2).stderr)


if __name__ == "__main__":
    cluster.isolate()
    harness.main()
