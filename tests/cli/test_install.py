"""What `make install` puts in place, and `make uninstall` takes away."""

import re
import subprocess

import harness
from cli_support import PATIENCE, CliTest


class Install(CliTest):
    def make(self, target):
        # Without the outer make's flags, whose job server is closed to a test.
        result = subprocess.run(
            ["make", "-C", harness.BUILD, target, f"DESTDIR={self.scratch}/root"],
            timeout=PATIENCE, **self.settings({"MAKEFLAGS": ""}))
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_the_installed_manual_has_no_dead_link(self):
        self.make("install")
        links = [page.parent / target for page in self.scratch.rglob("*.md")
                 for target in re.findall(r"]\((?!https:)([^)#]+)", page.read_text())]
        self.assertIn("rules.md", [link.name for link in links])
        self.assertEqual([link for link in links if not link.exists()], [])

    def test_uninstalling_leaves_nothing_of_ours(self):
        self.make("install")
        self.assertTrue(list(self.scratch.rglob("cuwhy")))
        self.make("uninstall")
        self.assertEqual([path for path in self.scratch.rglob("*")
                          if path.is_file() or path.name == "cuwhy"], [])


if __name__ == "__main__":
    harness.main()
