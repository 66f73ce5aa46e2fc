"""The manual's links, and the commands that its tutorial shows."""

import re
import shlex
import shutil

import harness
from try_support import TryTest

DOCS = harness.SOURCE / "docs"
PAGES = [harness.SOURCE / "README.md", harness.SOURCE / "examples" / "README.md",
         *sorted(DOCS.glob("*.md"))]
CODE_BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


def prose(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.*)", prose(page))]


def links(page):
    """Each relative link, as a file and an anchor that may be empty."""
    return [((page.parent / path).resolve() if path else page, anchor)
            for path, anchor in re.findall(r"]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page))]


def tutorial_commands():
    blocks = CODE_BLOCK.findall((DOCS / "tutorial.md").read_text(encoding="utf-8"))
    return [shlex.split(line) for language, block in blocks if language == "sh"
            for line in block.splitlines()]


class Manual(TryTest):
    def test_links_and_anchors_resolve(self):
        for page in PAGES:
            for target, anchor in links(page):
                with self.subTest(page=page.name, target=target.name, anchor=anchor):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_the_readme_leads_to_every_page(self):
        readme, *others = PAGES
        self.assertEqual(set(others) - {target for target, _ in links(readme)}, set())

    def test_the_commands_of_the_tutorial_are_accepted(self):
        # No GPU is needed: the compiled example is a script that hands over its recording.
        actor = shlex.join(map(str, self.command(traces=["pageable-copy-broken"])))
        accepted = set()
        for program, *arguments in tutorial_commands():
            with self.subTest(" ".join([program, *arguments])):
                if program == "cp":
                    shutil.copyfile(harness.SOURCE / arguments[0], self.scratch / arguments[1])
                elif program == "nvcc":
                    self.assertTrue((harness.SOURCE / arguments[-1]).exists())
                    example = self.scratch / arguments[arguments.index("-o") + 1]
                    example.write_text(f"#!/bin/sh\nexec {actor}\n")
                    example.chmod(0o755)
                else:
                    self.assertEqual(program, "cuwhy")
                    result = self.cuwhy(*arguments, encoding="utf-8")
                    self.assertEqual(result.returncode, 0, result.stderr)
                    accepted.add(arguments[0])
        self.assertLessEqual({"run", "report", "try", "diff"}, accepted)


if __name__ == "__main__":
    harness.main()
