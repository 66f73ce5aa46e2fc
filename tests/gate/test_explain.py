"""`cuwhy explain`."""

import re

import harness
from gate_support import GateTest

HEADER = (harness.SOURCE / "analyzer" / "rules" / "rule.h").read_text()
RULES = [name.replace("_", "-") for name in
         re.findall(r"X\((\w+)\)", re.search(r"#define RULES\(X\)(.*\\\n)+.*", HEADER).group())]


class Explain(GateTest):
    def test_every_rule_has_its_section(self):
        page = (harness.SOURCE / "docs" / "rules.md").read_text(encoding="utf-8")
        sections = {text.split("\n")[0]: text.strip() for text in page.split("\n## ")}
        self.assertIn("host-wait", RULES)
        for rule in RULES:
            with self.subTest(rule):
                self.assertIn(rule, sections.keys())
                self.assertEqual(self.cuwhy("explain", rule, encoding="utf-8").stdout,
                                 f"## {sections[rule]}\n")

    def test_the_list(self):
        self.assertEqual(re.findall(r"(?m)^\S+", self.cuwhy("explain").stdout), RULES)

    def test_an_unknown_rule(self):
        self.assert_refused(self.cuwhy("explain", "Pageable_copy"), "did you mean pageable-copy?")
        self.assert_refused(self.cuwhy("explain", "xyz"), "xyz; 'cuwhy explain' lists the rules")


if __name__ == "__main__":
    harness.main()
