"""Help, the version, and mistakes on the command line."""

import re

import harness
from cli_support import CliTest


class Usage(CliTest):
    def commands(self):
        listing = self.cuwhy("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
        return [line.split()[0] for line in listing.splitlines()]

    def test_version(self):
        result = self.cuwhy("--version")
        self.assertEqual(result.returncode, 0)
        self.assertRegex(result.stdout, r"^cuwhy \d+\.\d+\.\d+")

    def test_no_command_is_bad_usage(self):
        result = self.cuwhy()
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertIn("Usage:", result.stderr)

    def test_every_command_has_help_with_examples(self):
        self.assertLessEqual({"run", "report", "doctor"}, set(self.commands()))
        for command in self.commands():
            result = self.cuwhy(command, "--help")
            self.assertEqual(result.returncode, 0)
            self.assertIn(f"cuwhy {command}", result.stdout.split("Examples:")[1])
            self.assertEqual(self.cuwhy("help", command).stdout, result.stdout)

    def test_descriptions_of_options_line_up(self):
        for command in self.commands():
            options = self.cuwhy(command, "-h").stdout.split("Options:\n")[1].split("\n\n")[0]
            for line in options.splitlines():
                self.assertRegex(line, r"^(.{22}  \S.*|.{6}--\S+( \S+)?)$")

    def test_the_manual_covers_every_option(self):
        manual = "".join(page.read_text() for page in (harness.SOURCE / "docs").glob("*.md"))
        for command in self.commands():
            options = self.cuwhy(command, "--help").stdout.split("Examples:")[0]
            for word in re.findall(r"--[a-z-]+|CUWHY_[A-Z_]+", options):
                self.assertIn(word, manual)

    def test_every_tracer_setting_is_an_option_of_run(self):
        header = (harness.SOURCE / "include/cuwhy/settings.h").read_text()
        settings = set(re.findall(r'"(CUWHY_\w+)"', header))
        self.assertIn("CUWHY_OUTPUT", settings)
        self.assertEqual(set(re.findall(r"CUWHY_\w+", self.cuwhy("run", "-h").stdout)), settings)

    def test_a_switch_sets_its_variable_as_its_help_and_man_page_say(self):
        self.install()
        switches = re.findall(r"(--[a-z-]+)\s[^[-]*\[(CUWHY_\w+=\w+)]",
                              self.cuwhy("run", "-h").stdout)
        self.assertIn("--profiler-api", dict(switches))
        for switch, setting in switches:
            self.assertIn(setting, self.cuwhy("run", switch, "env").stdout.splitlines())
            self.assertIn(setting, self.cuwhy("--man", "run").stdout)

    def test_mistakes_get_one_line(self):
        for arguments, reason in [
            (["repot"], "unknown command repot"),
            (["--verbose"], "unknown option --verbose"),
            (["two\nlines"], "unknown command two"),
            (["report"], "needs a trace"),
            (["report", "--colour", "a.db"], "unknown option --colour"),
            (["report", "a.db", "--form", "json"], "unknown option --form;"),
            (["report", "--all", "-", "--form=json"], "unknown option --form=json"),
            (["run", "--range", "--all", "--no-st", "true"], "unknown option --no-st;"),
            (["report", "-xo", "a.db"], "unknown option -x"),
            (["report", "a.db", "--format"], "--format needs a value"),
            (["report", "a.db", "-o", ""], "--output needs a value"),
            (["report", "a.db", "--all=yes"], "--all takes no value"),
            (["report", "a.db", "--format", "xml"], "unknown format xml"),
            (["run"], "needs a command"),
            (["run", "--cupti", "absent.so", "true"], "absent.so"),
            (["run", "--delay", "soon", "true"], "--delay: soon is not a time"),
            (["run", "--delay", "-1", "true"], "-1 is not a time"),
            (["run", "--duration", "0", "true"], "--duration: 0 is not a time"),
            (["run", "--duration", "1.2.3s", "true"], "is not a time"),
            (["run", "--duration", "9" * 30, "true"], "is not a time"),
            (["run", "--max-size", "500", "true"], "--max-size: 500 is not a size of 1M or more"),
            (["doctor", "now"], "no arguments"),
        ]:
            with self.subTest(arguments):
                self.assert_refused(self.cuwhy(*arguments), reason)


if __name__ == "__main__":
    harness.main()
