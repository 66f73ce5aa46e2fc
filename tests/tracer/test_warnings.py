"""The live warning about pageable async copies."""

import harness
from tracing import TracerTest, slow_copies


class Warnings(TracerTest):
    def start(self, *arguments, **options):
        return super().start(*arguments, **options, **slow_copies())

    def test_once_per_site_with_file_and_line(self):
        for options in {}, {"program": "static"}, {"CUWHY_CUPTI": "off"}:
            with self.subTest(**options):
                run = self.record("two-sites", **options)
                lines = [line for line in run.stderr.splitlines() if "pageable" in line]
                self.assertEqual(len(lines), 2, run.stderr)
                for line, label in zip(lines, ("upload", "download")):
                    site = run.labelled(label)[0]
                    self.assertRegex(line, rf"^cuwhy: \S*calls\.c:{site.line}: cudaMemcpyAsync ")

    def test_driver_api(self):
        run = self.record("pipeline", program="driver")
        self.assert_one_line(run, f"driver_main.c:{run.call('pageable').line}:",
                             "cuMemcpyDtoHAsync", "pageable")

    def test_printed_while_the_program_runs(self):
        run = self.start("pageable-then-pause").wait_for_pause()
        self.assertIn("pageable", run.wait_for_stderr())
        self.assertIsNone(run.process.poll())

    def test_none_for_pinned_or_plain_copies(self):
        for scenario in "pipeline", "threads":
            self.assertEqual(self.record(scenario).stderr, "")

    def test_only_the_first_ranks_warn_unless_asked(self):
        self.assertIn("pageable", self.record("two-sites", RANK=7).stderr)
        self.assertEqual(self.record("two-sites", RANK=8).stderr, "")
        self.assertIn("pageable", self.record("two-sites", RANK=8, CUWHY_WARNINGS="on").stderr)

    def test_switched_off(self):
        run = self.record("two-sites", CUWHY_WARNINGS=0)
        self.assertEqual(run.stderr, "")
        self.assertEqual({call.hazard for call in run.labelled("upload")}, {"pageable-copy"})


if __name__ == "__main__":
    harness.main()
