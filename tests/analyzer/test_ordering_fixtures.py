"""The correctness rules on recordings of examples/ordering from a real GPU."""

import sys

import harness
from reporting import ReportCase

sys.path.insert(0, str(harness.SOURCE / "examples"))
import ordering_cases  # noqa: E402


class Cases(ReportCase):
    def test_each_recording_gets_its_answer(self):
        for case in ordering_cases.load_cases():
            with self.subTest(case.name):
                path = harness.FIXTURES / f"{case.name}.db"
                self.assertFalse(ordering_cases.problems(case, self.report(path), self.text(path)))


if __name__ == "__main__":
    harness.main()
