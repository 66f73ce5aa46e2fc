"""The fuzz targets keep their properties on their seeds."""

import os
import subprocess

import harness
from seeds import SEEDS


class Seeds(harness.TestCase):
    def test_each_target(self):
        for target, seeds in SEEDS.items():
            with self.subTest(target):
                paths = []
                for seed in seeds:
                    paths.append(self.scratch / f"{target}-{len(paths)}")
                    paths[-1].write_bytes(seed)
                self.assertTrue(paths)
                result = subprocess.run([harness.BUILD / "tests" / "fuzz" / target, *paths],
                                        env={**os.environ, "TMPDIR": str(self.scratch)},
                                        capture_output=True)
                self.assertEqual(result.returncode, 0, result.stderr[-2000:])


if __name__ == "__main__":
    harness.main()
